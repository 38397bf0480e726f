#pragma once

#include "core/plan/plan.h"

#include <array>

namespace shardscope {

// One data-parallel step under each ZeRO stage, as Rajbhandari et al. (2020) describe it.

/// What a device has of the weights, the gradients or the optimizer state.
enum class Holding : std::uint8_t {
    Own, ///< its own share
    All,
    Borrowed, ///< its own share, and the others' shares of one layer
    Terms, ///< all, but only its own term of each sum
    LayerTerms, ///< the same of one layer, and room for its own share of the rest
    Room, ///< room for all, which holds nothing yet
    OwnRoom,
    OwnInRoom, ///< its own share, in room for all
};

struct ZeroPhase {
    Holding weights = Holding::All;
    Holding gradients = Holding::Room;
    /// The collective that leads here, and whether it moves the weights or the gradients.
    std::optional<StepKind> collective;
    bool movesWeights = false;
    std::string_view sentence;
};

inline constexpr std::array<std::string_view, 6> zeroPhaseNames{"Start", "Gather", "Compute",
                                                                "Free",  "Reduce", "Update"};

/// By ZeRO stage, and then by phase.
const std::array<std::array<ZeroPhase, zeroPhaseNames.size()>, 4>& zeroPhases();

/// The phase's collective, on a small tensor.
PlanRequest zeroCollective(const ZeroPhase& phase, Index devices);

inline constexpr std::string_view mindSporeZeroText =
    "MindSpore's optimizer sharding stores weights and state as ZeRO 3 does. But by default it keeps the gathered "
    "weights "
    "and whole gradients, so its peak is like ZeRO 1. Its level2 is like ZeRO 2, and level3 is like ZeRO 3.";

} // namespace shardscope
