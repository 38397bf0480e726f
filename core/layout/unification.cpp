#include "core/layout/unification.h"

#include "core/layout/digits.h"

#include <algorithm>

namespace shardscope {
namespace {

/// A split dimension. It ties the boundaries inside its axis to those at the start of the dimension.
struct Link {
    Index deviceStart;
    Index tensorStart;
    Index size;
};

void collectLinks(const FlatLayout& layout, std::vector<Link>& links)
{
    const Index devices = checkedProduct(layout.devMatrix);
    Index tensorStart = 1;
    for (std::size_t dim = 0; dim < layout.shape.size(); ++dim) {
        if (const SubAxis axis = layout.axis(layout.tensorMap[dim]); axis.size > 1)
            links.push_back({devices / (axis.stride * axis.size), tensorStart, axis.size});
        tensorStart *= layout.shape[dim];
    }
}

/// Copies the boundaries inside a link from one of its ends to the other.
void carry(const Boundaries& from, Index fromStart, Boundaries& to, Index toStart, Index size)
{
    for (auto inner = from.upper_bound(fromStart); *inner < fromStart * size; ++inner)
        to.insert(toStart * (*inner / fromStart));
}

Boundaries unionOf(const Shape& left, const Shape& right)
{
    Boundaries boundaries = boundariesOf(left);
    boundaries.merge(boundariesOf(right));
    return boundaries;
}

} // namespace

Boundaries boundariesOf(const Shape& sizes)
{
    Boundaries boundaries{1};
    for (const Index size : sizes)
        boundaries.insert(*boundaries.rbegin() * size);
    return boundaries;
}

std::optional<Shape> sizesBetween(const Boundaries& boundaries)
{
    Shape sizes;
    for (auto low = boundaries.begin(), high = std::next(low); high != boundaries.end(); ++low, ++high) {
        if (*high % *low != 0)
            return std::nullopt;
        sizes.push_back(*high / *low);
    }
    return sizes;
}

std::optional<Unified> unify(const FlatLayout& from, const FlatLayout& to)
{
    Unified pair{withoutUnitDims(withoutUnitAxes(from)), withoutUnitDims(withoutUnitAxes(to))};
    Boundaries devices = unionOf(pair.from.devMatrix, pair.to.devMatrix);
    Boundaries elements = unionOf(pair.from.shape, pair.to.shape);
    std::vector<Link> links;
    collectLinks(pair.from, links);
    collectLinks(pair.to, links);

    const auto nested = [&] { return sizesBetween(devices) && sizesBetween(elements); };
    for (std::size_t known = 0; known != devices.size() + elements.size();) {
        known = devices.size() + elements.size();
        for (const Link& link : links) {
            if (!nested())
                return std::nullopt;
            carry(elements, link.tensorStart, devices, link.deviceStart, link.size);
            carry(devices, link.deviceStart, elements, link.tensorStart, link.size);
        }
    }
    if (!nested())
        return std::nullopt;

    const Shape shape = elements.size() == 1 ? Shape{1} : *sizesBetween(elements);
    for (FlatLayout* layout : {&pair.from, &pair.to}) {
        const auto refined = refineShape(*refineDevices(*layout, *sizesBetween(devices)), shape);
        if (!refined)
            return std::nullopt;
        *layout = *refined;
    }
    return pair;
}

std::optional<std::pair<Sharding, Sharding>> onOneShape(const Sharding& left, const Sharding& right)
{
    if (left.shape() == right.shape())
        return std::pair(left, right);
    const Shape finest = sizesBetween(unionOf(left.shape(), right.shape())).value_or(left.shape());
    Boundaries shared;
    std::ranges::set_intersection(boundariesOf(left.shape()), boundariesOf(right.shape()),
                                  std::inserter(shared, shared.end()));
    for (const Shape& shape : {finest, left.shape(), right.shape(), *sizesBetween(shared), Shape{left.elements()}}) {
        const auto ours = reshaped(left, shape);
        const auto theirs = reshaped(right, shape);
        if (ours && theirs)
            return std::pair(*ours, *theirs);
    }
    return std::nullopt;
}

} // namespace shardscope
