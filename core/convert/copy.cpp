#include "core/convert/copy.h"
#include "core/base/workers.h"
#include "core/checkpoint/chunks.h"
#include "core/pairing/mapped_tensor.h"
#include <algorithm>

namespace shardscope {
namespace {

struct CopiedTensor {
    MappedTensor values;
    StoredTensor destination;
};

using Batch = std::vector<CopiedTensor>;

struct CopyTask {
    std::shared_ptr<const Batch> batch;
    /// In the source tensor if the batch has several tensors, and otherwise in the target tensor.
    Region region;
};

/// Hands out chunks in the order of the tensors, so that every file is read and written from front to back.
class CopyQueue {
public:
    CopyQueue(std::span<const TensorBatch> batches, const Output& output, const UnfinishedFiles& files,
              const SourceValues& source, const TensorMapping& mapping)
        : m_output(output)
        , m_files(files)
        , m_source(source)
        , m_mapping(mapping)
        , m_batches(batches)
    {
    }

    std::optional<CopyTask> take()
    {
        const std::scoped_lock lock(m_mutex);
        while (m_tasks.empty() && m_next < m_batches.size())
            addTasks(m_batches[m_next++]);
        if (m_tasks.empty())
            return std::nullopt;
        CopyTask task = std::move(m_tasks.front());
        m_tasks.pop_front();
        return task;
    }

private:
    void addTasks(const TensorBatch& tensors)
    {
        const auto batch = std::make_shared<Batch>();
        std::vector<Region> origins;
        for (const OutputTensor* tensor : tensors) {
            batch->push_back(
                {MappedTensor(m_source, m_mapping(tensor->name), tensor->kind->shape), m_files.locate(tensor->name)});
            origins.push_back(batch->back().values.parts().front().from);
        }
        const bool bySource = tensors.size() > 1;
        const auto& [values, destination] = batch->front();
        const Index elements = values.parts().front().transposed
                                   ? values.chunkElements(bySource)
                                   : std::max(values.chunkElements(), elementsPerWrite(destination));
        for (const Region& whole : bySource ? joinedRegions(std::move(origins)) : m_output.coverOf(*tensors.front())) {
            if (elementsIn(whole) > 0)
                forEachChunk(shapeOf(whole), elements,
                             [&](const Chunk& chunk) { m_tasks.push_back({batch, partAt(whole, chunk.region)}); });
        }
    }

    /// Slices that lie side by side share each chunk, and each should still get a large write.
    static Index elementsPerWrite(const StoredTensor& tensor)
    {
        const Region& first = tensor.replicas.front().region;
        const Index sideBySide =
            first.empty() || elementsIn(first) == 0
                ? 1
                : checkedProduct(tensor.shape) / tensor.shape[0] / (elementsIn(first) / lengthOf(first[0]));
        return ceilDiv(std::min(std::min<Index>(sideBySide, 64) << 20, mostChunkBytes / 2), tensor.dtype.bytes);
    }

    const Output& m_output;
    const UnfinishedFiles& m_files;
    const SourceValues& m_source;
    const TensorMapping& m_mapping;
    std::span<const TensorBatch> m_batches;
    std::size_t m_next = 0;
    std::deque<CopyTask> m_tasks;
    std::mutex m_mutex;
};

/// One thread's buffers and open files.
class Copier {
public:
    Copier(const UnfinishedFiles& files, ByteMeter& meter)
        : m_files(files)
        , m_meter(meter)
    {
    }

    void run(const CopyTask& task)
    {
        const Batch& batch = *task.batch;
        if (batch.size() == 1)
            return copy(batch[0], task.region,
                        [&](const StoredTensor& tensor, const Region& origin, std::span<char> into) {
                            readRegion(tensor, origin, into, m_open);
                        });
        const StoredTensor& source = *batch[0].values.parts()[0].source;
        const std::span<char> block = atLeast(m_block, elementsIn(task.region) * source.dtype.bytes);
        readRegion(source, task.region, block, m_open);
        for (const CopiedTensor& tensor : batch) {
            const MappedTensor::Part& part = tensor.values.parts()[0];
            if (overlaps(part.from, task.region))
                copy(tensor, part.placeOf(intersect(part.from, task.region)),
                     [&](const StoredTensor&, const Region& origin, std::span<char> into) {
                         gather(block, task.region, into, origin, source.dtype.bytes);
                     });
        }
    }

    Overflows overflows;

private:
    void copy(const CopiedTensor& tensor, const Region& region, const MappedTensor::Fetch& fetch)
    {
        const Index width = tensor.destination.dtype.bytes;
        const std::span<char> values = atLeast(m_values, elementsIn(region) * width);
        if (const Index count = tensor.values.assemble(region, values, m_buffers, fetch); count > 0)
            overflows[tensor.destination.name] += count;

        const Region* previous = nullptr;
        Region places;
        std::span<char> share;
        for (const StoredSlice& slice : tensor.destination.replicas) {
            if (!overlaps(slice.region, region))
                continue;
            if (!previous || *previous != slice.region) {
                const Region part = intersect(slice.region, region);
                share = part == region ? values : atLeast(m_share, elementsIn(part) * width);
                if (part != region)
                    gather(values, region, share, part, width);
                places = placesIn(slice.region, part);
                previous = &slice.region;
            }
            write(slice, places, share, width);
        }
    }

    void write(const StoredSlice& slice, const Region& places, std::span<const char> values, Index width)
    {
        const OutputFile& file = m_open.openOutput(*slice.file, m_files.finalPathOf(*slice.file));
        const Index bytes = std::ssize(values);
        forEachRun(shapeOf(slice.region), places, [&](Index first, Index length) {
            for (const Range& run : partAt(slice.extents, {{first * width, (first + length) * width}})) {
                file.write(run.begin, values.first(run.length()));
                values = values.subspan(run.length());
                if (run.length() >= 1 << 18)
                    file.startFlushing(run.begin, run.length());
            }
        });
        m_meter.add(bytes);
    }

    const UnfinishedFiles& m_files;
    ByteMeter& m_meter;
    OpenFiles m_open;
    MappedTensor::Buffers m_buffers;
    std::vector<char> m_block;
    std::vector<char> m_values;
    std::vector<char> m_share;
};

} // namespace

Overflows copyValues(std::span<const TensorBatch> batches, const Output& output, const UnfinishedFiles& files,
                     const SourceValues& source, const TensorMapping& mapping, ByteMeter& meter, Index workers)
{
    CopyQueue queue(batches, output, files, source, mapping);
    Overflows overflows;
    std::mutex adding;
    meter.runOnWorkers(
        [&] {
            Copier copier(files, meter);
            while (const std::optional<CopyTask> task = queue.take())
                copier.run(*task);
            const std::scoped_lock lock(adding);
            for (const auto& [name, count] : copier.overflows)
                overflows[name] += count;
        },
        workers);
    return overflows;
}

} // namespace shardscope
