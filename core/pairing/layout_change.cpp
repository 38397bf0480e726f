#include "core/pairing/layout_change.h"

#include "core/base/text.h"
#include "core/model/flattened_maps.h"

#include "core/layout/shape_gap.h"
#include "core/model/finding_list.h"
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

/// Brings both entries to one shape, or where neither has one, to one number of dimensions.
void reconcile(Parameter& from, Parameter& to)
{
    EntryResolver resolver;
    const auto rankOf = [](const Parameter& parameter) { return parameter.stages.front().layout->tensorRank(); };
    const auto differ = [&] { return from.tensor.shape && to.tensor.shape && from.tensor.shape != to.tensor.shape; };
    const auto describe = [&](const Parameter& parameter) {
        return parameter.tensor.shape ? "shape " + listText(*parameter.tensor.shape)
                                      : countText(rankOf(parameter), "dimension");
    };
    const InputError mismatch(Finding{
        .code = "shape-differs",
        .parameters = {from.name},
        .message = fmt::format("the source has {}, but the target has {}{}", describe(from), describe(to),
                               differ() ? ". " + shapeGapText(*from.tensor.shape, *to.tensor.shape) : ""),
        .remedy =
            "A conversion keeps every tensor's shape. Compile both strategies from the same model configuration."});

    Parameter& longer = rankOf(from) > rankOf(to) ? from : to;
    const Parameter& shorter = &longer == &from ? to : from;
    if (differ() && rankOf(from) != rankOf(to)) {
        try {
            Parameter regrouped = withShape(longer, *shorter.tensor.shape);
            if (regrouped.stages.front().regrouped()
                && checkedProduct(*longer.tensor.shape) == checkedProduct(*shorter.tensor.shape))
                longer = std::move(regrouped);
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): both may be flattened, which is tried next
        }
    }
    if (differ()) {
        resolver.regroupWhereLikely(from);
        resolver.regroupWhereLikely(to);
    }
    if (differ() || !resolver.regroup(longer, rankOf(shorter)))
        throw InputError(mismatch);
    if (from.tensor.shape && !to.tensor.shape)
        to = withShape(to, *from.tensor.shape);
    else if (to.tensor.shape && !from.tensor.shape)
        from = withShape(from, *to.tensor.shape);
}

InputError oneSided(const ShardedModel& source, const Parameter& parameter, bool inSource)
{
    Finding finding{.code = inSource ? "only-in-source" : "only-in-target",
                    .parameters = {parameter.name},
                    .message = fmt::format("the {} has no layout for this tensor", inSource ? "target" : "source")};
    if (!source.mindspore && source.architecture) {
        finding.remedy = "The two sides may name and join their tensors differently. \"shardscope diff\" pairs them.";
    } else if (source.mindspore) {
        finding.message += inSource ? ". MindSpore would copy one rank's slice into each target file, unconverted"
                                    : ". If the weight files hold the tensor, MindSpore would copy one rank's slice "
                                      "unconverted. Otherwise MindSpore would leave it out";
        finding.remedy = "A strategy lists frozen weights only if it is saved with only_trainable_params=False.";
    }
    return InputError(std::move(finding));
}

} // namespace

LayoutChange layoutChangeOf(const Parameter& source, const Parameter& target, Index targetStage,
                            const std::optional<Shape>& shape)
{
    const auto only = [&](const Parameter& whole, Index stage) {
        Parameter parameter{.name = whole.name, .tensor = whole.tensor, .stages = {*whole.inStage(stage)}};
        if (shape)
            return withShape(parameter, *shape);
        requireLayout(parameter, parameter.stages.front());
        return parameter;
    };
    Parameter from = only(source, source.stages.front().stage);
    Parameter to = only(target, targetStage);
    reconcile(from, to);

    LayoutChange change{
        .request = {.from = *from.stages[0].layout, .to = *to.stages[0].layout, .shape = from.tensor.shape},
        .dtype = from.tensor.dtype ? from.tensor.dtype : to.tensor.dtype};
    for (const Parameter* side : {&to, &from}) {
        const StageLayout& entry = side->stages.front();
        if (!entry.regrouped())
            continue;
        change.request.planner = Planner::Direct;
        change.refusal =
            Finding{.code = "map-flattened",
                    .parameters = {source.name},
                    .message = fmt::format("MindSpore refuses the conversion: the {}'s tensor map {} is flattened. It "
                                           "has more entries than the tensor, which has {}",
                                           side == &from ? "source" : "target", entry.written->tensorMapText(),
                                           countText(entry.layout->tensorRank(), "dimension")),
                    .remedy = "Save the strategy with MindSpore 2.6 or later, to a path that does not end in .json. "
                              "That format keeps the map nested."};
    }
    return change;
}

LayoutChange layoutChangeOf(const ShardedModel& source, const ShardedModel& target, std::string_view name,
                            std::optional<Rank> targetRank, const std::optional<Shape>& shape)
{
    const Parameter* to = target.find(name);
    if (to && !source.find(name))
        throw oneSided(source, *to, false);
    const Parameter& from = requireParameter(source, name);
    if (!to)
        throw oneSided(source, from, true);
    const Index stage = targetRank ? target.stages.stageOf(*targetRank) : to->stages.front().stage;
    if (!to->inStage(stage)) {
        std::vector<std::string> holders;
        holders.reserve(to->stages.size());
        for (const StageLayout& entry : to->stages)
            holders.push_back(fmt::format("stage {} (ranks {}-{})", entry.stage, target.stages.firstRank(entry.stage),
                                          target.stages.firstRank(entry.stage + 1) - 1));
        throw InputError(Finding{.code = "rank-in-other-stage",
                                 .parameters = {to->name},
                                 .message = fmt::format("target rank {} is in stage {}, but the tensor is in {}",
                                                        *targetRank, stage, fmt::join(holders, " and "))});
    }
    // Whole tensors have no map of their own, so they take the dimensions that the source turns out to have.
    LayoutChange change =
        layoutChangeOf(from, shape && target.wholeKind ? wholeTensor(withShape(from, *shape)) : *to, stage, shape);
    if (source.provenance.listsSlices() || target.provenance.listsSlices())
        change.request.preferred = Planner::Collective;
    return change;
}

void takeSourceShapes(const ShardedModel& source, ShardedModel& target, const TensorMapping& mapping)
{
    FindingList findings;
    for (Parameter& parameter : target.parameters) {
        const std::vector<MappedPart> parts = mapping(parameter.name);
        const Parameter* own = isWholeTensor(parts) ? source.find(parts.front().source) : nullptr;
        if (!own || !own->tensor.shape || own->storage == Storage::Misfit)
            continue;
        try {
            const LayoutChange change = layoutChangeOf(*own, parameter, parameter.stages.front().stage);
            parameter = withShape(parameter, *change.request.shape);
        } catch (const InputError& error) {
            findings.addAlike(error.finding, parameter.name);
        }
    }
    std::ranges::move(findings.take(), std::back_inserter(target.findings));
}

} // namespace shardscope
