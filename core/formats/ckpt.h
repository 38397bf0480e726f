#pragma once

#include "core/formats/weight_header.h"

namespace shardscope {

// MindSpore's .ckpt weight files: one protobuf record per tensor, and perhaps a checksum at the end.

/// The length of the checksum at the end of the file.
inline constexpr Index crcTrailerBytes = 17;

/// The CRC-32 that the file records, if it has one.
std::optional<std::uint32_t> recordedCkptCrc(const InputFile& file);

/// Reads the head of every record, and seeks past its values. Throws InputError.
WeightHeader readCkptHeader(const InputFile& file);

} // namespace shardscope
