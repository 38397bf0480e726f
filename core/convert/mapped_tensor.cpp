#include "core/convert/mapped_tensor.h"

#include "core/base/cast.h"
#include "core/base/transpose.h"
#include "core/checkpoint/chunks.h"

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

/// A buffer whose bytes are not set first.
struct Uninitialised {
    explicit Uninitialised(Index size)
        : memory(std::make_unique_for_overwrite<char[]>(size))
        , bytes(memory.get(), size)
    {
    }

    std::unique_ptr<char[]> memory;
    std::span<char> bytes;
};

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
        const Index rows = lengthOf((ofSource ? from : to).front());
        const Index columns = (ofSource ? source->shape : m_shape).back();
        return std::min(ceilDiv(rows, ceilDiv(rows * columns, most)) * columns, most);
    }
    // Each chunk passes over all ranges of interleaved rows, so many ranges need large chunks.
    const Index ranges = from.empty() ? 0 : std::ssize(from.front()) + std::ssize(to.front());
    return std::min(std::max(shardscope::chunkElements(*source), 32 * ranges), most);
}

Index MappedTensor::assemble(const Region& region, std::span<char> into, const Fetch& fetch) const
{
    Index overflows = 0;
    for (const Part& part : m_parts) {
        if (!overlaps(part.to, region))
            continue;
        const Region wanted = intersect(part.to, region);
        const Index elements = elementsIn(wanted);
        const bool casts = part.source->dtype != m_dtype;
        const bool scatters = wanted != region;

        // Each step writes to a buffer of its own, and the last step to `into`.
        int stepsLeft = int{casts} + int{part.transposed} + int{scatters};
        Uninitialised values(0);
        const auto step = [&](DType dtype, const auto& work) {
            Uninitialised next(stepsLeft > 0 ? elements * dtype.bytes : 0);
            work(stepsLeft-- > 0 ? next.bytes : into);
            values = std::move(next);
        };
        step(part.source->dtype, [&](std::span<char> next) { fetch(*part.source, part.originOf(wanted), next); });
        if (casts)
            step(m_dtype, [&](std::span<char> next) {
                overflows += castValues(values.bytes, part.source->dtype, next, m_dtype);
            });
        if (part.transposed)
            step(m_dtype,
                 [&](std::span<char> next) { transpose(values.bytes, lengthOf(wanted.back()), next, m_dtype.bytes); });
        if (scatters)
            scatter(values.bytes, wanted, into, region, m_dtype.bytes);
    }
    return overflows;
}

Index MappedTensor::read(const Region& region, std::span<char> into, OpenFiles& files) const
{
    return assemble(region, into, [&](const StoredTensor& tensor, const Region& origin, std::span<char> values) {
        readRegion(tensor, origin, values, files);
    });
}

} // namespace shardscope
