#include "core/graph/xla/program.h"

#include "core/base/text.h"
#include "core/notation/tiles.h"
#include "core/plan/ring.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardscope::xla {
namespace {

struct CollectiveName {
    StepKind kind;
    std::string_view opcode;
    std::string_view op;
};

constexpr std::array collectiveNames{CollectiveName{StepKind::AllGather, "all-gather", "AllGather"},
                                     CollectiveName{StepKind::AllReduce, "all-reduce", "AllReduce"},
                                     CollectiveName{StepKind::ReduceScatter, "reduce-scatter", "ReduceScatter"},
                                     CollectiveName{StepKind::AllToAll, "all-to-all", "AllToAll"},
                                     CollectiveName{StepKind::Permute, "collective-permute", "CollectivePermute"}};

std::string keptText(double share)
{
    const double parts = share > 0 ? std::round(1 / share) : 0;
    return std::abs(parts * share - 1) < 1e-6 ? fmt::format("1/{:.0f}", parts) : fmt::format("{:.0f}%", 100 * share);
}

std::vector<std::string> unreadNames(const std::vector<Unread>& unread, bool kernels)
{
    std::vector<std::string> names;
    for (const Unread& each : unread) {
        if (each.isKernel == kernels)
            names.push_back(fmt::format("{} × {}", each.count, each.what));
    }
    return names;
}

} // namespace

Layout evenLayout(const Mesh& mesh, const notation::Tiles& tiles, const std::vector<SubAxis>& partialAxes)
{
    std::vector<Cuts> dims;
    for (const std::vector<SubAxis>& axes : tiles) {
        Cuts& cuts = dims.emplace_back(axes.size());
        std::ranges::transform(axes, cuts.begin(), [](SubAxis axis) { return Cut{axis}; });
    }
    return {mesh, std::move(dims), partialAxes};
}

notation::Tiles tilesOf(const Layout& layout)
{
    notation::Tiles tiles;
    for (const Cuts& cuts : layout.dims()) {
        std::vector<SubAxis> axes(cuts.size());
        std::ranges::transform(cuts, axes.begin(), &Cut::axis);
        tiles.push_back(notation::mergedRuns(axes));
    }
    return tiles;
}

Total Collective::received() const
{
    if (kind == StepKind::Permute)
        return groups->size() > 1 ? resultBytes : 0;
    return receivedInRing(kind, bytes, groups->size());
}

std::string_view Collective::op() const
{
    return std::ranges::find(collectiveNames, kind, &CollectiveName::kind)->op;
}

std::optional<StepKind> collectiveKind(std::string_view word)
{
    for (const CollectiveName& name : collectiveNames) {
        if (word == name.opcode || word == name.op)
            return name.kind;
    }
    return std::nullopt;
}

void Program::setMesh(const Mesh& named, std::string origin)
{
    if (named.size() != devices)
        throw InputError("mesh-invalid",
                         fmt::format("the mesh has {}, but the program was compiled for {}",
                                     countText(named.size(), "device"), numberText(devices)),
                         "Give the axes of the mesh that the function was compiled with, in their order.");
    // The program counts positions, whichever devices are at them.
    mesh = Mesh(named.axes());
    meshOrigin = std::move(origin);
}

Layout Program::named(const Layout& layout) const
{
    if (!layout.mesh().inRankOrder() || layout.mesh().size() != devices)
        return layout;
    const std::vector<SubAxis> used = notation::usedAxes(layout);
    const Mesh own = mesh && cutToMesh(used, *mesh)
                         ? *mesh
                         : Mesh::unnamed(notation::refinedMesh(Mesh({{"device", devices}}), used).sizes());
    const auto cut = [&](const std::vector<SubAxis>& axes) { return cutToMesh(axes, own).value_or(axes); };
    notation::Tiles tiles = tilesOf(layout);
    std::ranges::transform(tiles, tiles.begin(), cut);
    return evenLayout(own, tiles, cut(layout.partialAxes()));
}

