#include "core/scene/model_json.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/layout/sharding.h"
#include "core/model/names.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include "core/scene/description_json.h"
#include "core/targets/targets.h"
#include <algorithm>
#include <fmt/ranges.h>
#include <map>

namespace shardscope {
namespace {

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
    if (entry.error)
        json["fault"] = savedFindingJson(*entry.error);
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
        entry.error =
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
    // Release 0.1 saved this fact only as a note.
    const auto oldNotes = std::erase_if(
        parameter.notes, [](const std::string& note) { return note.starts_with("The map may be flattened:"); });
    parameter.mayBeFlattened = oldNotes > 0 || json.value("may_be_flattened", Json()) == true;
    for (const Index index : jsonIntegers(jsonMember(json, "entries", "a parameter"), "entries"))
        parameter.stages.edit().push_back({.stage = index});
    if (parameter.stages.empty())
        throw InputError("scene-invalid", fmt::format("parameter {} has no entry", parameter.name));
    return parameter;
}

/// In the order of StrategyFormat.
constexpr auto formatNames = std::to_array<std::string_view>({"protobuf", "json", "metadata", "operators", "groups"});

StrategyFormat formatFromJson(const Json& json)
{
    const std::string name = jsonString(json, "format");
    const auto* const found = std::ranges::find(formatNames, name);
    if (found == formatNames.end())
        throw InputError("scene-invalid",
                         fmt::format("format is \"{:.40}\"; it must be one of {}", name, fmt::join(formatNames, ", ")));
    return static_cast<StrategyFormat>(found - formatNames.begin());
}

Json savedOperatorJson(const OperatorStrategy& op)
{
    Json json{{"name", op.name}, {"stage", op.stage}, {"strategy", op.strategy}};
    if (!op.outStrategy.empty())
        json["out_strategy"] = op.outStrategy;
    for (const OperatorLayout& layout : op.layouts)
        json["layouts"].push_back({{"output", layout.output},
                                   {"position", layout.position},
                                   {"written", writtenJson(layout.written)},
                                   {"axis_names", layout.axisNames},
                                   {"interleaved", layout.interleaved}});
    return json;
}

OperatorStrategy operatorFromJson(const Json& json)
{
    OperatorStrategy op{.name = jsonString(jsonMember(json, "name", "an operator"), "name"),
                        .stage = jsonInteger(jsonMember(json, "stage", "an operator"), "stage"),
                        .strategy = shapesFromJson(jsonMember(json, "strategy", "an operator"), "strategy"),
                        .outStrategy = shapesFromJson(listOr(json, "out_strategy"), "out_strategy")};
    for (const Json& layout : listOr(json, "layouts")) {
        const auto member = [&](const char* key) -> const Json& {
            return jsonMember(layout, key, "an operator's layout");
        };
        op.layouts.push_back({.output = member("output") == true,
                              .position = jsonInteger(member("position"), "position"),
                              .written = writtenFromJson(member("written")),
                              .axisNames = jsonStrings(member("axis_names"), "axis_names"),
                              .interleaved = member("interleaved") == true});
    }
    return op;
}

RankGroup groupFromJson(const Json& json)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "a group"); };
    return {jsonString(member("name"), "name"), jsonIntegers(member("ranks"), "ranks"), member("stand_ins") == true};
}

Provenance provenanceFromJson(const Json& json, bool hasTensors)
{
    // Release 0.1 did not save this key.
    const bool knowsDevices = json.value("devices_known", Json(hasTensors)) == true;
    if (const Json* format = optionalMember(json, "foreign")) {
        const auto member = [&](const char* key) -> const Json& { return jsonMember(*format, key, "foreign"); };
        const LayoutSource known = member("stated") == true ? LayoutSource::Stated : LayoutSource::Inferred;
        return {.layouts = knowsDevices ? known : LayoutSource::Unknown,
                .format = jsonString(member("title"), "title"),
                .note = jsonString(member("layouts"), "layouts"),
                .arrangement = jsonString(format->value("arrangement", Json("")), "arrangement")};
    }
    if (std::string note = jsonString(jsonMember(json, "guess", "the model"), "guess"); !note.empty()) {
        // Release 0.2 saved this fact only in the sentence.
        const bool predicted = json.value("predicted", Json(note.starts_with("A prediction"))) == true;
        return {.layouts = predicted ? LayoutSource::Predicted : LayoutSource::Guessed,
                .note = std::move(note),
                .plan = jsonString(json.value("plan", Json("")), "plan")};
    }
    if (knowsDevices)
        return {LayoutSource::Stated};
    return {hasTensors ? LayoutSource::Whole : LayoutSource::Unknown};
}

