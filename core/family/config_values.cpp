#include "core/family/config_values.h"

#include "core/family/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace shardscope {

const Json* valueAt(const Json& root, std::string_view keys)
{
    const Json* value = &root;
    for (std::size_t begin = 0; value && begin < keys.size();) {
        if (!value->is_object())
            throw InputError(
                "config-invalid",
                fmt::format("{} must have keys, but is {:.60}", keys.substr(0, begin - 1), jsonText(*value)),
                "Put a space after each colon, and indent the keys below their section.");
        const std::size_t end = std::min(keys.find('.', begin), keys.size());
        value = optionalMember(*value, keys.substr(begin, end - begin));
        begin = end + 1;
    }
    return value;
}

Index countAt(const Json& root, std::string_view keys, Index usual, Index least)
{
    const Json* value = valueAt(root, keys);
    return value ? configuredCount(*value, keys, least, limits::devices) : usual;
}

bool switchAt(const Json& root, std::string_view keys, bool usual)
{
    const Json* value = valueAt(root, keys);
    return value ? configuredSwitch(*value, keys) : usual;
}

std::string textAt(const Json& root, std::string_view keys)
{
    const Json* value = valueAt(root, keys);
    return value ? jsonString(*value, keys) : "";
}

std::optional<DType> typeAt(const Json& model, std::initializer_list<std::string_view> keys)
{
    for (const std::string_view key : keys) {
        if (const std::string name = textAt(model, key); !name.empty() && name != "auto")
            return parseDType(name);
    }
    return std::nullopt;
}

std::optional<Index> memoryLimitOf(const Json& yaml)
{
    constexpr std::string_view key = "context.max_device_memory";
    const Json* value = valueAt(yaml, key);
    if (!value)
        return std::nullopt;
    const std::string text = value->is_string() ? lowerCase(trimmed(value->get<std::string>())) : "";
    double amount = 0;
    const char* unit = std::from_chars(text.data(), text.data() + text.size(), amount).ptr;
    if (trimmed(unit) != "gb" || !(amount >= 0.001 && amount < 1e6))
        throw InputError("config-invalid",
                         fmt::format("{} is {:.40}, which is no amount of memory", key, jsonText(*value)),
                         "Write it like \"58GB\".");
    // MindSpore's GB is a GiB, and its default of 1,024 sets no limit.
    return amount < 1024 ? std::optional(static_cast<Index>(amount * 0x1p30)) : std::nullopt;
}

bool computesWide(const Json& model)
{
    const std::string type = lowerCase(textAt(model, "compute_dtype"));
    return type == "float32" || type == "fp32";
}

} // namespace shardscope
