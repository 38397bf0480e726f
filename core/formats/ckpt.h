#pragma once

// MindSpore's .ckpt weight files are protobuf, with a checksum after it if one was asked for.
//
//   1. Field 1, once for each record:
//        field 1   the tensor's name
//        field 2   the tensor: its dimensions (field 1), the name of its type (2), and its values (3)
//      A large tensor has several records in a row with one name. Their values follow each other.
//   2. Optional: the 7 bytes "crc_num", and a CRC-32 in 10 bytes, big-endian.

#include "core/formats/weight_header.h"

namespace shardscope {

/// The length of the checksum at the end of the file.
inline constexpr Index crcTrailerBytes = 17;

/// The CRC-32 that the file records, if it has one.
std::optional<std::uint32_t> recordedCkptCrc(const InputFile& file);

/// Reads the head of every record, and seeks past its values. Throws InputError.
WeightHeader readCkptHeader(const InputFile& file);

} // namespace shardscope
