#include "core/scene/model_json.h"

#include "core/base/text.h"
#include "core/layout/sharding.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

const Json& jsonList(const Json& value, std::string_view what)
{
    if (!value.is_array())
        throw InputError("json-wrong-type", fmt::format("{} must be a list", what));
    return value; // NOLINT(bugprone-return-const-ref-from-parameter): always part of a document that lives on
}

const Json& listOr(const Json& object, const char* key)
{
    static const Json none = Json::array();
    return object.contains(key) ? jsonList(object[key], key) : none;
}

std::vector<Shape> shapesFromJson(const Json& list, std::string_view what)
{
    std::vector<Shape> shapes;
    for (const Json& entry : jsonList(list, what))
        shapes.push_back(jsonIntegers(entry, what));
    return shapes;
}

Json entryJson(const StageLayout& entry)
{
    Json json{{"stage", entry.stage}};
    if (entry.layout)
        json["layout"] = layoutText(*entry.layout);
    if (entry.fault)
        json["fault"] = findingsJson({*entry.fault})[0];
    if (entry.written)
        json["written"] = writtenJson(*entry.written);
    return json;
}

StageLayout entryFromJson(const Json& json, const Strategy& strategy)
{
    StageLayout entry{.stage = jsonCount(jsonMember(json, "stage", "an entry"), "stage", 0)};
    if (entry.stage >= strategy.stages)
        throw InputError("scene-invalid",
                         fmt::format("an entry is in stage {} of a model with {}", entry.stage, strategy.stages));
    if (json.contains("layout"))
        entry.layout = std::make_shared<Layout>(parseLayout(jsonString(json["layout"], "layout"))
                                                    .layout.startingAt(entry.stage * strategy.devicesPerStage));
    else
        entry.fault =
            std::make_shared<Finding>(findingFromJson(jsonMember(json, "fault", "an entry without a layout")));
    if (json.contains("written"))
        entry.written = std::make_shared<MindSporeLayout>(writtenFromJson(json["written"]));
    return entry;
}

Parameter parameterFromJson(const Json& json, const std::vector<StageLayout>& entries)
{
    Parameter parameter{.name = jsonString(jsonMember(json, "name", "a parameter"), "name"),
                        .tensor = parseTensorType(jsonString(jsonMember(json, "tensor", "a parameter"), "tensor")),
                        .notes = jsonStrings(listOr(json, "notes"), "notes")};
    for (const Index index : jsonIntegers(jsonMember(json, "entries", "a parameter"), "entries")) {
        if (index < 0 || index >= std::ssize(entries))
            throw InputError("scene-invalid", fmt::format("parameter {} refers to entry {} of {}", parameter.name,
                                                          index, entries.size()));
        parameter.stages.push_back(entries[index]);
        if (entries[index].layout && parameter.tensor.shape) [[maybe_unused]]
            const Sharding fits(*entries[index].layout, *parameter.tensor.shape);
    }
    if (parameter.stages.empty())
        throw InputError("scene-invalid", fmt::format("parameter {} has no entry", parameter.name));
    std::ranges::stable_sort(parameter.stages, {}, &StageLayout::stage);
    return parameter;
}

} // namespace

std::vector<std::string> jsonStrings(const Json& value, std::string_view what)
{
    std::vector<std::string> strings;
    for (const Json& entry : jsonList(value, what))
        strings.push_back(jsonString(entry, what));
    return strings;
}

Index jsonCount(const Json& value, std::string_view what, Index least)
{
    const Index count = jsonInteger(value, what);
    if (count < least || count > limits::devices)
        throw InputError("scene-invalid", fmt::format("{} is {}; it must be from {} to {}", what, count, least,
                                                      numberText(limits::devices)));
    return count;
}

Finding findingFromJson(const Json& json)
{
    const auto text = [&](const char* key) { return jsonString(jsonMember(json, key, "a finding"), key); };
    Finding finding{.code = text("code"),
                    .parameters = jsonStrings(listOr(json, "parameters"), "parameters"),
                    .message = text("message"),
                    .remedy = text("remedy")};
    if (!jsonMember(json, "file", "a finding").is_null())
        finding.file = text("file");
    for (const Severity severity : {Severity::Note, Severity::Warning})
        finding.severity = text("severity") == nameOf(severity) ? severity : finding.severity;
    return finding;
}

