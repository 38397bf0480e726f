#include "core/pairing/mapped_tensor.h"

#include "core/base/cast.h"
#include "core/base/transpose.h"
#include "core/checkpoint/chunks.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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

/// Carries `region`, a part of `here`, to the same places of `there`.
Region carried(const Region& region, const Region& here, const Region& there, bool transposed)
{
    Region places = placesIn(here, region);
    Shape shape = shapeOf(here);
    if (transposed) {
        std::ranges::reverse(places);
        std::ranges::reverse(shape);
    }
    return partAt(there, reshapedPlaces(places, shape, shapeOf(there)));
}

} // namespace

Region MappedTensor::Part::originOf(const Region& region) const
{
    return carried(region, to, from, transposed);
}

Region MappedTensor::Part::placeOf(const Region& region) const
{
    return carried(region, from, to, transposed);
}

MappedTensor::MappedTensor(const SourceValues& source, const std::vector<MappedPart>& parts, const Shape& targetShape)
{
    std::vector<Shape> shapes;
    for (const MappedPart& part : parts) {
        const std::shared_ptr<const StoredTensor> tensor = source.locate(part.source);
        const DType dtype = source.convertedType(*tensor);
        if (!m_parts.empty() && dtype != m_dtype)
            throw tensor->checkpoint->tensorError(part.source, "type-differs",
                                                  fmt::format("{} is {}, but {} is {}, and both go into one tensor",
                                                              part.source, dtype.name, parts.front().source,
                                                              m_dtype.name),
                                                  "Save them with the same type, or pass --dtype.");
        m_dtype = dtype;
        m_shape = isWholeTensor(parts) ? tensor->shape : targetShape;
        shapes.push_back(tensor->shape);
        m_parts.push_back({.source = tensor,
                           .from = part.from.value_or(wholeRegion(tensor->shape)),
                           .to = part.to.value_or(wholeRegion(m_shape)),
                           .transposed = part.transposed});
    }
    if (!isWholeTensor(parts))
        checkParts(parts, shapes, m_shape);
}

Index MappedTensor::chunkElements(bool ofSource) const
{
    const auto& [source, from, to, transposed] = m_parts.front();
    const Index most = mostChunkBytes / std::max(source->dtype.bytes, m_dtype.bytes);
    if (transposed) {
        // The rows of a whole expert are one run in the other tensor too. Fewer rows are many short runs there.
        const Region& own = ofSource ? from : to;
        const Index rows = lengthOf(own[own.size() - 2]);
        const Index columns = (ofSource ? source->shape : m_shape).back();
        return std::min(ceilDiv(rows, ceilDiv(rows * columns, most)) * columns, most);
    }
    // Each chunk passes over all ranges of interleaved rows, so many ranges need large chunks.
    const Index ranges = from.empty() ? 0 : std::ssize(from.front()) + std::ssize(to.front());
    return std::min(std::max(shardscope::chunkElements(*source), 32 * ranges), most);
}

Index MappedTensor::assemble(const Region& region, std::span<char> into, Buffers& buffers, const Fetch& fetch) const
{
    Index overflows = 0;
    for (const Part& part : m_parts) {
        if (!overlaps(part.to, region))
            continue;
        const Region wanted = intersect(part.to, region);
        const Region places = placesIn(region, wanted);
        const bool casts = part.source->dtype != m_dtype;
        // A transposed rectangle goes straight to its place.
        const bool inPlace = part.transposed && places.size() == 2 && places[0].size() == 1 && places[1].size() == 1;
        const bool scatters = wanted != region && !inPlace;

        // The steps take turns with the two buffers, and the last step writes to `into`.
        int stepsLeft = int{casts} + int{part.transposed} + int{scatters};
        const auto next = [&](DType dtype) {
            return stepsLeft-- > 0 ? atLeast(buffers[stepsLeft % 2], elementsIn(wanted) * dtype.bytes) : into;
        };
        std::span<char> values = next(part.source->dtype);
        fetch(*part.source, part.originOf(wanted), values);
        if (casts) {
            const std::span<char> uncast = std::exchange(values, next(m_dtype));
            overflows += castValues(uncast, part.source->dtype, values, m_dtype);
        }
        if (part.transposed) {
            const std::span<char> unturned = std::exchange(values, next(m_dtype));
            const Index stride = lengthOf((inPlace ? region : wanted).back());
            const Index first = inPlace ? places[0][0].begin * stride + places[1][0].begin : 0;
            transpose(unturned, lengthOf(wanted.back()), values.subspan(first * m_dtype.bytes), stride, m_dtype.bytes);
        }
        if (scatters)
            scatter(values, wanted, into, region, m_dtype.bytes);
    }
    return overflows;
}

Index MappedTensor::read(const Region& region, std::span<char> into, OpenFiles& files) const
{
    Buffers buffers;
    return assemble(region, into, buffers,
                    [&](const StoredTensor& tensor, const Region& origin, std::span<char> values) {
                        readRegion(tensor, origin, values, files);
                    });
}

} // namespace shardscope
