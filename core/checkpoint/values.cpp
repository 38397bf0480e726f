#include "core/checkpoint/values.h"

#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/formats/npy.h"

#include <algorithm>

namespace shardscope {

void extractRegion(const StoredTensor& tensor, const Region& region, const Path& output, const Progress& progress)
{
    OpenFiles files;
    AtomicFile file(output);
    file.append(npyHeader(tensor.dtype, shapeOf(region)));
    std::string values;
    forEachChunk(shapeOf(region), chunkElements(tensor), [&](const Chunk& chunk) {
        progress.report("Extracting", chunk.first, elementsIn(region));
        values.resize(chunk.elements * tensor.dtype.bytes);
        readRegion(tensor, partAt(region, chunk.region), values, files);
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
