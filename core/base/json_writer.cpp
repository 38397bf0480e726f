#include "core/base/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shardscope {

JsonWriter::JsonWriter(Sink sink)
    : m_sink(std::move(sink))
{
}

JsonWriter& JsonWriter::put(std::string_view text)
{
    constexpr std::size_t pieceBytes = 1 << 16;
    const bool closes = text.front() == '}' || text.front() == ']';
    if (!closes && m_last != '{' && m_last != '[' && m_last != ':')
        m_pending += ',';
    m_pending += text;
    m_last = text.back();
    if (m_closers.empty() || m_pending.size() >= pieceBytes) {
        m_flushed = true;
        m_sink(m_pending);
        m_pending.clear();
    }
    return *this;
}

JsonWriter& JsonWriter::begin(char opening, char closing)
{
    m_closers += closing;
    return put({&opening, 1});
}

JsonWriter& JsonWriter::end()
{
    const char closing = m_closers.back();
    m_closers.pop_back();
    return put({&closing, 1});
}

JsonWriter& JsonWriter::key(std::string_view name)
{
    const bool plain =
        std::ranges::all_of(name, [](char letter) { return letter == '_' || (letter >= 'a' && letter <= 'z'); });
    return put(plain ? fmt::format("\"{}\":", name) : jsonText(name) + ':');
}

JsonWriter& JsonWriter::value(const Json& value)
{
    return put(jsonText(value));
}

JsonWriter& JsonWriter::number(Index number)
{
    const fmt::format_int digits(number);
    return put({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::numbers(std::span<const Index> numbers)
{
    beginList();
    for (const Index each : numbers)
        number(each);
    return end();
}

JsonWriter& JsonWriter::members(const Json& object)
{
    for (const auto& member : object.items())
        key(member.key()).value(member.value());
    return *this;
}

JsonWriter& JsonWriter::recover()
{
    if (!m_flushed) {
        *this = JsonWriter(std::move(m_sink));
        return beginObject();
    }
    if (m_last == ':')
        value(nullptr);
    while (m_closers.size() > 1)
        end();
    return *this;
}

} // namespace shardscope
