#include "core/scene/shown_tensor.h"

#include <algorithm>

namespace shardscope {
namespace {

Side sideOf(const Strategy& strategy, const Parameter& parameter)
{
    Side side{.stages = strategy.stages, .devicesPerStage = strategy.devicesPerStage};
    for (const StageLayout& entry : parameter.stages) {
        if (entry.layout)
            side.layouts.push_back(*entry.layout);
        else if (entry.fault)
            side.fault = *entry.fault;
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
            side.fault.value_or(Finding{.code = "layout-missing", .message = "there is no layout to start from"}));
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

Subject subjectOf(const Strategy& source, const Strategy* target, std::string_view name,
                  const std::optional<Shape>& shape)
{
    Subject subject{.name = std::string(name)};
    const Parameter* inTarget = target != nullptr ? target->find(name) : nullptr;
    if (inTarget != nullptr) {
        subject.target = sideOf(*target, *inTarget);
        subject.tensor = inTarget->tensor;
    }
    if (inTarget == nullptr || source.find(name) != nullptr) {
        const Parameter& listed = requireParameter(source, name);
        const Parameter parameter = shape ? withShape(listed, *shape) : listed;
        subject.source = sideOf(source, parameter);
        subject.tensor = parameter.tensor;
        subject.notes = parameter.notes;
    }
    if (target == nullptr)
        return subject;
    if (!target->guess.empty())
        subject.notes.push_back(target->guess);
    try {
        const Conversion conversion = conversionOf(source, *target, name, {}, shape);
        takeFromConversion(subject.source, conversion.request.from);
        takeFromConversion(subject.target, conversion.request.to);
        subject.tensor = {conversion.dtype, conversion.request.shape};
        subject.refusal = conversion.refusal;
    } catch (const InputError& error) {
        Side& failed = subject.source.layouts.empty() ? subject.source : subject.target;
        failed.layouts.clear();
        failed.fault = error.finding;
    }
    return subject;
}

Subject subjectOf(const PlanRequest& request, std::optional<DType> dtype, std::string name)
{
    return {.name = std::move(name),
            .tensor = {dtype, request.shape},
            .toShape = request.toShape,
            .source = Side::of(request.from),
            .target = Side::of(request.to)};
}

Layout targetLayout(const Subject& subject, Rank rank)
{
    const Side& target = subject.target;
    if (target.layouts.empty() && !target.fault) {
        requireLayouts(subject.source);
        const Layout& source = subject.source.layouts.front();
        return {source.mesh(), std::vector<Cuts>(subject.toShape ? subject.toShape->size() : source.dims().size())};
    }
    requireLayouts(target);
    const auto holding = std::ranges::find_if(
        target.layouts, [&](const Layout& layout) { return layout.mesh().positionOf(rank).has_value(); });
    return holding != target.layouts.end() ? *holding : target.layouts.front();
}

PlanRequest requestFor(const Subject& subject, Rank rank, std::optional<Planner> planner)
{
    requireLayouts(subject.source);
    if (subject.refusal && planner == Planner::MindSpore)
        throw InputError(*subject.refusal);
    return {.from = subject.source.layouts.front(),
            .to = targetLayout(subject, rank),
            .shape = subject.tensor.shape,
            .toShape = subject.toShape,
            .planner = subject.refusal && !planner ? Planner::Direct : planner};
}

} // namespace shardscope
