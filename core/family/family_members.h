#pragma once

#include "core/family/formula.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace shardscope {

template <typename T>
using Words = std::map<std::string_view, T>;

template <typename T>
const T& meaningOfWord(const Words<T>& words, std::string_view word, std::string_view what)
{
    const auto found = words.find(word);
    if (found == words.end())
        throw InputError("family-invalid", fmt::format("{} \"{:.60}\" is unknown", what, word),
                         fmt::format("Use one of: {}.", fmt::join(std::views::keys(words), ", ")));
    return found->second;
}

/// The members of one object of a family's file. A key that is not listed is an error.
class Members {
public:
    Members(const Json& object, std::string_view what, std::initializer_list<std::string_view> keys)
        : m_object(object)
        , m_what(what)
    {
        for (const auto& item : jsonObject(object, what).items()) {
            if (std::ranges::count(keys, item.key()) == 0)
                throw InputError("family-invalid", fmt::format("{} has the unknown key \"{:.60}\"", what, item.key()),
                                 fmt::format("Its keys are: {}.", fmt::join(std::span(keys), ", ")));
        }
    }

    const Json* find(std::string_view key) const { return optionalMember(m_object, key); }
    const Json& required(std::string_view key) const { return jsonMember(m_object, key, m_what); }
    std::string text(std::string_view key) const { return jsonString(required(key), key); }
    std::string text(std::string_view key, const char* usual) const { return find(key) ? text(key) : usual; }
    bool flag(std::string_view key, bool usual) const { return find(key) ? configuredSwitch(*find(key), key) : usual; }
    Formula length(std::string_view key) const { return find(key) ? parseFormula(text(key)) : Formula(); }
    Json object(std::string_view key) const { return find(key) ? jsonObject(*find(key), key) : Json::object(); }

    std::vector<std::string> texts(std::string_view key) const
    {
        return find(key) ? jsonStrings(*find(key), key) : std::vector<std::string>();
    }

private:
    const Json& m_object;
    std::string_view m_what;
};

} // namespace shardscope
