#include "core/frameworks/pytorch/placements.h"

#include "core/base/text.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace shardscope::pytorch {
namespace {

using Placements = std::vector<AxisPlacement>;

/// The placements that could give the tensor's slices, the more usual first.
std::vector<Placements> likelyPlacements(const SavedTensor& tensor, const Shape& mesh)
{
    std::vector<AxisPlacement> shards;
    for (Index dim = 0; dim < std::ssize(tensor.shape); ++dim) {
        if (std::ranges::any_of(tensor.slices,
                                [&](const SavedSlice& slice) { return slice.sizes[dim] < tensor.shape[dim]; }))
            shards.push_back({dim});
    }
    if (shards.empty())
        return {Placements(mesh.size())};
    if (shards.size() > mesh.size())
        return {};
    if (mesh.size() == 1)
        return {shards};
    if (shards.size() == 2)
        return {shards, {shards[1], shards[0]}};
    const AxisPlacement shard = shards[0];
    const Placements first{shard, {}};
    const Placements second{{}, shard};
    return {{{shard.dim, mesh[1]}, shard},
            shard.dim == 0 ? first : second,
            shard.dim == 0 ? second : first,
            {shard, shard}};
}

/// For each tensor, in their order. None if the mesh cannot explain one of them.
std::optional<std::vector<std::shared_ptr<const Layout>>> layoutsOn(const Mesh& mesh, const BlockCheckpoint& checkpoint,
                                                                    const Progress& progress)
{
    std::map<std::pair<Placements, Index>, std::shared_ptr<const Layout>> made;
    std::vector<std::shared_ptr<const Layout>> layouts;
    bool usesAllAxes = false;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        progress.step("Inferring layouts", layouts.size(), layouts.size(), checkpoint.tensors.size());
        std::shared_ptr<const Layout>& chosen = layouts.emplace_back();
        for (const Placements& placements : likelyPlacements(tensor, mesh.sizes())) {
            std::shared_ptr<const Layout>& layout = made[{placements, std::ssize(tensor.shape)}];
            if (!layout)
                layout = std::make_shared<const Layout>(placedLayout(mesh, placements, std::ssize(tensor.shape)));
            if (!chosen && explains(*layout, tensor))
                chosen = layout;
        }
        if (!chosen)
            return std::nullopt;
        usesAllAxes = usesAllAxes || chosen->replicas() == 1;
    }
    // An axis that splits nothing could be replicas or pipeline stages.
    return usesAllAxes ? std::optional(layouts) : std::nullopt;
}

/// FSDP2 cuts dimension 0 of every weight, norms included. Tensor parallelism leaves norms whole.
bool looksLikeFsdp(const BlockCheckpoint& checkpoint)
{
    bool cutsVector = false;
    bool keepsVector = false;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        const std::vector<Placements> likely = likelyPlacements(tensor, {checkpoint.devices});
        if (likely.empty() || likely[0][0].dim > 0)
            return false;
        if (tensor.shape.size() == 1 && name.ends_with("weight"))
            (likely[0][0].dim ? cutsVector : keepsVector) = true;
    }
    return cutsVector || !keepsVector;
}

} // namespace

Layout placedLayout(const Mesh& mesh, const std::vector<AxisPlacement>& placements, Index tensorRank)
{
    if (placements.size() != mesh.axes().size())
        throw damagedFile(fmt::format("has {} for a mesh of {}", countText(std::ssize(placements), "placement"),
                                      countText(std::ssize(mesh.axes()), "axis", "axes")));
    std::vector<Cuts> dims(tensorRank);
    std::vector<std::size_t> axes(placements.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return placements[axis].turn; });
    for (const std::size_t axis : axes | std::views::reverse) {
        const auto [dim, splitFactor, turn] = placements[axis];
        if (!dim)
            continue;
        if (*dim < -tensorRank || *dim >= tensorRank || splitFactor < 1)
            throw damagedFile(
                fmt::format("shards dimension {} of a tensor of {}", *dim, countText(tensorRank, "dimension")));
        Cuts& cuts = dims[*dim < 0 ? *dim + tensorRank : *dim];
        // A strided shard cuts after the axes to its right whose sizes make up its split factor.
        Index passed = 1;
        auto place = cuts.begin();
        for (; place != cuts.end() && passed < splitFactor; ++place)
            passed *= place->axis.size;
        const bool follows = passed == splitFactor;
        cuts.insert(follows ? place : cuts.begin(),
                    {.axis = mesh.subAxis(axis), .bands = follows ? 1 : splitFactor, .rule = Cut::Rule::Ceiling});
    }
    return {mesh, std::move(dims)};
}

bool explains(const Layout& layout, const SavedTensor& tensor)
{
    return std::ranges::all_of(tensor.slices, [&](const SavedSlice& slice) {
        const std::optional<Position> position = slice.rank < 0 ? std::nullopt : layout.mesh().positionOf(slice.rank);
        bool equal = position.has_value();
        bool empty = false;
        for (std::size_t dim = 0; position && dim < tensor.shape.size(); ++dim) {
            const Ranges held = layout.rangesAt(dim, tensor.shape[dim], *position);
            empty = empty || lengthOf(held) == 0;
            equal = equal && held.size() == 1
                    && held[0] == Range{slice.offsets[dim], slice.offsets[dim] + slice.sizes[dim]};
        }
        return slice.isEmpty() ? empty : equal;
    });
}

void inferLayouts(BlockCheckpoint& checkpoint, const Progress& progress)
{
    const Index devices = checkpoint.devices;
    if (devices == 1)
        return;
    auto layouts = layoutsOn(Mesh({{looksLikeFsdp(checkpoint) ? "fsdp" : "tp", devices}}), checkpoint, progress);
    for (Index tp = layouts ? devices : 2; tp < devices; ++tp) {
        auto found = devices % tp == 0 ? layoutsOn(Mesh({{"fsdp", devices / tp}, {"tp", tp}}), checkpoint, progress)
                                       : std::nullopt;
        if (found && layouts)
            return;
        if (found)
            layouts = std::move(found);
    }
    if (!layouts)
        return;
    auto layout = layouts->begin();
    for (auto& [name, tensor] : checkpoint.tensors)
        tensor.layout = *layout++;
}

} // namespace shardscope::pytorch
