#include "core/layout/digits.h"

#include "core/layout/unification.h"

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// Cuts digit `at` in two if it is larger than `wanted`, so that what stays there divides `wanted`.
bool trimTo(std::vector<Digit>& digits, std::size_t at, Index wanted)
{
    const Digit digit = digits[at];
    if (wanted % digit.size == 0)
        return true;
    if (digit.size % wanted != 0)
        return false;
    const Index rest = digit.size / wanted;
    digits[at] = {.size = wanted, .deviceStride = digit.deviceStride * rest};
    digits.insert(digits.begin() + static_cast<Index>(at) + 1, {.size = rest, .deviceStride = digit.deviceStride});
    return true;
}

/// Passes the cut's bands among the local digits and gives the next ones to its axis.
bool applyCut(std::vector<Digit>& digits, const Cut& cut)
{
    if (cut.rule == Cut::Rule::Banded)
        return false;
    Index bands = cut.bands;
    Index parts = cut.axis.size;
    for (std::size_t at = 0; parts > 1; ++at) {
        if (!digits[at].isLocal())
            continue;
        Index& left = bands > 1 ? bands : parts;
        if (!trimTo(digits, at, left))
            return false;
        left /= digits[at].size;
        if (&left == &parts)
            digits[at].deviceStride = cut.axis.stride * parts;
    }
    return true;
}

void appendMerged(std::vector<Digit>& digits, Digit digit)
{
    if (digit.size == 1)
        return;
    if (!digits.empty() && digits.back().deviceStride == digit.deviceStride * digit.size)
        digits.back() = {.size = digits.back().size * digit.size, .deviceStride = digit.deviceStride};
    else
        digits.push_back(digit);
}

std::vector<Rank> addendGroup(const Layout& layout, Position position)
{
    return layout.mesh().ranksAt(groupAlong(position, layout.partialAxes()));
}

bool sameRegionsRankByRank(const Sharding& left, const Sharding& right)
{
    const Layout& layout = left.layout();
    for (Position position = 0; position < left.mesh().size(); ++position) {
        const auto other = right.mesh().positionOf(left.mesh().rankAt(position));
        if (!other)
            return false;
        const Region ours = left.regionAt(position);
        const Region theirs = right.regionAt(*other);
        if (ours != theirs && (elementsIn(ours) != 0 || elementsIn(theirs) != 0))
            return false;
        const bool leadsAddends =
            std::ranges::all_of(layout.partialAxes(), [&](SubAxis axis) { return axis.coordinateAt(position) == 0; });
        if (leadsAddends && addendGroup(layout, position) != addendGroup(right.layout(), *other))
            return false;
    }
    return true;
}

/// Uneven cuts of a dimension, once it is merged with `outer` whole elements before it and `inner` ones after it.
std::optional<Cuts> mergedCuts(const Sharding& sharding, std::size_t dim, Index outer, Index inner)
{
    // Finding a listed piece takes time in proportion to the list.
    constexpr Index mostListed = 4096;
    Cuts cuts = sharding.layout().dims()[dim];
    if (outer == 1 && inner == 1)
        return cuts;
    if (std::ranges::any_of(cuts, [](const Cut& cut) { return cut.bands != 1; }))
        return std::nullopt;
    if (inner == 1 && cuts[0].sizes.empty() && outer <= limits::rangesPerRank) {
        for (Cut& cut : cuts)
            cut.bands = outer;
        return cuts;
    }
    const auto apart = [](const Cut& major, const Cut& minor) {
        return major.axis.stride != minor.axis.stride * minor.axis.size;
    };
    Cut listed{.axis = {cuts.back().axis.stride, sharding.layout().parts(dim)}, .rule = Cut::Rule::Listed};
    if (outer != 1 || listed.axis.size > mostListed || std::ranges::adjacent_find(cuts, apart) != cuts.end())
        return std::nullopt;
    for (const Position position : groupAlong(0, std::span(&listed.axis, 1)))
        listed.sizes.push_back(inner * lengthOf(sharding.layout().rangesAt(dim, sharding.shape()[dim], position)));
    return Cuts{listed};
}

