#include "core/convert/source_files.h"
#include "core/base/text.h"
#include "core/frameworks/mindspore/run.h"
#include "core/model/names.h"
#include "core/pairing/mapped_tensor.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

std::string bytesOfSlice(const StoredTensor& tensor, const StoredSlice& slice, OpenFiles& files)
{
    std::string bytes(elementsIn(slice.region) * tensor.dtype.bytes, '\0');
    if (!bytes.empty())
        readSlice(tensor, slice, slice.region, bytes, files);
    return bytes;
}

std::optional<Index> counterValue(const Checkpoint& checkpoint, std::string_view name)
{
    if (!checkpoint.holds(name) || elementsIn(checkpoint.firstSlice(name).region) != 1)
        return std::nullopt;
    try {
        const StoredTensor tensor = checkpoint.locate(name);
        OpenFiles files;
        const double value = elementValue(tensor.dtype, bytesOfSlice(tensor, tensor.slices.front(), files).data());
        return value >= 0 && value < 1e15 ? std::optional(static_cast<Index>(value)) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt; // choosing the tensors reports that
    }
}

/// The output's tensors, with those first whose source has the fewest replicas.
std::vector<const OutputTensor*> finestFirst(const Output& output, const ShardedModel& source,
                                             const TensorMapping& mapping)
{
    std::multimap<Index, const OutputTensor*, std::greater<>> sorted;
    for (const OutputTensor& tensor : output.tensors) {
        const Parameter* origin = tensor.kind->counter ? nullptr : source.find(mapping(tensor.name).front().source);
        sorted.emplace(origin && origin->isValid() ? origin->stages.front().layout->sliceCount() : 0, &tensor);
    }
    const auto tensors = std::views::values(sorted);
    return {tensors.begin(), tensors.end()};
}

/// Visits the source slices that a region of the target tensor is made from.
template <typename Visit>
void forEachSourceSlice(const MappedTensor& values, const Region& region, const Visit& visit)
{
    for (const MappedTensor::Part& part : values.parts()) {
        if (!overlaps(part.to, region))
            continue;
        const Region origin = part.originOf(intersect(part.to, region));
        for (const StoredSlice& slice : part.source->slices) {
            if (overlaps(slice.region, origin))
                visit(*part.source, slice);
        }
    }
}

/// For each weight file of the part, the first source file that it needs of its most finely cut tensor.
std::map<Index, const Path*> homesOf(const Output& output, const ShardedModel& source, const TensorMapping& mapping)
{
    const SourceValues values(source);
    std::map<Index, const Path*> homes;
    for (const OutputTensor* tensor : finestFirst(output, source, mapping)) {
        if (!tensor->kind->counter) {
            for (const OutputPlacement& placement : tensor->kind->placements) {
                const Range own = output.ownFiles(placement);
                if (own.length() == 0 || homes.contains(own.begin))
                    continue;
                const MappedTensor mapped(values, mapping(tensor->name), tensor->kind->shape);
                for (Index file = own.begin; file < own.end; ++file)
                    forEachSourceSlice(
                        mapped, tensor->regionIn(placement, file),
                        [&](const StoredTensor&, const StoredSlice& slice) { homes.emplace(file, slice.file); });
            }
        }
    }
    return homes;
}

InputError lostSliceError(const StoredTensor& tensor, const StoredSlice& slice)
{
    return tensor.checkpoint->tensorError(
        tensor.name, "slice-missing",
        fmt::format("no readable file holds the slice {}{}, and this part needs it", regionText(slice.region),
                    slice.rank ? fmt::format(" of rank {}", *slice.rank) : ""),
        "Run this command with --dry-run where all files are. It lists the files to fetch.");
}

/// A tensor that no strategy lists counts as whole only if all its ranks agree, or the configuration has that shape.
bool needsAllHolders(const ShardedModel& source, const StoredTensor& tensor)
{
    const std::optional<Weight> weight = source.architecture ? source.architecture->find(tensor.name) : std::nullopt;
    return !source.find(tensor.name) && checkedProduct(tensor.shape) > 1
           && (!weight || source.architecture->shapeOf(*weight) != tensor.shape);
}

