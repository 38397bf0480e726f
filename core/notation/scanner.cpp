#include "core/notation/scanner.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace shardscope::notation {
namespace {

/// Room for the longest list of devices.
constexpr Index longestText = 16 * limits::devices;

struct Character {
    std::string_view bytes;
    char meaning = 0;
};

constexpr auto lookalikes = std::to_array<Character>({
    {"\u00a0", ' '}, {"\u2009", ' '}, {"\u200b", ' '}, {"\u202f", ' '}, {"\u3000", ' '}, {"\ufeff", ' '}, {"“", '"'},
    {"”", '"'},      {"‘", '\''},     {"’", '\''},     {"，", ','},     {"（", '('},     {"）", ')'},     {"：", ':'},
    {"＝", '='},     {"−", '-'},      {"–", '-'},      {"×", '*'},      {"÷", '/'},
});

bool isAscii(char byte)
{
    return static_cast<unsigned char>(byte) < 0x80;
}

bool isLetter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' || !isAscii(byte);
}

bool beginsCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

/// One byte, or one lookalike. Past the end it has no bytes.
Character characterAt(std::string_view text, std::size_t offset)
{
    const std::string_view rest = text.substr(offset);
    if (rest.empty())
        return {};
    if (!isAscii(rest[0])) {
        for (const Character& lookalike : lookalikes) {
            if (rest.starts_with(lookalike.bytes))
                return lookalike;
        }
    }
    return {rest.substr(0, 1), rest[0] >= '\t' && rest[0] <= '\r' ? ' ' : rest[0]};
}

std::optional<std::size_t> endOfSymbol(std::string_view text, std::size_t offset, std::string_view symbol)
{
    for (const char wanted : symbol) {
        const Character found = characterAt(text, offset);
        if (found.meaning != wanted)
            return std::nullopt;
        offset += found.bytes.size();
    }
    return offset;
}

/// The text around the offset, on one line, with a mark before the character.
std::string excerpt(std::string_view text, std::size_t offset)
{
    std::size_t begin = offset - std::min<std::size_t>(offset, 32);
    std::size_t end = std::min(offset + 20, text.size());
    while (begin > 0 && begin < offset && !beginsCharacter(text[begin]))
        ++begin;
    while (end > offset && end < text.size() && !beginsCharacter(text[end]))
        --end;
    std::string line = fmt::format("{}{}▸{}{}", begin > 0 ? "…" : "", text.substr(begin, offset - begin),
                                   text.substr(offset, end - offset), end < text.size() ? "…" : "");
    std::ranges::replace_if(line, [](char byte) { return byte >= '\t' && byte <= '\r'; }, ' ');
    return line;
}

} // namespace

Scanner::Scanner(std::string_view text, std::string_view field)
    : m_text(text)
    , m_field(field)
{
    if (std::ssize(text) > longestText)
        throw InputError("limit-exceeded", fmt::format("the text is {} long; the limit is {}",
                                                       bytesText(std::ssize(text)), bytesText(longestText)));
    moveTo(0);
}

void Scanner::moveTo(std::size_t offset)
{
    m_at = offset;
    while (at(" ") || at("\\ ")) // a backslash continues a line
        m_at += characterAt(m_text, m_at).bytes.size();
}

void Scanner::expectEnd() const
{
    if (!atEnd())
        expected("the end of the text");
}

bool Scanner::at(std::string_view symbol) const
{
    return endOfSymbol(m_text, m_at, symbol).has_value();
}

bool Scanner::take(std::string_view symbol)
{
    const auto end = endOfSymbol(m_text, m_at, symbol);
    if (end)
        moveTo(*end);
    return end.has_value();
}

void Scanner::expect(std::string_view symbol)
{
    if (!take(symbol))
        expected(inQuotes(symbol));
}

std::string_view Scanner::word() const
{
    std::size_t end = m_at;
    for (char next = characterAt(m_text, end).meaning; isLetter(next) || (end > m_at && isDigit(next));)
        next = characterAt(m_text, ++end).meaning;
    return m_text.substr(m_at, end - m_at);
}

bool Scanner::takeWord(std::string_view keyword)
{
    const std::string_view found = word();
    if (found.size() != keyword.size() || lowerCase(found) != lowerCase(keyword))
        return false;
    moveTo(m_at + found.size());
    return true;
}

bool Scanner::takeKey(std::string_view keyword)
{
    Scanner ahead = *this;
    if (!ahead.takeWord(keyword) || !ahead.take("="))
        return false;
    *this = ahead;
    return true;
}

std::string_view Scanner::takePath()
{
    std::string_view last;
    do {
        last = word();
        moveTo(m_at + last.size());
    } while (!last.empty() && take("."));
    return last;
}

