#pragma once

#include "core/family/degrees.h"
#include "core/model/memory.h"

#include <span>

namespace shardscope {

/// How a trainer uses memory and time. docs/training.md has the table and its sources.
struct Habits {
    /// As --trainer spells it. The ZeRO paper's row has none.
    std::string_view name;
    std::string_view title;
    /// Its rule says what ep and etp may be.
    Trainer experts = Trainer::Megatron;
    bool cutsExpertsWithTp = false;
    Index usualZero = 0;

    double gradientBytes = 2;
    /// With ZeRO 3, it stores only the f32 weights, and casts them when it gathers them.
    bool shardsWideWeights = false;
    /// It frees the gradients after each update, so the first forward pass runs without them.
    bool freesGradients = false;
    /// With ZeRO 3, the embedding and the head stay gathered. In a pipeline, so do all weights and their gradients.
    bool keepsGathered = false;
    /// It keeps the inputs that sequence parallelism has gathered, and does not gather them again.
    bool keepsSequenceGathers = false;
    /// What its selective recomputation computes again.
    unsigned selective = AttentionCore;

    /// For each logit, while the loss computes its gradient.
    double lossBytes = 4;
    /// For each parameter of the largest layer, or of the embedding and the head, while their gradients are reduced.
    double reduceBytes = 0;
    /// With ZeRO 0 or 1, and between replicas, the buckets of the all-reduce hold a copy of at most so many gradients.
    double bucketElements = 0;
    /// For each parameter that a device updates.
    double updateBytes = 0;
    /// What the allocator may reserve beyond the live tensors, as a share of them.
    double allocator = 0;

    /// With ZeRO 0 and 1, the reduction runs beside the backward pass.
    bool overlapsReduction = true;
    /// Python launches each kernel. A compiled graph does not wait for that.
    bool launchesKernels = true;

    /// Before any sharding.
    RoleAmounts bytesPerParameter(Index zero) const;
};

/// Those of the ZeRO paper, which stand for an unknown trainer.
const Habits& paperHabits();
std::span<const Habits> trainerHabits();
/// Letter case does not matter. Null if there is no such trainer.
const Habits* findHabits(std::string_view name);

/// Whether a ZeRO stage shards what has this role.
bool zeroShards(Index zero, Role role);

} // namespace shardscope
