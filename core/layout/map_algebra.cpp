#include "core/layout/map_algebra.h"

#include <algorithm>

namespace shardscope {
namespace {

std::optional<Factors> factorsOf(const Shape& coarse, const Shape& fine)
{
    Factors factors;
    auto next = fine.begin();
    for (Index left : coarse) {
        Shape& pieces = factors.emplace_back();
        do {
            if (next == fine.end() || left % *next != 0)
                return std::nullopt;
            left /= *next;
            pieces.push_back(*next++);
        } while (left > 1);
    }
    return next == fine.end() ? std::optional(factors) : std::nullopt;
}

Shape withoutOnes(Shape sizes)
{
    std::erase(sizes, 1);
    return sizes;
}

} // namespace

SubAxis FlatLayout::axis(Index entry) const
{
    if (entry == notSplit)
        return {};
    return {.stride = checkedProduct(std::span(devMatrix).last(entry)), .size = devMatrix.rbegin()[entry]};
}

Shape FlatLayout::localShape() const
{
    Shape local = shape;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        local[dim] /= axis(tensorMap[dim]).size;
    return local;
}

Sharding FlatLayout::on(const Mesh& mesh) const
{
    std::vector<Cuts> dims;
    dims.reserve(tensorMap.size());
    for (const Index entry : tensorMap)
        dims.push_back({{.axis = axis(entry)}});
    return {Layout(mesh, std::move(dims)), shape};
}

TensorMap expandByNone(const TensorMap& map, const Factors& dimFactors)
{
    TensorMap expanded;
    for (std::size_t dim = 0; dim < map.size(); ++dim) {
        expanded.push_back(map[dim]);
        expanded.insert(expanded.end(), dimFactors[dim].size() - 1, notSplit);
    }
    return expanded;
}

TensorMap expandByDecrease(const TensorMap& map, const Factors& axisFactors)
{
    std::vector<Index> lowest{0};
    for (auto factors = axisFactors.rbegin(); factors != axisFactors.rend(); ++factors)
        lowest.push_back(lowest.back() + std::ssize(*factors));
    TensorMap expanded;
    for (const Index entry : map) {
        if (entry == notSplit || lowest[entry] == lowest[entry + 1]) {
            expanded.push_back(notSplit);
            continue;
        }
        for (Index axis = lowest[entry + 1] - 1; axis >= lowest[entry]; --axis)
            expanded.push_back(axis);
    }
    return expanded;
}

Factors remap(const TensorMap& map, const Factors& axisFactors)
{
    Factors byDim;
    for (const Index entry : map)
        byDim.push_back(entry == notSplit ? Shape() : axisFactors.rbegin()[entry]);
    return byDim;
}

TensorMap squeeze(const TensorMap& map, const Shape& shape)
{
    TensorMap squeezed;
    for (std::size_t dim = 0; dim < map.size(); ++dim) {
        if (shape[dim] != 1)
            squeezed.push_back(map[dim]);
    }
    return squeezed.empty() ? TensorMap{notSplit} : squeezed;
}

FlatLayout withoutUnitAxes(const FlatLayout& layout)
{
    // An axis of size 1 is one that is cut into no factors.
    Factors factors;
    for (const Index size : layout.devMatrix)
        factors.push_back(withoutOnes({size}));
    return {withoutOnes(layout.devMatrix), expandByDecrease(layout.tensorMap, factors), layout.shape};
}

FlatLayout withoutUnitDims(const FlatLayout& layout)
{
    const Shape shape = withoutOnes(layout.shape);
    return {layout.devMatrix, squeeze(layout.tensorMap, layout.shape), shape.empty() ? Shape{1} : shape};
}

std::optional<FlatLayout> refineDevices(const FlatLayout& layout, const Shape& devMatrix)
{
    const auto axisFactors = factorsOf(layout.devMatrix, devMatrix);
    if (!axisFactors)
        return std::nullopt;
    FlatLayout refined{.devMatrix = devMatrix, .tensorMap = expandByDecrease(layout.tensorMap, *axisFactors)};
    const Factors dimFactors = remap(layout.tensorMap, *axisFactors);
    for (std::size_t dim = 0; dim < layout.shape.size(); ++dim) {
        // The last piece keeps the rest of the dimension.
        Index rest = layout.shape[dim];
        for (std::size_t piece = 0; piece + 1 < dimFactors[dim].size(); ++piece) {
            refined.shape.push_back(dimFactors[dim][piece]);
            rest /= dimFactors[dim][piece];
        }
        refined.shape.push_back(rest);
    }
    return refined;
}

std::optional<FlatLayout> refineShape(const FlatLayout& layout, const Shape& shape)
{
    const auto dimFactors = factorsOf(layout.shape, shape);
    if (!dimFactors)
        return std::nullopt;
    FlatLayout refined{layout.devMatrix, expandByNone(layout.tensorMap, *dimFactors), shape};
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (shape[dim] % refined.axis(refined.tensorMap[dim]).size != 0)
            return std::nullopt;
    }
    return refined;
}

} // namespace shardscope
