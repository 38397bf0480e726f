#include "core/convert/mapped_tensor.h"

#include "core/checkpoint/chunks.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace shardscope {
namespace {

/// The same places in an array whose shape differs only in dimensions of length 1.
Region reshapedPlaces(const Region& places, const Shape& oldShape, const Shape& newShape)
{
    Region result = wholeRegion(newShape);
    std::size_t old = 0;
    for (std::size_t dim = 0; dim < newShape.size(); ++dim) {
        if (newShape[dim] == 1)
            continue;
        while (oldShape[old] == 1)
            ++old;
        result[dim] = places[old++];
    }
    return result;
}

/// `values` is a matrix with this many rows. It goes in square blocks, so that both sides stay in the cache.
void transpose(std::span<const char> values, Index rows, std::span<char> into, Index width)
{
    constexpr Index block = 32;
    const Index columns = std::ssize(values) / width / rows;
    const auto turn = [&](auto bytes) {
        for (Index first = 0; first < rows; first += block) {
            for (Index column = 0; column < columns; ++column) {
                for (Index row = first; row < std::min(first + block, rows); ++row)
                    std::memcpy(&into[(column * rows + row) * bytes], &values[(row * columns + column) * bytes], bytes);
            }
        }
    };
    // With a constant width, each copy is one instruction.
    if (width == 2)
        turn(std::integral_constant<Index, 2>());
    else if (width == 4)
        turn(std::integral_constant<Index, 4>());
    else
        turn(width);
}

} // namespace

MappedTensor::MappedTensor(const ShardedModel& source, const std::vector<MappedPart>& parts, const Shape& targetShape)
{
    std::vector<Shape> shapes;
    for (const MappedPart& part : parts) {
        StoredTensor tensor = locateTensor(source, part.source);
        if (!m_parts.empty() && tensor.dtype != dtype())
            throw tensor.checkpoint->tensorError(part.source, "type-differs",
                                                 fmt::format("{} is {}, but {} is {}, and both go into one tensor",
                                                             part.source, tensor.dtype.name, parts.front().source,
                                                             dtype().name),
                                                 "Save them with the same type.");
        m_shape = isWholeTensor(parts) ? tensor.shape : targetShape;
        shapes.push_back(tensor.shape);
        m_parts.push_back({.source = std::move(tensor),
                           .from = part.from.value_or(wholeRegion(shapes.back())),
                           .to = part.to.value_or(wholeRegion(m_shape)),
                           .transposed = part.transposed});
    }
    if (!isWholeTensor(parts))
        checkParts(parts, shapes, m_shape);
}

Index MappedTensor::chunkElements() const
{
    return shardscope::chunkElements(m_parts.front().source);
}

void MappedTensor::read(const Region& region, std::span<char> into, OpenFiles& files, const SourceVisitor& visit) const
{
    std::vector<char> scratch;
    std::vector<char> unturned;
    for (const auto& [source, from, to, transposed] : m_parts) {
        if (!overlaps(to, region))
            continue;
        const Region wanted = intersect(to, region);
        Region places = placesIn(to, wanted);
        Shape shape = shapeOf(to);
        if (transposed) {
            std::ranges::reverse(places);
            std::ranges::reverse(shape);
        }
        const Region origin = partAt(from, reshapedPlaces(places, shape, shapeOf(from)));
        const bool fills = wanted == region;
        scratch.resize(fills ? 0 : elementsIn(wanted) * dtype().bytes);
        const std::span<char> values = fills ? into : scratch;
        unturned.resize(transposed ? values.size() : 0);
        readRegion(source, origin, transposed ? unturned : values, files);
        if (visit)
            visit(source, origin, transposed ? unturned : values);
        if (transposed)
            transpose(unturned, lengthOf(wanted.back()), values, dtype().bytes);
        if (!fills)
            scatter(values, wanted, into, region, dtype().bytes);
    }
}

} // namespace shardscope
