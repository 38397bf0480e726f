#pragma once

#include "core/notation/notation.h"

#include <functional>

namespace shardscope::notation {

/// Reads the tokens of every notation. It always stands at the next token; copy the scanner to look ahead. Typographic
/// and full-width spaces, quotes and brackets count as their ASCII forms. Keywords match in any letter case. Every
/// failure is a ParseError that points at a character.
class Scanner {
public:
    /// `field` names the text in messages, where it is one of several.
    explicit Scanner(std::string_view text, std::string_view field = {});

    std::size_t offset() const { return m_at; }
    bool atEnd() const { return m_at == m_text.size(); }
    void expectEnd() const;

    bool at(std::string_view symbol) const;
    bool take(std::string_view symbol);
    void expect(std::string_view symbol);

    /// The identifier that comes next, or nothing.
    std::string_view word() const;
    bool takeWord(std::string_view keyword);
    /// Takes `keyword =`.
    bool takeKey(std::string_view keyword);
    /// Takes `a.b.c` and returns `c`.
    std::string_view takePath();
    /// Whether no space lies between a word that was taken and the next token.
    bool follows(std::string_view taken) const { return taken.data() + taken.size() == m_text.data() + m_at; }
    /// Takes `any.module.function(`.
    bool takeCall(std::string_view function);

    bool atQuote() const { return at("\"") || at("'"); }
    bool atName() const { return atQuote() || !word().empty(); }
    /// An identifier, or anything in quotes.
    std::string name(std::string_view what);

    bool atInteger() const;
    Index integer();

    bool atList() const { return at("(") || at("["); }
    /// Items with commas between them, and perhaps one after, up to and including `close`.
    void itemsUntil(std::string_view close, const std::function<void()>& item);
    /// The same in round or square brackets.
    void list(const std::function<void()>& item);
    /// A list, or a single item without brackets.
    void oneOrList(const std::function<void()>& item);
    std::vector<Index> integers();
    /// Passes over one word, number or other character. Quotes mean nothing here.
    void skipToken();
    /// The text from this offset up to the next token.
    std::string_view textFrom(std::size_t begin) const { return m_text.substr(begin, m_at - begin); }
    /// Passes over everything up to the next comma or closing bracket that is not nested or quoted.
    void skipValue();

    [[noreturn]] void expected(std::string_view what, std::string remedy = {}) const;
    [[noreturn]] void fail(std::size_t offset, std::string error, std::string remedy = {}) const;
    /// Runs `action`. An InputError from it becomes a ParseError at this offset.
    void blame(std::size_t offset, const std::function<void()>& action) const;

private:
    [[noreturn]] void raise(std::size_t offset, Finding finding) const;
    void moveTo(std::size_t offset);

    std::string_view m_text;
    std::string_view m_field;
    std::size_t m_at = 0;
};

/// Text that Scanner::name reads back.
std::string inQuotes(std::string_view name, char quote = '"');
/// The same, but an identifier stays without quotes.
std::string asTyped(std::string_view name);

} // namespace shardscope::notation
