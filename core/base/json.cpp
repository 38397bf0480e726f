#include "core/base/json.h"

#include <fmt/format.h>

#include <limits>

namespace shardscope {
namespace {

InputError wrongType(const Json& value, std::string_view what, std::string_view expected)
{
    const std::string found = value.is_structured() ? fmt::format("an {}", value.type_name()) : jsonText(value);
    return {"json-wrong-type", fmt::format("{} must be {}, but is {:.60}", what, expected, found)};
}

} // namespace

void checkJsonDepth(std::string_view text)
{
    Index depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (inString && letter == '\\')
            ++at;
        else if (letter == '"')
            inString = !inString;
        else if (!inString && (letter == ']' || letter == '}'))
            --depth;
        else if (!inString && (letter == '[' || letter == '{') && ++depth > limits::jsonDepth)
            throw InputError("limit-exceeded", fmt::format("the JSON nests deeper than the limit of {} at byte {}",
                                                           limits::jsonDepth, at));
    }
}

Json parseJson(std::string_view text)
{
    checkJsonDepth(text);
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        const std::string_view reason = error.what();
        throw InputError("json-invalid",
                         fmt::format("is not valid JSON: {:.300}", reason.substr(reason.find(']') + 2)));
    }
}

std::string jsonText(const Json& value, int indent)
{
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& jsonMember(const Json& object, std::string_view key, std::string_view what)
{
    if (!object.is_object())
        throw wrongType(object, what, "an object");
    const auto found = object.find(key);
    if (found == object.end())
        throw InputError("json-missing-key", fmt::format("{} has no \"{}\"", what, key));
    return *found;
}

Index jsonInteger(const Json& value, std::string_view what)
{
    if (!value.is_number_integer()
        || (value.is_number_unsigned() && value.get<std::uint64_t>() > std::numeric_limits<Index>::max()))
        throw wrongType(value, what, "an integer below 2^63");
    return value.get<Index>();
}

std::vector<Index> jsonIntegers(const Json& value, std::string_view what)
{
    if (!value.is_array())
        throw wrongType(value, what, "a list of integers");
    const std::string entry = fmt::format("each entry of {}", what);
    std::vector<Index> integers;
    integers.reserve(value.size());
    for (const Json& element : value)
        integers.push_back(jsonInteger(element, entry));
    return integers;
}

std::string jsonString(const Json& value, std::string_view what)
{
    if (!value.is_string())
        throw wrongType(value, what, "a string");
    return value.get<std::string>();
}

Json findingsJson(const std::vector<Finding>& findings)
{
    Json list = Json::array();
    for (const Finding& finding : findings) {
        list.push_back({{"code", finding.code},
                        {"severity", nameOf(finding.severity)},
                        {"file", finding.file.empty() ? Json() : Json(finding.file)},
                        {"parameters", finding.parameters},
                        {"message", finding.message},
                        {"remedy", finding.remedy}});
    }
    return list;
}

} // namespace shardscope
