#pragma once

#include "core/base/dtype.h"
#include "core/base/files.h"
#include "core/layout/region.h"

#include <map>
#include <memory>

namespace shardscope {

namespace limits {
/// MindSpore's own.
inline constexpr Index safetensorsHeader = 100'000'000;
} // namespace limits

/// What a .ckpt file with a checksum has after its last record.
inline constexpr Index crcTrailerBytes = 17;

/// Where a weight file keeps one tensor.
struct StoredTensor {
    std::string name;
    /// None for text and for types that are not known; `extents` then need not fit the shape.
    std::optional<DType> dtype;
    Shape shape;
    /// The file's bytes that, end to end, are the row-major values.
    std::vector<Range> extents;

    bool operator==(const StoredTensor&) const = default;
};

struct WeightHeader {
    bool safetensors = false;
    /// Whether the file says that it was saved with remove_redundancy. Only safetensors since 2.7 do.
    bool deduplicated = false;
    /// By name, in text order.
    std::vector<StoredTensor> tensors;

    bool operator==(const WeightHeader&) const = default;
};

struct WeightFile {
    Path path;
    Rank rank = 0;
    /// Files that list the same tensors at the same places share one.
    std::shared_ptr<const WeightHeader> header;
    std::optional<std::uint32_t> crc;
};

/// Reads what weight files list, seeking past the values. The container is told by content.
class WeightReader {
public:
    /// Throws InputError.
    WeightFile read(const Path& path);

private:
    WeightFile readSafetensors(const InputFile& file);
    std::shared_ptr<const WeightHeader> share(WeightHeader header);

    std::multimap<std::size_t, std::shared_ptr<const WeightHeader>> m_headers;
    /// By the file's size and a hash of its header's text, which equal ranks repeat.
    std::map<std::pair<Index, std::size_t>, WeightFile> m_safetensors;
};

/// Reads the tensor's values from byte `offset` of them on.
void readStored(const InputFile& file, const StoredTensor& tensor, Index offset, std::span<char> into);

} // namespace shardscope
