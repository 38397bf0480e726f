#pragma once

#include "core/formats/weight_header.h"

#include <functional>
#include <map>
#include <memory>

namespace shardscope {

/// A .ckpt or safetensors file, without its values.
struct WeightFile {
    Path path;
    Rank rank = 0;
    /// Files that list the same tensors at the same places share one header.
    std::shared_ptr<const WeightHeader> header;
    /// The CRC-32 that the file records, if any.
    std::optional<std::uint32_t> crc;
    FileStamp stamp;
};

/// Reads the headers of many weight files. A file's format is told by its content, not by its suffix.
class WeightReader {
public:
    /// Throws InputError.
    WeightFile read(const Path& path);

private:
    WeightFile readSafetensors(const InputFile& file);
    std::shared_ptr<const WeightHeader> share(WeightHeader header);

    std::multimap<std::size_t, std::shared_ptr<const WeightHeader>> m_headers;
    /// By the file's size and a hash of its header's text. Many ranks write the same header.
    std::map<std::pair<Index, std::size_t>, WeightFile> m_safetensors;
};

/// Reads the whole file and computes its CRC-32 as MindSpore does. `report` gets the fraction that is done.
std::uint32_t computeCrc(const WeightFile& weights, const std::function<void(double)>& report);

} // namespace shardscope
