#include "core/frameworks/deepspeed/state_files.h"

#include "core/formats/weight_header.h"
#include "core/frameworks/torch_entries.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::deepspeed {
namespace {

using pytorch::Fields;
using pytorch::SavedFile;

/// More than any job has.
constexpr Index mostGroups = 1 << 16;

InputError unsupported(std::string_view what)
{
    return {"format-unsupported", fmt::format("was saved with {}, which is not read", what),
            "Convert the checkpoint with DeepSpeed's ds_to_universal.py, and open the result."};
}

/// None for anything but a list.
std::vector<PickleValue> itemsOf(std::optional<PickleValue> list, Index most = limits::entries)
{
    std::vector<PickleValue> items;
    if (!list || list->kind() != PickleValue::Kind::Sequence)
        return items;
    if (list->size() > most)
        throw InputError("limit-exceeded", fmt::format("has a list of more than {} entries", most));
    for (Index at = 0; at < list->size(); ++at)
        items.push_back((*list)[at]);
    return items;
}

NamedShapes shapesIn(std::optional<PickleValue> dictionary)
{
    NamedShapes shapes;
    for (const Fields fields(dictionary); const auto& [name, shape] : fields.all)
        torchElements(shapes.emplace_back(name, shape.integers()).second);
    return shapes;
}

/// AutoTP writes each name as a regular expression that matches only that name.
std::set<std::string, std::less<>> namesIn(std::optional<PickleValue> patterns)
{
    std::set<std::string, std::less<>> names;
    for (const PickleValue pattern : itemsOf(patterns)) {
        std::string name(pattern.text().substr(0, limits::nameBytes));
        if (!name.starts_with('^') || !name.ends_with('$') || name.find_first_of("*+?[(|") != std::string::npos)
            throw unsupported("tensor parallelism that is not AutoTP's");
        std::erase(name, '\\');
        names.insert(name.substr(1, name.size() - 2));
    }
    return names;
}

void readCuts(const Fields& info, ModelFile& model)
{
    if (!itemsOf(info.find("parameter_with_sub_params")).empty()
        || !Fields(info.find("autotp_unsupported_parameter_patterns")).all.empty())
        throw unsupported("tensor parallelism over fused weights");
    model.uncut = namesIn(info.find("tp_replicated_parameter_patterns"));
    model.cutByColumns = namesIn(info.find("parameter_with_row_parallelism_patterns"));
    model.statesCuts = !model.uncut.empty() || !model.cutByColumns.empty();
}

ArchivedTensor flatTensorOf(SavedFile& file, PickleValue value)
{
    ArchivedTensor tensor = file.tensorOf(value, "its flat data");
    if (tensor.shape.size() != 1 || !tensor.strides.empty())
        throw unsupported("an optimizer whose data is not flat");
    return tensor;
}

/// The state of each group. With elastic_checkpoint, it is a list by itself.
std::vector<PickleValue> groupStatesIn(std::optional<PickleValue> inner)
{
    std::vector<PickleValue> states = itemsOf(inner, mostGroups);
    const std::optional<PickleValue> keyed = Fields(inner).find("state");
    for (Index at = 0; keyed && at + 1 < std::min(keyed->size(), 2 * mostGroups); at += 2) {
        // A group without state would shift the later ones.
        if ((*keyed)[at].kind() != PickleValue::Kind::Integer || (*keyed)[at].integer() != at / 2)
            return {};
        states.push_back((*keyed)[at + 1]);
    }
    return states;
}

void readAdamState(SavedFile& file, std::optional<PickleValue> inner, OptimizerFile& read)
{
    for (const PickleValue state : groupStatesIn(inner)) {
        for (const Fields fields(state); const auto& [kind, value] : fields.all) {
            const std::optional<ArchivedTensor> tensor = file.archive().tensorOf(value);
            if (kind == "step")
                read.step = read.step ? read.step : file.numberIn(value);
            else if (tensor && tensor->shape.size() == 1 && tensor->strides.empty() && kind.starts_with("exp_avg"))
                read.flat[std::string(kind)].push_back(*tensor);
        }
    }
    // Some optimizers count their steps for a whole group.
    if (const auto groups = itemsOf(Fields(inner).find("param_groups"), mostGroups); !read.step && !groups.empty())
        read.step = file.numberIn(Fields(groups.front()).find("step"));
    std::erase_if(read.flat,
                  [groups = read.flat[""].size()](const auto& kind) { return kind.second.size() != groups; });
}

} // namespace

