#include "core/repair/editing.h"

#include "core/base/text.h"
#include "core/formats/strategy_file.h"
#include "core/model/names.h"
#include "core/notation/notation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shardscope {
namespace {

/// The tensor's own mesh if that is valid, or else that of another tensor.
Mesh meshFor(const ShardedModel& model, const Parameter& parameter)
{
    const StageLayout& entry = parameter.stages.front();
    if (entry.layout && entry.layout->mesh().inRankOrder())
        return entry.layout->mesh().startingAt(0);
    if (entry.written && entry.error && entry.error->code != "mesh-invalid"
        && entry.error->code != "device-count-mixed")
        return meshIn(model, entry.written->devMatrix);
    const auto valid = std::ranges::find_if(model.parameters, &Parameter::isValid);
    if (valid == model.parameters.end() || !valid->stages.front().written)
        return Mesh::unnamed(Shape{model.stages.devicesEach});
    return meshIn(model, valid->stages.front().written->devMatrix);
}

bool haveSameEntry(const Parameter& left, const Parameter& right)
{
    const auto& ours = left.stages.front().written;
    const auto& theirs = right.stages.front().written;
    return left.tensor.shape == right.tensor.shape && (ours && theirs ? *ours == *theirs : ours == theirs);
}

} // namespace

EntryEdit editOf(const Parameter& parameter, const MindSporeLayout& written)
{
    // The shape that a flattened entry records would not fit the new map.
    const StageLayout& entry = parameter.stages.front();
    const bool flattened = entry.regrouped() && entry.listed && entry.listed->shape;
    return {written, flattened ? parameter.tensor.shape : std::nullopt};
}

EntryEdit editOf(const ShardedModel& model, const Parameter& parameter, const Layout& layout)
{
    const auto refusal = [&](std::string code, std::string message, std::string remedy) {
        return InputError(Finding{.code = std::move(code),
                                  .parameters = {parameter.name},
                                  .message = std::move(message),
                                  .remedy = std::move(remedy)});
    };
    if (layout.mesh().size() != model.stages.devicesEach)
        throw refusal("device-count-mixed",
                      fmt::format("the layout has {}, but a stage has {}", countText(layout.mesh().size(), "device"),
                                  numberText(model.stages.devicesEach)),
                      "Use a mesh that covers one whole stage.");
    const std::optional<MindSporeLayout> written = spellForMindSpore(layout);
    if (!written)
        throw refusal("strategy-unwritable", "a strategy file cannot express this layout",
                      "Use even cuts, with no partial sums and with the devices in their own order.");
    return editOf(parameter, *written);
}

EntryEdit parseEdit(const ShardedModel& model, const Parameter& parameter, std::string_view text)
{
    const Mesh mesh = meshFor(model, parameter);
    std::optional<Index> tensorRank;
    if (parameter.tensor.shape)
        tensorRank = std::ssize(*parameter.tensor.shape);
    else if (const MindSporeLayout* own = parameter.stages.front().spelling())
        tensorRank = std::ssize(own->tensorMap);
    return editOf(model, parameter, parseLayout(text, tensorRank, &mesh).layout);
}

std::vector<const Parameter*> tensorsInScope(const ShardedModel& model, const Parameter& parameter, EditScope scope)
{
    std::vector<const Parameter*> tensors{&parameter};
    if (scope.likeLayers) {
        const std::string pattern = patternOf(parameter.name);
        for (const Parameter& other : model.parameters) {
            if (&other != &parameter && haveSameEntry(other, parameter) && patternOf(other.name) == pattern)
                tensors.push_back(&other);
        }
    }
    if (!scope.state || parameter.role != Role::Weight)
        return tensors;
    const std::set weights(tensors.begin(), tensors.end());
    for (const Parameter& other : model.parameters) {
        const Parameter* weight = other.role == Role::Weight ? nullptr : model.weightOf(other);
        // State under an unknown prefix follows only if it was like its weight before.
        if (weights.contains(weight) && (!statePrefixOf(other.name).empty() || haveSameEntry(other, *weight)))
            tensors.push_back(&other);
    }
    return tensors;
}

std::string changeText(const ShardedModel& model, const Parameter& parameter)
{
    const EntryChange& change = model.changes.find(parameter.name)->second;
    const StageLayout& entry = parameter.stages.front();
    if (!entry.written)
        return "unreadable";
    const MindSporeLayout& now = *entry.written;
    if (!change.written)
        return fmt::format("unreadable → dev_matrix {}, tensor_map {}", listText(now.devMatrix), now.tensorMapText());
    const MindSporeLayout& before = *change.written;
    std::vector<std::string> parts;
    const auto add = [&](std::string_view key, const std::string& from, const std::string& to) {
        if (from != to)
            parts.push_back(fmt::format("{} {} → {}", key, from, to));
    };
    add("dev_matrix", listText(before.devMatrix), listText(now.devMatrix));
    add("tensor_map", before.tensorMapText(), now.tensorMapText());
    add("opt_weight_shard_size", std::to_string(before.optShardSize), std::to_string(now.optShardSize));
    add("opt_weight_shard_step", std::to_string(before.optShardStep), std::to_string(now.optShardStep));
    add("field", std::to_string(before.field), std::to_string(now.field));
    add("param_split_shape", listText(before.splitRows), listText(now.splitRows));
    if (change.shape && parameter.tensor.shape)
        add("tensor_shape", listText(*change.shape), listText(*parameter.tensor.shape));
    return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace shardscope
