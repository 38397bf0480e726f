#include "core/frameworks/frameworks.h"

#include "core/base/text.h"
#include "core/frameworks/block_opening.h"
#include "core/frameworks/completeness.h"
#include "core/frameworks/mindspore/run.h"
#include "core/targets/rule_layout.h"
#include "core/targets/targets.h"

#include "core/frameworks/mindspore/strategy_choice.h"
#include "core/frameworks/trainer_folders.h"
#include "core/model/description.h"
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

/// The record says how Shardscope wrote the rows, whatever order a job's YAML has.
void takeRecordedOrder(ShardedModel& model)
{
    const std::optional<RowOrder> order = model.checkpoint ? model.checkpoint->recordedOrder() : std::nullopt;
    if (!order || !model.architecture || model.architecture->form != Form::Training)
        return;
    Architecture& architecture = *model.architecture;
    architecture.settings[Setting::ContiguousQkv] = order->contiguousQkv ? 1 : 0;
    architecture.settings[Setting::InterleavedMlp] = order->interleavedMlp ? 1 : 0;
    if (architecture.hasTiledRows()) {
        architecture.tiles = order->tiles;
        architecture.expertTiles = order->expertTiles;
    }
}

/// The Hugging Face folder that a trainer's run or an index stands for. None if the path is no such thing.
std::optional<CheckpointPlace> safetensorsWithin(const OpenRequest& request)
{
    if (request.weights || !findAnyCheckpoint(request.path))
        return std::nullopt;
    std::optional<CheckpointPlace> place = findCheckpoint(request.path, request.step);
    const bool isInner = place && !place->format && place->folder != request.path;
    return isInner && !(mayHoldStrategy(request.path) && hasMindSporeFiles(request.path)) ? place : std::nullopt;
}

/// MindSpore explains what is wrong with a path that nobody claims. But its advice is only for its own files.
ShardedModel openAs(const CheckpointFormat& format, const OpenRequest& request, const Progress& progress)
{
    try {
        return format.listsBlocks() ? openBlocks(request, progress) : format.open(request, progress);
    } catch (const InputError& error) {
        if (error.finding.code != "strategy-not-found" || request.weights || hasMindSporeFiles(request.path))
            throw;
    }
    std::vector<std::string> names;
    for (const Path& folder : checkpointsBelow(request.path))
        names.push_back(folder.lexically_relative(request.path).string());
    ShardedModel unread;
    reportUnreadWeights(unread, request.path);
    if (names.empty() && unread.checkpointError)
        throw InputError(*unread.checkpointError);
    throw fileError(request.path, "strategy-not-found",
                    names.empty() ? "has no checkpoint, strategy or configuration that Shardscope knows"
                                  : "is no checkpoint, but has some: " + someOf(names),
                    names.empty() ? "Open the folder that your trainer wrote, or one of its steps."
                                  : "Open one of those folders.");
}

} // namespace

ShardedModel openModel(const OpenRequest& request, const Progress& progress)
{
    if (request.family)
        addFamily(*request.family);
    // Blocks have their own layouts, so a configuration that is opened with them only adds the sizes.
    const bool addsSizes =
        request.weights && !request.config && isConfigurationFile(request.path) && blockFormatAt(*request.weights);
    OpenRequest meant = request;
    if (addsSizes) {
        meant.config = std::exchange(meant.path, *request.weights);
        meant.weights.reset();
    }
    const std::optional<CheckpointPlace> inner = safetensorsWithin(meant);
    if (inner) {
        meant.path = inner->folder;
        meant.step = inner->step.empty() ? meant.step : TrainingStep();
    }
    ShardedModel model = openAs(formatOf(meant), meant, progress);
    if (inner)
        model.provenance.choices = inner->choices;
    takeRecordedOrder(model);
    if (!request.weights && isFolder(meant.path))
        reportUnreadWeights(model, meant.path);
    if (request.devices && model.provenance.isStrategy() && request.devices != model.devices())
        throw fileError(
            model.path, "devices-invalid",
            fmt::format("describes {}, but --devices is {}", countText(model.devices(), "device"), *request.devices),
            "Leave --devices out. To lay the model out for other devices, give degrees as the target.");
    model.arguments = {request.path.string()};
    for (const auto& [option, value] : {std::pair("--weights", request.weights.value_or(Path()).string()),
                                        {"--config", request.config.value_or(Path()).string()},
                                        {"--family", request.family.value_or(Path()).string()},
                                        {"--step", fmt::format("{}", fmt::join(request.step, "_"))},
                                        {"--devices", request.devices ? std::to_string(*request.devices) : ""},
                                        {"--strip-prefix", request.stripPrefix}}) {
        if (!value.empty())
            model.arguments.insert(model.arguments.end(), {option, value});
    }
    return model;
}

ShardedModel openTarget(const std::string& target, const ShardedModel& source, const Progress& progress)
{
    if (source.translated && lowerCase(target) != "merged")
        return openTarget(target, *source.translated, progress);
    // A file or folder with the name of a word is reached as ./merged.
    std::error_code ignored;
    for (const WholeTarget& whole : wholeTargets) {
        if (target == whole.word || (lowerCase(target) == whole.word && !std::filesystem::exists(target, ignored)))
            return whole.make(source);
    }
    if (target.find('=') != std::string::npos && target.find('/') == std::string::npos
        && !std::filesystem::exists(target, ignored))
        return guessTarget(source, parseDegrees(target), progress);
    if (isConfigurationFile(target)) {
        const auto configuration =
            std::make_shared<const Configuration>(readConfiguration(target, {source.configuration.get()}));
        if (configuration->job)
            return predictedModel(configuration, &source, progress);
    }
    ShardedModel opened = openModel({target}, progress);
    takeSourceSizes(source, opened);
    return opened;
}

void attachCheckpoint(ShardedModel& model, const Path& path, const Progress& progress)
{
    if (blockFormatAt(path))
        attachBlocks(model, path, progress);
    else
        attachRankFiles(model, path, {}, progress);
}

} // namespace shardscope
