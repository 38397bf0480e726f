#include "core/checkpoint/values.h"

#include "core/checkpoint/saved_tensor.h"
#include "core/formats/elements.h"

#include <algorithm>

namespace shardscope {

TensorType extractTensor(const Strategy& strategy, std::string_view name, const std::optional<Region>& region,
                         const Path& output, const Progress& progress)
{
    OpenFiles files;
    const SavedTensor tensor(strategy, name, files);
    const Region wanted = region.value_or(wholeRegion(tensor.shape()));
    const Index width = tensor.dtype().bytes;
    AtomicFile file(output);
    file.append(npyHeader(tensor.dtype(), shapeOf(wanted)));
    std::vector<char> values;
    std::string kept;
    forEachChunk(tensor.shape(), tensor.chunkElements(), [&](const Chunk& chunk) {
        progress.report("Extracting", chunk.first, checkedProduct(tensor.shape()));
        const Region overlap = intersect(chunk.region, wanted);
        if (elementsIn(overlap) == 0)
            return;
        values.resize(chunk.elements * width);
        tensor.readChunk(chunk, wanted, values);
        kept.clear();
        forEachRun(tensor.shape(), overlap, [&](Index first, Index length) {
            kept.append(&values[(first - chunk.first) * width], length * width);
        });
        file.append(kept);
    });
    file.commit();
    return {.dtype = tensor.dtype(), .shape = shapeOf(wanted)};
}

ValuePlane sampleValues(const Strategy& strategy, std::string_view name, std::size_t rowDim,
                        std::optional<std::size_t> columnDim, Index mostRows, Index mostColumns,
                        const Progress& progress)
{
    OpenFiles files;
    const SavedTensor tensor(strategy, name, files);
    const Shape& shape = tensor.shape();
    Chunk element{.region = Region(shape.size(), {{0, 1}}), .elements = 1};
    const auto countAlong = [&](std::optional<std::size_t> dim, Index most) {
        return dim && *dim < shape.size() ? std::min(shape[*dim], most) : 1;
    };
    // Each sample is the middle element of its cell.
    const auto moveTo = [&](std::optional<std::size_t> dim, Index cell, Index cells) {
        if (!dim || *dim >= shape.size())
            return;
        const auto index = static_cast<Index>((2 * Total{cell} + 1) * shape[*dim] / (2 * Total{cells}));
        element.region[*dim] = {{index, index + 1}};
    };
    ValuePlane plane{.rows = countAlong(rowDim, mostRows), .columns = countAlong(columnDim, mostColumns)};
    std::vector<char> bytes(tensor.dtype().bytes);
    for (Index row = 0; row < plane.rows; ++row) {
        progress.report("Sampling values", row, plane.rows);
        moveTo(rowDim, row, plane.rows);
        for (Index column = 0; column < plane.columns; ++column) {
            moveTo(columnDim, column, plane.columns);
            tensor.readChunk(element, element.region, bytes);
            plane.values.push_back(static_cast<float>(elementValue(tensor.dtype(), bytes.data())));
        }
    }
    return plane;
}

} // namespace shardscope
