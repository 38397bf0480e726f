#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/formats/strategy_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

namespace shardscope {
namespace {

constexpr std::string_view anEntry = "the entry";

std::vector<Index> integersAt(const Json& entry, std::string_view key)
{
    return jsonIntegers(jsonMember(entry, key, anEntry), key);
}

const Json& listAt(const Json& entry, std::string_view key)
{
    const Json& list = jsonMember(entry, key, anEntry);
    if (!list.is_array())
        jsonIntegers(list, key);
    return list;
}

MindSporeLayout readMeshAndMap(const Json& entry, std::string_view meshKey)
{
    MindSporeLayout written{.devMatrix = integersAt(entry, meshKey)};
    for (const Json& axes : listAt(entry, "tensor_map")) {
        written.nested = written.nested || axes.is_array();
        written.tensorMap.push_back(axes.is_array() ? jsonIntegers(axes, "tensor_map")
                                                    : std::vector{jsonInteger(axes, "each entry of tensor_map")});
    }
    return written;
}

std::vector<std::string> readAxisNames(const Json& layout)
{
    std::vector<std::string> names;
    if (optionalMember(layout, "alias_name")) {
        for (const Json& name : listAt(layout, "alias_name"))
            names.push_back(jsonString(name, "each entry of alias_name"));
    }
    return names;
}

std::vector<Shape> readStrategy(const Json& entry)
{
    std::vector<Shape> strategy;
    if (entry.is_object() && !optionalMember(entry, "parallel_strategy"))
        return strategy;
    for (const Json& input : listAt(entry, "parallel_strategy"))
        strategy.push_back(jsonIntegers(input, "parallel_strategy"));
    return strategy;
}

bool isOperatorLayoutSection(std::string_view section)
{
    return section.starts_with("parallel_") && section.ends_with("layout_value_item");
}

class JsonReader {
public:
    JsonUse useOf(JsonPath keys, bool isObject)
    {
        if (keys.size() > 1)
            return JsonUse::Visit;
        if (m_sections.size() < 8)
            m_sections.insert(keys[0]);
        if (keys[0] != "current_stage" && keys[0] != "state_dict_metadata" && !keys[0].starts_with("parallel_"))
            return JsonUse::Skip;
        return isObject ? JsonUse::Keep : JsonUse::Visit;
    }

    void visit(JsonPath keys, const Json& value)
    {
        if (keys.size() == 1 && keys[0] == "current_stage")
            m_file.saveCounter = jsonInteger(value, keys[0]);
        else if (keys.size() == 1 && !value.is_null())
            jsonMember(value, "", keys[0]); // throws: a section is an object
        else if (keys.size() == 2 && (keys[0] == "parallel_layout_item" || keys[0] == "state_dict_metadata"))
            readParameter(keys, value);
        else if (keys.size() == 2)
            readOperator(keys[0], keys[1], value);
        checkEntryCount(std::max({m_file.layouts.size(), m_file.operators.size(), m_file.findings.size()}));
    }

    StrategyFile finish() &&
    {
        if (m_file.layouts.empty() && !m_file.operators.empty())
            m_file.format = StrategyFormat::Operators;
        else if (m_file.layouts.empty() && !m_sections.contains("current_stage")
                 && !m_sections.contains("parallel_layout_item"))
            throw InputError("file-wrong-kind", fmt::format("is {}, not a strategy file", otherKind()),
                             "A strategy in JSON has the key parallel_layout_item.");
        return std::move(m_file);
    }

private:
    std::string otherKind() const
    {
        if (m_sections.contains("weight_map"))
            return "the index of unified safetensors";
        if (m_sections.contains("graph"))
            return "a profiler's graph";
        if (m_sections.contains("tensors") && m_sections.contains("operators"))
            return "a graph for \"shardscope graph\"";
        return m_sections.empty()
                   ? "an empty JSON object"
                   : fmt::format("JSON with the keys {:.100}", fmt::format("{}", fmt::join(m_sections, ", ")));
    }

    void readParameter(JsonPath keys, const Json& entry)
    {
        try {
            if (keys[0] == "state_dict_metadata") {
                m_file.format = StrategyFormat::Metadata;
                readMetadata(keys[1], entry);
            } else {
                readLayoutItem(keys[1], entry);
            }
        } catch (const InputError& error) {
            m_file.layouts.push_back({keys[1], unreadableEntry(error.finding)});
        }
    }

    void add(const std::string& name, const LayoutEntry& record)
    {
        auto& alike =
            m_entries[{record.written.get(), record.mesh.get(), record.shape, record.dtype.value_or(DType()).name}];
        if (!alike)
            alike = std::make_shared<const LayoutEntry>(record);
        m_file.layouts.push_back({name, alike});
    }

