#include "core/model/parallelism.h"
#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace shardscope {
namespace {

/// Each distinct layout of the weights, apart for experts, with the number of weights that have it.
std::map<std::pair<const Layout*, bool>, Index> weightLayouts(const ShardedModel& model)
{
    std::map<std::pair<const Layout*, bool>, Index> counts;
    for (const Parameter& parameter : model.parameters) {
        if (const Layout* layout = parameter.stages.front().layout.get(); layout && parameter.role == Role::Weight)
            ++counts[{layout, belongsToExperts(parameter.name)}];
    }
    return counts;
}

template <typename Key>
Key mostVoted(const std::map<Key, Index>& votes, const Key& without)
{
    const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
    return most == votes.end() ? without : most->first;
}

} // namespace

bool belongsToExperts(std::string_view name)
{
    return name.find(".experts.") != std::string_view::npos || name.starts_with("experts.")
           || name.find(".router.") != std::string_view::npos;
}

SplitByDegrees splitByDegrees(const ShardedModel& model, const Layout& layout, const Degrees& degrees, bool ofExperts)
{
    SplitByDegrees split;
    if (!layout.mesh().inRankOrder() && layout.optimizerShards() == 1)
        split.doubt = "the source's ranks are not in mesh order";
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        for (const Cut& cut : layout.dims()[dim]) {
            const bool own =
                ofExperts ? dim == 0 && cut.axis == SubAxis{1, degrees.ep} : cut.axis == SubAxis{1, degrees.tp};
            if (cut.bands != 1 || cut.rule != Cut::Rule::Even)
                split.doubt = "the source is split manually or by field";
            else if (own && !cut.byOptimizer && (model.marksOptimizerCuts || &cut == layout.dims()[dim].data()))
                split.dim = dim;
            else if (cut.byOptimizer || (!model.marksOptimizerCuts && dim == 0))
                split.optimizerShards *= cut.axis.size;
            else
                split.doubt = "the source is split along an axis other than tp or ep";
        }
    }
    return split;
}

Degrees likeliestDegrees(const ShardedModel& model, Index likelyCp)
{
    // tp and ep take neighbouring ranks, so each is the innermost axis by which most of its weights are split.
    std::array<std::map<Index, Index>, 2> innermost;
    std::map<Shape, Index> meshes;
    for (const auto& [kind, count] : weightLayouts(model)) {
        const auto [layout, ofExperts] = kind;
        const std::vector<MeshAxis>& axes = layout->mesh().axes();
        if (!ofExperts)
            meshes[layout->mesh().sizes()] += count;
        if (!axes.empty() && axes.back().name == (ofExperts ? "ep" : "tp")) {
            innermost[ofExperts ? 1 : 0][axes.back().size] += count;
            continue;
        }
        for (const Cuts& cuts :
             std::span(layout->dims())
                 .first(ofExperts ? std::min<std::size_t>(1, layout->dims().size()) : layout->dims().size())) {
            if (!cuts.empty() && cuts.front().axis.stride == 1 && !cuts.front().byOptimizer)
                innermost[ofExperts ? 1 : 0][cuts.front().axis.size] += count;
        }
    }
    Degrees degrees{
        .tp = mostVoted<Index>(innermost[0], 1), .pp = model.stages.count, .ep = mostVoted<Index>(innermost[1], 1)};
    const Index replicas = model.stages.devicesEach / degrees.tp;

    // Only MindFormers' own device matrix is known to be [dp, cp, tp]. A JSON strategy drops its 1s.
    Shape outer = mostVoted<Shape>(meshes, {});
    if (!outer.empty() && outer.back() == degrees.tp)
        outer.pop_back();
    const bool shown = model.architecture && model.architecture->form == Form::Training && outer.size() == 2
                       && checkedProduct(outer) == replicas;
    if (shown)
        degrees.cp = outer[1];
    else if (replicas % likelyCp == 0)
        degrees.cp = likelyCp;
    else
        degrees.cp = 1;
    degrees.dp = replicas / degrees.cp;
    degrees.op = optimizerDegree(model, degrees);
    return degrees;
}