Json changesJson(const ShardedModel& model)
{
    Json changes = Json::array();
    for (const auto& [name, change] : model.changes)
        changes.push_back({{"name", name},
                           {"written", change.written ? writtenJson(*change.written) : Json()},
                           {"shape", change.shape ? Json(*change.shape) : Json()},
                           {"fault", change.fault}});
    return changes;
}

void readChanges(const Json& json, ShardedModel& model)
{
    for (const Json& saved : listOr(json, "changes")) {
        const std::string name = jsonString(jsonMember(saved, "name", "a change"), "name");
        EntryChange& change = model.changes[requireParameter(model, name).name];
        change.fault = jsonString(jsonMember(saved, "fault", "a change"), "fault");
        if (const Json* written = optionalMember(saved, "written"))
            change.written = std::make_shared<const MindSporeLayout>(writtenFromJson(*written));
        if (const Json* shape = optionalMember(saved, "shape"))
            change.shape = jsonIntegers(*shape, "shape");
    }
}

void placeInStage(StageLayout& entry, const ShardedModel& model)
{
    if (entry.stage >= model.stages.count)
        throw InputError("scene-invalid",
                         fmt::format("an entry is in stage {} of a model with {}", entry.stage, model.stages.count));
    if (entry.layout)
        entry.layout = std::make_shared<Layout>(entry.layout->startingAt(model.stages.firstRank(entry.stage)));
}

void lookUpEntries(Parameter& parameter, const std::vector<StageLayout>& entries)
{
    for (StageLayout& entry : parameter.stages.edit()) {
        if (entry.stage < 0 || entry.stage >= std::ssize(entries))
            throw InputError("scene-invalid", fmt::format("parameter {} refers to entry {} of {}", parameter.name,
                                                          entry.stage, entries.size()));
        entry = entries[entry.stage];
        if (entry.layout && parameter.tensor.shape)
            static_cast<void>(Sharding(*entry.layout, *parameter.tensor.shape));
    }
    std::ranges::stable_sort(parameter.stages.edit(), {}, &StageLayout::stage);
}

} // namespace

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
    // The command has paths of the author's machine.
    if (finding.remedyIsCommand)
        finding.remedy = "Convert with \"shardscope convert\".";
    return findingJson(finding);
}

