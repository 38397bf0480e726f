#pragma once

#include "core/check/check.h"

namespace shardscope {

struct Verification {
    Report report;
    /// The tensors that were compared and found equal, and all the bytes that were read.
    Index tensors = 0;
    Total bytes = 0;
};

/// Compares every value of a converted checkpoint with its source, bit for bit, and all replicas with each other.
/// The source has its weights attached; the target's are read here, since its shapes must be the source's.
/// Every byte of a sound checkpoint is read once, a chunk at a time.
Verification verifyConversion(const Strategy& source, Strategy target, const Path& targetWeights,
                              const Progress& progress = {});

} // namespace shardscope
