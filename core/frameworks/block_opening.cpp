#include "core/frameworks/block_opening.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/torch_archive.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/trainer_folders.h"
#include "core/frameworks/trainer_names.h"
#include "core/model/description.h"
#include "core/model/names.h"
#include "core/model/parallelism.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// Finds the step's folder, and tells the checkpoint about that choice.
CheckpointPlace chooseFolder(BlockCheckpoint& checkpoint, const OpenRequest& request)
{
    const std::optional<CheckpointPlace> place = findCheckpoint(request.path, request.step);
    if (!place || !place->format)
        throw fileError(place ? place->folder : request.path, "weights-not-found", "has no checkpoint",
                        "Choose another step with --step.");
    checkpoint.path = place->folder;
    checkpoint.step = place->step;
    checkpoint.steps = place->steps;
    checkpoint.unread = place->otherSteps;
    if (!request.step.empty() && place->step.empty())
        checkpoint.findings.add({.code = "option-unused",
                                 .file = request.path.string(),
                                 .message = "--step does not apply, because the folder is one step",
                                 .remedy = "Open the folder of the step that you want."});
    return *place;
}

void readBlocks(BlockCheckpoint& checkpoint, const CheckpointPlace& place, const Configuration* configuration,
                std::string_view stripPrefix, const Progress& progress)
{
    const ReadContext context{place.entries, configuration, progress, place.given, place.optimizerFolder};
    place.format->read(checkpoint, context);
    if (!stripPrefix.empty())
        checkpoint.stripPrefix(stripPrefix);
    for (const auto& [name, tensor] : checkpoint.tensors)
        checkpoint.names.push_back(name);
    std::vector<std::string>& others = checkpoint.otherEntries;
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    std::ranges::copy_if(context.files, std::back_inserter(checkpoint.unread), [&](const Path& entry) {
        return !checkpoint.stamps.contains(entry) && stampOf(entry).size > 0;
    });
    if (context.configuration) {
        for (const Path& file : context.configuration->files)
            std::erase(checkpoint.unread, file);
    }
}

/// The mesh of the tensors. One in rank order is preferred. Null if they have no layouts.
const Mesh* meshOf(const BlockCheckpoint& checkpoint)
{
    const Mesh* mesh = nullptr;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        if (tensor.layout && (!mesh || (!mesh->inRankOrder() && tensor.layout->mesh().inRankOrder())))
            mesh = &tensor.layout->mesh();
    }
    return mesh;
}

void listTensors(ShardedModel& model, const BlockCheckpoint& checkpoint, const Progress& progress)
{
    std::map<std::size_t, std::shared_ptr<const Layout>> wholes;
    std::map<const Layout*, StageList> entries;
    model.parameters.reserve(checkpoint.tensors.size());
    for (const auto& [name, tensor] : checkpoint.tensors) {
        // A model has no empty tensors and no counters. They are converted and verified all the same.
        if (const Index elements = torchElements(tensor.shape);
            elements == 0 || (elements == 1 && isCounterName(name) && !isKnownState(name)))
            continue;
        std::shared_ptr<const Layout>& whole = wholes[tensor.shape.size()];
        if (!whole)
            whole = std::make_shared<const Layout>(Mesh(), std::vector<Cuts>(tensor.shape.size()));
        const std::shared_ptr<const Layout>& layout = tensor.layout ? tensor.layout : whole;
        StageList& stages = entries[layout.get()];
        if (stages.empty())
            stages = StageList{StageLayout{.layout = layout}};
        model.parameters.push_back({.name = name,
                                    .tensor = {tensor.dtype, tensor.shape},
                                    .stages = stages,
                                    .role = roleByPrefix(name),
                                    .storage = Storage::Slices});
    }
    sortByName(model.parameters, progress);
}

Provenance provenanceOf(const CheckpointFormat& format, const Mesh* mesh, const BlockCheckpoint& checkpoint)
{
    const std::string title(format.title);
    const Index writers = checkpoint.devices;
    if (format.holdsWholeTensors)
        return {LayoutSource::Whole};
    if (!mesh && !checkpoint.arrangement.empty())
        return {LayoutSource::Unknown, title,
                fmt::format("The files are those of {}. {}", checkpoint.arrangement,
                            checkpoint.hasFlatRuns
                                ? "Each rank has runs of the flattened tensors, which no mesh describes."
                                : "The mesh is unknown.")};
    if (!mesh && writers == 1)
        return {LayoutSource::Unknown, title,
                "One rank wrote everything. The files do not say whether the job had more ranks."};
    if (!mesh)
        return {LayoutSource::Unknown, title,
                fmt::format("The mesh is unknown: the slices of {} or more ranks do not determine it. For example, "
                            "replicas and pipeline stages look alike.",
                            writers)};
    std::vector<std::string> axes;
    for (const MeshAxis& axis : mesh->axes())
        axes.push_back(fmt::format("{} {}", axis.name, axis.size));
    if (format.statesMesh)
        return {LayoutSource::Stated, title, fmt::format("The files state their mesh: {}.", fmt::join(axes, " × "))};
    return {LayoutSource::Inferred, title,
            fmt::format("The mesh {} is inferred from the slices and the ranks that wrote them. A rank that wrote "
                        "nothing would not be counted.",
                        fmt::join(axes, " × "))};
}

