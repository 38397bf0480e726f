#include "core/product/product_values.h"

#include "core/plan/steps.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace shardscope {
namespace {

constexpr Index mostElementsShown = 256;
constexpr Index mostDevicesRun = 64;

/// For every combination of the indices, row-major, its offset in an array of this tensor. The tensor's other indices
/// count as 0.
std::vector<Index> offsetsAlong(const DimNames& indices, const Shape& sizes, const Operand& tensor, const Shape& shape)
{
    std::vector<Index> offsets{0};
    for (std::size_t at = 0; at < indices.size(); ++at) {
        const auto dim = tensor.dimOf(indices[at]);
        const Index stride = dim ? checkedProduct(std::span(shape).subspan(*dim + 1)) : 0;
        std::vector<Index> longer;
        for (const Index outer : offsets) {
            for (Index place = 0; place < sizes[at]; ++place)
                longer.push_back(outer + place * stride);
        }
        offsets = std::move(longer);
    }
    return offsets;
}

/// The arrays may be any blocks that fit each other.
Array multiplied(const Product& product, const Array& left, const Array& right)
{
    const auto& [first, second, third] = product.tensors;
    const DimNames indices = product.indices();
    Shape sizes;
    for (const std::string& index : indices)
        sizes.push_back(first.dimOf(index) ? left.shape[*first.dimOf(index)] : right.shape[*second.dimOf(index)]);
    Array result{.shape = {sizes.begin(), sizes.begin() + std::ssize(third.indices)}};
    result.values.resize(checkedProduct(result.shape));
    const std::vector<Index> inLeft = offsetsAlong(indices, sizes, first, left.shape);
    const std::vector<Index> inRight = offsetsAlong(indices, sizes, second, right.shape);
    for (std::size_t at = 0; at < inLeft.size(); ++at)
        result.values[at / (inLeft.size() / result.values.size())] +=
            left.values[inLeft[at]] * right.values[inRight[at]];
    return result;
}

std::vector<Shards> statesOf(const Plan& plan, Shards shards)
{
    std::vector<Shards> states{std::move(shards)};
    for (std::size_t step = 0; step < plan.steps.size(); ++step)
        states.push_back(executeStep(plan, step, states.back()));
    return states;
}

/// Mostly 1 or 2, with a few zeros, because values grow with every product. The same seed gives the same values
/// everywhere, so a product keeps its numbers when a second one is added.
Array madeUp(const Operand& tensor, std::size_t seed)
{
    constexpr unsigned largest = 2;
    std::minstd_rand random(1009 * (seed + 12));
    Array array{tensor.sharding.shape(), std::vector<double>(tensor.sharding.elements())};
    std::ranges::generate(array.values,
                          [&] { return random() % 8 == 0 ? 0.0 : static_cast<double>(1 + random() / 8 % largest); });
    return array;
}

/// What the ranks hold. In a partial sum, each integer is dealt out into terms that differ by at most 1.
Shards dealtOut(const Array& whole, const Sharding& sharding)
{
    Shards shards = split(whole, sharding);
    const std::vector<SubAxis>& axes = sharding.layout().partialAxes();
    const Index terms = groupSize(axes);
    for (Position position = 0; terms > 1 && position < sharding.mesh().size(); ++position) {
        Index turn = indexAlong(axes, position);
        for (double& value : shards[sharding.mesh().rankAt(position)].values)
            value = std::floor((value + static_cast<double>(turn++ % terms)) / static_cast<double>(terms));
    }
    return shards;
}

} // namespace

ProductRun runProduct(const ProductPlan& plan, Array left, Array right, const Shards* leftShards)
{
    ProductRun run{.wholes = {std::move(left), std::move(right)}};
    for (const Product::Role role : {Product::Left, Product::Right}) {
        const Plan& move = plan.plans[role];
        const bool given = role == Product::Left && leftShards != nullptr;
        run.states[role] = statesOf(move, given ? *leftShards : dealtOut(run.wholes[role], move.source));
    }
    Shards local(run.states[Product::Left].back().size());
    for (const Rank rank : plan.product.mesh().ranks())
        local[rank] =
            multiplied(plan.product, run.states[Product::Left].back()[rank], run.states[Product::Right].back()[rank]);
    run.states[Product::Result] = statesOf(plan.plans[Product::Result], std::move(local));
    run.wholes[Product::Result] = merge(run.states[Product::Result].back(), plan.plans[Product::Result].target);
    return run;
}

