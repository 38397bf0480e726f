#pragma once

#include "core/check/check.h"
#include "core/check/exclusions.h"
#include "core/check/value_distance.h"

namespace shardscope {

struct VerifyOptions {
    TensorFilter filter;
    /// The source's floating-point weights are rounded to this type first.
    std::optional<DType> castTo;
    CodeSet allowed;
    /// Floating-point values may be so far from their source. Without it, they must have the same bits.
    std::optional<double> tolerance;
    /// The files beside the weights that the caller checks by itself.
    std::vector<Path> checkedFiles;
};

struct Verification {
    CheckResult result;
    /// The number of tensors that were compared and found equal.
    Index tensors = 0;
    /// All the bytes that were read.
    Total bytes = 0;
    /// Training state of the source that the output does not have.
    std::vector<std::string> leftOut;
    /// Tensors that the output has and the source does not, or that are on ranks which should not have them.
    std::vector<std::string> onlyInOutput;
    /// One for each tensor whose values differ, be that tolerated or not.
    std::vector<ValueDistance> differences;
};

/// Compares every value of the target's checkpoint with its source, bit for bit, and all replicas with each other.
/// There is no error only if both sides pass checkData(), and every weight that is not excluded is equal on every rank
/// that should hold it. Both models need a checkpoint. Each byte of a sound checkpoint is read once, a chunk at a time.
Verification verifyConversion(const ShardedModel& source, const ShardedModel& target,
                              const TensorMapping& mapping = byName, const VerifyOptions& options = {},
                              const Progress& progress = {});

/// Opens the output in `targetWeights` and verifies it, through the mapping between the two forms. The target then
/// has that checkpoint.
Verification verifyOutput(const ShardedModel& source, ShardedModel& target, const Path& targetWeights,
                          const VerifyOptions& options, const Progress& progress);

/// Gives a target the checkpoint that was converted from `source`. Its files must then have the source's shapes.
ShardedModel openOutput(const ShardedModel& source, ShardedModel target, const Path& targetWeights,
                        const TensorMapping& mapping = byName, const Progress& progress = {});

} // namespace shardscope
