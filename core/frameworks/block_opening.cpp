#include "core/frameworks/block_opening.h"

#include "core/base/folders.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/torch_archive.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/step_folders.h"
#include "core/model/description.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// The folder that a path stands for, and what it holds.
struct Folder {
    Path path;
    std::vector<Path> entries;
    /// Megatron keeps each step in a folder of its own.
    StepFolders steps;

    explicit Folder(const Path& given)
    {
        std::error_code ignored;
        const bool isOwnFile = std::filesystem::is_regular_file(given, ignored) && formatAmong({&given, 1});
        path = isOwnFile ? given.parent_path() : given;
        if (isOwnFile && path.empty())
            path = ".";
        if (!std::filesystem::is_directory(path, ignored))
            return;
        const Listing listing = listFolder(path);
        entries = listing.files;
        entries.insert(entries.end(), listing.folders.begin(), listing.folders.end());
        if (std::filesystem::is_regular_file(path / ".metadata", ignored))
            entries.push_back(path / ".metadata");
        steps = stepFoldersIn(listing, "iter_#");
    }
};

/// Finds the step's folder, and tells the checkpoint about that choice.
Folder chooseFolder(BlockCheckpoint& checkpoint, const OpenRequest& request)
{
    Folder folder(request.path);
    if (!formatAmong(folder.entries) && !folder.steps.folders.empty()) {
        checkpoint.steps = folder.steps.steps();
        checkpoint.step = folder.steps.choose(folder.path, request.step);
        for (const auto& [step, other] : folder.steps.folders) {
            if (step != checkpoint.step)
                checkpoint.unread.push_back(other);
        }
        folder = Folder(folder.steps.folders.at(checkpoint.step));
    } else if (!request.step.empty()) {
        checkpoint.findings.add({.code = "option-unused",
                                 .file = request.path.string(),
                                 .message = "--step does not apply, because the folder is one step",
                                 .remedy = "Open the folder of the step that you want."});
    }
    checkpoint.path = folder.path;
    return folder;
}

const CheckpointFormat& readableFormatOf(const Folder& folder)
{
    const CheckpointFormat* format = formatAmong(folder.entries);
    if (!format)
        throw fileError(folder.path, "weights-not-found", "has no checkpoint", "Choose another step with --step.");
    if (!format->read)
        throw fileError(folder.path, "format-unsupported",
                        fmt::format("is {}. This format is not read yet", format->title),
                        "Save the model as safetensors, or with torch.distributed.checkpoint. In Megatron that is "
                        "--ckpt-format torch_dist.");
    return *format;
}

void readBlocks(BlockCheckpoint& checkpoint, const CheckpointFormat& format, const ReadContext& context,
                std::string_view stripPrefix)
{
    format.read(checkpoint, context);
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

/// Any mesh in rank order whose last axis may be tp, and whose other axes divide the batch.
std::optional<Degrees> degreesOn(const Mesh& mesh)
{
    static constexpr auto dataAxes =
        std::to_array<std::string_view>({"dp", "ddp", "fsdp", "replicate", "shard", "dp_replicate", "dp_shard"});
    Degrees degrees;
    for (const MeshAxis& axis : mesh.axes()) {
        if (axis.name == "tp" && &axis == &mesh.axes().back())
            degrees.tp = axis.size;
        else if (std::ranges::count(dataAxes, axis.name) > 0)
            degrees.dp *= axis.size;
        else
            return std::nullopt;
    }
    return mesh.inRankOrder() ? std::optional(degrees) : std::nullopt;
}

void listTensors(ShardedModel& model, const BlockCheckpoint& checkpoint, const Progress& progress)
{
    std::map<std::size_t, std::shared_ptr<const Layout>> wholes;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        // A model has no empty tensors and no counters. They are converted and verified all the same.
        if (const Index elements = torchElements(tensor.shape);
            elements == 0 || (elements == 1 && isCounterName(name) && !isKnownState(name)))
            continue;
        std::shared_ptr<const Layout>& whole = wholes[tensor.shape.size()];
        if (!whole)
            whole = std::make_shared<const Layout>(Mesh(), std::vector<Cuts>(tensor.shape.size()));
        model.parameters.push_back({.name = name,
                                    .tensor = {tensor.dtype, tensor.shape},
                                    .stages = {{.layout = tensor.layout ? tensor.layout : whole}},
                                    .role = roleByPrefix(name),
                                    .storage = Storage::Slices});
    }
    sortByName(model.parameters, progress);
}

Provenance provenanceOf(const CheckpointFormat& format, const Mesh* mesh, Index writers)
{
    const std::string title(format.title);
    if (!mesh && writers == 1)
        return {LayoutSource::Unknown, title,
                "One rank wrote everything. The files do not say whether the job had more ranks."};
    if (!mesh)
        return {LayoutSource::Unknown, title,
                fmt::format("The mesh is unknown: the slices of {} or more ranks do not determine it. For example, "
                            "replicas and pipeline stages look alike. Each tensor is drawn whole, and its stored "
                            "slices are listed.",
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

const CheckpointFormat* blockFormatAt(const Path& path)
{
    try {
        const Folder folder(path);
        const CheckpointFormat* format = formatAmong(folder.entries);
        for (const auto& [step, inner] : folder.steps.folders) {
            if (!format)
                format = formatAmong(Folder(inner).entries);
        }
        return format;
    } catch (const InputError&) {
        return nullptr;
    }
}

ShardedModel openBlocks(const OpenRequest& request, const Progress& progress)
{
    const auto checkpoint = std::make_shared<BlockCheckpoint>();
    const Folder folder = chooseFolder(*checkpoint, request);
    const CheckpointFormat& format = readableFormatOf(folder);
    ShardedModel model{.path = request.path, .checkpoint = checkpoint};
    // verl keeps the configuration in a folder beside the ranks' files.
    const Path beside = folder.path / "huggingface";
    const std::shared_ptr<const Configuration> configuration = chooseConfiguration(
        {.path = stampOf(beside / "config.json") != FileStamp() ? beside : folder.path, .config = request.config},
        model);
    readBlocks(*checkpoint, format, {folder.entries, configuration.get(), progress}, request.stripPrefix);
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
    model.provenance = provenanceOf(format, mesh, checkpoint->devices);
    model.tensorSource = "shapes and types from the checkpoint";
    if (request.weights && Folder(*request.weights).path != Folder(request.path).path)
        model.findings.push_back({.code = "option-unused",
                                  .file = request.path.string(),
                                  .message = "--weights does not apply, because the checkpoint has its own values",
                                  .remedy = "Leave the option out."});

    describeModel(model, configuration, false, progress);
    if (!format.statesShapes)
        confirmLastRanks(model, checkpoint->devices, request.devices);
    return model;
}

void attachBlocks(ShardedModel& model, const Path& path, const Progress& progress)
{
    const auto checkpoint = std::make_shared<BlockCheckpoint>();
    const Folder folder = chooseFolder(*checkpoint, {path});
    readBlocks(*checkpoint, readableFormatOf(folder), {folder.entries, model.configuration.get(), progress}, {});
    for (const Finding& finding : checkpoint->findings.take()) {
        if (std::ranges::count(model.findings, finding) == 0)
            model.findings.push_back(finding);
    }
    for (Parameter& parameter : model.parameters)
        parameter.storage = checkpoint->holds(parameter.name) ? Storage::Slices : Storage::Absent;
    model.checkpoint = checkpoint;
}

} // namespace shardscope
