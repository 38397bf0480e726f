#include "core/base/text.h"
#include "core/check/rules.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/model/flattened_maps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

bool isSplit(const Parameter& parameter)
{
    const Layout* layout = parameter.stages.front().layout.get();
    return layout && layout->sliceCount() > 1;
}

void checkSourceOnly(Audit& audit, const Parameter& parameter)
{
    Finding finding{.file = audit.comparison->target.path.string()};
    if (parameter.role != Role::Weight) {
        finding.code = "state-only-in-source";
        finding.severity = Severity::Note;
        finding.message = "lacks optimizer state or gradients that the source lists; MindSpore copies them unconverted";
        finding.remedy = "They are of no use in the output. Leave them out when loading it.";
    } else {
        finding.code = "only-in-source";
        finding.severity = isSplit(parameter) ? Severity::Error : Severity::Warning;
        finding.message =
            isSplit(parameter)
                ? "has no layout for weights that the source splits; MindSpore (seen in 2.10) silently "
                  "copies one rank's slice into each target file"
                : "has no layout for weights that the source holds whole; MindSpore copies them as they are";
        finding.remedy = "If the target model has them, they are frozen or renamed there, or its last stages are "
                         "missing. Compile it with only_trainable_params=False.";
    }
    audit.findings.add(finding, parameter.name);
}

void checkTargetOnly(Audit& audit, const Parameter& parameter)
{
    const Weights* weights = audit.source.weights.get();
    const bool saved = weights && !weights->copiesOf(parameter.name, 0, audit.source.devices()).empty();
    Finding finding{.file = audit.source.path.string()};
    if (parameter.role != Role::Weight && !saved) {
        finding.code = "state-only-in-target";
        finding.severity = Severity::Note;
        finding.message = "lacks optimizer state or gradients that the target lists, so the output has none";
        finding.remedy = "They start from their initial values.";
    } else if (saved && !isSplit(parameter)) {
        return; // a copy is right unless the ranks differ, which the weights' rules report
    } else {
        finding.code = "only-in-target";
        finding.severity = weights || isSplit(parameter) ? Severity::Error : Severity::Warning;
        finding.message =
            fmt::format("has no layout for weights that the target lists; MindSpore (seen in 2.10) silently {}",
                        saved     ? "copies them without splitting them for the target"
                        : weights ? "leaves them out, since the files that it reads lack them too"
                                  : "copies them unconverted or, if the files lack them, leaves them out");
        finding.remedy = "If this file is one stage of a pipeline, merge all stages first. Frozen weights are listed "
                         "only with only_trainable_params=False.";
    }
    audit.findings.add(finding, parameter.name);
}

/// The planner speaks of one tensor on any MindSpore; a check adds what that means for the job.
Finding asConversionError(Finding finding, bool silent)
{
    finding.severity = Severity::Error;
    if (silent)
        finding.message = fmt::format(
            "silently wrong in {}: {}",
            finding.code == "convert-axis-order" ? "versions 2.4, 2.7 and 2.10" : "version 2.10", finding.message);
    else if (!finding.message.starts_with("MindSpore"))
        finding.message = "MindSpore refuses the conversion: " + finding.message;
    return finding;
}

bool claimsOptimizerShards(const Parameter& parameter)
{
    const StageLayout& entry = parameter.stages.front();
    return entry.written && entry.written->optShardSize != 0;
}

void checkPair(Audit& audit, const ParameterChange& change)
{
    const LayoutPair& pair = *change.pair();
    const Parameter& from = *change.from;
    if (pair.refusal) {
        audit.findings.addAlike(asConversionError(*pair.refusal, false), from.name);
    } else if (from.storage == Storage::Absent) {
        return;
    } else if (pair.fault) {
        audit.findings.addAlike(asConversionError(*pair.fault, true), from.name);
    } else if (from.storage == Storage::Unknown && mayBeFlattened(from) && change.tensor().shape == from.tensor.shape
               && (mayBeFlattened(*change.to) || audit.comparison->target.format == StrategyFormat::Derived)) {
        audit.findings.add({.code = "map-maybe-flattened",
                            .severity = Severity::Warning,
                            .file = audit.source.path.string(),
                            .message = "these tensor maps look flattened, as JSON writes a dimension with several "
                                       "axes; if they are, MindSpore refuses the conversion",
                            .remedy = "Give the weights, whose shapes tell."},
                           from.name);
    } else if (from.role == Role::Gradient && from.storage == Storage::Unknown && claimsOptimizerShards(from)) {
        audit.findings.add({.code = "gradients-maybe-unsharded",
                            .severity = Severity::Note,
                            .file = audit.source.path.string(),
                            .message = "accu_grads are listed as optimizer-sharded, which by default they are not in "
                                       "MindSpore 2.7 and 2.10; if the weights have them, they may get too many rows",
                            .remedy = "Give the weights, whose shapes tell."},
                           from.name);
    }
}

void listConversionLimits(Audit& audit)
{
    const Comparison& comparison = *audit.comparison;
    audit.notChecked.emplace_back(
        "The row order inside fused weights, such as QKV and gate/up. MindFormers orders them differently for "
        "training and inference, and no file records it.");
    const Weights* weights = audit.source.weights.get();
    const auto strided = std::ranges::count_if(comparison.changes, [](const ParameterChange& change) {
        return change.pair() && change.pair()->endsOnStridedSlice;
    });
    if (strided > 0 && (!weights || weights->files.front().header->safetensors))
        audit.notChecked.push_back(fmt::format(
            "The output format. The conversion of {} ends on a slice of a later dimension, which MindSpore 2.7 and "
            "2.10 can scramble with output_format=\"safetensors\" and the safetensors package 0.8.0. Use 0.7.0 or "
            "\"ckpt\", and run `shardscope verify` on the result.",
            countText(strided, "parameter")));
    if (audit.source.format == StrategyFormat::Metadata || comparison.target.format == StrategyFormat::Metadata)
        audit.notChecked.emplace_back("MindFormers' own resharding. MindSpore's converters do not read metadata.json; "
                                      "the findings are about a strategy file with the same layouts.");
    if (!comparison.target.guess.empty())
        audit.notChecked.emplace_back("Whether the compiler would choose the guessed layouts.");
}

} // namespace

void checkConversion(Audit& audit)
{
    for (const ParameterChange& change : audit.progress.over("Checking the conversion", audit.comparison->changes)) {
        const auto valid = [](const Parameter& parameter) {
            return std::ranges::all_of(parameter.stages,
                                       [](const StageLayout& entry) { return entry.layout != nullptr; });
        };
        if (!change.to)
            checkSourceOnly(audit, *change.from);
        else if (!change.from)
            checkTargetOnly(audit, *change.to);
        else if (change.pair())
            checkPair(audit, change);
        else if (valid(*change.from) && valid(*change.to) && change.from->storage != Storage::Misfit)
            audit.findings.addAlike(*change.mismatch(), change.from->name);
    }
    const Needs needs(*audit.comparison);
    for (const Finding& refusal : needs.refusals()) {
        if (refusal.code == Needs::singleDeviceStages)
            audit.findings.add(refusal);
    }
    listConversionLimits(audit);
}

} // namespace shardscope
