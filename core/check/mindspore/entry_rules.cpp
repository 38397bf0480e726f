#include "core/base/text.h"
#include "core/check/rules.h"
#include "core/layout/digits.h"
#include "core/model/names.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

/// What MindSpore's converter makes of an entry whose layout is sound.
std::optional<Finding> spellingFault(const Audit& audit, const MindSporeLayout& written)
{
    if (written.devMatrix.empty())
        return Finding{.code = "mesh-empty",
                       .severity = audit.errorIfConverting(),
                       .message = "the device matrix is empty, as MindSpore up to 2.5 writes it for one device per "
                                  "stage; transform_checkpoints refuses such a file",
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
                ? fmt::format(
                      "optimizer sharding is recorded, but tensor map {} on {} leaves no replicas to shard over",
                      written.tensorMapText(), listText(written.devMatrix))
                : fmt::format("the optimizer shard step is {}, but tensor map {} on {} gives {}", written.optShardStep,
                              written.tensorMapText(), listText(written.devMatrix), compiled.optShardStep),
        .remedy = "The compiler does not write this. If the file was edited, correct opt_weight_shard_step "
                  "and opt_weight_shard_size."};
}

void checkSpellings(Audit& audit, const Strategy& strategy)
{
    std::map<const MindSporeLayout*, std::optional<Finding>> faults;
    for (const Parameter& parameter : audit.progress.over("Checking entries", strategy.parameters)) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout || !entry.written)
                continue;
            const auto [fault, isNew] = faults.try_emplace(entry.written.get());
            if (isNew)
                fault->second = spellingFault(audit, *entry.written);
            if (isNew && fault->second)
                fault->second->file = strategy.path.string();
            if (fault->second)
                audit.findings.add(*fault->second, parameter.name);
        }
    }
}

void checkNames(Audit& audit, const Strategy& strategy)
{
    for (const Parameter& parameter : audit.progress.over("Checking entries", strategy.parameters)) {
        if (parameter.name.find('-') == std::string::npos || strategy.format == StrategyFormat::Metadata)
            continue;
        const bool twice = splitStagePrefix(parameter.name).first.has_value();
        audit.findings.add(
            {.code = twice ? "merged-twice" : "name-has-dash",
             .severity = twice ? Severity::Error : audit.errorIfConverting(),
             .file = strategy.path.string(),
             .message = twice
                            ? "names have two stage prefixes, so a merged file was merged again; MindSpore refuses them"
                            : "MindSpore's converters take what precedes a \"-\" in a name for its stage, and fail",
             .remedy = twice ? "Remove the merged file from the folder of per-rank files, and merge again."
                             : "Rename the parameters in the model, the strategy and the weights."},
            parameter.name);
    }
}

/// Gradients are left aside where only the optimizer's own cuts tell them from their weight.
bool laidOutLike(const Parameter& copy, const Layout& own, const Layout& weight)
{
    if (copy.role == Role::Gradient && own.sliceCount() < weight.sliceCount()) {
        for (std::size_t dim = 0; dim < std::min(own.dims().size(), weight.dims().size()); ++dim) {
            const auto axes = [&](const Layout& layout) {
                return layout.dims()[dim] | std::views::transform(&Cut::axis);
            };
            if (!std::ranges::equal(
                    axes(own), axes(weight) | std::views::take(dim == 0 ? own.dims()[0].size() : limits::meshAxes)))
                return false;
        }
        return true;
    }
    return sameOwners(own, weight);
}

void checkCopies(Audit& audit, const Strategy& strategy)
{
    std::map<std::tuple<const Layout*, const Layout*, Role>, bool> alike;
    for (const Parameter& copy : audit.progress.over("Checking entries", strategy.parameters)) {
        const Parameter* weight = copy.role == Role::Weight ? nullptr : strategy.find(copy.weightName());
        const Layout* own = copy.stages.front().layout.get();
        if (!weight || !own)
            continue;
        const StageLayout* entry = weight->inStage(copy.stages.front().stage);
        const bool shapesDiffer =
            copy.tensor.shape && weight->tensor.shape && copy.tensor.shape != weight->tensor.shape;
        // Optimizers such as Adafactor keep state of other shapes.
        const bool ownShape =
            roleByPrefix(copy.name) == Role::Weight
            && (shapesDiffer || (entry && entry->layout && entry->layout->tensorRank() != own->tensorRank()));
        if ((entry && !entry->layout) || ownShape || copy.storage == Storage::Misfit
            || weight->storage == Storage::Misfit)
            continue;
        std::string difference;
        if (!entry) {
            difference = fmt::format("is in stage {}, but its weight in {}", stagesText(copy), stagesText(*weight));
        } else if (shapesDiffer) {
            difference = fmt::format("has shape {}, but its weight {}", listText(*copy.tensor.shape),
                                     listText(*weight->tensor.shape));
        } else {
            const auto [known, isNew] = alike.try_emplace({own, entry->layout.get(), copy.role});
            if (isNew)
                known->second = laidOutLike(copy, *own, *entry->layout);
            if (known->second)
                continue;
            const auto describe = [](const Layout& layout) {
                return fmt::format("{}, {}", layoutText(layout), splitText(layout));
            };
            difference =
                fmt::format("is laid out as {}, but its weight as {}", describe(*own), describe(*entry->layout));
        }
        audit.findings.addAlike({.code = "state-differs",
                                 .severity = Severity::Warning,
                                 .file = strategy.path.string(),
                                 .message = "optimizer state " + difference,
                                 .remedy = "The compiler gives state its weight's layout. Check that the file was not "
                                           "edited, or put together from two runs."},
                                copy.name);
    }
}

