#include "core/checkpoint/chunks.h"

#include <algorithm>
#include <cstring>

namespace shardscope {

void forEachChunk(const Shape& shape, Index mostElements, const std::function<void(const Chunk&)>& visit)
{
    Chunk chunk{.region = wholeRegion(shape)};
    const auto cover = [&](const auto& self, std::size_t dim, Index elements) -> void {
        if (elements <= mostElements) {
            chunk.elements = elements;
            visit(chunk);
            chunk.first += elements;
            return;
        }
        const Index inner = elements / shape[dim];
        const Index step = std::max<Index>(1, mostElements / inner);
        for (Index begin = 0; begin < shape[dim]; begin += step) {
            const Index end = std::min(begin + step, shape[dim]);
            chunk.region[dim] = {{begin, end}};
            self(self, dim + 1, (end - begin) * inner);
        }
    };
    cover(cover, 0, checkedProduct(shape));
}

void forEachRun(const Shape& shape, const Region& region, const std::function<void(Index, Index)>& visit)
{
    // Trailing dimensions that are whole lengthen the runs of the last one that is not.
    std::size_t dims = shape.size();
    Index inner = 1;
    for (; dims > 0 && lengthOf(region[dims - 1]) == shape[dims - 1]; --dims)
        inner *= shape[dims - 1];
    if (dims == 0)
        return visit(0, inner);
    const auto walk = [&](const auto& self, std::size_t dim, Index outer) -> void {
        for (const Range& range : region[dim]) {
            if (dim + 1 == dims)
                visit((outer * shape[dim] + range.begin) * inner, range.length() * inner);
            for (Index index = range.begin; dim + 1 < dims && index < range.end; ++index)
                self(self, dim + 1, outer * shape[dim] + index);
        }
    };
    walk(walk, 0, 0);
}

void scatter(std::span<const char> values, const Region& part, std::span<char> into, const Region& whole, Index width)
{
    const char* from = values.data();
    forEachRun(shapeOf(whole), placesIn(whole, part), [&](Index first, Index length) {
        std::memcpy(&into[first * width], from, length * width);
        from += length * width;
    });
}

void gather(std::span<const char> values, const Region& whole, std::span<char> into, const Region& part, Index width)
{
    char* to = into.data();
    forEachRun(shapeOf(whole), placesIn(whole, part), [&](Index first, Index length) {
        std::memcpy(to, &values[first * width], length * width);
        to += length * width;
    });
}

std::span<char> atLeast(std::vector<char>& buffer, Index bytes)
{
    buffer.resize(std::max<std::size_t>(buffer.size(), bytes));
    return std::span(buffer).first(bytes);
}

} // namespace shardscope
