#include "app/graph_json.h"

#include "app/console.h"

namespace shardscope {
namespace {

using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

Json bytesJson(const std::optional<Total>& bytes)
{
    return bytes ? totalJson(*bytes) : Json();
}

Json operatorScoreJson(const Score& score)
{
    return {{"computation", score.computation},
            {"forward", score.forward},
            {"backward", score.backward},
            {"communication", score.communication},
            {"total", score.total()}};
}

Json mapsJson(std::span<const Sharding> shardings)
{
    Json maps = Json::array();
    for (const Sharding& sharding : shardings) {
        Json map = Json::array();
        const MindSporeLayout written = *spellForMindSpore(sharding.layout());
        for (const std::vector<Index>& axes : written.tensorMap)
            map.push_back(axes.size() == 1 ? Json(axes[0]) : Json(axes));
        maps.push_back(std::move(map));
    }
    return maps;
}

Json placementJson(const GraphOperator& node, const OperatorAnalysis& result)
{
    const OperatorPlacement& placement = *result.placement;
    // MindSpore gives OneHot's on and off values no map.
    const bool indicesOnly = result.rule && result.rule == findRule("OneHot") && !placement.inputs.empty();
    return {{"op", node.type},
            {"stage", node.stage},
            {"strategy", placement.strategy},
            {"dev_matrix", placement.mesh.sizes()},
            {"input_maps", mapsJson(std::span(placement.inputs).first(indicesOnly ? 1 : placement.inputs.size()))},
            {"output_maps", mapsJson(placement.outputs)},
            {"score", result.score ? operatorScoreJson(*result.score) : Json()}};
}

void addOperators(Json& object, const GraphModel& model)
{
    for (const char* key : {"operators", "not_analysed", "invalid"})
        object[key] = Json::object();
    object["redistributions"] = Json::array();
    for (OperatorId id = 0; id < model.graph->operators.size(); ++id) {
        const GraphOperator& node = model.graph->operators[id];
        const OperatorAnalysis& result = model.analysis.operators[id];
        if (result.status == Status::Placed)
            object["operators"][node.name] = placementJson(node, result);
        else if (result.status != Status::Follows)
            object[result.status == Status::Invalid ? "invalid" : "not_analysed"][node.name] = {
                {"op", node.type},
                {"reason", result.reason},
                {"source", node.source.empty() ? Json() : Json(node.source)}};
        for (std::size_t input = 0; input < node.inputs.size(); ++input) {
            const Redistribution* edge = result.edges[input].get();
            if (!edge || edge->plan.traffic.busiest == 0)
                continue;
            const int bytes = model.analysis.tensors[node.inputs[input]].dtype.bytes;
            object["redistributions"].push_back(
                {{"tensor", model.graph->tensors[node.inputs[input]].name},
                 {"operator", node.name},
                 {"received", totalJson(edge->plan.traffic.busiest * bytes)},
                 {"collective_planner", edge->leastBusiest ? totalJson(*edge->leastBusiest * bytes) : Json()}});
        }
    }
}

void addTensors(Json& object, const GraphModel& model, Rank rank)
{
    for (const char* key : {"slices", "local_shapes", "mirror_groups"})
        object[key] = Json::object();
    const Index stage = model.graph->stageOf(rank);
    for (TensorId id = 0; id < model.graph->tensors.size(); ++id) {
        const GraphTensor& given = model.graph->tensors[id];
        const TensorAnalysis& tensor = model.analysis.tensors[id];
        if (const std::optional<Sharding> shown = given.producer ? tensor.onOwnShape() : std::nullopt)
            object["local_shapes"][given.name] = shown->largestLocalShape();
        if (!tensor.stored || tensor.stage != stage)
            continue;
        Json& slice = object["slices"][given.name] = Json::array();
        const Region region = *tensor.stored->regionOf(rank - model.graph->firstRank(stage));
        for (const Ranges& ranges : region)
            slice.push_back({ranges.front().begin, ranges.back().end});
        if (given.trainable)
            object["mirror_groups"][given.name] = Json::array();
    }
}

void addCollectives(Json& object, const GraphModel& model, Rank rank)
{
    for (const char* key : {"collectives", "collective_details", "parameter_collectives", "sends"})
        object[key] = Json::array();
    const Index stage = model.graph->stageOf(rank);
    for (const Collective& collective : model.analysis.collectives) {
        const std::string& tensor = model.graph->tensors[collective.tensor].name;
        Json details{{"operator", model.graph->operators[collective.at].name},
                     {"tensor", tensor},
                     {"bytes", totalJson(collective.bytes)},
                     {"received", totalJson(collective.received)},
                     {"text", collective.reason}};
        if (collective.why == Why::Pipeline) {
            details.update(
                {{"from_stage", model.analysis.tensors[collective.tensor].stage}, {"to_stage", collective.stage}});
            object["sends"].push_back(std::move(details));
            continue;
        }
        if (collective.stage != stage)
            continue;
        Json entry{{"op", primitiveName(collective.kind)},
                   {"why", nameOf(collective.why)},
                   {"group", groupOf(*model.graph, collective, rank)}};
        if (collective.why == Why::Forward || collective.why == Why::Redistribution) {
            object["collectives"].push_back(std::move(entry));
            object["collective_details"].push_back(std::move(details));
            continue;
        }
        if (collective.kind == StepKind::AllReduce)
            object["mirror_groups"][tensor] = entry["group"];
        entry.update(details);
        object["parameter_collectives"].push_back(std::move(entry));
    }
}

void addCompiled(Json& object, const std::vector<CompiledCollective>& compiled)
{
    object["compiled_collectives"] = object["compiled_sends"] = Json::array();
    for (const CompiledCollective& each : compiled)
        object[each.isTransfer() ? "compiled_sends" : "compiled_collectives"].push_back(
            {{"op", each.primitive},
             {"group", each.group.ranks.empty() ? Json() : Json(each.group.ranks)},
             {"group_size", each.group.size > 0 ? Json(each.group.size) : Json()},
             {"members_known", each.group.membersKnown()},
             {"pass", each.backward ? "backward" : "forward"},
             {"recomputed", each.recomputed},
             {"runs", each.runs},
             {"dtype", each.dtype ? Json(each.dtype->name) : Json()},
             {"bytes", bytesJson(each.bytes)},
             {"result_bytes", bytesJson(each.resultBytes)},
             {"received", bytesJson(each.received)},
             {"scope", each.scope},
             {"line", each.line}});
}

Json choicesJson(const Choices& choices)
{
    Json list = Json::array();
    for (const Choice& choice : choices.ranked)
        list.push_back({{"strategy", choice.strategy},
                        {"out_strategy", choice.outStrategy ? Json(*choice.outStrategy) : Json()},
                        {"searched", choice.searched},
                        {"repeats", choice.repeats},
                        {"score", choice.score ? Json(*choice.score) : Json()},
                        {"forward_bytes", totalJson(choice.forwardBytes)},
                        {"gradient_bytes", totalJson(choice.gradientBytes)}});
    return list;
}

} // namespace

Json compiledTrafficJson(const GraphModel& model)
{
    Json list = Json::array();
    for (const auto& [axis, dtype, bytes, unknown] : trafficByAxis(model.compiled))
        list.push_back({{"axis", axis.empty() ? Json() : Json(axis)},
                        {"dtype", dtype.empty() ? Json() : Json(dtype)},
                        {"received", totalJson(bytes)},
                        {"unknown", unknown}});
    return list;
}

Json graphJson(const GraphModel& model, Rank rank, const std::optional<Choices>& choices)
{
    Json object{{"valid", model.analysis.valid()},
                {"devices", model.graph->devices()},
                {"stages", model.graph->stages},
                {"rank", rank},
                {"degrees", model.degrees ? degreesJson(model.degrees->degrees) : Json()},
                {"gradients_known", model.knowsGradientsOf(rank)},
                {"score", operatorScoreJson(model.analysis.score())}};
    addOperators(object, model);
    addTensors(object, model, rank);
    addCollectives(object, model, rank);
    if (model.source->compiled) {
        addCompiled(object, *model.source->compiled);
        object["compiled_traffic"] = compiledTrafficJson(model);
        object["compiled_rank"] = model.source->rank;
    }
    if (choices) {
        object["strategies"] = choicesJson(*choices);
        object["strategies_truncated"] = choices->truncated;
    }
    return object;
}

} // namespace shardscope