bool Scanner::takeCall(std::string_view function)
{
    Scanner ahead = *this;
    if (lowerCase(ahead.takePath()) != lowerCase(function) || !ahead.take("("))
        return false;
    *this = ahead;
    return true;
}

std::string Scanner::name(std::string_view what)
{
    if (!atQuote()) {
        const std::string_view found = word();
        if (found.empty())
            expected(what);
        moveTo(m_at + found.size());
        return std::string(found);
    }
    const Character quote = characterAt(m_text, m_at);
    std::string content;
    bool escaped = false;
    for (std::size_t next = m_at + quote.bytes.size(); next < m_text.size();) {
        const Character found = characterAt(m_text, next);
        next += found.bytes.size();
        if (!escaped && found.meaning == quote.meaning) {
            moveTo(next);
            return content;
        }
        escaped = !escaped && found.meaning == '\\';
        if (!escaped)
            content += found.bytes;
    }
    fail(m_at, "this quote is never closed");
}

bool Scanner::atInteger() const
{
    return isDigit(characterAt(m_text, endOfSymbol(m_text, m_at, "-").value_or(m_at)).meaning);
}

Index Scanner::integer()
{
    if (!atInteger())
        expected("a whole number");
    const std::size_t digits = endOfSymbol(m_text, m_at, "-").value_or(m_at);
    Index value = 0;
    const auto [end, error] = std::from_chars(m_text.data() + digits, m_text.data() + m_text.size(), value);
    if (error != std::errc())
        raise(m_at, {.code = "size-overflow", .message = "this number is 2^63 or more, which is past the limit"});
    if (m_text[digits] == '0' && end - m_text.data() > static_cast<Index>(digits) + 1)
        fail(m_at, "a number cannot begin with 0", "Write numbers without thousands separators.");
    const bool negative = digits != m_at;
    moveTo(end - m_text.data());
    return negative ? -value : value;
}

void Scanner::itemsUntil(std::string_view close, const std::function<void()>& item)
{
    while (!take(close)) {
        item();
        if (!take(",") && !at(close))
            expected(fmt::format(R"("," or "{}")", close));
    }
}

void Scanner::list(const std::function<void()>& item)
{
    if (take("("))
        itemsUntil(")", item);
    else if (take("["))
        itemsUntil("]", item);
    else
        expected(R"("(" or "[")");
}

void Scanner::oneOrList(const std::function<void()>& item)
{
    if (atList())
        list(item);
    else
        item();
}

std::vector<Index> Scanner::integers()
{
    std::vector<Index> values;
    list([&] { values.push_back(integer()); });
    return values;
}

void Scanner::skipToken()
{
    const std::string_view rest = m_text.substr(m_at);
    const auto digits = static_cast<std::size_t>(std::ranges::find_if_not(rest, isDigit) - rest.begin());
    moveTo(m_at + std::max({word().size(), digits, characterAt(m_text, m_at).bytes.size()}));
}

void Scanner::skipValue()
{
    for (Index depth = 0; !atEnd();) {
        const Character next = characterAt(m_text, m_at);
        const bool closes = at(")") || at("]") || at("}");
        if (depth == 0 && (closes || at(",")))
            return;
        depth += (atList() || at("{") ? 1 : 0) - (closes ? 1 : 0);
        if (atQuote())
            name("a string");
        else
            moveTo(m_at + next.bytes.size());
    }
}

void Scanner::expected(std::string_view what, std::string remedy) const
{
    fail(m_at, fmt::format("expected {}", what), std::move(remedy));
}

void Scanner::fail(std::size_t offset, std::string error, std::string remedy) const
{
    raise(offset, {.code = "text-invalid", .message = std::move(error), .remedy = std::move(remedy)});
}

void Scanner::blame(std::size_t offset, const std::function<void()>& action) const
{
    try {
        action();
    } catch (const ParseError&) {
        throw;
    } catch (const InputError& error) {
        raise(offset, error.finding);
    }
}

void Scanner::raise(std::size_t offset, Finding finding) const
{
    finding.message +=
        fmt::format(", at character {}{}{}: {}", std::ranges::count_if(m_text.substr(0, offset), beginsCharacter) + 1,
                    m_field.empty() ? "" : " of the ", m_field, excerpt(m_text, offset));
    throw ParseError(std::move(finding), offset, std::string(m_field));
}

std::string inQuotes(std::string_view name, char quote)
{
    std::string text(1, quote);
    for (std::size_t at = 0; at < name.size();) {
        const Character next = characterAt(name, at);
        if (next.meaning == quote || next.meaning == '\\')
            text += '\\';
        text += next.bytes;
        at += next.bytes.size();
    }
    return text + quote;
}

std::string asTyped(std::string_view name)
{
    return !name.empty() && Scanner(name).word() == name ? std::string(name) : inQuotes(name);
}

} // namespace shardscope::notation
