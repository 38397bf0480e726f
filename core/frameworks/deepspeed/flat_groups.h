#pragma once

#include "core/frameworks/deepspeed/zero_tensors.h"

namespace shardscope::deepspeed {

/// Adds the master weights and the optimizer state of one tensor-parallel rank. A file whose flat data does not fit the
/// model's parameters is reported, and taken out of `ranks`.
void addFlatGroups(const ModelFile& model, std::vector<std::optional<OptimizerFile>>& ranks, ZeroTensors& tensors,
                   BlockCheckpoint& checkpoint);

/// With ZeRO 3, a rank has this run of each flattened tensor.
Range runOfRank(Index elements, Index ranks, Rank rank);

} // namespace shardscope::deepspeed
