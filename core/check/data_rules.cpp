#include "core/base/text.h"
#include "core/check/context.h"
#include "core/check/output_config.h"
#include "core/layout/digits.h"
#include "core/layout/explain.h"
#include "core/model/names.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include "core/check/check.h"
#include "core/check/exclusions.h"
#include "core/pairing/forms.h"
#include <algorithm>

namespace shardscope {
namespace {

void addReadersFindings(CheckContext& context)
{
    for (const Finding& finding :
         context.pair ? readersFindings(context.source, *context.pair->target) : context.source.findings)
        context.findings.add(finding);
}

/// A gradient may lack the optimizer's own cuts.
bool laidOutLike(const Parameter& state, const Layout& own, const Layout& weight)
{
    if (state.role == Role::Gradient && own.sliceCount() < weight.sliceCount()) {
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

void checkStateOf(CheckContext& context, const ShardedModel& model)
{
    // Stored slices have their own places, so state need not lie like its weight.
    if (model.provenance.listsSlices())
        return;
    std::map<std::tuple<const Layout*, const Layout*, Role>, bool> alike;
    for (const Parameter& state : context.progress.over("Checking entries", model.parameters)) {
        const Parameter* weight = state.role == Role::Weight ? nullptr : model.weightOf(state);
        const Layout* own = state.stages.front().layout.get();
        if (!weight || !own)
            continue;
        const StageLayout* entry = weight->inStage(state.stages.front().stage);
        const bool shapesDiffer =
            state.tensor.shape && weight->tensor.shape && state.tensor.shape != weight->tensor.shape;
        // Optimizers such as Adafactor keep state of other shapes.
        const bool ownShape =
            roleByPrefix(state.name) == Role::Weight
            && (shapesDiffer || (entry && entry->layout && entry->layout->tensorRank() != own->tensorRank()));
        if ((entry && !entry->layout) || ownShape || state.storage == Storage::Misfit
            || weight->storage == Storage::Misfit)
            continue;
        std::string difference;
        if (!entry) {
            difference =
                fmt::format("is in stage {}, but its weight is in stage {}", state.stagesText(), weight->stagesText());
        } else if (shapesDiffer) {
            difference = fmt::format("has shape {}, but its weight has shape {}", listText(*state.tensor.shape),
                                     listText(*weight->tensor.shape));
        } else {
            const auto [known, isNew] = alike.try_emplace({own, entry->layout.get(), state.role});
            if (isNew)
                known->second = laidOutLike(state, *own, *entry->layout);
            if (known->second)
                continue;
            const auto describe = [](const Layout& layout) {
                return fmt::format("{}, {}", layoutText(layout), splitText(layout));
            };
            difference = fmt::format("is laid out as {}, but its weight is laid out as {}", describe(*own),
                                     describe(*entry->layout));
        }
        context.findings.addAlike({.code = "state-differs",
                                   .severity = Severity::Warning,
                                   .file = model.path.string(),
                                   .message = "optimizer state " + difference,
                                   .remedy =
                                       "The compiler gives state its weight's layout. Check that the file was not "
                                       "edited, or put together from two runs."},
                                  state.name);
    }
}

void checkState(CheckContext& context)
{
    for (const ShardedModel* model : context.sides())
        checkStateOf(context, *model);
}

void reportUnsaved(CheckContext& context, const Parameter& parameter)
{
    const Checkpoint& checkpoint = *context.source.checkpoint;
    // A stage without any readable file is reported once, as missing files.
    const Range stage = context.source.stages.ranksOf(parameter.stages.front().stage);
    const auto next = std::ranges::lower_bound(checkpoint.ranks, stage.begin);
    if (checkpoint.perRank && context.source.provenance.knowsDevices()
        && (next == checkpoint.ranks.end() || *next >= stage.end))
        return;
    Finding finding{.code = "weight-missing",
                    .file = checkpoint.path.string(),
                    .message = "has no tensor for weights that the strategy lists",
                    .remedy =
                        "Check that the weights and the strategy are from the same job, and that nothing was renamed."};
    if (!checkpoint.perRank && checkpoint.holds(parameter.name)) {
        finding.message = "has only one rank's slices of weights that the strategy splits. They were not merged";
        finding.remedy = "Run unified_safetensors again, with a strategy and a choice_func that include them.";
    }
    if (isKnownState(parameter.name)) {
        finding.code = "state-not-saved";
        finding.severity = Severity::Note;
        finding.message = "lacks training state that the strategy lists";
        finding.remedy =
            "That is usual for accu_grads and expert_load. Without optimizer state, training cannot resume exactly.";
    }
    context.findings.add(finding, parameter.name);
}

void reportLost(CheckContext& context, const Parameter& parameter, const LostSlices& lost)
{
    context.findings.addAlike(
        {.code = "slice-missing",
         .file = context.source.checkpoint->path.string(),
         .message =
             fmt::format("no readable file holds {} of the tensor, such as {}{}", countText(lost.count, "slice"),
                         regionText(lost.first.region),
                         lost.first.rank ? fmt::format(", which rank {} should have saved", *lost.first.rank) : ""),
         .remedy = "Restore the missing files, or go back to an earlier checkpoint."},
        parameter.name);
}

void checkSavedSlices(CheckContext& context)
{
    const Checkpoint* checkpoint = context.source.checkpoint.get();
    if (!checkpoint)
        return;
    for (const Parameter& parameter : context.progress.over("Checking weights", context.source.parameters)) {
        try {
            if (!parameter.isValid())
                continue;
            if (parameter.storage == Storage::Absent || !checkpoint->holds(parameter.name))
                reportUnsaved(context, parameter);
            else if (const LostSlices lost = checkpoint->lostSlices(parameter.name); lost.count > 0)
                reportLost(context, parameter, lost);
        } catch (const InputError& error) {
            context.findings.addAlike(error.finding, parameter.name);
        }
    }
}

/// Saving under ZeRO 3 or FSDP without gathering leaves weights of the shape [0].
void checkEmptyWeights(CheckContext& context)
{
    const ShardedModel& source = context.source;
    if (source.checkpoint) {
        for (const std::string& name : source.checkpoint->names) {
            if (source.find(name) || (!source.parameters.empty() && !name.ends_with("weight")))
                continue;
            try {
                if (checkedProduct(source.checkpoint->locate(name).shape) > 0)
                    continue;
            } catch (const InputError&) {
                continue; // other rules report tensors that have no layout
            }
            context.findings.add({.code = "tensors-empty",
                                  .file = source.checkpoint->path.string(),
                                  .message =
                                      "has weights without any values. The model was probably saved while it was "
                                      "sharded, as under ZeRO 3",
                                  .remedy = "Gather the weights, and save the model again."},
                                 name);
        }
    }
}

void checkShapesMatch(CheckContext& context)
{
    if (!context.pair)
        return;
    if (context.pair->comparison.rowOrder)
        context.findings.add(*context.pair->comparison.rowOrder);
    for (const ParameterChange& change : context.pair->comparison.changes) {
        // Invalid entries, and slices that do not fit, have been reported while reading.
        if (change.mismatch() && change.from->isValid() && change.to->isValid()
            && change.from->storage != Storage::Misfit)
            context.findings.addAlike(*change.mismatch(), change.parameter().name);
    }
}

/// Where MindSpore would do the conversion, its own rules say what it does with these tensors.
void checkUnpaired(CheckContext& context)
{
    if (!context.pair || context.predicts())
        return;
    for (const ParameterChange& change : context.pair->comparison.changes) {
        if ((change.from && change.to)
            || (change.from && context.source.checkpoint && isPassedOver(change.from->name, context.source)))
            continue;
        const bool weight = !isKnownState(change.parameter().name);
        context.findings.add(
            {.code = fmt::format("{}{}", weight ? "" : "state-", nameOf(change.change)),
             .severity = weight ? Severity::Error : Severity::Note,
             .file = (change.from ? context.pair->target->path : context.source.path).string(),
             .message = fmt::format("lacks {} that the {} has", weight ? "weights" : "optimizer state or gradients",
                                    change.from ? "source" : "target"),
             .remedy = weight ? "Check that both sides are the same model." : "Only resumed training needs them."},
            change.parameter().name);
    }
}

/// What would stop `convert` must not pass here.
void checkMeaningKept(CheckContext& context)
{
    if (!context.pair)
        return;
    if (const std::optional<Finding> error = unknownRowOrder(context.source))
        context.findings.add(*error);
    try {
        for (const Finding& finding : outputConfigOf(context.source, *context.pair->target).findings) {
            if (finding.severity == Severity::Error)
                context.findings.add(finding);
        }
    } catch (const InputError& error) {
        context.findings.add(error.finding);
    }
}

void listLimits(CheckContext& context)
{
    const ShardedModel& source = context.source;
    std::vector<std::string>& limits = context.notChecked;
    if (source.parameters.empty()) {
        limits.emplace_back("Tensors: this kind of file lists none.");
        return;
    }
    const auto shapeless = [](const ParameterChange& change) { return change.pair() && !change.tensor().shape; };
    if (context.pair ? std::ranges::any_of(context.pair->comparison.changes, shapeless) : source.tensorSource.empty())
        limits.emplace_back(
            "Whether the sizes divide evenly. No shapes are known: pass --weights, or use a JSON strategy.");
    if (source.checkpoint)
        listUnreadFiles(*source.checkpoint, limits);
    if (!source.checkpoint)
        limits.emplace_back("Whether the weights fit the strategy, and whether the strategy lacks frozen weights or "
                            "its last stages. Pass --weights to check that.");
    else
        limits.push_back(unreadValuesText(source));
    if (source.provenance.listsSlices() && source.checkpoint)
        limits.push_back(
            std::string("Whether all files are from the same save, and whether a tile was saved as if it were the "
                        "whole tensor. Only \"shardscope verify\" against a reference can show these faults.")
            + (source.configuration ? "" : " --config checks the shapes."));
    if (const auto doubt = context.pair ? rowOrderDoubt(source, *context.pair->target) : std::nullopt)
        limits.push_back(*doubt);
    if (source.provenance.isByRules())
        limits.emplace_back("Whether the compiler would choose the predicted layouts of the source.");
    if (context.pair && context.pair->target->provenance.isByRules())
        limits.emplace_back("Whether the compiler would choose the guessed layouts.");
}

} // namespace

std::string unreadValuesText(const ShardedModel& model)
{
    return std::string(model.provenance.listsSlices() ? "The saved values"
                                                      : "The saved values, apart from a few samples")
           + ". \"shardscope verify\" reads them all, and \"shardscope check --crc\" tests the saved checksums.";
}

void listUnreadFiles(const Checkpoint& checkpoint, std::vector<std::string>& notChecked, std::span<const Path> used)
{
    if (const std::vector<std::string>& others = checkpoint.otherEntries; !others.empty())
        notChecked.push_back(fmt::format(
            "{} left out: {}.",
            countText(std::ssize(others), "entry is not a tensor, and is", "entries are not tensors, and are"),
            someOf(others)));
    std::vector<std::string> names;
    names.reserve(checkpoint.unread.size());
    for (const Path& path : checkpoint.unread) {
        if (std::ranges::count(used, path) == 0)
            names.push_back(path.lexically_relative(checkpoint.path).string());
    }
    if (!names.empty())
        notChecked.push_back(fmt::format(
            "{} in {}: {}.", countText(std::ssize(names), "other file or folder", "other files and folders"),
            shortPath(checkpoint.path), someOf(names)));
}

void runDataRules(CheckContext& context)
{
    for (const auto rule : {addReadersFindings, checkState, checkSavedSlices, checkEmptyWeights, checkShapesMatch,
                            checkUnpaired, checkMeaningKept, listLimits})
        rule(context);
}

} // namespace shardscope