/// Operators come first in a protobuf file, so one that is cut between two records still names what it has lost.
void checkLostLayouts(Audit& audit, const Strategy& strategy)
{
    std::set<std::string_view> lost;
    for (const OperatorStrategy& op : audit.progress.over("Checking operators", strategy.operators)) {
        const std::string_view name = op.name;
        const std::size_t first = name.find('_', 1);
        if (first == std::string_view::npos || name.find('/') != std::string_view::npos || name.starts_with("Receive_")
            || name.starts_with("Send_") || strategy.find(name))
            continue;
        std::size_t at = first;
        while (at != std::string_view::npos && !strategy.find(name.substr(at + 1)))
            at = name.find('_', at + 1);
        if (at == std::string_view::npos)
            lost.insert(name.substr(first + 1));
    }
    for (const Parameter& copy : audit.progress.over("Checking entries", strategy.parameters)) {
        if (copy.role != Role::Weight && !strategy.find(copy.weightName()))
            lost.insert(copy.weightName());
    }
    for (const std::string_view name : lost)
        audit.findings.add({.code = "layout-missing",
                            .severity = audit.errorIfConverting(),
                            .file = strategy.path.string(),
                            .message = "operators or optimizer state refer to parameters that have no layout; the file "
                                       "may be cut short between two records, which MindSpore does not notice",
                            .remedy = "Copy the file again. MindSpore would copy these weights unconverted."},
                           name);
}

void checkOperators(Audit& audit, const Strategy& strategy)
{
    const auto report = [&](const OperatorStrategy& op, const std::string& fault) {
        audit.findings.add({.code = "operator-invalid",
                            .file = strategy.path.string(),
                            .message = fmt::format("operator {}: {}", op.name, fault),
                            .remedy = "The compiler refuses this when it loads the file. Correct the entry."});
    };
    const bool devicesKnown = !strategy.parameters.empty();
    for (const OperatorStrategy& op : audit.progress.over("Checking operators", strategy.operators)) {
        for (const Shape& parts : op.strategy) {
            Index left = strategy.devicesPerStage;
            for (const Index count : parts)
                left = count < 1 || (devicesKnown && left % count != 0) ? 0 : left / (devicesKnown ? count : 1);
            if (left == 0)
                report(op, fmt::format("strategy {} does not divide the {} of a stage", listText(parts),
                                       countText(strategy.devicesPerStage, "device")));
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

void checkGroups(Audit& audit, const Strategy& strategy)
{
    const auto outside = [&](Rank rank) { return rank < 0 || rank >= strategy.devices(); };
    const auto group = std::ranges::find_if(
        strategy.groups, [&](const RankGroup& candidate) { return std::ranges::any_of(candidate.ranks, outside); });
    if (group != strategy.groups.end())
        audit.findings.add({.code = "group-beyond-devices",
                            .file = strategy.path.string(),
                            .message = fmt::format("a group has the ranks {}, but the strategy describes {}",
                                                   ranksText(group->ranks), countText(strategy.devices(), "device")),
                            .remedy = "The strategy lacks its last stages, or the group files are from another job."});
}

} // namespace

void checkEntries(Audit& audit, const Strategy& strategy)
{
    checkSpellings(audit, strategy);
    checkNames(audit, strategy);
    checkCopies(audit, strategy);
    if (!strategy.parameters.empty())
        checkLostLayouts(audit, strategy);
    checkOperators(audit, strategy);
    checkGroups(audit, strategy);
}

} // namespace shardscope
