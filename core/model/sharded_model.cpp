#include "core/model/sharded_model.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/convert/targets.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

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
        .message = fmt::format("the source has {}, but the target has {}", describe(from), describe(to)),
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

InputError oneSided(const Parameter& parameter, bool inSource)
{
    return InputError(Finding{
        .code = inSource ? "only-in-source" : "only-in-target",
        .parameters = {parameter.name},
        .message = inSource ? "the target has no layout for this parameter; MindSpore would copy one rank's slice of "
                              "it into each target file, unconverted"
                            : "the source has no layout for this parameter; if its weight files hold it MindSpore "
                              "would copy one rank's slice unconverted, and otherwise leave it out",
        .remedy = "Frozen parameters are listed only with only_trainable_params=False."});
}

} // namespace

std::string_view Parameter::weightName() const
{
    return std::string_view(name).substr(role == Role::Weight ? 0 : name.find('.') + 1);
}

const StageLayout* Parameter::inStage(Index stage) const
{
    const auto found = std::ranges::lower_bound(stages, stage, {}, &StageLayout::stage);
    return found != stages.end() && found->stage == stage ? &*found : nullptr;
}

const Parameter* Strategy::find(std::string_view name) const
{
    const auto found = std::ranges::lower_bound(parameters, name, naturalLess, &Parameter::name);
    return found != parameters.end() && found->name == name ? &*found : nullptr;
}

const Parameter& requireParameter(const Strategy& strategy, std::string_view name)
{
    if (const Parameter* parameter = strategy.find(name))
        return *parameter;
    const std::vector<std::string> near = nearMatches(strategy, name);
    throw fileError(strategy.path, "parameter-unknown", fmt::format("has no parameter named \"{}\"", name),
                    near.empty() ? "`shardscope info` lists the names."
                                 : fmt::format("Did you mean {}?", fmt::join(near, ", or ")));
}

Conversion conversionOf(const Parameter& source, const Parameter& target, Index targetStage,
                        const std::optional<Shape>& shape)
{
    const auto only = [&](const Parameter& whole, Index stage) {
        Parameter parameter{whole.name, whole.tensor, {*whole.inStage(stage)}, whole.notes, whole.role, whole.storage};
        if (shape)
            return withShape(parameter, *shape);
        requireLayout(parameter, parameter.stages.front());
        return parameter;
    };
    Parameter from = only(source, source.stages.front().stage);
    Parameter to = only(target, targetStage);
    reconcile(from, to);

    Conversion conversion{
        .request = {.from = *from.stages[0].layout, .to = *to.stages[0].layout, .shape = from.tensor.shape},
        .dtype = from.tensor.dtype ? from.tensor.dtype : to.tensor.dtype};
    for (const Parameter* side : {&to, &from}) {
        const StageLayout& entry = side->stages.front();
        if (!entry.regrouped())
            continue;
        conversion.request.planner = Planner::Direct;
        conversion.refusal = Finding{
            .code = "map-flattened",
            .parameters = {source.name},
            .message = fmt::format("MindSpore refuses the conversion: the {}'s tensor map {} is flattened, and so "
                                   "longer than the tensor's {}",
                                   side == &from ? "source" : "target", entry.written->tensorMapText(),
                                   countText(entry.layout->tensorRank(), "dimension")),
            .remedy = "Save the strategy as protobuf (a path that does not end in .json) with MindSpore 2.6 or later, "
                      "which keeps the map nested."};
    }
    return conversion;
}

Conversion conversionOf(const Strategy& source, const Strategy& target, std::string_view name,
                        std::optional<Rank> targetRank, const std::optional<Shape>& shape)
{
    const Parameter* to = target.find(name);
    if (to && !source.find(name))
        throw oneSided(*to, false);
    const Parameter& from = requireParameter(source, name);
    if (!to)
        throw oneSided(from, true);
    const Index stage = targetRank ? *targetRank / target.devicesPerStage : to->stages.front().stage;
    if (!to->inStage(stage)) {
        std::vector<std::string> holders;
        holders.reserve(to->stages.size());
        for (const StageLayout& entry : to->stages)
            holders.push_back(fmt::format("stage {} (ranks {}-{})", entry.stage, entry.stage * target.devicesPerStage,
                                          (entry.stage + 1) * target.devicesPerStage - 1));
        throw InputError(
            Finding{.code = "rank-in-other-stage",
                    .parameters = {to->name},
                    .message = fmt::format("target rank {} is in stage {}, but the parameter is held by {}",
                                           *targetRank, stage, fmt::join(holders, " and "))});
    }
    // Whole tensors have no map of their own, so they take the dimensions that the source turns out to have.
    if (shape && target.path == "merged" && target.devices() == 1)
        return conversionOf(from, wholeTensor(withShape(from, *shape)), stage, shape);
    return conversionOf(from, *to, stage, shape);
}

} // namespace shardscope
