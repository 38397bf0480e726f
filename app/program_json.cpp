#include "app/program_json.h"

#include "app/console.h"
#include "app/graph_json.h"
#include "core/notation/notation.h"

namespace shardscope {
namespace {

Json programChangeJson(const xla::Program& program, const xla::Change& change)
{
    return {{"shape", change.before.sharding.shape()},
            {"from", layoutText(program.named(change.before.sharding.layout()))},
            {"to", layoutText(program.named(change.after))},
            {"received", change.received},
            {"least", orNull(change.least)}};
}

Json programCollectiveJson(const xla::Program& program, const xla::Collective& each, Rank rank)
{
    const std::vector<Rank> group = each.groups->groupOf(rank, program.mesh);
    const xla::OpName origin = each.origin();
    Json waste = Json::array();
    for (const auto& [rule, operand, kept] : each.waste)
        waste.push_back({{"code", rule->code}, {"operand", operand}, {"kept", orNull(kept)}});
    Json object{{"name", each.name},
                {"op", each.op()},
                {"group", group},
                {"group_size", group.size()},
                {"axes", orNull(program.wholeAxesOf(each))},
                {"dtype", each.dtype ? Json(each.dtype->name) : Json()},
                {"operands", each.operands},
                {"results", each.results},
                {"bytes", each.bytes},
                {"result_bytes", each.resultBytes},
                {"received", totalJson(each.received())},
                {"runs", each.runsKnown ? Json(each.runs) : Json()},
                {"in_branch", each.inBranch},
                {"source", each.source.empty() || each.borrowsName ? Json() : Json(each.source[0])},
                {"op_name", each.opName.empty() || each.borrowsName ? Json() : Json(each.opName)},
                {"pass", origin.pass},
                {"scope", origin.scope},
                {"line", each.line},
                {"argument", each.argument.empty() ? Json() : Json(each.argument)},
                {"scattered_operands", each.scattered},
                {"waste", std::move(waste)},
                {"change", each.change ? programChangeJson(program, *each.change) : Json()}};
    if (each.groups->arePairs())
        object["pairs"] = each.groups->pairs();
    return object;
}

Json argumentJson(const xla::Program& program, const xla::Tensor& argument, Rank rank)
{
    Json slice;
    if (const std::optional<Region> region = argument.sharding.regionOf(rank)) {
        slice = Json::array();
        for (const Ranges& ranges : *region)
            slice.push_back({ranges.front().begin, ranges.back().end});
    }
    return {{"name", argument.name},
            {"dtype", argument.dtype ? Json(argument.dtype->name) : Json()},
            {"shape", argument.sharding.shape()},
            {"layout", layoutText(program.named(argument.sharding.layout()))},
            {"slice", std::move(slice)}};
}

} // namespace

Json programJson(const GraphModel& model, Rank rank)
{
    const xla::Program& program = *model.source->program;
    Json object{{"valid", true},
                {"name", program.name},
                {"backend", program.backend},
                {"devices", program.devices},
                {"rank", rank},
                {"mesh", program.mesh ? Json(fieldsOf(Layout(*program.mesh, {})).mesh) : Json()},
                {"device_order", program.deviceOrder.empty() ? Json() : Json(program.deviceOrder)},
                {"compiled_traffic", compiledTrafficJson(model)},
                {"notes", program.notes()}};
    object["compiled_collectives"] = object["arguments"] = Json::array();
    object["not_analysed"] = Json::object();
    for (const xla::Collective& each : program.collectives)
        object["compiled_collectives"].push_back(programCollectiveJson(program, each, rank));
    for (const xla::Tensor& argument : program.arguments)
        object["arguments"].push_back(argumentJson(program, argument, rank));
    for (const xla::Unread& each : program.unread)
        object["not_analysed"][each.what] = each.count;
    return object;
}

} // namespace shardscope
