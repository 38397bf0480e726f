#include "core/family/pretrained_sizes.h"

#include "core/family/layer_kinds.h"

#include <algorithm>

namespace shardscope {
namespace {

Json textSectionOf(const Family& family, const Json& config)
{
    const Json* section = optionalMember(config, family.textSection);
    if (family.textSection.empty() || (!section && family.textMayBeAtTop))
        return config;
    return section ? jsonObject(*section, family.textSection) : Json::object();
}

/// A key with a dot is a path from the top of the file. Any other is in the text model's section.
const Json* ownValue(std::string_view key, const Json& config, const Json& text)
{
    const std::size_t dot = key.find('.');
    if (dot == std::string_view::npos)
        return optionalMember(text, key);
    const Json* section = dot == 0 ? &config : optionalMember(config, key.substr(0, dot));
    return section ? optionalMember(*section, key.substr(dot + 1)) : nullptr;
}

Head headOf(const Architecture& architecture, const Json& config)
{
    const Json* classes = optionalMember(config, "architectures");
    const Json first =
        classes && classes->is_array() && !classes->empty() ? classes->front() : Json(classes ? *classes : Json());
    const std::string name = first.is_string() ? first.get<std::string>() : "";
    if (name.empty() || name == architecture.family->modelClass || name.ends_with("ForCausalLM")
        || name.ends_with("LMHeadModel")
        || (architecture.naming().legacy && name.ends_with("ForConditionalGeneration")))
        return Head::Tokens;
    // Such a model keeps its parts under other names.
    if (architecture.hasTower())
        return name.ends_with("ForConditionalGeneration") ? Head::Tokens : Head::Unknown;
    if (name.ends_with("ForSequenceClassification"))
        return Head::Score;
    const std::string& own = architecture.family->modelClass;
    return name == own.substr(0, std::min(own.find("For"), own.find("LMHead"))) + "Model" ? Head::None : Head::Unknown;
}

Index labelsOf(const Json& config)
{
    if (const Json* count = optionalMember(config, "num_labels"))
        return configuredCount(*count, "num_labels", 1, limits::modelSize);
    const Json* names = optionalMember(config, "id2label");
    return names && names->is_object() && !names->empty() ? std::ssize(*names) : 2;
}

} // namespace

void readSizes(Architecture& architecture, const Json& object)
{
    if (!object.is_object())
        return;
    Json usual = object;
    for (const auto& own : architecture.family->keys)
        usual.erase(own.first);
    readSettings(usual, architecture.settings);
    for (const auto& [key, setting] : architecture.family->keys) {
        if (object.contains(key))
            readSetting(setting, object[key], key, architecture.settings);
    }
}

void readOwnSettings(Architecture& architecture, const Json& object)
{
    for (const auto& [setting, length] : architecture.family->defaults) {
        if (setting < Setting::FirstOwn)
            continue;
        architecture.settings[setting] = length.valueFor(architecture.settings).value_or(0);
        if (const Json* value = optionalMember(object, keyOf(setting)))
            readSetting(setting, *value, keyOf(setting), architecture.settings);
    }
}

void deriveFromLengths(Architecture& architecture, const std::map<Setting, Formula>& lengths)
{
    for (bool found = true; std::exchange(found, false);) {
        for (const auto& [setting, length] : lengths) {
            const std::optional<Index> value = length.valueFor(architecture.settings);
            if (value && architecture.settings.emplace(setting, *value).second)
                found = true;
        }
    }
}

Architecture pretrainedArchitecture(const Family& family, const Json& config, std::vector<Setting>& assumed)
{
    Architecture architecture{.family = &family, .form = Form::HuggingFace};
    Settings& settings = architecture.settings;
    const Json text = textSectionOf(family, config);
    readSizes(architecture, text);
    for (const Setting size : {Setting::Vocabulary, Setting::Hidden, Setting::Layers, Setting::Heads}) {
        if (!settings.contains(size) && family.defaults.contains(size))
            assumed.push_back(size);
    }
    // Reading again lets a null take a default away. The size then follows from the others.
    std::map<Setting, Formula> derived;
    for (const auto& [setting, length] : family.defaults) {
        if (const std::optional<Index> value = length.valueFor({}))
            settings[setting] = *value;
        else
            derived[setting] = length;
        if (const Json* value = setting >= Setting::FirstOwn ? ownValue(keyOf(setting), config, text) : nullptr)
            readSetting(setting, *value, keyOf(setting), settings);
    }
    readSizes(architecture, text);
    for (const auto& [setting, length] : family.fixed) {
        settings.erase(setting);
        derived[setting] = length;
    }
    deriveFromLengths(architecture, derived);
    for (auto& [setting, value] : settings)
        value = isSwitch(setting) ? std::min<Index>(value, 1) : value;
    architecture.head = headOf(architecture, config);
    settings[Setting::Labels] = architecture.head == Head::Score ? labelsOf(config) : 0;
    readLayerKinds(architecture, text);
    return architecture;
}

} // namespace shardscope
