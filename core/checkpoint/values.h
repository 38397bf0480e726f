#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

// Both need attached weights, and throw InputError where those lack the values or contradict the layout.

/// Writes the whole tensor, or a region of it, as a .npy file, bit for bit. Returns what was written.
TensorType extractTensor(const Strategy& strategy, std::string_view name, const std::optional<Region>& region,
                         const Path& output, const Progress& progress = {});

struct ValuePlane {
    Index rows = 0;
    Index columns = 0;
    /// Row-major.
    std::vector<float> values;
};

/// Evenly spaced values along one or two dimensions, with the others at index 0. Only those are read.
ValuePlane sampleValues(const Strategy& strategy, std::string_view name, std::size_t rowDim,
                        std::optional<std::size_t> columnDim, Index mostRows, Index mostColumns,
                        const Progress& progress = {});

} // namespace shardscope
