#include "core/formats/wire.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {

std::vector<Index> readIntegerList(protozero::pbf_reader& parent)
{
    std::vector<Index> integers;
    for (protozero::pbf_reader list = parent.get_message(); list.next();) {
        if (list.tag_and_type() == numberField(1)) {
            integers.push_back(list.get_int64());
        } else if (list.tag_and_type() == bytesField(1)) {
            const auto packed = list.get_packed_int64();
            for (const Index integer : packed)
                integers.push_back(integer);
        } else {
            list.skip();
        }
        if (std::ssize(integers) > limits::devices)
            throw InputError("limit-exceeded",
                             fmt::format("has a list of more than {} numbers", numberText(limits::devices)));
    }
    return integers;
}

InputError wireError(const protozero::exception& error, Index records)
{
    if (dynamic_cast<const protozero::end_of_buffer_exception*>(&error))
        return {"file-truncated", fmt::format("is cut short: it ends inside record {}", numberText(records + 1)),
                "Copy the file again. If it is still being written, wait for the job."};
    return {"file-damaged",
            fmt::format("is not valid protobuf in record {}: {}", numberText(records + 1), error.what()),
            "Copy the file again, as binary."};
}

WireCursor::WireCursor(std::string_view bytes)
    : m_bytes(bytes)
{
}

Index WireCursor::number()
{
    const char* at = m_bytes.data() + m_offset;
    const std::uint64_t value = protozero::decode_varint(&at, m_bytes.data() + m_bytes.size());
    m_offset = at - m_bytes.data();
    return static_cast<Index>(value);
}

WireCursor::Field WireCursor::field()
{
    return {.key = static_cast<std::uint64_t>(number()), .value = number()};
}

std::string_view WireCursor::take(Index length)
{
    if (length < 0 || length > left())
        throw protozero::end_of_buffer_exception();
    m_offset += length;
    return m_bytes.substr(m_offset - length, length);
}

} // namespace shardscope
