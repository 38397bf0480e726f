#pragma once

#include "core/base/progress.h"
#include "core/checkpoint/checkpoint.h"

namespace shardscope {

// Both functions throw InputError if a value that they need is in no readable file.

/// Writes a region of the tensor as a .npy file, bit for bit.
void extractRegion(const StoredTensor& tensor, const Region& region, const Path& output, const Progress& progress = {});

struct ValuePlane {
    Index rows = 0;
    Index columns = 0;
    /// Row-major.
    std::vector<float> values;
};

/// Reads evenly spaced values along one or two dimensions. The other dimensions stay at index 0.
ValuePlane sampleValues(const StoredTensor& tensor, std::size_t rowDim, std::optional<std::size_t> columnDim,
                        Index mostRows, Index mostColumns, const Progress& progress = {});

} // namespace shardscope
