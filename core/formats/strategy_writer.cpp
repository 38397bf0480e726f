#include "core/formats/strategy_writer.h"
#include "core/base/json.h"
#include <protozero/pbf_writer.hpp>

#include <algorithm>

namespace shardscope {
namespace {

/// MindSpore wraps each list in a message. An empty list is still written, because its reader expects the field.
void addIntegerList(protozero::pbf_writer& parent, protozero::pbf_tag_type field, std::span<const Index> numbers)
{
    std::string bytes;
    protozero::pbf_writer list(bytes);
    for (const Index number : numbers)
        list.add_int64(1, number);
    parent.add_message(field, bytes);
}

void addLayoutFields(protozero::pbf_writer fields, const LayoutEntry& entry)
{
    const MindSporeLayout& written = *entry.written;
    addIntegerList(fields, 1, written.devMatrix);
    Shape flat;
    for (const Shape& axes : written.tensorMap) {
        if (written.nested)
            addIntegerList(fields, 2, axes);
        else
            flat.push_back(axes.front());
    }
    // One map would be read as flat, so a nested map of one dimension gets an empty second one.
    if (!written.nested || written.tensorMap.size() == 1)
        addIntegerList(fields, 2, flat);
    addIntegerList(fields, 3, written.splitRows);
    addIntegerList(fields, 4, entry.splitOffsets);
    fields.add_int32(5, static_cast<std::int32_t>(written.field));
    fields.add_int32(6, static_cast<std::int32_t>(written.optShardStep));
    fields.add_int32(7, static_cast<std::int32_t>(written.optShardSize));
}

std::string protobufBytes(const StrategyFile& file)
{
    std::string bytes;
    protozero::pbf_writer root(bytes);
    root.add_uint32(1, file.saveCounter);
    for (const OperatorStrategy& op : file.operators) {
        protozero::pbf_writer item(root, 2);
        item.add_string(1, op.name);
        protozero::pbf_writer inputs(item, 2);
        inputs.add_uint32(1, op.stage);
        for (const Shape& pieces : op.strategy)
            addIntegerList(inputs, 2, pieces);
    }
    for (const LayoutRecord& record : file.layouts) {
        protozero::pbf_writer item(root, 3);
        item.add_string(1, record.name);
        addLayoutFields({item, 2}, *record.entry);
    }
    return bytes;
}

std::string jsonBytes(const StrategyFile& file)
{
    Json root{{"current_stage", file.saveCounter},
              {"parallel_strategy_item", Json::object()},
              {"parallel_layout_item", Json::object()}};
    for (const OperatorStrategy& op : file.operators)
        root["parallel_strategy_item"][op.name] = {{"parallel_strategy", op.strategy}, {"stage", op.stage}};
    for (const LayoutRecord& record : file.layouts) {
        MindSporeLayout written = *record.entry->written;
        if (std::ranges::any_of(written.tensorMap, [](const Shape& axes) { return axes.size() > 1; }))
            throw InputError(Finding{.code = "strategy-unwritable",
                                     .parameters = {record.name},
                                     .message = "the tensor map " + written.tensorMapText()
                                                + " has several axes on one "
                                                  "dimension. MindSpore cannot read such a map from JSON",
                                     .remedy = "Save the strategy as .ckpt."});
        written.nested = false;
        Json& item = root["parallel_layout_item"][record.name] = {{"dev_matrix", written.devMatrix},
                                                                  {"tensor_map", tensorMapJson(written)},
                                                                  {"field", written.field},
                                                                  {"opt_weight_shard_step", written.optShardStep},
                                                                  {"opt_weight_shard_size", written.optShardSize}};
        if (record.entry->shape)
            item["tensor_shape"] = *record.entry->shape;
        if (!written.splitRows.empty())
            item["param_split_shape"] = written.splitRows;
        if (!record.entry->splitOffsets.empty())
            item["indices_offset"] = record.entry->splitOffsets;
    }
    return jsonText(root) + "\n";
}

} // namespace

Json tensorMapJson(const MindSporeLayout& written)
{
    Json map = Json::array();
    for (const std::vector<Index>& axes : written.tensorMap)
        map.push_back(written.nested || axes.size() != 1 ? Json(axes) : Json(axes[0]));
    return map;
}

std::string strategyFileBytes(const StrategyFile& file)
{
    return file.format == StrategyFormat::Json ? jsonBytes(file) : protobufBytes(file);
}

} // namespace shardscope
