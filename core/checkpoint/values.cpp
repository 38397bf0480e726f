#include "core/checkpoint/values.h"

#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/formats/npy.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace shardscope {
namespace {

/// Replicas that a slice's own rank saved, in another file.
std::vector<std::pair<const StoredSlice*, const StoredSlice*>> secondCopies(const StoredTensor& tensor)
{
    std::multimap<std::optional<Rank>, const StoredSlice*> byRank;
    for (const StoredSlice& slice : tensor.slices)
        byRank.emplace(slice.rank, &slice);
    std::vector<std::pair<const StoredSlice*, const StoredSlice*>> copies;
    for (const StoredSlice& replica : tensor.replicas) {
        for (auto [own, end] = byRank.equal_range(replica.rank); own != end; ++own) {
            if (replica.file != nullptr && own->second->region == replica.region)
                copies.emplace_back(own->second, &replica);
        }
    }
    return copies;
}

void requireEqualCopies(const StoredTensor& tensor, const StoredSlice& slice, const StoredSlice& copy,
                        const Region& region, OpenFiles& files)
{
    const Region part = intersect(slice.region, region);
    std::string ours(elementsIn(part) * tensor.dtype.bytes, '\0');
    std::string theirs = ours;
    readSlice(tensor, slice, part, ours, files);
    readSlice(tensor, copy, part, theirs, files);
    if (ours != theirs)
        throw tensor.checkpoint->tensorError(
            tensor.name, "tensor-duplicate",
            fmt::format("{} and {} hold different copies of the tensor", shortPath(*slice.file), shortPath(*copy.file)),
            "Move the file that does not belong to this checkpoint away.");
}

} // namespace

void extractRegion(const StoredTensor& tensor, const Region& region, const Path& output, const Progress& progress)
{
    OpenFiles files;
    AtomicFile file(output);
    file.append(npyHeader(tensor.dtype, shapeOf(region)));
    const auto copies = secondCopies(tensor);
    std::string values;
    forEachChunk(shapeOf(region), chunkElements(tensor), [&](const Chunk& chunk) {
        progress.report("Extracting", chunk.first, elementsIn(region));
        values.resize(chunk.elements * tensor.dtype.bytes);
        const Region part = partAt(region, chunk.region);
        readRegion(tensor, part, values, files);
        for (const auto& [slice, copy] : copies) {
            if (overlaps(slice->region, part))
                requireEqualCopies(tensor, *slice, *copy, part, files);
        }
        file.append(values);
    });
    file.commit();
}

ValuePlane sampleValues(const StoredTensor& tensor, std::size_t rowDim, std::optional<std::size_t> columnDim,
                        Index mostRows, Index mostColumns, const Progress& progress)
{
    OpenFiles files;
    const Shape& shape = tensor.shape;
    Region element(shape.size(), {{0, 1}});
    const auto countAlong = [&](std::optional<std::size_t> dim, Index most) {
        return dim && *dim < shape.size() ? std::min(shape[*dim], most) : 1;
    };
    // Each sample is the middle element of its cell.
    const auto moveTo = [&](std::optional<std::size_t> dim, Index cell, Index cells) {
        if (!dim || *dim >= shape.size())
            return;
        const auto index = static_cast<Index>((2 * Total{cell} + 1) * shape[*dim] / (2 * Total{cells}));
        element[*dim] = {{index, index + 1}};
    };

    ValuePlane plane{.rows = countAlong(rowDim, mostRows), .columns = countAlong(columnDim, mostColumns)};
    std::vector<char> bytes(tensor.dtype.bytes);
    for (Index row = 0; row < plane.rows; ++row) {
        progress.report("Sampling values", row, plane.rows);
        moveTo(rowDim, row, plane.rows);
        for (Index column = 0; column < plane.columns; ++column) {
            moveTo(columnDim, column, plane.columns);
            readRegion(tensor, element, bytes, files);
            plane.values.push_back(static_cast<float>(elementValue(tensor.dtype, bytes.data())));
        }
    }
    return plane;
}

} // namespace shardscope
