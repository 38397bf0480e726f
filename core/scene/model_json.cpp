#include "core/scene/model_json.h"

#include "core/base/natural_order.h"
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
        json["fault"] = savedFindingJson(*entry.fault);
    if (entry.written)
        json["written"] = writtenJson(*entry.written);
    return json;
}

StageLayout entryFromJson(const Json& json)
{
    StageLayout entry{.stage = jsonCount(jsonMember(json, "stage", "an entry"), "stage", 0)};
    if (json.contains("layout"))
        entry.layout = std::make_shared<Layout>(parseLayout(jsonString(json["layout"], "layout")).layout);
    else
        entry.fault =
            std::make_shared<Finding>(findingFromJson(jsonMember(json, "fault", "an entry without a layout")));
    if (json.contains("written"))
        entry.written = std::make_shared<MindSporeLayout>(writtenFromJson(json["written"]));
    return entry;
}

Parameter parameterFromJson(const Json& json)
{
    Parameter parameter{.name = jsonString(jsonMember(json, "name", "a parameter"), "name"),
                        .tensor = parseTensorType(jsonString(jsonMember(json, "tensor", "a parameter"), "tensor")),
                        .notes = jsonStrings(listOr(json, "notes"), "notes")};
    for (const Index index : jsonIntegers(jsonMember(json, "entries", "a parameter"), "entries"))
        parameter.stages.push_back({.stage = index});
    if (parameter.stages.empty())
        throw InputError("scene-invalid", fmt::format("parameter {} has no entry", parameter.name));
    return parameter;
}

OperatorStrategy operatorFromJson(const Json& json)
{
    return {.name = jsonString(jsonMember(json, "name", "an operator"), "name"),
            .stage = jsonInteger(jsonMember(json, "stage", "an operator"), "stage"),
            .strategy = shapesFromJson(jsonMember(json, "strategy", "an operator"), "strategy")};
}

void placeInStage(StageLayout& entry, const Strategy& strategy)
{
    if (entry.stage >= strategy.stages)
        throw InputError("scene-invalid",
                         fmt::format("an entry is in stage {} of a model with {}", entry.stage, strategy.stages));
    if (entry.layout)
        entry.layout = std::make_shared<Layout>(entry.layout->startingAt(entry.stage * strategy.devicesPerStage));
}

void lookUpEntries(Parameter& parameter, const std::vector<StageLayout>& entries)
{
    for (StageLayout& entry : parameter.stages) {
        if (entry.stage < 0 || entry.stage >= std::ssize(entries))
            throw InputError("scene-invalid", fmt::format("parameter {} refers to entry {} of {}", parameter.name,
                                                          entry.stage, entries.size()));
        entry = entries[entry.stage];
        if (entry.layout && parameter.tensor.shape)
            static_cast<void>(Sharding(*entry.layout, *parameter.tensor.shape));
    }
    std::ranges::stable_sort(parameter.stages, {}, &StageLayout::stage);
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

Json savedFindingJson(Finding finding)
{
    finding.file = shortPath(finding.file);
    return findingJson(finding);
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

void writeModel(const TextSink& sink, const Strategy& strategy, const std::vector<Finding>& findings,
                const Progress& progress)
{
    const auto writeList = [&](std::string_view key, const auto& items, const auto& jsonOf) {
        sink(fmt::format(",\"{}\":[", key));
        for (const auto& item : progress.over("Saving", items))
            sink((&item == items.data() ? "" : ",") + jsonText(jsonOf(item)));
        sink("]");
    };
    const std::string head = jsonText({{"name", shortPath(strategy.path)},
                                       {"stages", strategy.stages},
                                       {"devices_per_stage", strategy.devicesPerStage},
                                       {"guess", strategy.guess},
                                       {"tensor_source", strategy.tensorSource}});
    sink(head.substr(0, head.size() - 1));
    std::vector<StageLayout> entries;
    std::map<std::tuple<Index, const void*, const void*, const void*>, std::size_t> known;
    writeList("parameters", strategy.parameters, [&](const Parameter& parameter) {
        Json json{{"name", parameter.name}, {"tensor", tensorTypeText(parameter.tensor)}, {"entries", Json::array()}};
        for (const StageLayout& entry : parameter.stages) {
            const auto [place, added] = known.try_emplace(
                {entry.stage, entry.layout.get(), entry.fault.get(), entry.written.get()}, entries.size());
            if (added)
                entries.push_back(entry);
            json["entries"].push_back(place->second);
        }
        if (!parameter.notes.empty())
            json["notes"] = parameter.notes;
        return json;
    });
    writeList("entries", entries, entryJson);
    writeList("operators", strategy.operators, [](const OperatorStrategy& op) {
        return Json{{"name", op.name}, {"stage", op.stage}, {"strategy", op.strategy}};
    });
    writeList("findings", findings, savedFindingJson);
    sink("}");
}

bool ModelReader::takes(std::string_view list)
{
    return list == "entries" || list == "parameters" || list == "operators" || list == "findings";
}

void ModelReader::add(std::string_view list, const Json& element)
{
    try {
        if (m_complaint)
            return;
        if (list == "entries")
            m_entries.push_back(entryFromJson(element));
        else if (list == "parameters")
            m_strategy.parameters.push_back(parameterFromJson(element));
        else if (list == "operators")
            m_strategy.operators.push_back(operatorFromJson(element));
        else
            m_strategy.findings.push_back(findingFromJson(element));
    } catch (const InputError& error) {
        m_complaint = error.finding;
    }
}

Strategy ModelReader::finish(const Json& json, const Progress& progress) &&
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the model"); };
    Strategy strategy = std::move(m_strategy);
    strategy.path = jsonString(member("name"), "name");
    strategy.devicesPerStage = jsonCount(member("devices_per_stage"), "devices_per_stage", 1);
    strategy.stages = jsonCount(member("stages"), "stages", 1);
    strategy.tensorSource = jsonString(member("tensor_source"), "tensor_source");
    strategy.format = StrategyFormat::Derived;
    strategy.guess = jsonString(member("guess"), "guess");
    jsonCount(strategy.devices(), "the number of devices", 1);
    for (const auto& item : json.items()) {
        if (takes(item.key()))
            jsonList(item.value(), item.key());
    }
    if (m_complaint)
        throw InputError(*m_complaint);
    for (StageLayout& entry : m_entries)
        placeInStage(entry, strategy);
    for (Parameter& parameter : progress.over("Resolving layouts", strategy.parameters))
        lookUpEntries(parameter, m_entries);
    sortByName(strategy.parameters, progress);
    assignRoles(strategy);
    return strategy;
}

} // namespace shardscope
