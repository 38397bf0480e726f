#include "core/convert/read_back.h"
#include "core/check/value_comparison.h"
#include "core/formats/weight_file.h"
#include "core/model/finding_list.h"
#include "core/model/names.h"
#include <algorithm>
#include <atomic>

namespace shardscope {
namespace {

void checkHeaders(const Output& output, const UnfinishedFiles& files, FindingList& findings, const Progress& progress)
{
    WeightReader reader;
    const WeightFileLayout* previous = nullptr;
    for (const Path& path : progress.over("Verifying headers", files.files)) {
        const WeightOutput& planned = output.weightFiles[output.share.begin + (&path - files.files.data())];
        // A reader keeps every header that it has parsed. That helps only while the files are alike.
        if (std::exchange(previous, planned.layout.get()) != planned.layout.get())
            reader = WeightReader();
        const InputFile file(path);
        if (*reader.read(path).header != planned.layout->header
            || std::ranges::any_of(planned.counters, [&](const Frame& counter) {
                   return file.read(counter.offset, std::ssize(counter.bytes)) != counter.bytes;
               }))
            findings.add(
                {.code = "values-differ",
                 .file = files.finalPathOf(path).string(),
                 .message = "was read back with another header or other counters than were written",
                 .remedy =
                     "The disk may be faulty, or a tensor's name is not UTF-8. Try --format ckpt, or another disk."});
    }
}

/// What comparing reads, if no slice has a replica: each value from the source, and from the output.
Total bytesToCompare(std::span<const OutputTensor* const> tensors)
{
    Total bytes = 0;
    for (const OutputTensor* each : tensors)
        bytes += Total{2} * checkedProduct(each->kind->shape) * each->kind->dtype.bytes;
    return bytes;
}

} // namespace

ReadBack::ReadBack(const Output& output, const UnfinishedFiles& files, const SourceValues& source,
                   const TensorMapping& mapping)
    : m_output(output)
    , m_files(files)
    , m_source(source)
    , m_mapping(mapping)
{
}

void ReadBack::compare(std::span<const OutputTensor* const> tensors, Index workers, const Progress& progress)
{
    std::atomic<std::size_t> next = 0;
    ByteMeter meter(progress, "Verifying", bytesToCompare(tensors));
    meter.add(0);
    meter.runOnWorkers(
        [&] {
            ValueComparer comparer(meter);
            for (std::size_t at = next++; at < tensors.size(); at = next++) {
                const OutputTensor& tensor = *tensors[at];
                if (checkedProduct(tensor.kind->savedShape.value_or(Shape())) == 0)
                    continue;
                std::vector<Finding> found =
                    comparer.compare(MappedTensor(m_source, m_mapping(tensor.name), tensor.kind->shape),
                                     m_files.locate(tensor.name), m_output.coverOf(tensor));
                if (const std::scoped_lock lock(m_mutex); !found.empty())
                    m_differences[&tensor] = std::move(found);
            }
        },
        workers);
}

std::vector<Finding> ReadBack::finish(const Progress& progress)
{
    FindingList findings;
    checkHeaders(m_output, m_files, findings, progress);
    for (auto& [tensor, differences] : m_differences) {
        const std::string& name = tensor->name;
        for (Finding& finding : differences) {
            if (finding.code == "replicas-differ" && (tensor->kind->counter || mayDifferByRank(name)))
                finding.severity = Severity::Warning;
            findings.addAlike(finding, name);
        }
    }
    return findings.take();
}

} // namespace shardscope