bool explainsMost(const ShardedModel& model, const Degrees& degrees)
{
    // A mesh that does not fit its stage suggests a tp that does not fit it either.
    if (degrees.dp * degrees.cp * degrees.tp != model.stages.devicesEach)
        return false;
    Index split = 0;
    Index doubtful = 0;
    const auto layouts = weightLayouts(model);
    for (const auto& [kind, count] : layouts) {
        const SplitByDegrees read = splitByDegrees(model, *kind.first, degrees, kind.second);
        split += read.dim || !read.doubt.empty() ? count : 0;
        doubtful += read.doubt.empty() ? 0 : count;
    }
    return !layouts.empty() && 4 * doubtful <= split;
}

Index optimizerDegree(const ShardedModel& model, const Degrees& degrees)
{
    // A weight that tp does not cut has more replicas, and so more shards.
    std::map<Index, Index> votes;
    for (const auto& [kind, count] : weightLayouts(model)) {
        const SplitByDegrees split = splitByDegrees(model, *kind.first, degrees, kind.second);
        if (!kind.second && split.optimizerShards > 1 && (split.dim || degrees.tp == 1))
            votes[split.optimizerShards] += count;
    }
    return mostVoted<Index>(votes, 1);
}

bool isDataAxis(std::string_view name)
{
    static constexpr auto dataAxes = std::to_array<std::string_view>(
        {"dp", "ddp", "fsdp", "replicate", "shard", "dp_replicate", "dp_shard", "data", "batch"});
    return std::ranges::count(dataAxes, name) > 0;
}

std::optional<Degrees> degreesOn(const Mesh& mesh)
{
    Degrees degrees;
    for (const MeshAxis& axis : mesh.axes()) {
        if ((axis.name == "tp" || axis.name == "tensor" || axis.name == "model") && &axis == &mesh.axes().back())
            degrees.tp = axis.size;
        else if (isDataAxis(axis.name))
            degrees.dp *= axis.size;
        else
            return std::nullopt;
    }
    return mesh.inRankOrder() ? std::optional(degrees) : std::nullopt;
}

Mesh namedMesh(const Shape& sizes, const Degrees& degrees, bool ofExperts)
{
    if (ofExperts && sizes == Shape{degrees.stageDevices() / degrees.ep, degrees.ep})
        return Mesh({{"edp", sizes[0]}, {"ep", sizes[1]}});
    std::vector<MeshAxis> own{{"dp", degrees.dp}, {"cp", degrees.cp}, {"tp", degrees.tp}};
    if (std::ranges::equal(sizes, own, {}, {}, &MeshAxis::size))
        return Mesh(own);
    const Mesh numbered = Mesh::unnamed(sizes);
    std::vector<MeshAxis> axes = numbered.axes();
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        if (axes[axis].size > 1) {
            const std::string name = degrees.nameOf(numbered.subAxis(axis), ofExperts);
            axes[axis].name = name.empty() ? axes[axis].name : name;
        } else if (const auto unused = std::ranges::find(own, 1, &MeshAxis::size); unused != own.end()) {
            axes[axis] = *unused;
            own.erase(unused);
        }
    }
    return Mesh(std::move(axes));
}

void nameAxes(ShardedModel& model, const Progress& progress)
{
    std::map<std::pair<std::shared_ptr<const Layout>, bool>, std::shared_ptr<const Layout>> renamed;
    std::set<StageList> lists;
    for (Parameter& parameter : progress.over("Naming axes", model.parameters)) {
        const bool ofExperts = belongsToExperts(parameter.name);
        for (StageLayout& entry : parameter.stages.edit()) {
            if (!entry.layout || !entry.layout->written())
                continue;
            std::shared_ptr<const Layout>& layout = renamed[{entry.layout, ofExperts}];
            if (!layout) {
                const MindSporeLayout& written = *entry.layout->written();
                const Mesh& old = entry.layout->mesh();
                const Mesh mesh = namedMesh(written.devMatrix, *model.degrees, ofExperts).startingAt(old.firstRank());
                layout = old == Mesh::unnamed(written.devMatrix).startingAt(old.firstRank())
                             ? std::make_shared<const Layout>(resolve(written, mesh))
                             : entry.layout;
            }
            entry.layout = layout;
        }
        parameter.stages = *lists.insert(parameter.stages).first;
    }
}

} // namespace shardscope
