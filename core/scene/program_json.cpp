#include "core/scene/program_json.h"

#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// The members of one object of a saved program.
struct SavedMembers {
    const Json& json;

    const Json& at(std::string_view key) const { return jsonMember(json, key, "a saved program"); }
    const Json& list(std::string_view key) const { return jsonList(at(key), key); }
    std::string text(std::string_view key) const { return jsonString(at(key), key); }
    bool flag(std::string_view key) const { return at(key) == true; }
    Index number(std::string_view key, Index most = Index{1} << 62) const
    {
        const Index value = jsonInteger(at(key), key);
        if (value < 0 || value > most)
            throw InputError("scene-invalid", fmt::format("{} is {}, but it must be from 0 to {}", key, value, most));
        return value;
    }
};

Json programTensorJson(const xla::Tensor& tensor)
{
    return {{"name", tensor.name},
            {"dtype", tensor.dtype.value_or(DType()).name},
            {"shape", tensor.sharding.shape()},
            {"layout", layoutText(tensor.sharding.layout())}};
}

Sharding savedSharding(const std::string& layout, const Shape& shape)
{
    return {parseLayout(layout, std::ssize(shape)).layout, shape};
}

xla::Tensor programTensorOf(const SavedMembers& saved)
{
    return {saved.text("name"), findDType(saved.text("dtype")),
            savedSharding(saved.text("layout"), jsonIntegers(saved.at("shape"), "shape"))};
}

Json programTensorsJson(const std::vector<xla::Tensor>& tensors)
{
    Json list = Json::array();
    std::ranges::transform(tensors, std::back_inserter(list), programTensorJson);
    return list;
}

std::vector<xla::Tensor> programTensorsOf(const Json& list)
{
    std::vector<xla::Tensor> tensors;
    for (const Json& each : list)
        tensors.push_back(programTensorOf({each}));
    return tensors;
}

Json savedChangeJson(const xla::Change& change)
{
    return {{"before", programTensorJson(change.before)},
            {"after", layoutText(change.after)},
            {"through_whole", change.throughWhole},
            {"received", change.received},
            {"least", change.least ? Json(*change.least) : Json()}};
}

xla::Change savedChangeOf(const SavedMembers& saved)
{
    const xla::Tensor before = programTensorOf({saved.at("before")});
    return {before, savedSharding(saved.text("after"), before.sharding.shape()).layout(), saved.flag("through_whole"),
            saved.number("received"),
            optionalMember(saved.json, "least") ? std::optional(saved.number("least")) : std::nullopt};
}

Json savedCollectiveJson(const xla::Collective& each, std::size_t groups)
{
    Json waste = Json::array();
    for (const auto& [rule, operand, kept] : each.waste)
        waste.push_back({{"rule", rule->code}, {"operand", operand}, {"kept", kept ? Json(*kept) : Json()}});
    return {{"name", each.name},
            {"line", each.line},
            {"op", each.op()},
            {"groups", groups},
            {"operands", each.operands},
            {"results", each.results},
            {"dtype", each.dtype.value_or(DType()).name},
            {"bytes", each.bytes},
            {"result_bytes", each.resultBytes},
            {"runs", each.runs},
            {"runs_known", each.runsKnown},
            {"in_branch", each.inBranch},
            {"op_name", each.opName},
            {"source", each.source},
            {"borrows_name", each.borrowsName},
            {"argument", each.argument},
            {"scattered", each.scattered},
            {"waste", std::move(waste)},
            {"feeds", each.feeds},
            {"change", each.change ? savedChangeJson(*each.change) : Json()},
            {"operation", programTensorsJson(each.operationTensors)}};
}

xla::Waste savedWasteOf(const SavedMembers& saved, Index results)
{
    const auto* rule = std::ranges::find(xla::wasteRules, saved.text("rule"), &xla::WasteRule::code);
    if (rule == xla::wasteRules.end())
        throw InputError("scene-invalid", fmt::format("there is no rule \"{:.60}\"", saved.text("rule")));
    const Json* kept = optionalMember(saved.json, "kept");
    return {*rule, saved.number("operand", results - 1),
            kept != nullptr && kept->is_number() ? std::optional(kept->get<double>()) : std::nullopt};
}