Json writtenJson(const MindSporeLayout& written)
{
    return {
        {"dev_matrix", written.devMatrix},        {"tensor_map", written.tensorMap},        {"nested", written.nested},
        {"opt_shard_step", written.optShardStep}, {"opt_shard_size", written.optShardSize}, {"field", written.field},
        {"param_split_shape", written.splitRows}};
}

MindSporeLayout writtenFromJson(const Json& json)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "written"); };
    return {.devMatrix = jsonIntegers(member("dev_matrix"), "dev_matrix"),
            .tensorMap = shapesFromJson(member("tensor_map"), "tensor_map"),
            .nested = member("nested") == true,
            .optShardStep = jsonInteger(member("opt_shard_step"), "opt_shard_step"),
            .optShardSize = jsonInteger(member("opt_shard_size"), "opt_shard_size"),
            .field = jsonInteger(member("field"), "field"),
            .splitRows = jsonIntegers(member("param_split_shape"), "param_split_shape")};
}

Json modelJson(const Strategy& strategy)
{
    Json entries = Json::array();
    Json parameters = Json::array();
    std::map<std::tuple<Index, const void*, const void*, const void*>, std::size_t> known;
    for (const Parameter& parameter : strategy.parameters) {
        Json json{{"name", parameter.name}, {"tensor", tensorTypeText(parameter.tensor)}, {"entries", Json::array()}};
        for (const StageLayout& entry : parameter.stages) {
            const auto [place, added] = known.try_emplace(
                {entry.stage, entry.layout.get(), entry.fault.get(), entry.written.get()}, entries.size());
            if (added)
                entries.push_back(entryJson(entry));
            json["entries"].push_back(place->second);
        }
        if (!parameter.notes.empty())
            json["notes"] = parameter.notes;
        parameters.push_back(std::move(json));
    }
    Json operators = Json::array();
    for (const OperatorStrategy& op : strategy.operators)
        operators.push_back({{"name", op.name}, {"stage", op.stage}, {"strategy", op.strategy}});
    return {{"name", (strategy.path.parent_path().filename() / strategy.path.filename()).string()},
            {"stages", strategy.stages},
            {"devices_per_stage", strategy.devicesPerStage},
            {"entries", std::move(entries)},
            {"parameters", std::move(parameters)},
            {"operators", std::move(operators)},
            {"findings", findingsJson(strategy.findings)},
            {"guess", strategy.guess},
            {"tensor_source", strategy.tensorSource}};
}

Strategy modelFromJson(const Json& json)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the model"); };
    Strategy strategy{.path = jsonString(member("name"), "name"),
                      .devicesPerStage = jsonCount(member("devices_per_stage"), "devices_per_stage", 1),
                      .stages = jsonCount(member("stages"), "stages", 1),
                      .tensorSource = jsonString(member("tensor_source"), "tensor_source"),
                      .format = StrategyFormat::Derived,
                      .guess = jsonString(member("guess"), "guess")};
    jsonCount(strategy.devices(), "the number of devices", 1);
    std::vector<StageLayout> entries;
    for (const Json& entry : listOr(json, "entries"))
        entries.push_back(entryFromJson(entry, strategy));
    for (const Json& parameter : listOr(json, "parameters"))
        strategy.parameters.push_back(parameterFromJson(parameter, entries));
    std::ranges::sort(strategy.parameters, naturalLess, &Parameter::name);
    assignRoles(strategy);
    for (const Json& op : listOr(json, "operators")) {
        strategy.operators.push_back(
            {.name = jsonString(jsonMember(op, "name", "an operator"), "name"),
             .stage = jsonInteger(jsonMember(op, "stage", "an operator"), "stage"),
             .strategy = shapesFromJson(jsonMember(op, "strategy", "an operator"), "strategy")});
    }
    for (const Json& finding : listOr(json, "findings"))
        strategy.findings.push_back(findingFromJson(finding));
    return strategy;
}

} // namespace shardscope