ModelFile readModelFile(const Path& path, BlockCheckpoint& checkpoint)
{
    SavedFile file(path);
    const Fields top(file.root());
    if (top.find("ds_zero_partition_groups"))
        throw unsupported("ZeRO 3 together with experts");
    if (Fields(top.find("checkpoint_parallel_dimensions")).numberOr("pp_degree", 1) > 1)
        throw unsupported("the pipeline engine");
    ModelFile model{.module = file.tensorsIn(top.at("module"), checkpoint.otherEntries),
                    .frozen = shapesIn(top.find("frozen_param_shapes")),
                    .frozenParts = file.tensorsIn(top.find("frozen_param_fragments"), checkpoint.otherEntries),
                    .dataRanks = top.numberOr("dp_world_size", 1),
                    .tensorRanks = top.numberOr("mp_world_size", 1)};
    if (std::min(model.dataRanks, model.tensorRanks) < 1
        || Total{model.dataRanks} * model.tensorRanks > limits::devices)
        throw damagedFile(fmt::format("describes a job of {} × {} ranks", model.dataRanks, model.tensorRanks));
    std::size_t parameters = 0;
    for (const PickleValue group : itemsOf(top.find("param_shapes"), mostGroups)) {
        parameters += model.groups.emplace_back(shapesIn(group)).size();
        if (parameters > limits::entries)
            throw InputError("limit-exceeded", fmt::format("lists more than {} parameters", limits::entries));
    }
    for (const PickleValue name : itemsOf(top.find("buffer_names")))
        model.buffers.emplace(name.text().substr(0, limits::nameBytes));
    for (const Fields tied(top.find("shared_params")); const auto& [name, stored] : tied.all)
        model.tied.emplace_back(name, stored.text().substr(0, limits::nameBytes));
    if (model.tensorRanks > 1)
        readCuts(Fields(top.find("universal_checkpoint_info")), model);
    model.place = file.addTo(checkpoint);
    return model;
}

OptimizerFile readOptimizerFile(const Path& path, BlockCheckpoint& checkpoint)
{
    SavedFile file(path);
    const Fields state(Fields(file.root()).at("optimizer_state_dict"));
    const std::optional<PickleValue> joined = state.find("fp32_flat_groups");
    const std::optional<PickleValue> weights = joined ? joined : state.find("single_partition_of_fp32_groups");
    if (!weights)
        throw unsupported("an optimizer that keeps no flat master weights, as with NVMe offloading");
    const PickleValue partitions = state.at("partition_count");
    OptimizerFile read{.path = path,
                       .partitions = partitions.kind() == PickleValue::Kind::Integer ? Shape{partitions.integer()}
                                                                                     : partitions.integers(mostGroups),
                       .flat = {{"", {}}},
                       .savedAs = file.archive().folder()};
    if (read.partitions.empty() || std::ranges::min(read.partitions) < 1
        || std::ranges::max(read.partitions) > limits::devices)
        throw damagedFile("has an impossible partition_count");
    if (const std::optional<PickleValue> stage = state.find("zero_stage"))
        read.stage = (stage->kind() == PickleValue::Kind::Object ? stage->arguments()[0] : *stage).integer();
    read.stage = joined ? 3 : std::clamp<Index>(read.stage, 1, 2);
    for (const PickleValue group : itemsOf(weights, mostGroups))
        read.flat[""].push_back(flatTensorOf(file, group));
    for (const PickleValue group : itemsOf(state.find("param_alignment_paddings"), mostGroups))
        read.paddings.push_back(group.integers(limits::entries / std::max<Index>(1, weights->size()) * 16));
    readAdamState(file, state.find(joined ? "optimizer_state_dict" : "base_optimizer_state"), read);
    read.place = file.addTo(checkpoint);
    return read;
}

} // namespace shardscope::deepspeed
