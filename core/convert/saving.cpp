#include "core/convert/saving.h"
#include "core/base/cast.h"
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
    return checkedProduct(checkedProduct(tensor.savedShape.value_or(*tensor.parameter.tensor.shape)),
                          tensor.parameter.tensor.dtype->bytes);
}

void placeWhole(OutputTensor& tensor, Index file)
{
    tensor.placements = {{{file, file + 1}, wholeLayout(std::ssize(*tensor.parameter.tensor.shape))}};
}

/// Fills files with whole tensors, in their order, and adds an index. Counters are not among them.
void packWholeTensors(Output& output, OutputForm form)
{
    const Index first = std::ssize(output.weightFiles);
    Index files = 0;
    Total total = 0;
    Index room = 0;
    Index tensors = 0;
    for (OutputTensor& tensor : output.tensors) {
        if (!tensor.placements.empty())
            continue;
        // The header counts too, and has a limit of its own.
        const Index bytes = bytesOfWhole(tensor) + std::ssize(tensor.parameter.name) * 6 + 256;
        if (bytes > room || ++tensors == 100'000) {
            ++files;
            room = wholeFileBytes - 1024;
            tensors = 0;
        }
        room -= bytes;
        total += bytesOfWhole(tensor);
        placeWhole(tensor, first + files - 1);
    }
    for (Index file = 0; file < files; ++file)
        output.weightFiles.push_back({wholeFileName(form, file, files)});
    Json index{{"metadata", {{"total_size", static_cast<Index>(total)}}}, {"weight_map", Json::object()}};
    for (const OutputTensor& tensor : output.tensors) {
        if (const Index file = tensor.placements[0].files.begin; file >= first)
            index["weight_map"][tensor.parameter.name] = output.weightFiles[file].name.string();
    }
    output.smallFiles.push_back({form == OutputForm::Unified ? "param_name_map.json" : "model.safetensors.index.json",
                                 jsonText(index, 2) + '\n'});
}

void arrangeWholeTensors(Output& output, OutputForm form)
{
    const bool inOneFile = output.container == Container::Ckpt;
    for (OutputTensor& tensor : output.tensors) {
        if (!inOneFile && !tensor.counter)
            continue;
        placeWhole(tensor, 0);
        output.weightFiles = {{inOneFile ? "model.ckpt" : "hyper_param.safetensors"}};
    }
    for (OutputTensor& tensor : output.tensors) {
        if (form != OutputForm::HuggingFace || !isInAdapter(tensor.parameter.name))
            continue;
        const Path name = Path(adapterFolder) / "adapter_model.safetensors";
        if (output.weightFiles.empty() || output.weightFiles.back().name != name)
            output.weightFiles.push_back({name});
        placeWhole(tensor, std::ssize(output.weightFiles) - 1);
    }
    if (!inOneFile)
        packWholeTensors(output, form);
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
    output.layOutFiles(form == OutputForm::HuggingFace ? "pt" : "ms");
}

} // namespace shardscope
