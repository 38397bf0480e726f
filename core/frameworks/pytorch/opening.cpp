#include "core/frameworks/pytorch/opening.h"

#include "core/base/folders.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/torch_archive.h"
#include "core/formats/weight_index.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/pytorch/placements.h"
#include "core/model/description.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::pytorch {
namespace {

struct Format {
    /// A file or a folder with such a name shows the format.
    std::string_view pattern;
    std::string_view title;
    /// Null for a format that is only recognised.
    void (*read)(TorchCheckpoint&, const std::vector<Path>&, const Progress&);
};

constexpr std::string_view dcpTitle = "torch.distributed.checkpoint";
constexpr std::string_view megatronRanksTitle = "Megatron's checkpoint with a file for each rank";
constexpr std::array formats{
    Format{".metadata", dcpTitle, readDcp},
    Format{dcpPattern, dcpTitle, readDcp},
    Format{rankMetadataPattern, dcpTitle, readDcp},
    Format{dTensorPattern, "DTensors for each rank", readDTensorFiles},
    Format{shardPattern, "sharded safetensors", readSafetensorShards},
    Format{"mp_rank_#", megatronRanksTitle, nullptr},
    Format{"mp_rank_#_#", megatronRanksTitle, nullptr},
    Format{"mp_rank_#_#_#", megatronRanksTitle, nullptr},
    Format{"_METADATA", "an Orbax checkpoint", nullptr},
    Format{"_CHECKPOINT_METADATA", "an Orbax checkpoint", nullptr},
};

const Format* formatAmong(std::span<const Path> entries)
{
    const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
        return std::ranges::any_of(entries,
                                   [&](const Path& entry) { return numbersInName(entry, format.pattern).has_value(); });
    });
    return found == formats.end() ? nullptr : found;
}

/// The folder that a path stands for, and what it holds.
struct Folder {
    Path path;
    std::vector<Path> entries;
    /// Megatron keeps each step in a folder of its own.
    std::map<Index, Path> steps;

    explicit Folder(const Path& given)
    {
        std::error_code ignored;
        path =
            std::filesystem::is_regular_file(given, ignored) && formatAmong({&given, 1}) ? given.parent_path() : given;
        path = path.empty() && !given.empty() ? "." : path;
        if (!std::filesystem::is_directory(path, ignored))
            return;
        const Listing listing = listFolder(path);
        entries = listing.files;
        entries.insert(entries.end(), listing.folders.begin(), listing.folders.end());
        if (std::filesystem::is_regular_file(path / ".metadata", ignored))
            entries.push_back(path / ".metadata");
        for (const Path& folder : listing.folders) {
            const std::string name = folder.filename().string();
            if (const std::optional<Index> step = name.starts_with("iter_") ? numberIn(name.substr(5)) : std::nullopt)
                steps[*step] = folder;
        }
    }
};

Index chosenStep(const Folder& run, const TrainingStep& asked)
{
    const Path tracker = run.path / "latest_checkpointed_iteration.txt";
    const Index step = !asked.empty()                    ? asked.back()
                       : stampOf(tracker) != FileStamp() ? readLatestIteration(tracker)
                                                         : run.steps.rbegin()->first;
    if (!run.steps.contains(step))
        throw fileError(run.path, "weights-not-found", fmt::format("has no folder for step {}", step),
                        fmt::format("Choose a step with --step, such as {}.", run.steps.rbegin()->first));
    return step;
}

