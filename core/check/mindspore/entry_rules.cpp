#include "core/base/text.h"
#include "core/check/mindspore/rules.h"
#include "core/frameworks/mindspore/file_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

/// What MindSpore's converter makes of an entry whose layout is sound.
std::optional<Finding> spellingError(const CheckContext& context, const MindSporeLayout& written)
{
    if (written.devMatrix.empty())
        return Finding{.code = "mesh-empty",
                       .severity = context.errorIfConverting(),
                       .message = "the device matrix is empty. MindSpore up to 2.5 writes that for one device per "
                                  "stage, and transform_checkpoints refuses such a file",
                       .remedy = "Compile with MindSpore 2.6 or later, which writes [1]."};
    if (written.optShardSize == 0)
        return std::nullopt;
    const MindSporeLayout compiled = written.withOptimizerShards(written.optShardSize);
    if (compiled.optShardStep == written.optShardStep)
        return std::nullopt;
    return Finding{
        .code = "opt-shard-step",
        .severity = Severity::Warning,
        .message =
            compiled.optShardStep == 0
                ? fmt::format("the entry has optimizer sharding, but tensor map {} on device matrix {} leaves no "
                              "replicas to shard over",
                              written.tensorMapText(), listText(written.devMatrix))
                : fmt::format(
                      "the optimizer shard step is {}, but for tensor map {} on device matrix {} it should be {}",
                      written.optShardStep, written.tensorMapText(), listText(written.devMatrix),
                      compiled.optShardStep),
        .remedy = "The compiler never writes such an entry. If the file was edited, correct opt_weight_shard_step and "
                  "opt_weight_shard_size."};
}

void checkSpellings(CheckContext& context, const ShardedModel& model)
{
    std::map<const MindSporeLayout*, std::optional<Finding>> errors;
    for (const Parameter& parameter : context.progress.over("Checking entries", model.parameters)) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout || !entry.written)
                continue;
            const auto [error, isNew] = errors.try_emplace(entry.written.get());
            if (isNew)
                error->second = spellingError(context, *entry.written);
            if (isNew && error->second)
                error->second->file = model.path.string();
            if (error->second)
                context.findings.add(*error->second, parameter.name);
        }
    }
}

void checkNames(CheckContext& context, const ShardedModel& model)
{
    for (const Parameter& parameter : context.progress.over("Checking entries", model.parameters)) {
        if (parameter.name.find('-') == std::string::npos || model.mindspore->format == StrategyFormat::Metadata)
            continue;
        const bool twice = splitStagePrefix(parameter.name).first.has_value();
        context.findings.add(
            {.code = twice ? "merged-twice" : "name-has-dash",
             .severity = twice ? Severity::Error : context.errorIfConverting(),
             .file = model.path.string(),
             .message = twice ? "these names have two stage prefixes, so a merged file was merged again. MindSpore "
                                "refuses such names"
                              : "these names contain \"-\". MindSpore's converters read the text before it as a stage "
                                "number, and fail",
             .remedy = twice ? "Remove the merged file from the folder of per-rank files, and merge again."
                             : "Rename the tensors in the model, the strategy and the weights."},
            parameter.name);
    }
}

/// Operators come first in a protobuf file, so one that is cut between two records still names what it has lost.
void checkLostLayouts(CheckContext& context, const ShardedModel& model)
{
    std::set<std::string_view> lost;
    for (const OperatorStrategy& op : context.progress.over("Checking operators", model.mindspore->operators)) {
        const std::string_view name = op.name;
        const std::size_t first = name.find('_', 1);
        if (first == std::string_view::npos || name.find('/') != std::string_view::npos || name.starts_with("Receive_")
            || name.starts_with("Send_") || model.find(name))
            continue;
        std::size_t at = first;
        while (at != std::string_view::npos && !model.find(name.substr(at + 1)))
            at = name.find('_', at + 1);
        if (at == std::string_view::npos)
            lost.insert(name.substr(first + 1));
    }
    for (const Parameter& state : context.progress.over("Checking entries", model.parameters)) {
        if (state.role != Role::Weight && !model.weightOf(state))
            lost.insert(weightNameOf(state));
    }
    for (const std::string_view name : lost)
        context.findings.add({.code = "layout-missing",
                              .severity = context.errorIfConverting(),
                              .file = model.path.string(),
                              .message = "operators or optimizer state refer to weights that have no layout. The file "
                                         "may be cut short between two records, which MindSpore does not notice",
                              .remedy = "Copy the file again. MindSpore would copy these weights unconverted."},
                             name);
}

void checkOperators(CheckContext& context, const ShardedModel& model)
{
    const auto report = [&](const OperatorStrategy& op, const std::string& error) {
        context.findings.add({.code = "operator-invalid",
                              .file = model.path.string(),
                              .message = fmt::format("operator {}: {}", op.name, error),
                              .remedy = "The compiler would refuse to load this file. Correct the entry."});
    };
    const bool devicesKnown = model.provenance.knowsDevices();
    for (const OperatorStrategy& op : context.progress.over("Checking operators", model.mindspore->operators)) {
        for (const Shape& parts : op.strategy) {
            Index left = model.stages.devicesEach;
            for (const Index count : parts)
                left = count < 1 || (devicesKnown && left % count != 0) ? 0 : left / (devicesKnown ? count : 1);
            if (left == 0)
                report(op, fmt::format("strategy {} does not divide the {} of a stage", listText(parts),
                                       countText(model.stages.devicesEach, "device")));
        }
        for (const OperatorLayout& layout : op.layouts) {
            try {
                resolve(layout.written);
            } catch (const InputError& error) {
                report(op, error.finding.message);
            }
        }
    }
}

void checkGroups(CheckContext& context, const ShardedModel& model)
{
    const auto outside = [&](Rank rank) { return rank < 0 || rank >= model.devices(); };
    const auto group = std::ranges::find_if(model.mindspore->groups, [&](const RankGroup& candidate) {
        return std::ranges::any_of(candidate.ranks, outside);
    });
    if (group != model.mindspore->groups.end())
        context.findings.add(
            {.code = "group-beyond-devices",
             .file = model.path.string(),
             .message = fmt::format("a group has the ranks {}, but the strategy describes {}", ranksText(group->ranks),
                                    countText(model.devices(), "device")),
             .remedy = "The strategy lacks its last stages, or the group files are from another job."});
}

} // namespace

void checkEntries(CheckContext& context, const ShardedModel& model)
{
    for (Finding remark : model.mindspore->remarks) {
        // Shardscope reads such a file, but MindSpore's converter fails on it.
        if (remark.code == "suffix-wrong")
            remark.severity = context.errorIfConverting();
        context.findings.add(remark);
    }
    checkSpellings(context, model);
    checkNames(context, model);
    if (!model.parameters.empty())
        checkLostLayouts(context, model);
    checkOperators(context, model);
    checkGroups(context, model);
}

} // namespace shardscope
