#include "core/formats/weight_file.h"

#include "core/formats/ckpt.h"
#include "core/formats/file_kind.h"
#include "core/formats/safetensors.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

namespace shardscope {

WeightFile WeightReader::read(const Path& path)
{
    FileStamp stamp;
    WeightFile result = readingFile(path, [&](const InputFile& file) -> WeightFile {
        stamp = file.stamp();
        const std::string head = file.read(0, kindBytes);
        const FileKind kind = kindOf(head);
        if (kind == FileKind::Safetensors)
            return readSafetensors(file);
        // A file that is cut inside its first record has no kind yet. The .ckpt reader explains that best.
        if (kind != FileKind::WeightProto && (kind != FileKind::Unknown || head[0] != '\x0a'))
            throw wrongKind(head, "a weight file");
        return {.header = share(readCkptHeader(file)), .crc = recordedCkptCrc(file)};
    });
    result.path = path;
    result.stamp = stamp;
    return result;
}

WeightFile WeightReader::readSafetensors(const InputFile& file)
{
    const std::string text = safetensorsHeaderText(file);
    const std::pair key(file.size(), std::hash<std::string>()(text));
    if (const auto known = m_safetensors.find(key); known != m_safetensors.end())
        return known->second;
    SafetensorsHeader header = parseSafetensorsHeader(text, file.size());
    return m_safetensors[key] = {.header = share(std::move(header.contents)), .crc = header.crc};
}

std::shared_ptr<const WeightHeader> WeightReader::share(WeightHeader header)
{
    std::ranges::stable_sort(header.tensors, {}, &TensorRecord::name);
    if (const auto twice = std::ranges::adjacent_find(header.tensors, {}, &TensorRecord::name);
        twice != header.tensors.end())
        throw damagedFile(fmt::format("holds two tensors named {}", twice->name));
    std::size_t hash = 0;
    for (const TensorRecord& tensor : header.tensors)
        hash = hash * 31 + std::hash<std::string_view>()(tensor.name) + tensor.extents[0].end;
    for (auto [known, end] = m_headers.equal_range(hash); known != end; ++known) {
        if (*known->second == header)
            return known->second;
    }
    return m_headers.emplace(hash, std::make_shared<const WeightHeader>(std::move(header)))->second;
}

std::uint32_t computeCrc(const WeightFile& weights, const std::function<void(double)>& report)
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
    // A .ckpt file sums all bytes before its trailer. A safetensors file sums each name and its values, by name.
    if (!weights.header->safetensors)
        addRange({0, file.size() - crcTrailerBytes});
    if (weights.header->safetensors) {
        for (const TensorRecord& tensor : weights.header->tensors) {
            add(tensor.name);
            const char kind = numpyKind(tensor.kind->dtype);
            if (!tensor.shape().empty() || (kind != 'i' && kind != 'u')) {
                addRange(tensor.extents.front());
                continue;
            }
            // For an integer scalar of value n, MindSpore sums n zero bytes.
            const std::string value = file.read(tensor.extents.front().begin, tensor.type().bytes);
            const auto zeros = static_cast<z_off_t>(std::clamp(elementValue(tensor.type(), value.data()), 0.0, 1e18));
            crc = crc32_combine(crc ^ 0xffffffff, 0, zeros) ^ 0xffffffff;
        }
    }
    return static_cast<std::uint32_t>(crc);
}

} // namespace shardscope