std::pair<std::shared_ptr<TorchCheckpoint>, const Format*> readCheckpoint(const OpenRequest& request,
                                                                          const Progress& progress)
{
    const Path& path = request.path;
    const TrainingStep& step = request.step;
    const auto checkpoint = std::make_shared<TorchCheckpoint>();
    Folder folder(path);
    if (!formatAmong(folder.entries) && !folder.steps.empty()) {
        checkpoint->step = {chosenStep(folder, step)};
        for (const auto& [number, other] : folder.steps) {
            checkpoint->steps.push_back({number});
            if (number != checkpoint->step[0])
                checkpoint->unread.push_back(other);
        }
        folder = Folder(folder.steps[checkpoint->step[0]]);
    } else if (!step.empty()) {
        checkpoint->findings.add({.code = "option-unused",
                                  .file = path.string(),
                                  .message = "--step does not apply, because the folder is one step",
                                  .remedy = "Open the folder of the step that you want."});
    }
    const Format* format = formatAmong(folder.entries);
    if (!format)
        throw fileError(folder.path, "weights-not-found", "has no checkpoint", "Choose another step with --step.");
    if (!format->read)
        throw fileError(folder.path, "format-unsupported",
                        fmt::format("is {}. This format is not read yet", format->title),
                        "Save the model as safetensors, or with torch.distributed.checkpoint. In Megatron that is "
                        "--ckpt-format torch_dist.");
    checkpoint->path = folder.path;
    format->read(*checkpoint, folder.entries, progress);
    if (!request.stripPrefix.empty())
        checkpoint->stripPrefix(request.stripPrefix);
    for (const auto& [name, tensor] : checkpoint->tensors)
        checkpoint->names.push_back(name);
    std::vector<std::string>& others = checkpoint->otherEntries;
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    std::ranges::copy_if(folder.entries, std::back_inserter(checkpoint->unread), [&](const Path& entry) {
        return !checkpoint->stamps.contains(entry) && stampOf(entry).size > 0;
    });
    return {checkpoint, format};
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

void listTensors(ShardedModel& model, const TorchCheckpoint& checkpoint, const Progress& progress)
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

std::string layoutOrigin(const TorchCheckpoint& checkpoint, const Mesh* mesh, bool stated)
{
    std::vector<std::string> axes;
    for (const MeshAxis& axis : mesh ? std::span(mesh->axes()) : std::span<const MeshAxis>())
        axes.push_back(fmt::format("{} {}", axis.name, axis.size));
    if (mesh && stated)
        return fmt::format("The files state their mesh: {}.", fmt::join(axes, " × "));
    if (mesh)
        return fmt::format("The mesh {} is inferred from the slices and the ranks that wrote them. A rank that wrote "
                           "nothing would not be counted.",
                           fmt::join(axes, " × "));
    if (checkpoint.devices == 1)
        return "One rank wrote everything. The files do not say whether the job had more ranks.";
    return fmt::format(
        "The mesh is unknown: the slices of {} or more ranks do not determine it. For example, replicas and "
        "pipeline stages look alike. Each tensor is drawn whole, and its stored slices are listed.",
        checkpoint.devices);
}

/// Sharded safetensors record no whole shapes, so they look complete without their last ranks.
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

bool isCheckpoint(const Path& path)
{
    try {
        const Folder folder(path);
        return formatAmong(folder.entries) || std::ranges::any_of(folder.steps, [](const auto& step) {
                   return formatAmong(Folder(step.second).entries) != nullptr;
               });
    } catch (const InputError&) {
        return false;
    }
}

ShardedModel openCheckpoint(const OpenRequest& request, const Progress& progress)
{
    const auto [checkpoint, format] = readCheckpoint(request, progress);
    const bool stated = format->read == readDTensorFiles;
    // Megatron stacks its layers into one tensor, which no mesh describes.
    if (!stated && stampOf(checkpoint->path / "common.pt") == FileStamp())
        inferLayouts(*checkpoint, progress);
    ShardedModel model{.path = request.path, .checkpoint = checkpoint, .findings = checkpoint->findings.take()};
    listTensors(model, *checkpoint, progress);
    if (model.parameters.empty())
        throw hasErrors(model.findings) ? InputError(model.findings.front())
                                        : fileError(request.path, "weights-not-found", "has no tensors");
    const Mesh* mesh = nullptr;
    for (const auto& [name, tensor] : checkpoint->tensors) {
        if (tensor.layout && (!mesh || (!mesh->inRankOrder() && tensor.layout->mesh().inRankOrder())))
            mesh = &tensor.layout->mesh();
    }
    if (request.devices && request.devices < checkpoint->devices)
        throw fileError(checkpoint->path, "devices-invalid",
                        fmt::format("has the files of {}, but --devices is {}", countText(checkpoint->devices, "rank"),
                                    *request.devices),
                        "Pass the number of devices that the job had.");
    model.devicesKnown = mesh != nullptr;
    model.stages.devicesEach = mesh ? mesh->size() : 1;
    model.degrees = mesh ? degreesOn(*mesh) : std::nullopt;
    model.foreign = {std::string(format->title), layoutOrigin(*checkpoint, mesh, stated), stated};
    model.tensorSource = "shapes and types from the checkpoint";
    if (request.weights && Folder(*request.weights).path != Folder(request.path).path)
        model.findings.push_back({.code = "option-unused",
                                  .file = request.path.string(),
                                  .message = "--weights does not apply, because the checkpoint has its own values",
                                  .remedy = "Leave the option out."});

    // verl keeps the configuration in a folder beside the ranks' files.
    const Path beside = checkpoint->path / "huggingface";
    describeModel(
        model,
        chooseConfiguration(
            {stampOf(beside / "config.json") != FileStamp() ? beside : checkpoint->path, {}, {}, request.config},
            model),
        false, progress);
    for (const Path& file : model.configuration ? std::span(model.configuration->files) : std::span<const Path>())
        std::erase(checkpoint->unread, file);
    if (format->read == readSafetensorShards)
        confirmLastRanks(model, checkpoint->devices, request.devices);
    return model;
}

void attachCheckpoint(ShardedModel& model, const Path& path, const Progress& progress)
{
    const std::shared_ptr<TorchCheckpoint> checkpoint = readCheckpoint({path}, progress).first;
    for (const Finding& finding : checkpoint->findings.take()) {
        if (std::ranges::count(model.findings, finding) == 0)
            model.findings.push_back(finding);
    }
    for (Parameter& parameter : model.parameters)
        parameter.storage = checkpoint->holds(parameter.name) ? Storage::Slices : Storage::Absent;
    model.checkpoint = checkpoint;
}

} // namespace shardscope::pytorch
