#pragma once

// A safetensors file:
//
//   8 bytes   N, the length of the header, little-endian
//   N bytes   JSON. Each tensor has its name as the key, and "dtype", "shape" and "data_offsets": [begin, end].
//             "__metadata__" is optional, and has only strings.
//   the rest  the values, row-major and little-endian. The offsets count from here.

#include "core/formats/weight_header.h"

namespace shardscope {

namespace limits {
/// In bytes. MindSpore has the same limit.
inline constexpr Index safetensorsHeader = 100'000'000;
} // namespace limits

/// The JSON at the start of a safetensors file. Throws InputError.
std::string safetensorsHeaderText(const InputFile& file);

struct SafetensorsHeader {
    WeightHeader contents;
    /// The CRC-32 that MindSpore recorded, if any.
    std::optional<std::uint32_t> crc;
    /// The JSON in which PyTorch says where these slices lie in their tensors, if any.
    std::string sharding;
};

/// Throws InputError unless the tensors fill the rest of a file of `fileSize` bytes exactly.
SafetensorsHeader parseSafetensorsHeader(std::string_view text, Index fileSize);

} // namespace shardscope
