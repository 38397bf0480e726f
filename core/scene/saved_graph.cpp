#include "core/scene/saved_graph.h"

#include "core/base/json.h"
#include "core/graph/graph_file.h"
#include "core/scene/program_json.h"

#include <algorithm>
#include <limits>
#include <map>

namespace shardscope {
namespace {

Json amountJson(const std::optional<Total>& amount)
{
    return amount && *amount <= std::numeric_limits<Index>::max() ? Json(static_cast<Index>(*amount)) : Json();
}

std::optional<Total> amountOf(const Json& value)
{
    return value.is_null() ? std::nullopt : std::optional<Total>(std::max<Index>(0, jsonInteger(value, "a size")));
}

Json compiledJson(const Graph& graph, const CompiledCollective& each)
{
    return {{"op", each.primitive},
            {"group", each.group.ranks},
            {"group_name", each.group.name},
            {"pass", each.pass()},
            {"runs", each.runs},
            {"dtype", each.dtype.value_or(DType()).name},
            {"bytes", amountJson(each.bytes)},
            {"result_bytes", amountJson(each.resultBytes)},
            {"received", amountJson(each.received)},
            {"scope", each.scope},
            {"line", each.line},
            {"cell", each.cell},
            {"parameter", each.parameter ? graph.tensors[*each.parameter].name : ""},
            {"forward_op", each.forwardPrimitive}};
}

CompiledCollective compiledOf(const Json& json, const std::map<std::string, TensorId>& parameters)
{
    const auto member = [&](std::string_view key) -> const Json& {
        return jsonMember(json, key, "a compiled collective");
    };
    const auto text = [&](std::string_view key) { return jsonString(member(key), key); };
    const auto parameter = parameters.find(text("parameter"));
    CompiledCollective each{
        .primitive = text("op"),
        .group = DumpedGroup{.name = text("group_name"), .ranks = jsonIntegers(member("group"), "group")},
        .backward = text("pass") == "backward",
        .recomputed = text("pass") == "recomputed",
        .runs = std::clamp<Index>(jsonInteger(member("runs"), "runs"), 1, limits::devices),
        .dtype = findDType(text("dtype")),
        .bytes = amountOf(member("bytes")),
        .resultBytes = amountOf(member("result_bytes")),
        .received = amountOf(member("received")),
        .scope = text("scope"),
        .line = jsonInteger(member("line"), "line"),
        .cell = text("cell"),
        .parameter = parameter == parameters.end() ? std::nullopt : std::optional(parameter->second),
        .forwardPrimitive = text("forward_op")};
    std::erase_if(each.group.ranks, [](Rank rank) { return rank < 0 || rank >= limits::devices; });
    std::ranges::sort(each.group.ranks);
    return each;
}

constexpr std::array graphPartNames{"collectives", "operators", "arguments"};

Json pageViewJson(const GraphPageView& page)
{
    return {{"part", graphPartNames.at(static_cast<std::size_t>(page.part))},
            {"details", page.details},
            {"largest_first", page.order == CollectiveOrder::Largest},
            {"collective", page.collective ? Json(*page.collective) : Json()}};
}

GraphPageView pageViewOf(const Json& json, const GraphSource& source)
{
    const std::string part = jsonString(jsonMember(json, "part", "the Graph page's view"), "part");
    const auto* name = std::ranges::find(graphPartNames, part);
    if (name == graphPartNames.end())
        throw InputError("scene-invalid", "the Graph page has no part called \"" + part + '"');
    GraphPageView page{.part = static_cast<GraphPageView::Part>(name - graphPartNames.begin()),
                       .details = json.value("details", Json()) != false,
                       .order = json.value("largest_first", Json()) == true ? CollectiveOrder::Largest
                                                                            : CollectiveOrder::Program};
    Index count = source.compiled ? std::ssize(*source.compiled) : 0;
    if (source.program)
        count = std::ssize(source.program->collectives);
    if (const Json* selected = optionalMember(json, "collective")) {
        if (const Index index = jsonInteger(*selected, "collective"); index >= 0 && index < count)
            page.collective = index;
    }
    return page;
}

} // namespace

GraphPageView GraphPageView::firstOf(const GraphSource& source)
{
    GraphPageView page{.part = source.isCompiled() ? Part::Collectives : Part::Operators, .details = !source.fromDumps};
    if (source.program) {
        const std::vector<xla::Collective>& all = source.program->collectives;
        const auto wasteful = std::ranges::find_if(all, [](const auto& each) { return !each.waste.empty(); });
        if (wasteful != all.end())
            page.collective = wasteful - all.begin();
    }
    return page;
}

std::string savedGraphText(const GraphSource& source, const Graph& graph, const OutlineView& view,
                           std::optional<OperatorId> selected, const std::optional<GraphPageView>& page)
{
    Json json{{"name", source.title},
              {"graph", parseJson(graphText(graph))},
              {"rank", source.rank},
              {"open", view.open},
              {"fold", view.foldRepeats},
              {"gradients", view.gradients},
              {"selected", selected ? graph.operators[*selected].name : ""}};
    if (source.compiled) {
        json["compiled"] = Json::array();
        for (const CompiledCollective& each : *source.compiled)
            json["compiled"].push_back(compiledJson(graph, each));
    }
    if (source.program)
        json["program"] = savedProgramJson(*source.program);
    if (page)
        json["page"] = pageViewJson(*page);
    return jsonText(json);
}

SavedGraph parseSavedGraph(std::string_view text, const Path& examples)
{
    const Json json = parseJson(text);
    const auto word = [&](const char* key) { return json.contains(key) ? jsonString(json[key], key) : std::string(); };
    SavedGraph saved;
    saved.selected = word("selected");
    GraphSource& source = saved.source;
    if (json.contains("example"))
        source = openGraph(examples / Path(word("example")).filename());
    else
        source = {.title = word("name"),
                  .graph = parseGraph(jsonText(jsonMember(json, "graph", "the Graph page's state")))};
    if (json.contains("program")) {
        source.program = savedProgramOf(json["program"]);
        source.graph = {.stages = {source.program->devices}};
    }
    if (json.contains("rank"))
        source.rank = std::clamp<Index>(jsonInteger(json["rank"], "rank"), 0, source.graph.devices() - 1);

    OutlineView& view = saved.view = json.contains("open") ? OutlineView() : firstViewOf(source.graph);
    for (const Json& scope : json.value("open", Json::array()))
        view.open.insert(jsonString(scope, "each open cell"));
    view.foldRepeats = json.value("fold", Json()) != false;
    view.gradients = json.value("gradients", Json()) == true;

    if (json.contains("compiled") && !source.program) {
        std::map<std::string, TensorId> parameters;
        for (const GraphOperator& node : source.graph.operators) {
            for (const TensorId input : node.inputs)
                parameters.emplace(source.graph.tensors[input].name, input);
        }
        source.compiled.emplace();
        for (const Json& each : json["compiled"])
            source.compiled->push_back(compiledOf(each, parameters));
    }
    // A scene of an earlier release has no such key. It showed the operators, with their details.
    if (json.contains("page"))
        saved.page = pageViewOf(json["page"], source);
    else if (!source.program)
        saved.page = GraphPageView();
    return saved;
}

} // namespace shardscope
