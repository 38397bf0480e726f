#include "tests/support/job.h"

#include "core/layout/sharding.h"
#include "tests/support/property.h"

#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include <numeric>

namespace shardscope::test {
namespace {

using protozero::pbf_writer;

void addList(pbf_writer& parent, int field, const std::vector<Index>& integers, bool packed = false)
{
    std::string bytes;
    pbf_writer list(bytes);
    if (packed)
        list.add_packed_int64(1, integers.begin(), integers.end());
    for (std::size_t at = 0; !packed && at < integers.size(); ++at)
        list.add_int64(1, integers[at]);
    parent.add_message(field, bytes);
}

std::vector<Index> flatMap(const MindSporeLayout& layout)
{
    std::vector<Index> map;
    for (const std::vector<Index>& axes : layout.tensorMap)
        map.insert(map.end(), axes.begin(), axes.end());
    return map;
}

/// JSON writes a dimension with several axes as several dimensions.
Shape flatShape(const Entry& entry)
{
    if (!entry.layout.nested)
        return entry.shape;
    const std::vector<Index>& sizes = entry.layout.devMatrix;
    Shape shape;
    for (std::size_t dim = 0; dim < entry.shape.size(); ++dim) {
        const std::vector<Index>& axes = entry.layout.tensorMap[dim];
        Index rest = entry.shape[dim];
        for (std::size_t at = 0; at + 1 < axes.size(); ++at)
            rest /= shape.emplace_back(sizes[sizes.size() - 1 - axes[at]]);
        shape.push_back(rest);
    }
    return shape;
}

std::string nameIn(const Entry& entry, bool merged)
{
    return merged ? fmt::format("{}-{}", entry.stage, entry.name) : entry.name;
}

} // namespace

MindSporeLayout flatLayout(std::vector<Index> devMatrix, const std::vector<Index>& tensorMap)
{
    return MindSporeLayout::flat(std::move(devMatrix), tensorMap);
}

std::string bytesOf(const std::vector<float>& values)
{
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

std::string strategyProto(const std::vector<Entry>& entries, const ProtoOptions& options)
{
    std::string bytes;
    pbf_writer root(bytes);
    root.add_int64(1, options.saveCounter);
    for (const Entry& entry : entries) {
        pbf_writer item(root, 2);
        item.add_string(1, "MatMul_" + entry.name);
        pbf_writer inputs(item, 2);
        inputs.add_int64(1, options.claimedStage.value_or(entry.stage));
        addList(inputs, 2, {1, 1}, options.packed);
    }
    for (const Entry& entry : entries) {
        const MindSporeLayout& layout = entry.layout;
        pbf_writer item(root, 3);
        item.add_string(1, nameIn(entry, options.merged));
        pbf_writer fields(item, 2);
        addList(fields, 1, layout.devMatrix, options.packed);
        auto maps = layout.nested ? layout.tensorMap : std::vector<std::vector<Index>>{flatMap(layout)};
        maps.resize(std::max<std::size_t>(maps.size(), layout.nested ? 2 : 1));
        for (const std::vector<Index>& axes : maps)
            addList(fields, 2, axes, options.packed);
        addList(fields, 3, layout.splitRows, options.packed);
        if (options.offsets)
            addList(fields, 4, {});
        fields.add_int64(5, layout.field);
        if (options.optimizerFields) {
            fields.add_int64(6, layout.optShardStep);
            fields.add_int64(7, layout.optShardSize);
        }
    }
    return bytes;
}

std::string strategyJson(const std::vector<Entry>& entries, bool merged)
{
    Json file{{"current_stage", 1}};
    for (const Entry& entry : entries) {
        const MindSporeLayout& layout = entry.layout;
        file["parallel_strategy_item"]["MatMul_" + entry.name] = {{"stage", entry.stage},
                                                                  {"parallel_strategy", {{1, 1}}}};
        Json& item = file["parallel_layout_item"][nameIn(entry, merged)];
        item = {{"dev_matrix", layout.devMatrix},
                {"tensor_map", flatMap(layout)},
                {"tensor_shape", flatShape(entry)},
                {"field", layout.field},
                {"opt_weight_shard_step", layout.optShardStep},
                {"opt_weight_shard_size", layout.optShardSize}};
        if (!layout.splitRows.empty())
            item["param_split_shape"] = layout.splitRows;
    }
    return jsonText(file);
}

std::string groupInfo(const std::vector<Rank>& group, const std::vector<Rank>& standIns)
{
    std::string bytes;
    pbf_writer root(bytes);
    if (!group.empty()) {
        pbf_writer item(root, 1);
        item.add_string(1, fmt::format("{}-123", group.size()));
        addList(item, 2, group);
    }
    addList(root, 2, standIns);
    return bytes;
}

std::string checkpointProto(const std::vector<Tensor>& tensors, std::size_t recordBytes)
{
    std::string bytes;
    pbf_writer root(bytes);
    for (const Tensor& tensor : tensors) {
        const std::string payload = bytesOf(tensor.values);
        for (std::size_t at = 0; at < payload.size(); at += recordBytes) {
            pbf_writer record(root, 1);
            record.add_string(1, tensor.name);
            pbf_writer fields(record, 2);
            for (const Index length : tensor.shape)
                fields.add_int64(1, length);
            fields.add_string(2, tensor.type);
            fields.add_bytes(3, payload.substr(at, recordBytes));
        }
    }
    return bytes;
}

std::string safetensors(const std::vector<Tensor>& tensors, const Json& metadata)
{
    Json header = Json::object();
    if (!metadata.is_null())
        header["__metadata__"] = metadata;
    std::string payload;
    for (const Tensor& tensor : tensors) {
        const std::size_t begin = payload.size();
        payload += bytesOf(tensor.values);
        header[tensor.name] = {{"dtype", tensor.type == "Float32" ? "F32" : tensor.type},
                               {"shape", tensor.shape},
                               {"data_offsets", {begin, payload.size()}}};
    }
    const std::string text = jsonText(header);
    const std::uint64_t length = text.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + payload;
}

Tensor wholeTensorOf(const Entry& entry)
{
    Tensor tensor{entry.name, entry.shape, std::vector<float>(checkedProduct(entry.shape))};
    std::iota(tensor.values.begin(), tensor.values.end(),
              1000 * std::accumulate(entry.name.begin(), entry.name.end(), 0));
    return tensor;
}

std::map<Rank, std::vector<Tensor>> slicesOf(const std::vector<Entry>& entries)
{
    std::map<Rank, std::vector<Tensor>> ranks;
    for (const Entry& entry : entries) {
        const Sharding sharding(resolve(entry.layout), entry.shape);
        const Tensor whole = wholeTensorOf(entry);
        for (Rank rank = 0; rank < sharding.mesh().size(); ++rank) {
            const Region region = *sharding.regionOf(rank);
            Tensor slice{entry.name, shapeOf(region)};
            for (const Index element : elementsOf(region, entry.shape))
                slice.values.push_back(whole.values[element]);
            ranks[entry.stage * sharding.mesh().size() + rank].push_back(std::move(slice));
        }
    }
    return ranks;
}

Path writeRanks(const Scratch& scratch, const std::string& folder, const std::map<Rank, std::vector<Tensor>>& ranks,
                const std::string& name)
{
    for (const auto& [rank, tensors] : ranks)
        scratch.write(fmt::format("{}/rank_{}/{}", folder, rank, name),
                      name.ends_with(".ckpt") ? checkpointProto(tensors) : safetensors(tensors));
    return scratch.path(folder);
}

} // namespace shardscope::test
