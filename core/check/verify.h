#pragma once

#include "core/check/check.h"

namespace shardscope {

struct Verification {
    CheckResult result;
    /// The number of tensors that were compared and found equal.
    Index tensors = 0;
    /// All the bytes that were read.
    Total bytes = 0;
};

/// Compares every value of the target's checkpoint with its source, bit for bit, and all replicas with each other.
/// Both models need a checkpoint. Each byte of a sound checkpoint is read once, a chunk at a time.
Verification verifyConversion(const ShardedModel& source, const ShardedModel& target,
                              const TensorMapping& mapping = byName, const Progress& progress = {});

/// The same for a target whose checkpoint is still to be opened. Its files must then have the source's shapes.
Verification verifyOutput(const ShardedModel& source, ShardedModel target, const Path& targetWeights,
                          const TensorMapping& mapping = byName, const Progress& progress = {});

} // namespace shardscope
