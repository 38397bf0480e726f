#include "app/command.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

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

Arguments::Arguments(std::map<std::string, std::string> values)
    : m_values(std::move(values))
{
}

std::optional<std::string> Arguments::text(const Option& option) const
{
    return has(option) ? std::optional(required(option)) : std::nullopt;
}

const std::string& Arguments::required(const Option& option) const
{
    if (!has(option))
        throw UsageError(fmt::format("{} is required", option.longName()));
    return m_values.at(option.longName());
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
