#include "core/base/text.h"
#include "core/check/check.h"
#include "core/frameworks/mindspore/rank_files.h"

#include <fmt/format.h>
#include <zlib.h>

namespace shardscope {
namespace {

/// A .ckpt file sums all that precedes its trailer; a safetensors file each name and then its values, by name.
std::uint32_t checksumOf(const WeightFile& weights, const std::function<void(double)>& report)
{
    const InputFile file(weights.path);
    std::vector<char> buffer(1 << 20);
    uLong crc = 0;
    Index done = 0;
    const auto add = [&](std::span<const char> bytes) {
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    };
    const auto addRange = [&](Range range) {
        for (Index at = range.begin; at < range.end; at += std::ssize(buffer)) {
            const std::span part = std::span(buffer).first(std::min(range.end - at, std::ssize(buffer)));
            file.read(at, part);
            add(part);
            report(static_cast<double>(done += std::ssize(part)) / static_cast<double>(file.size()));
        }
    };
    if (!weights.header->safetensors)
        addRange({0, file.size() - crcTrailerBytes});
    for (const StoredTensor& tensor :
         weights.header->safetensors ? std::span(weights.header->tensors) : std::span<const StoredTensor>()) {
        add(tensor.name);
        addRange(tensor.extents.front());
    }
    return static_cast<std::uint32_t>(crc);
}

} // namespace

Report checkChecksums(const Strategy& strategy, const Progress& progress)
{
    const std::vector<WeightFile>& files = requireWeights(strategy).files;
    Report report;
    Index without = 0;
    for (const WeightFile& file : files) {
        const auto tell = [&](double part) {
            progress.report("Checking checksums", static_cast<double>(&file - files.data()) + part, files.size());
        };
        if (!file.crc)
            ++without;
        else if (const std::uint32_t actual = checksumOf(file, tell); actual != *file.crc)
            report.findings.push_back(fileError(file.path, "checksum-wrong",
                                                fmt::format("records the CRC-32 {:08x}, but its contents give {:08x}; "
                                                            "MindSpore notices only with crc_check=True",
                                                            *file.crc, actual),
                                                "The file is damaged. Copy it again, or use a replica's.")
                                          .finding);
    }
    if (without > 0)
        report.notChecked.push_back(
            fmt::format("The checksums of {}: none was saved.", countText(without, "weight file")));
    return report;
}

} // namespace shardscope
