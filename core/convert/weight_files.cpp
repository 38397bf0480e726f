#include "core/convert/weight_files.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "core/convert/copy.h"
#include "core/convert/read_back.h"

#include <fmt/format.h>

#include <future>

namespace shardscope {
namespace {

void forEachFile(const Output& output, const UnfinishedFiles& files,
                 const std::function<void(const OutputFile&, const WeightOutput&)>& visit)
{
    for (Index file = output.share.begin; file < output.share.end; ++file) {
        const Path& path = files.files[file - output.share.begin];
        visit(OutputFile(path, OutputFile::Existing, files.finalPathOf(path)), output.weightFiles[file]);
    }
}

void writeInnerFrames(const OutputFile& file, const WeightOutput& planned)
{
    for (const Frame& frame : planned.layout->frames | std::views::drop(1))
        file.write(frame.offset, frame.bytes);
    for (const Frame& counter : planned.counters)
        file.write(counter.offset, counter.bytes);
}

/// It comes last, so that no unfinished file can be read, even after a crash.
void writeFirstFrame(const OutputFile& file, const WeightOutput& planned)
{
    for (const Frame& frame : planned.layout->frames | std::views::take(1))
        file.write(frame.offset, frame.bytes);
}

void flushFiles(const ConvertPlan& plan, const UnfinishedFiles& files, const Progress& progress)
{
    forEachFile(plan.output, files, [](const OutputFile& file, const WeightOutput& planned) {
        file.startFlushing(0, planned.layout->size);
    });
    double done = 0;
    forEachFile(plan.output, files, [&](const OutputFile& file, const WeightOutput&) {
        progress.report("Flushing to the disk", done++, files.files.size());
        file.flush();
        if (plan.options.verifies)
            file.forgetCached();
    });
}

Finding overflowError(const Overflows& overflows, DType dtype)
{
    Finding finding{.code = "cast-overflow", .remedy = "Cast to a type with a wider range, such as bf16 or f32."};
    Index total = 0;
    for (const auto& [name, count] : overflows) {
        finding.parameters.push_back(name);
        total += count;
    }
    finding.message = fmt::format("{} too large for {}, and would become infinite",
                                  countText(total, "value is", "values are"), dtype.name);
    return finding;
}

Total waveBytesOf(const ConvertPlan& plan)
{
    if (!plan.options.verifies)
        return plan.output.weightBytes() + 1;
    // Each wave flushes every file, so many files need long waves.
    return Total{plan.options.waveBytes} * ceilDiv(plan.output.share.length(), 16);
}

} // namespace

std::vector<Finding> writeWeightFiles(const ConvertPlan& plan, const UnfinishedFiles& files, const Progress& progress)
{
    const Output& output = plan.output;
    const SourceValues source(*plan.source, plan.options.dtype, &plan.sourceFiles);
    std::vector<Wave> waves = wavesOf(output, plan.mapping, waveBytesOf(plan));
    ByteMeter meter(progress, "Writing", output.weightBytes());
    // While writing goes on, only writing is reported.
    const Progress quiet{.stop = progress.stop};
    ReadBack readBack(output, files, source, plan.mapping);
    Overflows overflows;

    forEachFile(output, files, writeInnerFrames);
    for (std::size_t wave = 0; wave < waves.size(); ++wave) {
        // Each worker has large buffers, so writing and reading share the workers.
        const Index workers = wave > 0 ? mostWorkers / 2 : mostWorkers;
        std::future<void> reading;
        if (wave > 0) {
            flushFiles(plan, files, quiet);
            reading =
                std::async(std::launch::async, [&] { readBack.compare(waves[wave - 1].settled, workers, quiet); });
        }
        overflows.merge(copyValues(waves[wave].batches, output, files, source, plan.mapping, meter, workers));
        if (wave > 0)
            reading.get();
    }

    std::vector<Finding> findings;
    if (!overflows.empty())
        findings.push_back(overflowError(overflows, *plan.options.dtype));
    allowErrors(findings, plan.options.allowed);
    if (hasErrors(findings))
        return findings;
    forEachFile(output, files, writeFirstFrame);
    flushFiles(plan, files, progress);
    if (plan.options.verifies) {
        readBack.compare(waves.back().settled, mostWorkers, progress);
        // Reading the headers needs that memory.
        waves.clear();
        returnFreedMemory();
        std::ranges::move(readBack.finish(progress), std::back_inserter(findings));
    }
    return findings;
}

} // namespace shardscope