/// Files that record no whole shapes look complete without their last ranks.
void confirmLastRanks(ShardedModel& model, Index writers, std::optional<Index> devices)
{
    const std::string folder = model.checkpoint->path.string();
    if (devices > writers)
        model.findings.push_back(
            {.code = "rank-file-missing",
             .file = folder,
             .message = fmt::format(
                 "has the files of only {}, but --devices is {}. The tensors are too small without the others",
                 countText(writers, "rank"), *devices),
             .remedy = "Restore the missing files. If those ranks had nothing to save, pass --config instead."});
    else if (!devices && !(model.architecture && model.configuration && model.configuration->isComplete()))
        model.findings.push_back(
            {.code = "shape-unconfirmed",
             .severity = Severity::Warning,
             .file = folder,
             .message = fmt::format("does not record whole shapes, so they are a guess. If the job had more than {}, "
                                    "files are missing and the tensors are too small",
                                    countText(writers, "rank")),
             .remedy = "Pass the job's number of devices with --devices, or the config.json of a known family with "
                       "--config."});
}

} // namespace

const CheckpointFormat* blockFormatAt(const Path& path, const TrainingStep& step)
{
    const std::optional<CheckpointPlace> place = findAnyCheckpoint(path, step);
    return place ? place->format : nullptr;
}

ShardedModel openBlocks(const OpenRequest& request, const Progress& progress)
{
    const auto checkpoint = std::make_shared<BlockCheckpoint>();
    const CheckpointPlace place = chooseFolder(*checkpoint, request);
    const CheckpointFormat& format = *place.format;
    ShardedModel model{.path = request.path, .checkpoint = checkpoint};
    const std::shared_ptr<const Configuration> configuration =
        chooseConfiguration({.path = place.configFolder(), .config = request.config}, model);
    readBlocks(*checkpoint, place, configuration.get(), request.stripPrefix, progress);
    const std::vector<Finding> ofFiles = checkpoint->findings.take();
    model.findings.insert(model.findings.begin(), ofFiles.begin(), ofFiles.end());
    listTensors(model, *checkpoint, progress);
    if (model.parameters.empty())
        throw hasErrors(model.findings) ? InputError(model.findings.front())
                                        : fileError(request.path, "weights-not-found", "has no tensors");
    const Mesh* mesh = meshOf(*checkpoint);
    if (request.devices && request.devices < checkpoint->devices)
        throw fileError(checkpoint->path, "devices-invalid",
                        fmt::format("has the files of {}, but --devices is {}", countText(checkpoint->devices, "rank"),
                                    *request.devices),
                        "Pass the number of devices that the job had.");
    model.stages.devicesEach = mesh ? mesh->size() : 1;
    model.degrees = mesh ? degreesOn(*mesh) : std::nullopt;
    model.provenance = provenanceOf(format, mesh, *checkpoint);
    model.provenance.choices = place.choices;
    model.provenance.arrangement = checkpoint->arrangement;
    model.tensorSource = "shapes and types from the checkpoint";
    if (const auto other = request.weights ? findAnyCheckpoint(*request.weights) : place;
        !other || other->folder != place.folder)
        model.findings.push_back({.code = "option-unused",
                                  .file = request.path.string(),
                                  .message = "--weights does not apply, because the checkpoint has its own values",
                                  .remedy = "Leave the option out."});

    if (!translateNames(model, configuration, checkpoint->arguments, progress))
        describeModel(model, configuration, false, progress);
    if (!format.statesShapes)
        confirmLastRanks(model, checkpoint->devices, request.devices);
    return model;
}

void attachBlocks(ShardedModel& model, const Path& path, const Progress& progress)
{
    const auto checkpoint = std::make_shared<BlockCheckpoint>();
    readBlocks(*checkpoint, chooseFolder(*checkpoint, {path}), model.configuration.get(), {}, progress);
    for (const Finding& finding : checkpoint->findings.take()) {
        if (std::ranges::count(model.findings, finding) == 0)
            model.findings.push_back(finding);
    }
    for (Parameter& parameter : model.parameters)
        parameter.storage = checkpoint->holds(parameter.name) ? Storage::Slices : Storage::Absent;
    model.checkpoint = checkpoint;
}

} // namespace shardscope
