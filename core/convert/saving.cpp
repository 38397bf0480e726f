#include "core/convert/saving.h"
#include "core/base/cast.h"
#include "core/base/shared_values.h"
#include "core/check/adapter.h"
#include "core/convert/mindspore/rank_folders.h"
#include "core/family/config_json.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

std::string wholeFileName(OutputForm form, Index file, Index files)
{
    if (form == OutputForm::Unified)
        return fmt::format("part{}.safetensors", file);
    return files == 1 ? "model.safetensors" : fmt::format("model-{:05}-of-{:05}.safetensors", file + 1, files);
}

Index bytesOfWhole(const OutputTensor& tensor)
{
    return checkedProduct(checkedProduct(tensor.kind->savedShape.value_or(tensor.kind->shape)),
                          tensor.kind->dtype.bytes);
}

void placeWhole(OutputTensor& tensor, Index file, SharedValues<OutputKind>& kinds)
{
    OutputKind placed = *tensor.kind;
    placed.placements = {{{file, file + 1}, wholeLayout(std::ssize(placed.shape))}};
    tensor.kind = kinds.share(std::move(placed));
}

/// It lists the tensors in the files from `first` on. A Json object of them would take three times the memory.
std::string indexText(const Output& output, Index first, Total totalBytes)
{
    std::string text =
        fmt::format("{{\n  \"metadata\": {{\n    \"total_size\": {}\n  }},\n  \"weight_map\": {{", totalBytes);
    const char* separator = "";
    for (const OutputTensor* tensor : output.tensorsByName()) {
        if (const Index file = tensor->kind->placements[0].files.begin; file >= first)
            text += fmt::format("{}\n    {}: {}", std::exchange(separator, ","), jsonText(tensor->name),
                                jsonText(output.weightFiles[file].name.string()));
    }
    text += "\n  }\n}\n";
    return text;
}

/// Fills files with whole tensors, in their order, and adds an index. Counters are not among them.
void packWholeTensors(Output& output, OutputForm form, SharedValues<OutputKind>& kinds)
{
    const Index first = std::ssize(output.weightFiles);
    Index files = 0;
    Total total = 0;
    Index room = 0;
    Index tensors = 0;
    for (OutputTensor& tensor : output.tensors) {
        if (!tensor.kind->placements.empty())
            continue;
        // The header counts too, and has a limit of its own.
        const Index bytes = bytesOfWhole(tensor) + std::ssize(tensor.name) * 6 + 256;
        if (bytes > room || ++tensors == 100'000) {
            ++files;
            room = wholeFileBytes - 1024;
            tensors = 0;
        }
        room -= bytes;
        total += bytesOfWhole(tensor);
        placeWhole(tensor, first + files - 1, kinds);
    }
    for (Index file = 0; file < files; ++file)
        output.weightFiles.push_back({wholeFileName(form, file, files)});
    output.smallFiles.push_back({form == OutputForm::Unified ? "param_name_map.json" : "model.safetensors.index.json",
                                 indexText(output, first, total)});
}

void arrangeWholeTensors(Output& output, OutputForm form)
{
    SharedValues<OutputKind> kinds;
    const bool inOneFile = output.container == Container::Ckpt;
    for (OutputTensor& tensor : output.tensors) {
        if (!inOneFile && !tensor.kind->counter)
            continue;
        placeWhole(tensor, 0, kinds);
        output.weightFiles = {{inOneFile ? "model.ckpt" : "hyper_param.safetensors"}};
    }
    for (OutputTensor& tensor : output.tensors) {
        if (form != OutputForm::HuggingFace || !isInAdapter(tensor.name))
            continue;
        const Path name = Path(adapterFolder) / "adapter_model.safetensors";
        if (output.weightFiles.empty() || output.weightFiles.back().name != name)
            output.weightFiles.push_back({name});
        placeWhole(tensor, std::ssize(output.weightFiles) - 1, kinds);
    }
    if (!inOneFile)
        packWholeTensors(output, form, kinds);
}

} // namespace

void arrangeOutput(Output& output, const ShardedModel& target, OutputPart part, const TrainingStep& step)
{
    const OutputForm form = outputFormOf(target);
    if (form == OutputForm::Ranks)
        arrangeRankFolders(output, target, step);
    else
        arrangeWholeTensors(output, form);
    output.share = part.shareOf(std::ssize(output.weightFiles));
}

} // namespace shardscope
