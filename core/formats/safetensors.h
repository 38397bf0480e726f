#pragma once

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
