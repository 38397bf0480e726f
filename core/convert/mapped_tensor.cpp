#include "core/convert/mapped_tensor.h"

#include "core/checkpoint/chunks.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

#include <algorithm>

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
                           .to = part.to.value_or(wholeRegion(m_shape))});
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
    for (const auto& [source, from, to] : m_parts) {
        if (!overlaps(to, region))
            continue;
        const Region wanted = intersect(to, region);
        const Region origin = partAt(from, reshapedPlaces(placesIn(to, wanted), shapeOf(to), shapeOf(from)));
        const bool fills = wanted == region;
        scratch.resize(fills ? 0 : elementsIn(wanted) * dtype().bytes);
        const std::span<char> values = fills ? into : scratch;
        readRegion(source, origin, values, files);
        if (visit)
            visit(source, origin, values);
        if (!fills)
            scatter(values, wanted, into, region, dtype().bytes);
    }
}

} // namespace shardscope
