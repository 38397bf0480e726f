#include "core/convert/waves.h"

#include <algorithm>
#include <unordered_map>

namespace shardscope {
namespace {

std::vector<TensorBatch> batchesOf(const Output& output, const TensorMapping& mapping)
{
    std::vector<TensorBatch> batches;
    std::map<std::string, std::size_t> bySource;
    for (const OutputTensor& tensor : output.tensors) {
        if (tensor.kind->counter || !output.writes(tensor))
            continue;
        const std::vector<MappedPart> parts = mapping(tensor.name);
        const bool cutOut = parts.size() == 1 && parts[0].from && !parts[0].to
                            && output.coverOf(tensor) == std::vector<Region>{wholeRegion(tensor.kind->shape)};
        const std::size_t batch =
            cutOut ? bySource.try_emplace(parts[0].source, batches.size()).first->second : batches.size();
        batches.resize(std::max(batches.size(), batch + 1));
        batches[batch].push_back(&tensor);
    }
    return batches;
}

/// Visits the byte ranges of the tensor once for each run of files that have the same layout.
void forEachExtent(const Output& output, const OutputTensor& tensor,
                   const std::function<void(const WeightFileLayout&, Range extent, Index files)>& visit)
{
    for (const OutputPlacement& placement : tensor.kind->placements) {
        const Range own = output.ownFiles(placement);
        for (Index file = own.begin, end = file; file < own.end; file = end) {
            const WeightFileLayout& layout = *output.weightFiles[file].layout;
            while (end < own.end && output.weightFiles[end].layout.get() == &layout)
                ++end;
            for (const Range& extent : layout.recordOf(tensor.name).extents)
                visit(layout, extent, end - file);
        }
    }
}

/// The last wave that writes to each block in which a byte range begins or ends. Only these blocks can be shared.
class LastWrites {
public:
    void add(const WeightFileLayout& layout, Range bytes, std::size_t wave)
    {
        for (std::size_t* last : endsOf(layout, bytes))
            *last = std::max(*last, wave);
    }

    std::size_t of(const WeightFileLayout& layout, Range bytes)
    {
        const auto [first, last] = endsOf(layout, bytes);
        return std::max(*first, *last);
    }

private:
    std::array<std::size_t*, 2> endsOf(const WeightFileLayout& layout, Range bytes)
    {
        auto& blocks = m_waves[&layout];
        return {&blocks[bytes.begin / diskBlockBytes], &blocks[(bytes.end - 1) / diskBlockBytes]};
    }

    std::map<const WeightFileLayout*, std::unordered_map<Index, std::size_t>> m_waves;
};

} // namespace

std::vector<Wave> wavesOf(const Output& output, const TensorMapping& mapping, Total leastBytes)
{
    std::vector<Wave> waves(1);
    LastWrites lastWrites;
    Total bytes = 0;
    for (TensorBatch& batch : batchesOf(output, mapping)) {
        if (bytes >= leastBytes) {
            waves.emplace_back();
            bytes = 0;
        }
        for (const OutputTensor* tensor : batch)
            forEachExtent(output, *tensor, [&](const WeightFileLayout& layout, Range extent, Index files) {
                lastWrites.add(layout, extent, waves.size() - 1);
                bytes += Total{extent.length()} * files;
            });
        waves.back().batches.push_back(std::move(batch));
    }
    for (Index file = output.share.begin; file < output.share.end; ++file) {
        if (const WeightFileLayout& layout = *output.weightFiles[file].layout; !layout.frames.empty())
            lastWrites.add(layout, {0, std::ssize(layout.frames.front().bytes)}, waves.size() - 1);
    }
    for (const OutputTensor& tensor : output.tensors) {
        if (!output.writes(tensor))
            continue;
        std::size_t wave = 0;
        forEachExtent(output, tensor, [&](const WeightFileLayout& layout, Range extent, Index) {
            wave = std::max(wave, lastWrites.of(layout, extent));
        });
        waves[wave].settled.push_back(&tensor);
    }
    return waves;
}

} // namespace shardscope