std::optional<std::vector<std::string>> Program::wholeAxesOf(const Collective& collective) const
{
    const auto axes = collective.groups->axes(mesh);
    const auto pieces = mesh && axes ? cutToMesh(*axes, *mesh) : std::nullopt;
    if (!pieces || !std::ranges::all_of(*pieces, [&](SubAxis axis) { return mesh->hasWhole(axis); }))
        return std::nullopt;
    std::vector<std::string> names(pieces->size());
    std::ranges::transform(*pieces, names.begin(), [&](SubAxis axis) { return mesh->nameOf(axis); });
    return names;
}

std::string Program::axisTextOf(const Collective& collective) const
{
    const auto axes = collective.groups->axes(mesh);
    const auto pieces = mesh && axes ? cutToMesh(*axes, *mesh) : std::nullopt;
    std::string text;
    for (const SubAxis& axis : pieces.value_or(std::vector<SubAxis>()))
        text += (text.empty() ? "" : ", ") + mesh->nameOf(axis);
    return text;
}

std::string wasteText(const Collective& collective, const Waste& waste)
{
    const std::string& result = collective.results.at(waste.operand);
    if (!waste.kept)
        return fmt::format("sends the same {} in every iteration of its loop", result);
    return fmt::format("{} {} on every device of its group. Each device then keeps only {} of it",
                       collective.kind == StepKind::AllGather ? "gathers" : "sums", result, keptText(*waste.kept));
}

std::vector<Finding> Program::findings() const
{
    std::vector<Finding> found;
    for (const Collective& collective : collectives) {
        const std::string place = collective.source.empty() ? "" : " at " + collective.source[0];
        for (const Waste& waste : collective.waste)
            found.push_back({.code = std::string(waste.rule->code),
                             .severity = waste.rule->severity,
                             .parameters = {collective.name},
                             .message = fmt::format("{}{} {}", collective.name, place, wasteText(collective, waste)),
                             .remedy = std::string(waste.rule->remedy)});
    }
    if (const std::vector<std::string> names = unreadNames(unread, false); !names.empty())
        found.push_back({.code = "collective-not-analysed",
                         .severity = Severity::Warning,
                         .message = "the totals leave out communication that is not analysed: " + someOf(names)});
    if (backend == "TPU")
        found.push_back({.code = "backend-untried",
                         .severity = Severity::Warning,
                         .message = "the program was compiled for a TPU. Shardscope was not tried on such programs, so "
                                    "the kinds and the counts of the collectives can be wrong"});
    sortBySeverity(found);
    return found;
}

std::vector<std::string> Program::notes() const
{
    std::vector<std::string> sentences;
    if (backend == "CPU" && !collectives.empty())
        sentences.emplace_back("A program that is compiled for the CPU overstates the traffic of an accelerator. It "
                               "sends bf16 as f32, and it uses an all-reduce where a GPU uses a reduce-scatter.");
    if (!mesh && devices > 1)
        sentences.emplace_back("No file names the axes of the mesh, so the groups are shown as ranks. Give the mesh, "
                               "such as dp=2, tp=4, or save lowered.as_text() beside the program.");
    if (!std::ranges::all_of(collectives, &Collective::runsKnown))
        sentences.emplace_back("The count of a loop depends on the data. The totals have one iteration of that loop.");
    if (std::ranges::any_of(collectives, &Collective::inBranch))
        sentences.emplace_back("Some collectives are in a branch of a condition. The totals have every branch.");
    if (const std::vector<std::string> names = unreadNames(unread, true); !names.empty())
        sentences.push_back(
            fmt::format("Communication inside a custom kernel cannot be seen. The program has {}.", someOf(names)));
    if (!deviceOrder.empty())
        sentences.push_back(fmt::format("A rank is a position in the mesh. The devices at those positions are {}.",
                                        listText(deviceOrder)));
    return sentences;
}

} // namespace shardscope::xla
