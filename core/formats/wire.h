#pragma once

// A protobuf message is a row of fields. Each begins with a varint, which is its number × 8 + its type. For type 0 a
// varint follows. For type 2 a length follows, and then so many bytes: text, numbers or an inner message.

#include "core/base/finding.h"
#include "core/base/sizes.h"

#include <protozero/pbf_reader.hpp>

#include <string_view>

namespace shardscope {

// Keys as protozero::pbf_reader::tag_and_type() gives them.
constexpr std::uint32_t numberField(std::uint32_t number)
{
    return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t bytesField(std::uint32_t number)
{
    return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

/// Reads a list of integers, packed or not. MindSpore wraps each list in a message, as field 1.
std::vector<Index> readIntegerList(protozero::pbf_reader& parent);

/// The error to report for what protozero threw, after `records` complete records of the file.
InputError wireError(const protozero::exception& error, Index records);

/// Reads the heads of protobuf fields without having their contents, which protozero's reader cannot do. Throws
/// protozero's exceptions.
class WireCursor {
public:
    struct Field {
        std::uint64_t key = 0;
        /// The number, or the length of the bytes that follow.
        Index value = 0;
    };

    explicit WireCursor(std::string_view bytes);

    Field field();
    Index number();
    std::string_view take(Index length);
    Index offset() const { return m_offset; }
    Index left() const { return std::ssize(m_bytes) - m_offset; }

private:
    std::string_view m_bytes;
    Index m_offset = 0;
};

} // namespace shardscope