xla::Collective savedCollectiveOf(const SavedMembers& saved,
                                  const std::vector<std::shared_ptr<const xla::Groups>>& groups)
{
    const std::optional<StepKind> kind = xla::collectiveKind(saved.text("op"));
    if (!kind || saved.list("operands").empty() || saved.list("results").empty())
        throw InputError("scene-invalid", "a collective of the saved program has no kind, no operand or no result");
    xla::Collective each{.name = saved.text("name"),
                         .line = saved.number("line"),
                         .kind = *kind,
                         .groups = groups[saved.number("groups", std::ssize(groups) - 1)],
                         .operands = jsonStrings(saved.at("operands"), "operands"),
                         .results = jsonStrings(saved.at("results"), "results"),
                         .dtype = findDType(saved.text("dtype")),
                         .bytes = saved.number("bytes"),
                         .resultBytes = saved.number("result_bytes"),
                         .runs = saved.number("runs", xla::mostRuns),
                         .runsKnown = saved.flag("runs_known"),
                         .inBranch = saved.flag("in_branch"),
                         .opName = saved.text("op_name"),
                         .source = jsonStrings(saved.at("source"), "source"),
                         .borrowsName = saved.flag("borrows_name"),
                         .argument = saved.text("argument"),
                         .scattered = jsonIntegers(saved.at("scattered"), "scattered"),
                         .feeds = saved.text("feeds"),
                         .operationTensors = programTensorsOf(saved.list("operation"))};
    for (const Json& waste : saved.list("waste"))
        each.waste.push_back(savedWasteOf({waste}, std::ssize(each.results)));
    if (const Json* change = optionalMember(saved.json, "change"))
        each.change = savedChangeOf({*change});
    return each;
}

} // namespace

Json savedProgramJson(const xla::Program& program)
{
    Json json{{"name", program.name},
              {"backend", program.backend},
              {"devices", program.devices},
              {"mesh", program.mesh ? fieldsOf(Layout(*program.mesh, {})).mesh : ""},
              {"mesh_origin", program.meshOrigin},
              {"device_order", program.deviceOrder},
              {"arguments", programTensorsJson(program.arguments)}};
    json["groups"] = json["collectives"] = json["unread"] = Json::array();
    std::map<const xla::Groups*, std::size_t> numbers;
    for (const xla::Collective& each : program.collectives) {
        const auto [number, isNew] = numbers.try_emplace(each.groups.get(), numbers.size());
        if (isNew)
            json["groups"].push_back({{"text", each.groups->text()}, {"pairs", each.groups->arePairs()}});
        json["collectives"].push_back(savedCollectiveJson(each, number->second));
    }
    for (const auto& [what, count, isKernel] : program.unread)
        json["unread"].push_back({{"what", what}, {"count", count}, {"kernel", isKernel}});
    return json;
}

xla::Program savedProgramOf(const Json& json)
{
    const SavedMembers saved{json};
    xla::Program program{.name = saved.text("name"),
                         .backend = saved.text("backend"),
                         .devices = std::max<Index>(1, saved.number("devices", limits::devices)),
                         .deviceOrder = jsonIntegers(saved.at("device_order"), "device_order"),
                         .arguments = programTensorsOf(saved.list("arguments"))};
    if (!saved.text("mesh").empty())
        program.setMesh(parseMesh(saved.text("mesh")), saved.text("mesh_origin"));
    std::vector<std::shared_ptr<const xla::Groups>> groups;
    for (const Json& each : saved.list("groups")) {
        const SavedMembers own{each};
        groups.push_back(std::make_shared<const xla::Groups>(own.text("text"), own.flag("pairs"), program.devices));
    }
    for (const Json& each : saved.list("collectives"))
        program.collectives.push_back(savedCollectiveOf({each}, groups));
    for (const Json& each : saved.list("unread")) {
        const SavedMembers own{each};
        program.unread.push_back({own.text("what"), own.number("count"), own.flag("kernel")});
    }
    return program;
}

} // namespace shardscope
