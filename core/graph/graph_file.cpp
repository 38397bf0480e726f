#include "core/graph/graph_file.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/graph/rules.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

using TensorRole = GraphTensor::Role;

constexpr const char* dynamicShape = "dynamic";

InputError malformed(std::string message, std::string remedy = {})
{
    return {"graph-invalid", std::move(message), std::move(remedy)};
}

/// Runs `read`, and adds the node's name to any complaint.
template <typename Read>
void about(std::string_view kind, const std::string& name, Read read)
{
    try {
        read();
    } catch (const InputError& error) {
        Finding finding = error.finding;
        finding.message = fmt::format("{} {}: {}", kind, name, finding.message);
        finding.parameters = {name};
        throw InputError(std::move(finding));
    }
}

const Json& listOf(const Json& value, std::string_view what)
{
    if (!value.is_array())
        throw malformed(fmt::format("{} must be a list", what));
    return value; // NOLINT(bugprone-return-const-ref-from-parameter): always part of a document that lives on
}

bool flagOf(const Json& object, std::string_view key, bool fallback = false)
{
    const Json* value = optionalMember(object, key);
    if (value && !value->is_boolean())
        throw malformed(fmt::format("{} must be true or false", key));
    return value ? value->get<bool>() : fallback;
}

ShardStrategy listsOfIntegers(const Json& value, std::string_view what)
{
    if (!value.is_array() || !std::ranges::all_of(value, &Json::is_array))
        throw malformed(fmt::format("{} must be lists of integers, such as [[2, 4], [4, 1]], but is {:.60}", what,
                                    jsonText(value)));
    ShardStrategy lists;
    for (const Json& list : value)
        lists.push_back(jsonIntegers(list, fmt::format("a list in {}", what)));
    return lists;
}

Attributes readAttributes(const Json& object)
{
    if (!object.is_object())
        throw malformed("attrs must be an object");
    Attributes attributes;
    for (const auto& [name, value] : object.items()) {
        const std::string what = "the attribute " + name;
        if (value.is_boolean())
            attributes[name] = value.get<bool>();
        else if (value.is_string())
            attributes[name] = value.get<std::string>();
        else if (value.is_number_float()) // such as epsilon; none bears on sharding, and an integer's place rejects it
            attributes[name] = jsonText(value);
        else if (value.is_array() && !value.empty() && value[0].is_array())
            attributes[name] = listsOfIntegers(value, what);
        else if (value.is_array())
            attributes[name] = jsonIntegers(value, what);
        else if (!value.is_null())
            attributes[name] = jsonInteger(value, what);
    }
    return attributes;
}

void readType(GraphTensor& tensor, const Json& entry)
{
    if (const Json* shape = optionalMember(entry, "shape"); shape && *shape != dynamicShape) {
        tensor.shape = jsonIntegers(*shape, "its shape");
        validateShape(*tensor.shape);
    }
    if (const Json* dtype = optionalMember(entry, "dtype"))
        tensor.dtype = parseDType(jsonString(*dtype, "dtype"));
}

bool holdsFractions(const GraphTensor& tensor)
{
    return !tensor.dtype || tensor.dtype->name.find_first_of("fc") != std::string_view::npos;
}

GraphTensor readTensor(const std::string& name, const Json& entry)
{
    if (jsonMember(entry, "shape", "it").is_null())
        throw malformed("its shape is missing");

    GraphTensor tensor{.name = name};
    readType(tensor, entry);
    if (flagOf(entry, "parameter") && flagOf(entry, "constant"))
        throw malformed("it is both a parameter and a constant", "Remove one of the two keys.");
    if (!flagOf(entry, "parameter") && flagOf(entry, "trainable"))
        throw malformed("it is trainable, but it is no parameter", R"(Add "parameter": true.)");
    if (flagOf(entry, "parameter")) {
        tensor.role = TensorRole::Parameter;
        tensor.trainable = flagOf(entry, "trainable", holdsFractions(tensor));
    } else if (flagOf(entry, "constant")) {
        tensor.role = TensorRole::Constant;
    }
    if (const Json* layout = optionalMember(entry, "layout"))
        tensor.layout = parseLayout(jsonString(*layout, "layout"),
                                    tensor.shape ? std::optional(std::ssize(*tensor.shape)) : std::nullopt)
                            .layout;
    if (const Json* shards = optionalMember(entry, "optimizer_shards"))
        tensor.optimizerShards = jsonInteger(*shards, "optimizer_shards");
    return tensor;
}

