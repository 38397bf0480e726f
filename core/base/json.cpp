#include "core/base/json.h"

#include "core/base/json_reader.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include <algorithm>
#include <limits>

namespace shardscope {
namespace {

constexpr std::array<std::string_view, 3> pythonNumbers{"-Infinity", "Infinity", "NaN"};

std::string markedNumber(std::string_view word)
{
    return fmt::format(R"("\u0000{}")", word);
}

InputError wrongType(const Json& value, std::string_view what, std::string_view expected)
{
    const std::string found = value.is_structured() ? fmt::format("an {}", value.type_name()) : jsonText(value);
    return {"json-wrong-type", fmt::format("{} must be {}, but is {:.60}", what, expected, found)};
}

bool isIndex(const Json& value)
{
    return value.is_number_integer()
           && (!value.is_number_unsigned() || value.get<std::uint64_t>() <= std::numeric_limits<Index>::max());
}

} // namespace

Json parseJson(std::string_view text)
{
    return readJson(text, {});
}

std::string jsonText(const Json& value, int indent)
{
    std::string text = value.dump(indent, ' ', false, Json::error_handler_t::replace);
    // JSON may hold U+FFFF and the C1 controls as they are, but a terminal should get them as escapes.
    const bool plain = std::ranges::all_of(text, [](unsigned char byte) { return byte != 0xc2 && byte != 0xef; });
    return plain || indent >= 0 || printable(text) == text
               ? text
               : value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Json parsePythonJson(std::string_view text)
{
    std::string marked;
    for (bool inString = false; !text.empty();) {
        const auto* word =
            std::ranges::find_if(pythonNumbers, [&](std::string_view each) { return text.starts_with(each); });
        const bool isNumber = !inString && word != pythonNumbers.end();
        const std::string_view token = isNumber ? *word : text.substr(0, text.front() == '\\' ? 2 : 1);
        marked += isNumber ? markedNumber(token) : token;
        inString = inString != (token == "\"");
        text.remove_prefix(token.size());
    }
    return parseJson(marked);
}

std::string pythonJsonText(const Json& value)
{
    std::string text = jsonText(value, 2) + '\n';
    for (const std::string_view word : pythonNumbers)
        text = replacedText(text, markedNumber(word), word);
    return text;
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

const Json* optionalMember(const Json& object, std::string_view key)
{
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

Index jsonInteger(const Json& value, std::string_view what)
{
    if (!isIndex(value))
        throw wrongType(value, what, "an integer below 2^63");
    return value.get<Index>();
}

std::vector<Index> jsonIntegers(const Json& value, std::string_view what)
{
    if (!value.is_array())
        throw wrongType(value, what, "a list of integers");
    std::vector<Index> integers;
    integers.reserve(value.size());
    for (const Json& element : value)
        integers.push_back(isIndex(element) ? element.get<Index>()
                                            : jsonInteger(element, fmt::format("each entry of {}", what)));
    return integers;
}

std::string jsonString(const Json& value, std::string_view what)
{
    if (!value.is_string())
        throw wrongType(value, what, "a string");
    return value.get<std::string>();
}

void overlay(Json& base, const Json& over)
{
    for (const auto& [key, value] : over.items()) {
        if (value.is_object() && base[key].is_object())
            overlay(base[key], value);
        else
            base[key] = value;
    }
}

Json findingJson(const Finding& finding)
{
    Json json{{"code", finding.code},
              {"severity", nameOf(finding.severity)},
              {"file", finding.file.empty() ? Json() : Json(finding.file)},
              {"parameters", finding.parameters},
              {"message", finding.message},
              {"remedy", finding.remedy}};
    if (finding.allowed)
        json["allowed"] = true;
    return json;
}

const Json& jsonList(const Json& value, std::string_view what)
{
    if (!value.is_array())
        throw InputError("json-wrong-type", fmt::format("{} must be a list", what));
    return value; // NOLINT(bugprone-return-const-ref-from-parameter): always part of a document that lives on
}

const Json& jsonObject(const Json& value, std::string_view what)
{
    if (!value.is_object())
        throw InputError("json-wrong-type", fmt::format("{} must be an object", what));
    return value; // NOLINT(bugprone-return-const-ref-from-parameter): always part of a document that lives on
}

std::vector<std::string> jsonStrings(const Json& value, std::string_view what)
{
    std::vector<std::string> strings;
    for (const Json& entry : jsonList(value, what))
        strings.push_back(jsonString(entry, what));
    return strings;
}

} // namespace shardscope