void addHolder(FileSet& files, const ShardedModel& source, const StoredTensor& tensor, const StoredSlice& slice)
{
    if (needsAllHolders(source, tensor)) {
        for (const StoredSlice& replica : tensor.replicas) {
            if (replica.file == nullptr)
                throw lostSliceError(tensor, replica);
            files.insert(replica.file);
        }
        files.insert(slice.file);
    }
    if (files.contains(slice.file))
        return;
    const bool ownValues = slice.file != nullptr && mayDifferByRank(tensor.name);
    const Path* holder = slice.file;
    if (!ownValues) {
        for (const StoredSlice& replica : tensor.replicas) {
            if ((holder == nullptr || files.contains(replica.file)) && replica.region == slice.region)
                holder = replica.file;
        }
    }
    if (holder == nullptr)
        throw lostSliceError(tensor, slice);
    files.insert(holder);
}

} // namespace

TrainingStep epochAndStepOf(const ShardedModel& source)
{
    const Checkpoint& checkpoint = *source.checkpoint;
    if (checkpoint.step.size() == 2)
        return checkpoint.step;
    const Index step =
        !checkpoint.step.empty()
            ? checkpoint.step.back()
            : counterValue(checkpoint, "step_num").value_or(counterValue(checkpoint, "global_step").value_or(0));
    return {counterValue(checkpoint, "epoch_num").value_or(step > 0 ? 1 : 0), step};
}

FileSet takeCounters(Output& output, const ShardedModel& source, const TensorMapping& mapping)
{
    std::map<Index, const Path*> homes = homesOf(output, source, mapping);
    FileSet read;
    OpenFiles files;
    for (const OutputTensor& counter : output.tensors) {
        if (!counter.kind->counter)
            continue;
        const StoredTensor tensor = source.checkpoint->locate(counter.name);
        std::map<const Path*, const StoredSlice*> holders;
        for (const StoredSlice& replica : tensor.replicas)
            holders.emplace(replica.file, &replica);
        holders.erase(nullptr);
        for (const OutputPlacement& placement : counter.kind->placements) {
            const Range own = output.ownFiles(placement);
            for (Index file = own.begin; file < own.end; ++file) {
                const auto holder = holders.find(homes[file]);
                const StoredSlice& slice = holder != holders.end() ? *holder->second : tensor.slices.front();
                WeightOutput& written = output.weightFiles[file];
                written.counters.push_back(
                    {written.layout->recordOf(tensor.name).extents.front().begin, bytesOfSlice(tensor, slice, files)});
                read.insert(slice.file);
            }
        }
    }
    return read;
}

bool hasStatedShapes(const ShardedModel& source)
{
    return (source.configuration && source.configuration->isComplete() && source.architecture)
           || (source.mindspore && source.mindspore->format != StrategyFormat::Protobuf);
}

void addNeededFiles(FileSet& files, const Output& output, const ShardedModel& source, const TensorMapping& mapping,
                    const Progress& progress)
{
    const SourceValues values(source);
    const std::vector<const OutputTensor*> tensors = finestFirst(output, source, mapping);
    for (const OutputTensor* tensor : progress.over("Finding the files of this part", tensors)) {
        if (tensor->kind->counter || !output.writes(*tensor))
            continue;
        const MappedTensor mapped(values, mapping(tensor->name), tensor->kind->shape);
        for (const Region& region : output.coverOf(*tensor))
            forEachSourceSlice(mapped, region, [&](const StoredTensor& stored, const StoredSlice& slice) {
                addHolder(files, source, stored, slice);
            });
    }
    // Which file of whole tensors gets a tensor depends on the sizes of all others, and only a header has their types.
    const bool packs = !output.weightFiles.front().rank && output.share.length() > 0;
    if (packs) {
        for (const OutputTensor* tensor : tensors) {
            for (const MappedPart& part : mapping(tensor->name)) {
                const std::shared_ptr<const StoredTensor> stored = values.locate(part.source);
                const auto isChosen = [&](const StoredSlice& slice) { return files.contains(slice.file); };
                if (std::ranges::none_of(stored->slices, isChosen) && std::ranges::none_of(stored->replicas, isChosen))
                    files.insert(source.checkpoint->firstSlice(part.source).file);
            }
        }
    }
}

} // namespace shardscope
