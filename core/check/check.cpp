#include "core/check/check.h"

#include "core/base/text.h"
#include "core/check/context.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

CheckResult runRules(CheckContext context)
{
    runDataRules(context);
    if (context.source.mindspore)
        runMindSporeRules(context);
    return {context.findings.take(), std::move(context.notChecked)};
}

} // namespace

CheckResult checkModel(const ShardedModel& model, const Progress& progress)
{
    return runRules({.source = model, .progress = progress});
}

CheckResult checkConversion(const ModelPair& pair, const Progress& progress)
{
    return runRules({.source = *pair.source, .pair = &pair, .progress = progress});
}

CheckResult checkChecksums(const ShardedModel& model, const Progress& progress)
{
    const Checkpoint& checkpoint = requireCheckpoint(model);
    CheckResult result;
    Index without = 0;
    for (std::size_t file = 0; file < checkpoint.files.size(); ++file) {
        const std::optional<Checksum> sum = checkpoint.checksumOf(file, [&](double part) {
            progress.report("Checking checksums", static_cast<double>(file) + part, checkpoint.files.size());
        });
        if (!sum)
            ++without;
        else if (sum->computed != sum->recorded)
            result.findings.push_back(
                {.code = "checksum-wrong",
                 .file = checkpoint.files[file].string(),
                 .message = fmt::format("records the CRC-32 {:08x}, but its contents give {:08x}{}", sum->recorded,
                                        sum->computed,
                                        model.mindspore ? ". MindSpore notices this only with crc_check=True" : ""),
                 .remedy = "The file is damaged. Copy it again, or use the file of a replica."});
    }
    if (without > 0)
        result.notChecked.push_back(
            fmt::format("The checksums of {}: none was saved.", countText(without, "weight file")));
    return result;
}

} // namespace shardscope
