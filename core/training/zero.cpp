#include "core/training/zero.h"

namespace shardscope {

const std::array<std::array<ZeroPhase, zeroPhaseNames.size()>, 4>& zeroPhases()
{
    using enum Holding;
    constexpr std::string_view nothingToGather = "Each device already has all weights.";
    constexpr std::string_view computes = "Each device computes all gradients, from its own data.";
    constexpr std::string_view nothingToFree = "The weights stay.";
    constexpr std::string_view updatesAndShares = "Each device updates its share, and sends it to the others.";
    // clang-format off
    static const std::array<std::array<ZeroPhase, zeroPhaseNames.size()>, 4> phases{{
        {{{All, Room, {}, false, "Every device stores everything."},
          {All, Room, {}, false, nothingToGather},
          {All, Terms, {}, false, computes},
          {All, Terms, {}, false, nothingToFree},
          {All, All, StepKind::AllReduce, false, "Each device gets the sum of all gradients."},
          {All, All, {}, false, "Each device makes the same update of all weights."}}},
        {{{All, Room, {}, false, "The optimizer state is sharded."},
          {All, Room, {}, false, nothingToGather},
          {All, Terms, {}, false, computes},
          {All, Terms, {}, false, nothingToFree},
          {All, OwnInRoom, StepKind::ReduceScatter, false, "Each device gets the sum for its share."},
          {All, OwnInRoom, StepKind::AllGather, true, updatesAndShares}}},
        {{{All, OwnRoom, {}, false, "The gradients are sharded too."},
          {All, OwnRoom, {}, false, nothingToGather},
          {All, LayerTerms, {}, false, "Each device computes a layer's gradients, from its own data."},
          {All, LayerTerms, {}, false, nothingToFree},
          {All, Own, StepKind::ReduceScatter, false, "Each device gets the sum for its share, and frees the rest."},
          {All, Own, StepKind::AllGather, true, updatesAndShares}}},
        {{{Own, OwnRoom, {}, false, "The weights are sharded too. This is FSDP."},
          {Borrowed, OwnRoom, StepKind::AllGather, true, "Each device borrows the other shares of a layer, once in each pass."},
          {Borrowed, LayerTerms, {}, false, "Each device computes a layer's gradients, from its own data."},
          {Own, LayerTerms, {}, false, "Each device frees the weights that it borrowed."},
          {Own, Own, StepKind::ReduceScatter, false, "Each device gets the sum for its share, and frees the rest."},
          {Own, Own, {}, false, "Each device updates its share. Nothing is sent."}}},
    }};
    // clang-format on
    return phases;
}

PlanRequest zeroCollective(const ZeroPhase& phase, Index devices)
{
    const Mesh mesh({{"dp", devices}});
    const Layout sharded(mesh, {Cuts{{.axis = mesh.subAxis(0)}}, Cuts()});
    const Layout whole(mesh, std::vector<Cuts>(2));
    return {.from = phase.movesWeights ? sharded : Layout(mesh, whole.dims(), {mesh.subAxis(0)}),
            .to = phase.collective == StepKind::ReduceScatter ? sharded : whole,
            .shape = Shape{devices, 4},
            .planner = Planner::Collective};
}

} // namespace shardscope