std::vector<ProductRun> runExample(const ProductChain& chain, std::span<const ProductPlan> plans, bool backward)
{
    const std::vector<Product>& products = chain.products;
    for (const Product& product : products) {
        if (product.mesh().ranks().back() >= mostDevicesRun
            || std::ranges::any_of(
                product.tensors, [](const Operand& tensor) { return tensor.sharding.elements() > mostElementsShown; }))
            return {};
    }
    std::vector inputs{madeUp(products[0].tensors[Product::Left], 0)};
    std::vector<Array> weights;
    std::vector<ProductRun> runs;
    for (std::size_t at = 0; at < products.size(); ++at) {
        weights.push_back(madeUp(products[at].tensors[Product::Right], at + 1));
        if (!backward)
            runs.push_back(runProduct(plans[at], inputs[at], weights[at],
                                      at == 0 ? nullptr : &runs.back().states[Product::Result].back()));
        inputs.push_back(backward ? multiplied(products[at], inputs[at], weights[at])
                                  : runs.back().wholes[Product::Result]);
    }
    Array gradient = madeUp(products.back().tensors[Product::Result], products.size() + 1);
    for (std::size_t at = products.size(); backward && at-- > 0;) {
        runs.push_back(runProduct(plans[runs.size()], gradient, weights[at]));
        runs.push_back(runProduct(plans[runs.size()], inputs[at], gradient));
        gradient = runs.rbegin()[1].wholes[Product::Result];
    }
    return runs;
}

TermValues termValuesOf(const Shards& shards, const Sharding& sharding)
{
    const Layout& layout = sharding.layout();
    const Terms any = termsAt(layout, layout, 0);
    TermValues values;
    for (Index term = 0; term < any.of && any.isPartial() && any.areListed(); ++term) {
        Shards alone = shards;
        for (Position position = 0; position < layout.mesh().size(); ++position) {
            if (termsAt(layout, layout, position).first != term)
                std::ranges::fill(alone[layout.mesh().rankAt(position)].values, 0);
        }
        const Array whole = merge(alone, sharding);
        values.listed.emplace_back(whole.values.begin(), whole.values.end());
    }
    return values;
}

double Addend::value() const
{
    double sum = 0;
    for (const auto& [left, right] : factors)
        sum += left * right;
    return sum;
}

Region regionBehind(const Product& product, Product::Role role, std::span<const Index> element)
{
    const Operand& tensor = product.tensors[role];
    Region region = wholeRegion(tensor.sharding.shape());
    for (std::size_t dim = 0; dim < region.size(); ++dim) {
        if (const auto kept = product.tensors[Product::Result].dimOf(tensor.indices[dim]))
            region[dim] = {{element[*kept], element[*kept] + 1}};
    }
    return region;
}

std::vector<Addend> addendsOf(const ProductPlan& plan, const ProductRun* run, std::span<const Index> element,
                              Index most)
{
    const Product& product = plan.product;
    const Sharding& partial = plan.local(Product::Result);
    Index slice = 0;
    for (std::size_t dim = 0; dim < element.size(); ++dim)
        slice =
            slice * partial.layout().parts(dim) + element[dim] / (partial.shape()[dim] / partial.layout().parts(dim));
    const DimNames contracted = product.contracted();
    std::vector<Addend> addends(std::min(most, groupSize(partial.layout().partialAxes())));
    for (Index term = 0; Addend& addend : addends) {
        const Position position =
            partial.layout().firstHolder(slice) + positionAlong(partial.layout().partialAxes(), term);
        addend = {.rank = product.mesh().rankAt(position), .term = term++};
        for (const std::string& index : contracted)
            addend.covered.push_back(
                plan.local(Product::Left).regionAt(position)[*product.tensors[Product::Left].dimOf(index)]);
        addend.factors.resize(run ? elementsIn(addend.covered) : 0);
        for (const Product::Role role : {Product::Left, Product::Right}) {
            if (!run)
                break;
            const Array& block = run->states[role].back()[addend.rank];
            const Region held = plan.local(role).regionAt(position);
            const Index start = offsetsIn(held, intersect(held, regionBehind(product, role, element))).front();
            const std::vector<Index> offsets =
                offsetsAlong(contracted, shapeOf(addend.covered), product.tensors[role], block.shape);
            for (std::size_t at = 0; at < offsets.size(); ++at)
                addend.factors[at][role] = block.values[start + offsets[at]];
        }
    }
    return addends;
}

} // namespace shardscope
