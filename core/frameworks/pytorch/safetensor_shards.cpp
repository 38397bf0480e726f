#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/safetensors.h"
#include "core/formats/torch_archive.h"
#include "core/frameworks/pytorch/placements.h"
#include "core/frameworks/pytorch/readers.h"

#include <fmt/format.h>

#include <set>

namespace shardscope::pytorch {
namespace {

struct ShardedRecords {
    DType dtype;
    std::vector<SavedSlice> slices;
    std::optional<DType> otherType;
};

void readShard(BlockCheckpoint& checkpoint, const InputFile& file, Rank rank,
               std::map<std::string, ShardedRecords>& tensors)
{
    const std::string text = safetensorsHeaderText(file);
    const SafetensorsHeader header = parseSafetensorsHeader(text, file.size());
    if (header.sharding.empty())
        throw damagedFile("has no DCP_SHARDING_INFO, so the places of its slices are unknown");
    const Json places = parseJson(header.sharding);
    const std::int32_t place = checkpoint.addFile(file.path());
    for (const TensorRecord& record : header.contents.tensors) {
        const std::string name(record.name);
        const Shape offsets = jsonIntegers(
            jsonMember(jsonMember(places, name, "DCP_SHARDING_INFO"), "saved_offsets", name), "saved_offsets");
        torchElements(offsets);
        const DType dtype = parseDType(record.kind->typeName);
        ShardedRecords& tensor = tensors.try_emplace(name, ShardedRecords{dtype}).first->second;
        tensor.otherType = dtype != tensor.dtype ? dtype : tensor.otherType;
        tensor.slices.push_back({.offsets = offsets,
                                 .sizes = record.shape(),
                                 .file = place,
                                 .rank = static_cast<std::int32_t>(rank),
                                 .bytes = record.extents.front()});
    }
}

} // namespace

void readSafetensorShards(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    std::map<std::string, ShardedRecords> tensors;
    std::set<Index> parts;
    std::set<Index> partCounts;
    for (const Path& file : context.progress.over("Reading headers", context.files)) {
        const std::optional<Shape> numbers = numbersInName(file, shardPattern);
        if (!numbers)
            continue;
        checkpoint.devices = std::max(checkpoint.devices, (*numbers)[0]);
        parts.insert((*numbers)[1]);
        partCounts.insert((*numbers)[2]);
        try {
            namingFile(file, [&] { readShard(checkpoint, InputFile(file), (*numbers)[0] - 1, tensors); });
        } catch (const InputError& error) {
            checkpoint.addUnreadable(error.finding);
        }
    }
    if (partCounts.size() > 1)
        throw fileError(checkpoint.path, "weights-ambiguous",
                        fmt::format("has shards of a model in {} files, and of a model in {}", *partCounts.begin(),
                                    *partCounts.rbegin()),
                        "Move the files of the earlier save away.");
    if (std::ssize(parts) < *partCounts.begin())
        checkpoint.addUnreadable(
            fileError(checkpoint.path, "rank-file-missing",
                      fmt::format("has shards for only {} of the model's {} files", parts.size(), *partCounts.begin()),
                      "Restore the missing files, or go back to an earlier checkpoint.")
                .finding);
    for (auto& [name, records] : tensors) {
        // No file has the whole shape, so it is where the slices end.
        Shape shape(records.slices.front().sizes.size());
        for (const SavedSlice& slice : records.slices) {
            for (std::size_t dim = 0; dim < std::min({shape.size(), slice.offsets.size(), slice.sizes.size()}); ++dim)
                shape[dim] = std::max(shape[dim], slice.sizes[dim] == 0 ? 0 : slice.offsets[dim] + slice.sizes[dim]);
        }
        SavedTensor& tensor = checkpoint.addTensor(name, records.dtype, shape);
        checkpoint.addTensor(name, records.otherType.value_or(records.dtype), shape);
        for (SavedSlice& slice : records.slices)
            checkpoint.addSlice(tensor, std::move(slice));
    }
    inferLayouts(checkpoint, context.progress);
}

} // namespace shardscope::pytorch