std::vector<Index> readStages(const Json& file)
{
    const Json* stages = optionalMember(file, "stages");
    if (!stages || !stages->is_array())
        return equalStages(jsonInteger(jsonMember(file, "devices", "the graph"), "devices"),
                           stages ? jsonInteger(*stages, "stages") : 1);
    std::vector<Index> sizes = jsonIntegers(*stages, "stages");
    Index sum = 0;
    for (const Index size : sizes)
        sum += equalStages(size, 1)[0];
    equalStages(sum, 1);
    if (const Json* devices = optionalMember(file, "devices"); devices && jsonInteger(*devices, "devices") != sum)
        throw InputError("devices-invalid", fmt::format("stages {} add up to {}, but \"devices\" is {}",
                                                        listText(sizes), countText(sum, "device"), jsonText(*devices)));
    return sizes;
}

class GraphReader {
public:
    Graph read(const Json& file, const Progress& progress)
    {
        const Json& operators = listOf(jsonMember(file, "operators", "the graph"), "operators");
        if (const Json* version = optionalMember(file, "version");
            version && jsonInteger(*version, "version") != graphFileVersion)
            throw InputError("version-unknown",
                             fmt::format("the graph has format version {}; this Shardscope reads version {}",
                                         jsonText(*version), graphFileVersion));
        const Json& tensors = jsonMember(file, "tensors", "the graph");
        checkKeys(file, "the graph", {"version", "devices", "stages", "enable_alltoall", "tensors", "operators"});
        m_graph.stages = readStages(file);
        m_graph.allToAll = flagOf(file, "enable_alltoall");
        if (!tensors.is_object())
            throw malformed("tensors must be an object, with a tensor's name as its key");
        for (const auto& tensor : tensors.items()) {
            about("tensor", tensor.key(), [&] { m_graph.tensors.push_back(readTensor(tensor.key(), tensor.value())); });
            checkKeys(tensor.value(), "tensor " + tensor.key(),
                      {"shape", "dtype", "parameter", "trainable", "constant", "layout", "optimizer_shards"});
            m_tensors.emplace(tensor.key(), m_graph.tensors.size() - 1);
        }
        for (const Json& entry : operators)
            declare(entry);
        for (const Entry& entry : progress.over("Connecting operators", m_entries))
            addWithProducers(&entry - m_entries.data());
        return std::move(m_graph);
    }

    std::vector<Finding> unknownKeys;

private:
    struct Entry {
        const Json* json = nullptr;
        std::string name;
        std::vector<std::string> inputs;
        /// How many of its inputs have been looked at.
        std::size_t visited = 0;
        bool open = false;
        bool added = false;
    };

    void checkKeys(const Json& object, const std::string& owner, std::initializer_list<std::string_view> known)
    {
        for (const auto& [key, value] : object.items()) {
            if (std::ranges::find(known, key) == known.end() && key != "comment")
                unknownKeys.push_back({.code = "key-unknown",
                                       .message = fmt::format("{} has the key \"{}\", which is unknown", owner, key),
                                       .remedy = fmt::format("Use {} or comment.", fmt::join(std::span(known), ", "))});
        }
    }

    void declare(const Json& json)
    {
        const std::string what = fmt::format("operator number {}", m_entries.size() + 1);
        Entry entry{.json = &json, .name = jsonString(jsonMember(json, "name", what), "the name of " + what)};
        about("operator", entry.name, [&] {
            if (m_tensors.contains(entry.name) || !m_entryNamed.emplace(entry.name, m_entries.size()).second)
                throw malformed("another operator or a tensor has the same name");
            for (const Json& input : listOf(jsonMember(json, "inputs", "it"), "inputs"))
                entry.inputs.push_back(jsonString(input, "each input"));
        });
        m_entries.push_back(std::move(entry));
    }

    std::optional<std::size_t> producerOf(const std::string& input) const
    {
        auto found = m_entryNamed.find(input);
        if (found == m_entryNamed.end() && !m_tensors.contains(input))
            found = m_entryNamed.find(input.substr(0, input.rfind(':')));
        return found == m_entryNamed.end() ? std::nullopt : std::optional(found->second);
    }

    /// Depth first with a stack of its own, since a chain can be longer than the call stack is deep.
    void addWithProducers(std::size_t first)
    {
        for (std::vector<std::size_t> path{first}; !path.empty();) {
            Entry& entry = m_entries[path.back()];
            entry.open = entry.visited < entry.inputs.size();
            if (!entry.open) {
                if (!std::exchange(entry.added, true))
                    about("operator", entry.name, [&] { add(entry); });
                path.pop_back();
            } else if (const auto producer = producerOf(entry.inputs[entry.visited++])) {
                if (m_entries[*producer].open)
                    about("operator", entry.name, [&] { throw cycleError(path, *producer); });
                path.push_back(*producer);
            }
        }
    }

