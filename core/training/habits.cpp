#include "core/training/habits.h"

#include "core/base/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr Habits paper{.title = "the ZeRO paper"};

constexpr std::array trainers{Habits{.name = "fsdp",
                                     .title = "FSDP",
                                     .experts = Trainer::Torchtitan,
                                     .usualZero = 3,
                                     .gradientBytes = 4,
                                     .shardsWideWeights = true,
                                     .freesGradients = true,
                                     .keepsGathered = true,
                                     .keepsSequenceGathers = true,
                                     .selective = EveryOtherProduct,
                                     .lossBytes = 12,
                                     .reduceBytes = 6,
                                     .bucketElements = 1e15,
                                     .updateBytes = 4,
                                     .allocator = 0.25},
                              Habits{.name = "megatron",
                                     .title = "Megatron",
                                     .cutsExpertsWithTp = true,
                                     .gradientBytes = 4,
                                     .lossBytes = 8,
                                     .reduceBytes = 6,
                                     .allocator = 0.25,
                                     .overlapsReduction = false},
                              Habits{.name = "deepspeed",
                                     .title = "DeepSpeed",
                                     .experts = Trainer::DeepSpeed,
                                     .lossBytes = 12,
                                     .reduceBytes = 4,
                                     .bucketElements = 1e9,
                                     .updateBytes = 4,
                                     .allocator = 0.25},
                              Habits{.name = "mindformers",
                                     .title = "MindFormers",
                                     .experts = Trainer::Static,
                                     .gradientBytes = 4,
                                     .shardsWideWeights = true,
                                     .freesGradients = true,
                                     .keepsSequenceGathers = true,
                                     .selective = MlpProducts | SequenceGathers,
                                     .lossBytes = 8,
                                     .reduceBytes = 6,
                                     .allocator = 0.15,
                                     .launchesKernels = false}};

} // namespace

RoleAmounts Habits::bytesPerParameter(Index zero) const
{
    const bool wide = shardsWideWeights && zero == 3;
    RoleAmounts bytes;
    bytes[Role::Weight] = wide ? 4 : 2;
    bytes[Role::Gradient] = gradientBytes;
    // Adam has two f32 moments, and an f32 copy of a 16-bit weight.
    bytes[Role::OptimizerState] = wide ? 8 : 12;
    return bytes;
}

const Habits& paperHabits()
{
    return paper;
}

std::span<const Habits> trainerHabits()
{
    return trainers;
}

const Habits* findHabits(std::string_view name)
{
    const auto* found = std::ranges::find(trainers, lowerCase(name), &Habits::name);
    return found == trainers.end() ? nullptr : found;
}

bool zeroShards(Index zero, Role role)
{
    if (role == Role::OptimizerState)
        return zero >= 1;
    return zero >= (role == Role::Gradient ? 2 : 3);
}

} // namespace shardscope
