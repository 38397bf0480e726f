#include "core/scene/description_json.h"
#include "core/model/description.h"
#include "core/scene/job_json.h"
#include "core/scene/model_json.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// In the order of Form.
constexpr auto formNames = std::to_array<std::string_view>({"hugging_face", "training", "inference"});

/// In the order of Head.
constexpr auto headNames = std::to_array<std::string_view>({"tokens", "none", "score", "unknown"});
constexpr std::array layerKindKeys{std::pair("expert_layers", Site::ExpertLayer),
                                   std::pair("linear_layers", Site::LinearLayer),
                                   std::pair("indexer_layers", Site::IndexerLayer)};

Json architectureJson(const Architecture& architecture)
{
    Json json{{"family", architecture.family->modelType},
              {"naming", architecture.naming().name},
              {"form", formNames[static_cast<std::size_t>(architecture.form)]},
              {"head", headNames[static_cast<std::size_t>(architecture.head)]},
              {"tiles", architecture.tiles},
              {"recognised", architecture.recognised},
              {"settings", settingsJson(architecture.settings)}};
    for (const auto& [key, site] : layerKindKeys) {
        if (architecture.layerKinds.contains(site))
            json[key] = architecture.layerKinds.at(site);
    }
    if (!architecture.family->file.is_null())
        json["family_file"] = architecture.family->file;
    return json;
}

Architecture architectureFromJson(const Json& json)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the architecture"); };
    const Json* file = optionalMember(json, "family_file");
    const Family* family = file ? &familyOfScene(*file) : findFamily(jsonString(member("family"), "family"));
    const auto* const head = std::ranges::find(headNames, jsonString(json.value("head", Json("tokens")), "head"));
    const auto* const form = std::ranges::find(formNames, jsonString(member("form"), "form"));
    if (!family || form == formNames.end() || head == headNames.end())
        throw InputError("scene-invalid", "the model's family or form is unknown",
                         "Open the scene with the release that saved it.");
    Architecture architecture{.family = family,
                              .form = static_cast<Form>(form - formNames.begin()),
                              .tiles = jsonCount(member("tiles"), "tiles", 1),
                              .recognised = member("recognised") == true,
                              .head = static_cast<Head>(head - headNames.begin())};
    for (const auto& [key, site] : layerKindKeys) {
        for (const Json marks = json.value(key, Json::array()); const Json& mark : jsonList(marks, key))
            architecture.layerKinds[site].push_back(configuredSwitch(mark, key));
    }
    if (const Json* name = optionalMember(json, "naming")) {
        const auto naming = std::ranges::find(family->namings, jsonString(*name, "naming"), &Naming::name);
        if (naming == family->namings.end())
            throw InputError("scene-invalid", "the model's naming is unknown",
                             "Open the scene with the release that saved it.");
        architecture.namingIndex = naming - family->namings.begin();
    }
    readSettings(member("settings"), architecture.settings);
    for (const auto* lengths : {&family->defaults, &family->fixed}) {
        for (const auto& [setting, length] : *lengths) {
            if (const Json* value =
                    setting >= Setting::FirstOwn ? optionalMember(member("settings"), keyOf(setting)) : nullptr)
                readSetting(setting, *value, keyOf(setting), architecture.settings);
        }
    }
    return architecture.inForm(architecture.form);
}

} // namespace

Json descriptionJson(const ShardedModel& model)
{
    Json json{{"degrees", model.degrees ? degreesJson(*model.degrees) : Json()},
              {"degrees_given", model.job.has_value()},
              {"shards_gradients", model.shardsGradients}};
    if (model.architecture)
        json["architecture"] = architectureJson(*model.architecture);
    if (const auto& configuration = model.configuration ? model.configuration : model.savedConfiguration)
        json["configuration"] = configurationJson(*configuration);
    return json;
}

void readDescription(const Json& json, ShardedModel& model)
{
    if (!json.contains("degrees"))
        return describeModel(model, nullptr);
    if (const Json* architecture = optionalMember(json, "architecture"))
        model.architecture = architectureFromJson(*architecture);
    if (const Json* configuration = optionalMember(json, "configuration"))
        model.savedConfiguration =
            std::make_shared<const Configuration>(configurationFromJson(*configuration, model.architecture));
    model.shardsGradients = json.value("shards_gradients", Json()) == true;
    if (json["degrees"].is_null())
        return;
    const Degrees degrees = degreesFromJson(json["degrees"]);
    if (Total{degrees.dp} * degrees.cp * degrees.tp != model.stages.devicesEach || degrees.pp != model.stages.count
        || model.stages.devicesEach % (Total{degrees.ep} * degrees.etp) != 0)
        throw InputError("scene-invalid", fmt::format("the degrees {} do not fit the model's devices", degrees.text()));
    setDegrees(model, degrees);
    if (json.value("degrees_given", Json()) != true)
        return;
    const std::optional<Job> saved = model.savedConfiguration ? model.savedConfiguration->job : std::nullopt;
    // A target that was laid out for other degrees has its source's configuration, but not that job.
    const bool isOwn = saved && saved->degrees.text() == degrees.text();
    model.job = isOwn ? *saved : Job{.degrees = degrees, .shardsGradients = model.shardsGradients};
}

} // namespace shardscope
