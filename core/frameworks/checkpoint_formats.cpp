#include "core/frameworks/checkpoint_formats.h"

#include "core/base/text.h"
#include "core/frameworks/block_opening.h"
#include "core/frameworks/configured_model.h"
#include "core/frameworks/deepspeed/readers.h"
#include "core/frameworks/layout_list.h"
#include "core/frameworks/megatron/readers.h"
#include "core/frameworks/mindspore/run.h"
#include "core/frameworks/orbax/readers.h"
#include "core/frameworks/pytorch/readers.h"
#include "core/frameworks/whole_tensors.h"

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

/// The first row that fits wins. MindSpore comes last and claims everything, so it explains what is wrong with a path
/// that nobody can read.
const std::vector<CheckpointFormat> checkpointFormats{
    {.title = "torch.distributed.checkpoint",
     .patterns = {".metadata", pytorch::dcpPattern, pytorch::rankMetadataPattern},
     .read =
         [](BlockCheckpoint& checkpoint, const ReadContext& context) {
             megatron::readCommonFile(checkpoint);
             pytorch::readDcp(checkpoint, context);
         }},
    {.title = "DTensors for each rank",
     .patterns = {pytorch::dTensorPattern},
     .statesMesh = true,
     .read = pytorch::readDTensorFiles},
    {.title = "sharded safetensors",
     .patterns = {pytorch::shardPattern},
     .statesShapes = false,
     .read = pytorch::readSafetensorShards},
    {.title = "DeepSpeed",
     .patterns = {deepspeed::modelPattern, deepspeed::rankModelPattern, deepspeed::optimizerPattern,
                  deepspeed::bf16OptimizerPattern},
     .read = deepspeed::readZero},
    {.title = "Megatron's folders for each rank",
     .patterns = {megatron::rankPatterns.begin(), megatron::rankPatterns.end()},
     .read = megatron::readRankFolders},
    {.title = "Orbax", .patterns = {orbax::metadataPattern}, .statesMesh = true, .read = orbax::readOrbax},
    {.title = "pytorch_model.bin",
     .patterns = {pytorch::binPattern, pytorch::fullFsdpPattern, pytorch::binPartPattern, pytorch::binIndexName},
     .holdsWholeTensors = true,
     .read = pytorch::readBinFiles},
    {.title = "a layout list",
     .claims = [](const OpenRequest& request) { return isLayoutList(request.path); },
     .open = openLayoutList},
    {.title = "a configuration",
     .claims = [](const OpenRequest& request) { return isConfigurationFile(request.path); },
     .open = openConfigurationFile},
    {.title = "a Hugging Face folder", .claims = isHuggingFaceFolder, .open = openHuggingFaceFolder},
    {.title = "MindSpore", .claims = [](const OpenRequest&) { return true; }, .open = openMindSporeRun},
};

} // namespace

const CheckpointFormat& formatOf(const OpenRequest& request)
{
    const CheckpointFormat* ofBlocks = blockFormatAt(request.path, request.step);
    return *std::ranges::find_if(checkpointFormats, [&](const CheckpointFormat& format) {
        try {
            return format.listsBlocks() ? &format == ofBlocks : format.claims(request);
        } catch (const InputError&) {
            return false;
        }
    });
}

const CheckpointFormat* formatAmong(std::span<const Path> entries)
{
    std::set<std::string, std::less<>> shown;
    for (const Path& entry : entries)
        shown.insert(NumberedName(entry).pattern + lowerCase(entry.extension().string()));
    for (const CheckpointFormat& format : checkpointFormats) {
        for (const std::string_view pattern : format.patterns) {
            const auto fits = [&](const Path& entry) { return numbersInName(entry, pattern).has_value(); };
            if (shown.contains(pattern) && std::ranges::any_of(entries, fits))
                return &format;
        }
    }
    return nullptr;
}

} // namespace shardscope
