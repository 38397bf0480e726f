#include "core/convert/read_back.h"
#include "core/check/check.h"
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
    for (const Path& path : progress.over("Verifying headers", files.files)) {
        const WeightOutput& planned = output.weightFiles[output.share.begin + (&path - files.files.data())];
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

/// The bytes of the source that verifying reads, if every tensor in these files is converted.
Total bytesOfFiles(const FileSet& files)
{
    Total bytes = 0;
    for (const Path* file : files)
        bytes += stampOf(*file).size;
    return bytes;
}

} // namespace

std::vector<Finding> readBack(const Output& output, const UnfinishedFiles& files, const SourceValues& source,
                              const FileSet& sourceFiles, const TensorMapping& mapping, const Progress& progress)
{
    FindingList findings;
    checkHeaders(output, files, findings, progress);

    std::vector<std::vector<Finding>> differences(output.tensors.size());
    std::atomic<std::size_t> next = 0;
    ByteMeter meter(progress, "Verifying", output.weightBytes() + bytesOfFiles(sourceFiles));
    meter.runOnWorkers([&] {
        ValueComparer comparer(meter);
        for (std::size_t at = next++; at < output.tensors.size(); at = next++) {
            const OutputTensor& tensor = output.tensors[at];
            const Parameter& parameter = tensor.parameter;
            if (output.writes(tensor) && checkedProduct(tensor.savedShape.value_or(Shape())) > 0)
                differences[at] = comparer.compare(MappedTensor(source, mapping(parameter), *parameter.tensor.shape),
                                                   files.locate(parameter.name), output.coverOf(tensor));
        }
    });
    for (std::size_t at = 0; at < differences.size(); ++at) {
        const std::string& name = output.tensors[at].parameter.name;
        for (Finding& finding : differences[at]) {
            if (finding.code == "replicas-differ" && (output.tensors[at].counter || mayDifferByRank(name)))
                finding.severity = Severity::Warning;
            findings.addAlike(finding, name);
        }
    }
    for (const Finding& finding : checkChecksums(source.model(), progress, &sourceFiles).findings)
        findings.add(finding);
    return findings.take();
}

} // namespace shardscope