/// For a sharding without digits. Each dimension that is cut must lie within a new dimension of its own.
std::optional<Sharding> withMergedDimensions(const Sharding& sharding, const Shape& shape)
{
    const Layout& layout = sharding.layout();
    std::vector<Cuts> dims(shape.size());
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        if (layout.dims()[dim].empty())
            continue;
        const Index begin = checkedProduct(std::span(sharding.shape()).first(dim));
        const Index end = begin * sharding.shape()[dim];
        std::size_t into = 0;
        Index start = 1;
        while (into < shape.size() && (start * shape[into] % end != 0 || !dims[into].empty()))
            start *= shape[into++];
        if (into == shape.size() || begin % start != 0)
            return std::nullopt;
        const auto cuts = mergedCuts(sharding, dim, begin / start, start * shape[into] / end);
        if (!cuts)
            return std::nullopt;
        dims[into] = *cuts;
    }
    return Sharding(Layout(layout.mesh(), std::move(dims), layout.partialAxes(), layout.reduction()), shape);
}

} // namespace

std::optional<std::vector<Digit>> digitsOf(const Sharding& sharding)
{
    if (!sharding.isEven())
        return std::nullopt;
    std::vector<Digit> all;
    for (std::size_t dim = 0; dim < sharding.shape().size(); ++dim) {
        std::vector<Digit> digits{{.size = sharding.shape()[dim]}};
        for (const Cut& cut : sharding.layout().dims()[dim]) {
            if (!applyCut(digits, cut))
                return std::nullopt;
        }
        for (const Digit& digit : digits)
            appendMerged(all, digit);
    }
    return all;
}

std::optional<Sharding> reshaped(const Sharding& sharding, const Shape& shape)
{
    if (shape == sharding.shape())
        return sharding;
    if (checkedProduct(shape) != sharding.elements())
        return std::nullopt;
    auto digits = digitsOf(sharding);
    if (!digits)
        return withMergedDimensions(sharding, shape);
    std::vector<Cuts> dims;
    std::size_t at = 0;
    for (Index left : shape) {
        Cuts& cuts = dims.emplace_back();
        for (Index bands = 1; left > 1; ++at) {
            if (!trimTo(*digits, at, left))
                return std::nullopt;
            const Digit digit = (*digits)[at];
            left /= digit.size;
            if (digit.isLocal())
                bands *= digit.size;
            else if (bands > limits::rangesPerRank)
                return std::nullopt;
            else
                cuts.push_back({.axis = {.stride = digit.deviceStride, .size = digit.size}, .bands = bands});
        }
    }
    const Layout& layout = sharding.layout();
    return Sharding(Layout(layout.mesh(), std::move(dims), layout.partialAxes(), layout.reduction()), shape);
}

bool sameOwners(const Sharding& left, const Sharding& right)
{
    const Mesh& mesh = left.mesh();
    const bool partial = !left.layout().partialAxes().empty();
    if (mesh.size() != right.mesh().size() || left.elements() != right.elements()
        || (partial && left.layout().reduction() != right.layout().reduction()))
        return false;
    if (mesh.inRankOrder() && right.mesh().inRankOrder()) {
        const auto ours = digitsOf(left);
        const auto theirs = digitsOf(right);
        if (ours && theirs)
            return *ours == *theirs && mesh.firstRank() == right.mesh().firstRank()
                   && left.layout().replicaAxes() == right.layout().replicaAxes();
    }
    const auto aligned = onOneShape(left, right);
    return aligned && sameRegionsRankByRank(aligned->first, aligned->second);
}

bool sameOwners(const Layout& left, const Layout& right)
{
    if (left.sliceGrid() != right.sliceGrid())
        return false;
    const Shape shape = placeholderShape(left, right);
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        for (const Layout* layout : {&left, &right}) {
            if (shape[dim] % layout->grain(dim) != 0 || layout->listedLength(dim).value_or(shape[dim]) != shape[dim])
                return false;
        }
    }
    return sameOwners(Sharding(left, shape), Sharding(right, shape));
}

Shape placeholderShape(const Layout& left, const Layout& right)
{
    Shape shape;
    for (std::size_t dim = 0; dim < left.dims().size(); ++dim) {
        const Index ours = left.grain(dim);
        const Index theirs = right.grain(dim);
        if (left.listedLength(dim) || right.listedLength(dim))
            shape.push_back(left.listedLength(dim) ? ours : theirs);
        else
            shape.push_back(checkedProduct(checkedProduct(2, ours / std::gcd(ours, theirs)), theirs));
    }
    return shape;
}

} // namespace shardscope