    InputError cycleError(const std::vector<std::size_t>& path, std::size_t start) const
    {
        std::string chain = m_entries[start].name;
        for (auto step = path.rbegin(); step != std::next(std::ranges::find(path.rbegin(), path.rend(), start));
             ++step) {
            chain += " → " + m_entries[*step].name;
            if (chain.size() > 300 && *step != start)
                return {"graph-cycle", "this operator is part of a cycle: " + chain + " → …"};
        }
        return {"graph-cycle", "this operator is part of a cycle: " + chain};
    }

    static std::vector<Layout> readLayouts(const Json& json, std::string_view key)
    {
        std::vector<Layout> layouts;
        if (const Json* texts = optionalMember(json, key)) {
            for (const Json& text : listOf(*texts, key))
                layouts.push_back(parseLayout(jsonString(text, fmt::format("each of {}", key))).layout);
        }
        return layouts;
    }

    void add(const Entry& entry)
    {
        const Json& json = *entry.json;
        checkKeys(json, "operator " + entry.name,
                  {"name", "op", "inputs", "attrs", "strategy", "out_strategy", "in_layouts", "out_layouts", "outputs",
                   "stage", "scope", "source"});
        GraphOperator node{.name = entry.name,
                           .type = jsonString(jsonMember(json, "op", "it"), "op"),
                           .inLayouts = readLayouts(json, "in_layouts"),
                           .outLayouts = readLayouts(json, "out_layouts")};
        for (const std::string& input : entry.inputs) {
            if (!m_tensors.contains(input))
                throw InputError("input-unknown",
                                 fmt::format("its input {} is neither a tensor nor an operator's output", input),
                                 "List the input under \"tensors\", or give the name of an operator. \"name:1\" means "
                                 "output 1 of that operator.");
            node.inputs.push_back(m_tensors.at(input));
        }
        if (const Json* attributes = optionalMember(json, "attrs"))
            node.attributes = readAttributes(*attributes);
        if (const Json* strategy = optionalMember(json, "strategy"))
            node.strategy = listsOfIntegers(*strategy, "strategy");
        if (const Json* strategy = optionalMember(json, "out_strategy"))
            node.outStrategy = listsOfIntegers(*strategy, "out_strategy");
        if (node.strategy && !(node.inLayouts.empty() && node.outLayouts.empty()))
            throw malformed("the operator has both a strategy and layouts", "Give one or the other.");
        if (const Json* stage = optionalMember(json, "stage"))
            node.stage = jsonInteger(*stage, "stage");
        if (node.stage < 0 || node.stage >= std::ssize(m_graph.stages))
            throw malformed(fmt::format("the operator is in stage {}, but the graph has {}", node.stage,
                                        countText(m_graph.stages.size(), "stage")));
        if (const Json* scope = optionalMember(json, "scope"))
            node.scope = jsonString(*scope, "scope");
        if (const Json* source = optionalMember(json, "source"))
            node.source = jsonString(*source, "source");

        const Rule* rule = findRule(node.type);
        const Json* stated = optionalMember(json, "outputs");
        const std::size_t count =
            stated ? listOf(*stated, "outputs").size() : (rule ? rule->outputCount(node.attributes) : 1);
        if (count == 0)
            throw malformed("its list of outputs is empty");
        const GraphOperator& added =
            m_graph.operators[m_graph.add(std::move(node), count, rule ? rule->namedOutput : 0)];
        for (std::size_t output = 0; output < count; ++output) {
            GraphTensor& tensor = m_graph.tensors[added.outputs[output]];
            if (stated) {
                jsonMember((*stated)[output], "shape", "an output");
                checkKeys((*stated)[output], "an output of operator " + entry.name, {"shape", "dtype"});
                readType(tensor, (*stated)[output]);
            }
            m_tensors.emplace(tensor.name, added.outputs[output]);
            m_tensors.emplace(fmt::format("{}:{}", added.name, output), added.outputs[output]);
        }
    }

    Graph m_graph;
    std::vector<Entry> m_entries;
    std::unordered_map<std::string, std::size_t> m_entryNamed;
    std::unordered_map<std::string, TensorId> m_tensors;
};

/// An object on one line, with its keys in the order they are added.
class Line {
public:
    void add(std::string_view key, const Json& value)
    {
        m_members.push_back(fmt::format("\"{}\": {}", key, jsonText(value)));
    }
    void addIf(bool present, std::string_view key, const Json& value)
    {
        if (present)
            add(key, value);
    }
    std::string text() const { return fmt::format("{{{}}}", fmt::join(m_members, ", ")); }

private:
    std::vector<std::string> m_members;
};

