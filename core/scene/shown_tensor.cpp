#include "core/scene/shown_tensor.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"
#include "core/pairing/layout_change.h"

#include <algorithm>

namespace shardscope {
namespace {

Side sideOf(const ShardedModel& model, const Parameter& parameter)
{
    Side side{.stages = model.stages.count, .devicesPerStage = model.stages.devicesEach};
    side.foreign = model.provenance.listsSlices();
    for (const StageLayout& entry : parameter.stages) {
        if (entry.layout)
            side.layouts.push_back(*entry.layout);
        else if (entry.error)
            side.error = *entry.error;
    }
    if (const auto& written = parameter.stages.front().written)
        side.written = *written;
    return side;
}

/// A conversion can regroup a flattened map, so its layout replaces the one of its stage.
void takeFromConversion(Side& side, const Layout& layout)
{
    std::erase_if(side.layouts, [&](const Layout& other) { return other.tensorRank() != layout.tensorRank(); });
    if (side.layouts.empty())
        side.layouts = {layout};
}

void requireLayouts(const Side& side)
{
    if (side.layouts.empty())
        throw InputError(
            side.error.value_or(Finding{.code = "layout-missing", .message = "there is no layout to start from"}));
}

} // namespace

Side Side::of(const Layout& layout)
{
    const Mesh& mesh = layout.mesh();
    const Index devices = mesh.inRankOrder() ? mesh.size() : mesh.ranks().back() - mesh.firstRank() + 1;
    if (mesh.firstRank() % devices != 0)
        return {.layouts = {layout}, .devicesPerStage = mesh.firstRank() + devices};
    return {.layouts = {layout}, .stages = mesh.firstRank() / devices + 1, .devicesPerStage = devices};
}

Side Side::replacedBy(const Layout& layout) const
{
    if (layouts.empty() || stages == 1 || layout.mesh().size() != devicesPerStage || layout.mesh().firstRank() != 0)
        return of(layout);
    return {.layouts = {layout.startingAt(layouts.front().mesh().firstRank())},
            .stages = stages,
            .devicesPerStage = devicesPerStage};
}

Side Side::replacedBy(const ParsedLayout& parsed, const std::string& text) const
{
    constexpr std::size_t longestKept = 2000;
    Side side = replacedBy(parsed.layout);
    side.foreign = parsed.foreign;
    if ((!parsed.foreign && parsed.tensor.names.empty()) || parsed.target || text.size() > longestKept)
        return side;
    for (const std::string& whole : {text, fieldsOf(parsed.layout).mesh + ' ' + text}) {
        try {
            if (side.typed.empty() && parseLayout(whole, parsed.layout.tensorRank()).layout == parsed.layout)
                side.typed = whole;
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the text needs more to stand by itself
        }
    }
    return side;
}

const Parameter* openingParameter(const ShardedModel& model)
{
    const auto interest = [](const Parameter& parameter) {
        const auto& layout = parameter.stages.front().layout;
        const auto& shape = parameter.tensor.shape;
        return std::tuple(layout != nullptr, parameter.role == Role::Weight, layerOfName(parameter.name).has_value(),
                          layout ? layout->sliceCount() : 0, layout && layout->tensorRank() == 2,
                          parameter.name.find("qkv") != std::string::npos
                              || parameter.name.find(".wq.") != std::string::npos,
                          shape && !shape->empty() ? shape->front() : 0);
    };
    // Of a huge model, a sample is enough.
    constexpr Index mostConsidered = 20'000;
    const Index count = std::ssize(model.parameters);
    const Parameter* best = nullptr;
    for (Index at = 0; at < count; at += ceilDiv(count, mostConsidered)) {
        if (best == nullptr || interest(model.parameters[at]) > interest(*best))
            best = &model.parameters[at];
    }
    return best;
}

ShownTensor shownTensorOf(const ShardedModel& source, const ShardedModel* target, std::string_view name,
                          const std::optional<Shape>& shape)
{
    ShownTensor shownTensor{.name = std::string(name)};
    const Parameter* inTarget = target != nullptr ? target->find(name) : nullptr;
    if (inTarget != nullptr) {
        shownTensor.target = sideOf(*target, *inTarget);
        shownTensor.tensor = inTarget->tensor;
    }
    if (inTarget == nullptr || source.find(name) != nullptr) {
        const Parameter& listed = requireParameter(source, name);
        const Parameter parameter = shape ? withShape(listed, *shape) : listed;
        shownTensor.source = sideOf(source, parameter);
        shownTensor.tensor = parameter.tensor;
        shownTensor.notes = notesOn(source, parameter);
    }
    if (target == nullptr)
        return shownTensor;
    if (target->provenance.isByRules())
        shownTensor.notes.push_back(target->provenance.note);
    try {
        const LayoutChange change = layoutChangeOf(source, *target, name, {}, shape);
        takeFromConversion(shownTensor.source, change.request.from);
        takeFromConversion(shownTensor.target, change.request.to);
        shownTensor.tensor = {change.dtype, change.request.shape};
        shownTensor.refusal = change.refusal;
    } catch (const InputError& error) {
        Side& failed = shownTensor.source.layouts.empty() ? shownTensor.source : shownTensor.target;
        failed.layouts.clear();
        failed.error = error.finding;
    }
    return shownTensor;
}

ShownTensor shownTensorOf(const PlanRequest& request, std::optional<DType> dtype, std::string name)
{
    return {.name = std::move(name),
            .tensor = {dtype, request.shape, request.names},
            .toShape = request.toShape,
            .source = Side::of(request.from),
            .target = Side::of(request.to)};
}

Layout targetLayout(const ShownTensor& shownTensor, Rank rank)
{
    const Side& target = shownTensor.target;
    if (target.layouts.empty() && !target.error) {
        requireLayouts(shownTensor.source);
        const Layout& source = shownTensor.source.layouts.front();
        return {source.mesh(),
                std::vector<Cuts>(shownTensor.toShape ? shownTensor.toShape->size() : source.dims().size())};
    }
    requireLayouts(target);
    const auto holding = std::ranges::find_if(
        target.layouts, [&](const Layout& layout) { return layout.mesh().positionOf(rank).has_value(); });
    return holding != target.layouts.end() ? *holding : target.layouts.front();
}

PlanRequest requestFor(const ShownTensor& shownTensor, Rank rank, std::optional<Planner> planner)
{
    requireLayouts(shownTensor.source);
    if (shownTensor.refusal && planner == Planner::MindSpore)
        throw InputError(*shownTensor.refusal);
    return {.from = shownTensor.source.layouts.front(),
            .to = targetLayout(shownTensor, rank),
            .shape = shownTensor.tensor.shape,
            .toShape = shownTensor.toShape,
            .names = shownTensor.tensor.names,
            .planner = shownTensor.refusal && !planner ? Planner::Direct : planner,
            .preferred = shownTensor.isForeign() ? Planner::Collective : Planner::MindSpore};
}

} // namespace shardscope
