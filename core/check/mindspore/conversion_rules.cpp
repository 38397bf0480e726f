#include "core/base/text.h"
#include "core/check/mindspore/rules.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/pairing/mindspore/asked_ranks.h"

#include <fmt/format.h>

#include "core/model/names.h"
#include <algorithm>

namespace shardscope {
namespace {

bool isSplit(const Parameter& parameter)
{
    const Layout* layout = parameter.stages.front().layout.get();
    return layout && layout->sliceCount() > 1;
}

void checkSourceOnly(CheckContext& context, const Parameter& parameter)
{
    Finding finding{.file = context.pair->target->path.string()};
    if (isKnownState(parameter.name)) {
        finding.code = "state-only-in-source";
        finding.severity = Severity::Note;
        finding.message =
            "lacks optimizer state or gradients that the source has. MindSpore would copy them without converting them";
        finding.remedy = "The copies in the output are useless. Leave them out when you load it.";
    } else {
        finding.code = "only-in-source";
        finding.severity = isSplit(parameter) ? Severity::Error : Severity::Warning;
        finding.message =
            isSplit(parameter)
                ? "has no layout for weights that the source splits. MindSpore would copy one rank's slice into each "
                  "target file, with no warning (seen in 2.10)"
                : "has no layout for weights that the source holds whole. MindSpore would copy them as they are";
        finding.remedy = "If the target model has these weights, they may be frozen or renamed there, or its last "
                         "stages may be missing. Compile the target with only_trainable_params=False.";
    }
    context.findings.add(finding, parameter.name);
}

void checkTargetOnly(CheckContext& context, const Parameter& parameter)
{
    const auto* weights = dynamic_cast<const RankFiles*>(context.source.checkpoint.get());
    const bool saved = weights && weights->holderCount(parameter.name, {0, context.source.devices()}) > 0;
    Finding finding{.file = context.source.path.string()};
    if (isKnownState(parameter.name) && !saved) {
        finding.code = "state-only-in-target";
        finding.severity = Severity::Note;
        finding.message = "lacks optimizer state or gradients that the target has, so the output has none";
        finding.remedy = "These tensors will start from their initial values.";
    } else if (saved && !isSplit(parameter)) {
        return; // a copy is right unless the ranks differ, which the weights' rules report
    } else {
        finding.code = "only-in-target";
        finding.severity = weights || isSplit(parameter) ? Severity::Error : Severity::Warning;
        const char* outcome = "copies them unconverted if the weight files have them, and otherwise leaves them out";
        if (saved)
            outcome = "copies them without splitting them";
        else if (weights)
            outcome = "leaves them out, because the weight files lack them too";
        finding.message = fmt::format(
            "has no layout for weights that the target has. MindSpore {}, with no warning (seen in 2.10)", outcome);
        finding.remedy = "If this file is one stage of a pipeline, merge all stages first. A strategy lists frozen "
                         "weights only if it is saved with only_trainable_params=False.";
    }
    context.findings.add(finding, parameter.name);
}

Finding asError(Finding finding)
{
    finding.severity = Severity::Error;
    return finding;
}

/// Adds the releases in which the error was seen.
Finding asSilentError(Finding finding)
{
    finding.message += fmt::format(". MindSpore gives no warning (seen in {})",
                                   finding.code == "convert-axis-order" ? "2.4, 2.7 and 2.10" : "2.10");
    return asError(std::move(finding));
}

bool claimsOptimizerShards(const Parameter& parameter)
{
    const StageLayout& entry = parameter.stages.front();
    return entry.written && entry.written->optShardSize != 0;
}

void checkPair(CheckContext& context, const ParameterChange& change)
{
    const PairOutcome& predicted = *context.pair->outcomeOf(change);
    const Parameter& from = *change.from;
    if (predicted.refusal) {
        context.findings.addAlike(asError(*predicted.refusal), from.name);
    } else if (from.storage == Storage::Absent) {
        return;
    } else if (predicted.silentError) {
        context.findings.addAlike(asSilentError(*predicted.silentError), from.name);
    } else if (from.storage == Storage::Unknown && from.mayBeFlattened && change.tensor().shape == from.tensor.shape
               && (change.to->mayBeFlattened || context.pair->target->origin != Origin::Files)) {
        context.findings.add(
            {.code = "map-maybe-flattened",
             .severity = Severity::Warning,
             .file = context.source.path.string(),
             .message = "these tensor maps look flattened: a JSON strategy writes one dimension with several axes as "
                        "several dimensions. MindSpore refuses to convert flattened maps",
             .remedy = "Pass --weights so that the shapes can be checked."},
            from.name);
    } else if (from.role == Role::Gradient && from.storage == Storage::Unknown && claimsOptimizerShards(from)) {
        context.findings.add(
            {.code = "gradients-maybe-unsharded",
             .severity = Severity::Note,
             .file = context.source.path.string(),
             .message = "the strategy says that the optimizer shards accu_grads. In MindSpore 2.7 and 2.10 it does not "
                        "by default. If the weight files hold accu_grads, a conversion may give them too many rows",
             .remedy = "Pass --weights so that the shapes can be checked."},
            from.name);
    }
}

void listConversionLimits(CheckContext& context)
{
    const ModelPair& pair = *context.pair;
    const auto* weights = dynamic_cast<const RankFiles*>(context.source.checkpoint.get());
    const auto strided = std::ranges::count_if(pair.comparison.changes, [&](const ParameterChange& change) {
        return change.pair() && pair.outcomeOf(change)->endsOnStridedSlice;
    });
    if (strided > 0 && (!weights || weights->weightFiles.front().header->safetensors))
        context.notChecked.push_back(
            fmt::format("The output format. The conversion of {} ends by slicing columns. MindSpore 2.7 and 2.10 can "
                        "scramble such slices with output_format=\"safetensors\" and the safetensors package 0.8.0. "
                        "Use package 0.7.0 or the format \"ckpt\", and run \"shardscope verify\" on the result.",
                        countText(strided, "tensor")));
    const auto isMetadata = [](const ShardedModel& model) {
        return model.mindspore && model.mindspore->format == StrategyFormat::Metadata;
    };
    if (isMetadata(*pair.source) || isMetadata(*pair.target))
        context.notChecked.emplace_back(
            "MindFormers' own resharding. MindSpore's converters do not read metadata.json, so the findings are about "
            "a strategy file with the same layouts.");
}

} // namespace

void checkPrediction(CheckContext& context)
{
    const ModelPair& pair = *context.pair;
    for (const ParameterChange& change : context.progress.over("Checking the conversion", pair.comparison.changes)) {
        if (!change.to)
            checkSourceOnly(context, *change.from);
        else if (!change.from)
            checkTargetOnly(context, *change.to);
        else if (change.pair())
            checkPair(context, change);
    }
    const AskedRanks asked(pair.comparison, *pair.outcome);
    for (const Finding& refusal : asked.refusals()) {
        if (refusal.code == AskedRanks::singleDeviceStages)
            context.findings.add(refusal);
    }
    listConversionLimits(context);
}

} // namespace shardscope
