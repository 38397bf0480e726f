#include "app/command.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include <algorithm>
#include <charconv>
#include <cmath>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

std::map<std::string, Command>& registry()
{
    static std::map<std::string, Command> all;
    return all;
}

template <typename Number>
std::optional<Number> number(const std::optional<std::string>& text, const std::string& name, std::string_view kind)
{
    if (!text)
        return std::nullopt;
    Number value = 0;
    const char* end = text->data() + text->size();
    const auto [stop, error] = std::from_chars(text->data(), end, value);
    if (error != std::errc() || stop != end || value < 0 || !std::isfinite(value))
        throw UsageError(fmt::format("{} takes {} from 0 up, not \"{}\"", name, kind, *text));
    return value;
}

} // namespace

Arguments::Arguments(std::map<std::string, std::vector<std::string>> values)
    : m_values(std::move(values))
{
}

bool Arguments::has(const Option& option) const
{
    if (option.name.starts_with('-') && option.value.empty())
        m_read.insert(option.longName());
    return m_values.contains(option.longName());
}

std::vector<std::string> Arguments::all(const Option& option) const
{
    return text(option) ? m_values.at(option.longName()) : std::vector<std::string>();
}

std::optional<std::string> Arguments::choice(const Option& option, const std::vector<std::string>& choices) const
{
    const std::optional<std::string> given = text(option);
    if (given && std::ranges::count(choices, lowerCase(*given)) == 0)
        throw UsageError(fmt::format("{} takes {} or {}, not \"{}\"", option.longName(),
                                     fmt::join(choices.begin(), choices.end() - 1, ", "), choices.back(), *given));
    return given ? std::optional(lowerCase(*given)) : std::nullopt;
}

std::vector<std::string> Arguments::unread() const
{
    std::vector<std::string> names;
    for (const auto& [name, values] : m_values) {
        if (!m_read.contains(name))
            names.push_back(name);
    }
    return names;
}

std::optional<std::string> Arguments::text(const Option& option) const
{
    return has(option) ? std::optional(required(option)) : std::nullopt;
}

const std::string& Arguments::required(const Option& option) const
{
    if (!has(option))
        throw UsageError(fmt::format("{} is required", option.longName()));
    m_read.insert(option.longName());
    return m_values.at(option.longName()).front();
}

std::optional<Index> Arguments::integer(const Option& option) const
{
    return number<Index>(text(option), option.longName(), "a whole number");
}

std::optional<double> Arguments::real(const Option& option) const
{
    return number<double>(text(option), option.longName(), "a number");
}

void checkRank(std::optional<Rank> rank, Index devices, std::string_view whose)
{
    if (rank >= devices)
        throw UsageError(fmt::format("--rank is {}, but {} has ranks 0 to {}", *rank, whose, devices - 1));
}

bool registerCommand(Command command)
{
    const std::string name = command.name;
    return registry().emplace(name, std::move(command)).second;
}

const std::map<std::string, Command>& commands()
{
    return registry();
}

} // namespace shardscope
