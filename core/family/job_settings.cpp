#include "core/family/job_settings.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace shardscope {

const Json* JobSettings::find(const std::vector<std::string_view>& keys) const
{
    // A legacy job reads no config.json.
    const bool inherits = usesDefaults() && !architecture.naming().legacy;
    for (const Json* section : {&configuration.ownSettings, inherits ? &configuration.model : nullptr}) {
        for (const std::string_view key : keys) {
            if (const Json* value = section ? statedValue(*section, key) : nullptr)
                return value;
        }
    }
    return nullptr;
}

double JobSettings::number(const std::vector<std::string_view>& keys, double usual) const
{
    const Json* value = find(keys);
    return value ? configuredNumber(*value, keys.front()) : usual;
}

void JobSettings::refuse(std::string_view what, std::string_view remedy)
{
    findings.push_back(
        {.code = "config-untranslatable",
         .file = configuration.path().string(),
         .message = fmt::format("cannot be translated into a config.json. The job {}", what),
         .remedy = std::string(remedy.empty() ? "Convert to unified, and serve the model with MindFormers." : remedy)});
}

double configuredNumber(const Json& value, std::string_view key)
{
    const std::string text = value.is_string() ? value.get<std::string>() : jsonText(value);
    double number = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    if (end != text.data() + text.size() || number < 0 || !std::isfinite(number))
        throw InputError("config-invalid",
                         fmt::format("{} must be a number that is not negative, but is {:.60}", key, jsonText(value)),
                         "Correct the value.");
    return number;
}

} // namespace shardscope