    void readLayoutItem(const std::string& name, const Json& entry)
    {
        LayoutEntry record;
        const auto integer = [&](std::string_view key) {
            const Json* value = optionalMember(entry, key);
            return value ? jsonInteger(*value, key) : 0;
        };
        MindSporeLayout written = readMeshAndMap(entry, "dev_matrix");
        written.field = integer("field");
        written.optShardStep = integer("opt_weight_shard_step");
        written.optShardSize = integer("opt_weight_shard_size");
        if (optionalMember(entry, "param_split_shape"))
            written.splitRows = integersAt(entry, "param_split_shape");
        if (optionalMember(entry, "tensor_shape"))
            record.shape = integersAt(entry, "tensor_shape");
        record.written = m_spellings.share(std::move(written));
        if (!optionalMember(entry, "indices_offset"))
            return add(name, record);
        record.splitOffsets = integersAt(entry, "indices_offset");
        m_file.layouts.push_back({name, std::make_shared<const LayoutEntry>(std::move(record))});
    }

    /// A parameter that several stages share lists the ranks of them all, and becomes a record for each.
    void readMetadata(const std::string& name, const Json& entry)
    {
        LayoutEntry record{.shape = integersAt(entry, "global_shape")};
        const Json* layout = optionalMember(entry, "layout");
        if (!layout)
            return;
        if (const Json* properties = optionalMember(entry, "properties"))
            record.dtype = findDType(jsonString(jsonMember(*properties, "dtype", "properties"), "dtype"));
        record.written = m_spellings.share(readMeshAndMap(*layout, "device_matrix"));
        const std::vector<Rank> ranks = integersAt(*layout, "rank_list");
        std::vector<MeshAxis> axes = Mesh::unnamed(record.written->devMatrix).axes();
        if (const std::vector<std::string> names = readAxisNames(*layout); names.size() == axes.size()) {
            for (std::size_t axis = 0; axis < axes.size(); ++axis)
                axes[axis].name = names[axis];
        }
        const Index devices = Mesh(axes).size();
        if (ranks.empty() || ranks.size() % devices != 0 || std::ranges::min(ranks) < 0)
            throw InputError("mesh-invalid", fmt::format("rank_list {} does not fill a mesh of {}", listText(ranks),
                                                         countText(devices, "device")));
        for (auto stage = ranks.begin(); stage != ranks.end(); stage += devices) {
            std::vector<Rank> order(stage, stage + devices);
            const Rank first = order[0] / devices * devices;
            for (Rank& rank : order)
                rank -= first;
            if (std::ranges::min(order) < 0 || std::ranges::max(order) >= devices)
                throw InputError("mesh-invalid", fmt::format("rank_list {} is not one stage of {} consecutive ranks",
                                                             listText(ranks), devices));
            record.mesh = share(Mesh(axes, std::move(order)).startingAt(first));
            add(name, record);
        }
    }

    std::shared_ptr<const Mesh> share(const Mesh& mesh)
    {
        auto& alike = m_meshes[{mesh.firstRank(), mesh.sizes()}];
        if (!alike || *alike != mesh)
            alike = std::make_shared<const Mesh>(mesh);
        return alike;
    }

    void readOperator(const std::string& section, const std::string& name, const Json& entry)
    {
        const bool output = section.starts_with("parallel_out_");
        const auto named = [&]() -> OperatorStrategy& {
            const auto [known, isNew] = m_operators.try_emplace(name, m_file.operators.size());
            if (isNew)
                m_file.operators.push_back({.name = name});
            return m_file.operators[known->second];
        };
        try {
            if (section.ends_with("_strategy_item")) {
                std::vector<Shape> strategy = readStrategy(entry);
                const Index stage = jsonInteger(jsonMember(entry, "stage", anEntry), "stage");
                named().stage = stage;
                (output ? named().outStrategy : named().strategy) = std::move(strategy);
            } else if (isOperatorLayoutSection(section) && entry.is_object()) {
                for (const auto& [key, layout] : entry.items()) {
                    OperatorLayout read{.output = output,
                                        .written = readMeshAndMap(layout, "dev_matrix"),
                                        .axisNames = readAxisNames(layout),
                                        .interleaved = layout.value("interleaved_parallel", Json()) == true};
                    std::from_chars(key.data(), key.data() + key.size(), read.position);
                    named().layouts.push_back(std::move(read));
                }
                std::ranges::sort(named().layouts, {}, [](const OperatorLayout& layout) {
                    return std::pair(layout.output, layout.position);
                });
            }
        } catch (const InputError& error) {
            m_file.findings.push_back(error.finding);
            m_file.findings.back().message = fmt::format("operator {}: {}", name, error.finding.message);
        }
    }

    StrategyFile m_file{.format = StrategyFormat::Json};
    Spellings m_spellings;
    std::map<std::pair<Rank, Shape>, std::shared_ptr<const Mesh>> m_meshes;
    std::map<std::tuple<const void*, const void*, std::optional<Shape>, std::string_view>,
             std::shared_ptr<const LayoutEntry>>
        m_entries;
    std::unordered_map<std::string, std::size_t> m_operators;
    std::set<std::string> m_sections;
};

} // namespace

StrategyFile parseStrategyJson(std::string_view bytes, const Progress& progress)
{
    JsonReader reader;
    readJson(bytes,
             {.useOf = std::bind_front(&JsonReader::useOf, &reader),
              .visit = std::bind_front(&JsonReader::visit, &reader),
              .generated = true},
             progress);
    return std::move(reader).finish();
}

} // namespace shardscope
