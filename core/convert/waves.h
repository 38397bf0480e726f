#pragma once

#include "core/convert/output.h"
#include "core/pairing/mapping.h"

namespace shardscope {

/// Tensors that are made from the same reads. There are several where they are cut out of one source tensor, as gate
/// and up are.
using TensorBatch = std::vector<const OutputTensor*>;

/// What a conversion writes between two flushes. One wave is read back while the next is written.
struct Wave {
    std::vector<TensorBatch> batches;
    /// The tensors to read back after this wave. No later write touches a block of the disk that holds their values.
    std::vector<const OutputTensor*> settled;
};

/// The largest block that a disk or the page cache writes as a whole.
inline constexpr Index diskBlockBytes = 64 << 10;

/// There is at least one wave, and each but the last writes at least `leastBytes`. The first frame of each file belongs
/// to the last wave. The other frames and the counters are written before the first wave.
std::vector<Wave> wavesOf(const Output& output, const TensorMapping& mapping, Total leastBytes);

} // namespace shardscope
