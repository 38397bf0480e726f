#include "core/product/local_product.h"

#include "core/base/finding.h"
#include "core/layout/unification.h"
#include "core/notation/tiles.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// The index that the axis splits, or an empty name.
std::string indexSplitBy(const Operand& tensor, SubAxis axis)
{
    for (std::size_t dim = 0; dim < tensor.indices.size(); ++dim) {
        if (std::ranges::any_of(tensor.sharding.layout().dims()[dim],
                                [&](const Cut& cut) { return cut.axis.overlaps(axis); }))
            return tensor.indices[dim];
    }
    return {};
}

/// The index that the axis goes on splitting during the product, or an empty name.
std::string textbookIndex(const Product& product, SubAxis axis)
{
    const auto& [left, right, result] = product.tensors;
    std::string inLeft = indexSplitBy(left, axis);
    std::string inRight = indexSplitBy(right, axis);
    if (inLeft == inRight)
        return inLeft;
    // Case 2: an operand is gathered if only it splits a contracted index.
    if (!result.dimOf(inLeft))
        return result.dimOf(inRight) ? inRight : "";
    if (!result.dimOf(inRight))
        return inLeft;
    // Case 4: the result decides. Otherwise a batch index stays, or else the smaller operand is gathered.
    const auto claim = [&](const std::string& index, const Operand& own, const Operand& other) {
        return std::tuple(indexSplitBy(product.tensors[Product::Result], axis) == index, other.dimOf(index).has_value(),
                          own.sharding.elements());
    };
    return claim(inLeft, left, right) >= claim(inRight, right, left) ? inLeft : inRight;
}

/// Makes each rank along the axis compute one term of the result.
void leavePending(const Product& product, SubAxis axis, LocalSplits& splits)
{
    for (const Product::Role role : {Product::Left, Product::Right}) {
        if (isPartialAlong(product.tensors[role].sharding.layout(), axis))
            return splits.pending[role].push_back(axis);
    }
    for (const std::string& index : product.contracted()) {
        std::vector<SubAxis>& axes = splits.indices[index];
        if (product.sizeOf(index) % (groupSize(axes) * axis.size) == 0)
            return axes.push_back(axis);
    }
    throw InputError("plan-unsupported",
                     fmt::format("{} cannot be a partial sum along {}: no operand is one, and no summed index divides "
                                 "into {} more pieces",
                                 product.tensors[Product::Result].name, product.mesh().nameOf(axis), axis.size),
                     "Take that axis out of the result's {U_…}, or change the sizes.");
}

} // namespace

bool isPartialAlong(const Layout& layout, SubAxis axis)
{
    return std::ranges::any_of(layout.partialAxes(), [&](SubAxis own) { return own.overlaps(axis); });
}

std::vector<SubAxis> finestAxes(const Product& product)
{
    Boundaries strides{1, product.mesh().size()};
    for (std::size_t axis = 0; axis < product.mesh().axes().size(); ++axis)
        strides.insert(product.mesh().subAxis(axis).stride);
    for (const Operand& tensor : product.tensors) {
        for (const SubAxis& axis : notation::usedAxes(tensor.sharding.layout()))
            strides.insert({axis.stride, axis.stride * axis.size});
    }
    if (!sizesBetween(strides))
        throw InputError("plan-unsupported", "the tensors cut one mesh axis into factors that do not divide each other",
                         "Give each factor an axis of its own.");
    std::vector<SubAxis> axes;
    for (auto top = strides.rbegin(); std::next(top) != strides.rend(); ++top)
        axes.push_back({*std::next(top), *top / *std::next(top)});
    return axes;
}

LocalSplits textbookSplits(const Product& product)
{
    const std::vector<SubAxis> finest = finestAxes(product);
    const Operand& result = product.tensors[Product::Result];
    LocalSplits splits;
    // An index keeps its axes in the order of the operands.
    for (const Product::Role role : {Product::Left, Product::Right}) {
        for (const SubAxis& cut : product.tensors[role].sharding.layout().splitAxes()) {
            for (const SubAxis& axis : finest) {
                const std::string index = axis.overlaps(cut) ? textbookIndex(product, axis) : "";
                if (index.empty() || index != indexSplitBy(product.tensors[role], axis))
                    continue;
                if (result.dimOf(index) && isPartialAlong(result.sharding.layout(), axis))
                    continue;
                std::vector<SubAxis>& axes = splits.indices[index];
                if (std::ranges::count(axes, axis) == 0 && product.sizeOf(index) % (groupSize(axes) * axis.size) == 0)
                    axes.push_back(axis);
            }
        }
    }
    for (const SubAxis& axis : finest) {
        if (isPartialAlong(result.sharding.layout(), axis)
            && !isPartialAlong(localLayout(product, splits, Product::Result), axis))
            leavePending(product, axis, splits);
    }
    return splits;
}

Layout localLayout(const Product& product, const LocalSplits& splits, Product::Role role)
{
    const Operand& tensor = product.tensors[role];
    std::vector<Cuts> dims(tensor.indices.size());
    std::vector<SubAxis> partial;
    for (const Product::Role operand : {Product::Left, Product::Right}) {
        if (role == operand || role == Product::Result)
            std::ranges::copy(splits.pending[operand], std::back_inserter(partial));
    }
    for (const auto& [index, axes] : splits.indices) {
        for (const SubAxis& axis : axes) {
            if (const auto dim = tensor.dimOf(index))
                dims[*dim].push_back({.axis = axis});
            else if (role == Product::Result)
                partial.push_back(axis);
        }
    }
    std::ranges::sort(partial, std::greater());
    return {product.mesh(), std::move(dims), std::move(partial)};
}

Layout derivedLayout(const Product& product)
{
    return {product.mesh(), localLayout(product, textbookSplits(product), Product::Result).dims()};
}

} // namespace shardscope