Degrees degreesFromJson(const Json& json)
{
    const auto degree = [&](const char* key) { return jsonCount(jsonMember(json, key, "degrees"), key, 1); };
    return {degree("dp"),
            degree("cp"),
            degree("tp"),
            degree("pp"),
            degree("ep"),
            degree("op"),
            json.contains("etp") ? degree("etp") : 1};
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

void writeModel(JsonWriter& json, const ShardedModel& model, const std::vector<Finding>& findings,
                const Progress& progress)
{
    const Provenance& provenance = model.provenance;
    json.beginObject().members({{"name", shortPath(model.path)},
                                {"stages", model.stages.count},
                                {"devices_per_stage", model.stages.devicesEach},
                                {"devices_known", provenance.knowsDevices()},
                                {"guess", provenance.isByRules() ? provenance.note : ""},
                                {"predicted", provenance.layouts == LayoutSource::Predicted},
                                {"tensor_source", model.tensorSource}});
    if (!provenance.plan.empty())
        json.key("plan").value(provenance.plan);
    if (provenance.listsSlices())
        json.key("foreign").value({{"title", provenance.format},
                                   {"layouts", provenance.note},
                                   {"stated", provenance.namesAxes()},
                                   {"arrangement", provenance.arrangement}});
    json.members(descriptionJson(model));
    if (!model.changes.empty())
        json.key("changes").value(changesJson(model));
    std::vector<StageLayout> entries;
    std::map<std::tuple<Index, const void*, const void*, const void*>, std::size_t> known;
    json.list("parameters", progress.over("Saving", model.parameters), [&](const Parameter& parameter) {
        Json saved{{"name", parameter.name}, {"tensor", tensorTypeText(parameter.tensor)}, {"entries", Json::array()}};
        for (const StageLayout& entry : parameter.stages) {
            const auto [place, added] = known.try_emplace(
                {entry.stage, entry.layout.get(), entry.error.get(), entry.written.get()}, entries.size());
            if (added)
                entries.push_back(entry);
            saved["entries"].push_back(place->second);
        }
        if (!parameter.notes.empty())
            saved["notes"] = parameter.notes;
        if (parameter.mayBeFlattened)
            saved["may_be_flattened"] = true;
        return saved;
    });
    json.list("entries", progress.over("Saving", entries), entryJson);
    if (const MindSporeRun* run = model.mindspore.get()) {
        json.key("format").value(formatNames[static_cast<std::size_t>(run->format)]);
        json.list("operators", progress.over("Saving", run->operators), savedOperatorJson);
        json.list("groups", progress.over("Saving", run->groups), [](const RankGroup& group) {
            return Json{{"name", group.name}, {"ranks", group.ranks}, {"stand_ins", group.standIns}};
        });
    }
    json.list("findings", progress.over("Saving", findings), savedFindingJson).end();
}

bool ModelReader::takes(std::string_view list)
{
    return list == "entries" || list == "parameters" || list == "operators" || list == "groups" || list == "findings";
}

void ModelReader::add(std::string_view list, const Json& element)
{
    try {
        if (m_error)
            return;
        if (list == "entries")
            m_entries.push_back(entryFromJson(element));
        else if (list == "parameters")
            m_model.parameters.push_back(parameterFromJson(element));
        else if (list == "operators")
            m_run.operators.push_back(operatorFromJson(element));
        else if (list == "groups")
            m_run.groups.push_back(groupFromJson(element));
        else
            m_model.findings.push_back(findingFromJson(element));
    } catch (const InputError& error) {
        m_error = error.finding;
    }
}

ShardedModel ModelReader::finish(const Json& json, const Progress& progress) &&
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the model"); };
    ShardedModel model = std::move(m_model);
    model.path = jsonString(member("name"), "name");
    model.stages.devicesEach = jsonCount(member("devices_per_stage"), "devices_per_stage", 1);
    model.stages.count = jsonCount(member("stages"), "stages", 1);
    model.tensorSource = jsonString(member("tensor_source"), "tensor_source");
    model.provenance = provenanceFromJson(json, !model.parameters.empty());
    jsonCount(model.devices(), "the number of devices", 1);
    const auto* const whole = std::ranges::find(wholeTargets, model.path.native(), &WholeTarget::word);
    if (whole != wholeTargets.end() && model.devices() == 1 && !model.provenance.isByRules())
        model.wholeKind = whole->kind;
    model.origin = model.wholeKind || model.provenance.isByRules() ? Origin::Made : Origin::Scene;
    if (json.contains("format"))
        m_run.format = formatFromJson(json["format"]);
    model.marksOptimizerCuts = m_run.format != StrategyFormat::Metadata;
    if (json.contains("operators"))
        model.mindspore = std::make_shared<const MindSporeRun>(std::move(m_run));
    for (const auto& item : json.items()) {
        if (takes(item.key()))
            jsonList(item.value(), item.key());
    }
    if (m_error)
        throw InputError(*m_error);
    for (StageLayout& entry : m_entries)
        placeInStage(entry, model);
    for (Parameter& parameter : progress.over("Resolving layouts", model.parameters))
        lookUpEntries(parameter, m_entries);
    sortByName(model.parameters, progress);
    assignRoles(model);
    readDescription(json, model);
    readChanges(json, model);
    return model;
}

} // namespace shardscope