Json shapeJson(const GraphTensor& tensor)
{
    return tensor.shape ? Json(*tensor.shape) : Json(dynamicShape);
}

std::string tensorLine(const GraphTensor& tensor)
{
    Line line;
    line.add("shape", shapeJson(tensor));
    line.addIf(tensor.dtype.has_value(), "dtype", tensor.dtype.value_or(DType()).name);
    line.addIf(tensor.role == TensorRole::Parameter, "parameter", true);
    line.addIf(tensor.role == TensorRole::Parameter && tensor.trainable != holdsFractions(tensor), "trainable",
               tensor.trainable);
    line.addIf(tensor.role == TensorRole::Constant, "constant", true);
    if (tensor.layout)
        line.add("layout", layoutText(*tensor.layout));
    line.addIf(tensor.optimizerShards != 1, "optimizer_shards", tensor.optimizerShards);
    return fmt::format("{}: {}", jsonText(tensor.name), line.text());
}

Json layoutsJson(const std::vector<Layout>& layouts)
{
    Json texts = Json::array();
    for (const Layout& layout : layouts)
        texts.push_back(layoutText(layout));
    return texts;
}

std::string operatorLine(const Graph& graph, const GraphOperator& node)
{
    Json inputs = Json::array();
    for (const TensorId input : node.inputs)
        inputs.push_back(graph.tensors[input].name);
    Json attributes = Json::object();
    for (const auto& [name, value] : node.attributes)
        attributes[name] = std::visit([](const auto& each) { return Json(each); }, value);
    Json outputs = Json::array();
    for (const TensorId output : node.outputs) {
        const GraphTensor& tensor = graph.tensors[output];
        if (tensor.shape || tensor.dtype)
            outputs.push_back(
                {{"shape", shapeJson(tensor)}, {"dtype", tensor.dtype ? Json(tensor.dtype->name) : Json()}});
    }

    Line line;
    line.add("name", node.name);
    line.add("op", node.type);
    line.add("inputs", inputs);
    line.addIf(!attributes.empty(), "attrs", attributes);
    line.addIf(node.strategy.has_value(), "strategy", node.strategy.value_or(ShardStrategy()));
    line.addIf(node.outStrategy.has_value(), "out_strategy", node.outStrategy.value_or(ShardStrategy()));
    line.addIf(!node.inLayouts.empty(), "in_layouts", layoutsJson(node.inLayouts));
    line.addIf(!node.outLayouts.empty(), "out_layouts", layoutsJson(node.outLayouts));
    line.addIf(outputs.size() == node.outputs.size(), "outputs", outputs);
    line.addIf(node.stage != 0, "stage", node.stage);
    line.addIf(!node.scope.empty(), "scope", node.scope);
    line.addIf(!node.source.empty(), "source", node.source);
    return line.text();
}

} // namespace

Graph parseGraph(std::string_view json, std::vector<Finding>* findings, const Progress& progress)
{
    Index operators = 0;
    const auto useOf = [&](JsonPath path, bool) {
        if (path.size() == 2 && path[0] == "operators")
            checkOperatorCount(++operators);
        return JsonUse::Keep;
    };
    GraphReader reader;
    Graph graph = reader.read(readJson(json, {useOf}, progress), progress);
    if (findings)
        std::ranges::move(reader.unknownKeys, std::back_inserter(*findings));
    else if (!reader.unknownKeys.empty())
        throw InputError(reader.unknownKeys.front());
    return graph;
}

std::string graphText(const Graph& graph)
{
    std::vector<std::string> tensors;
    for (const GraphTensor& tensor : graph.tensors) {
        if (!tensor.producer)
            tensors.push_back("\n    " + tensorLine(tensor));
    }
    std::vector<std::string> operators;
    operators.reserve(graph.operators.size());
    for (const GraphOperator& node : graph.operators)
        operators.push_back("\n    " + operatorLine(graph, node));
    return fmt::format(
        "{{\n  \"version\": {},\n  \"devices\": {},\n{}{}  \"tensors\": {{{}\n  }},\n  \"operators\": [{}\n  ]\n}}\n",
        graphFileVersion, graph.devices(),
        graph.stages.size() > 1 ? fmt::format("  \"stages\": [{}],\n", fmt::join(graph.stages, ", ")) : "",
        graph.allToAll ? "  \"enable_alltoall\": true,\n" : "", fmt::join(tensors, ","), fmt::join(operators, ","));
}

} // namespace shardscope
