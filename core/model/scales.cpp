#include "core/model/scales.h"

#include "core/base/cast.h"
#include "core/base/text.h"

#include <algorithm>

namespace shardscope {
namespace {

/// "mlp.up" and "weight" for "mlp.up.weight".
std::pair<std::string_view, std::string_view> moduleAndMember(std::string_view name)
{
    const std::size_t dot = name.rfind('.');
    return {name.substr(0, dot == std::string_view::npos ? 0 : dot), name.substr(dot + 1)};
}

bool isQuantizedWeight(const Parameter& parameter)
{
    const std::string_view member = moduleAndMember(parameter.name).second;
    return parameter.tensor.dtype && !isCastable(*parameter.tensor.dtype) && parameter.role == Role::Weight
           && containsAny(member, {"weight", "proj", "kernel"}) && !containsAny(member, {"scale", "zero", "_shape"});
}

} // namespace

Scales scalesOf(const ShardedModel& model)
{
    std::multimap<std::string_view, std::string_view> quantized;
    for (const Parameter& parameter : model.parameters) {
        if (isQuantizedWeight(parameter)) {
            quantized.emplace(moduleAndMember(parameter.name).first, parameter.name);
            // bitsandbytes keeps its scales below the weight's own name.
            quantized.emplace(parameter.name, parameter.name);
        }
    }
    Scales scales;
    if (!model.checkpoint)
        return scales;
    for (const std::string_view name : model.checkpoint->names) {
        const auto [module, member] = moduleAndMember(name);
        const auto [first, end] = quantized.equal_range(module);
        // The name is enough here, because the weight may be in a file that a part of a conversion lacks.
        if (name.ends_with("_scale_inv"))
            scales.emplace(name, name.substr(0, name.rfind("_scale_inv")));
        else if (first != end && containsAny(lowerCase(member), {"scale", "zero", "offset", "absmax", "quant", "scb"}))
            scales.emplace(name, first->second);
    }
    return scales;
}

std::optional<Weight> quantizedWeightOf(const Architecture& architecture, std::string_view name)
{
    const std::string_view module = moduleAndMember(name).first;
    // bitsandbytes nests its state below the weight's name, and packed experts add a word to theirs.
    for (const std::string& own :
         {std::string(module) + ".weight", std::string(name.substr(0, name.find(".weight."))) + ".weight",
          std::string(name.substr(0, name.rfind("_proj"))) + "_proj"}) {
        if (const std::optional<Weight> weight = architecture.find(own))
            return weight;
    }
    return std::nullopt;
}

std::optional<Finding> lostScales(const ShardedModel& model, const Scales& scales,
                                  const std::function<bool(const std::string&)>& isLeftOut)
{
    Finding finding{.code = "scales-lost",
                    .file = model.path.string(),
                    .message = "has quantized weights whose scales the output would lack. Without its scales, such a "
                               "weight has other values",
                    .remedy = "Keep the scales: the targets hf and merged have a place for them. For any other target, "
                              "first save the model without quantization."};
    for (const auto& [scale, weight] : scales) {
        if (isLeftOut(std::string(scale)) && !isLeftOut(std::string(weight)))
            finding.parameters.emplace_back(scale);
    }
    return finding.parameters.empty() ? std::nullopt : std::optional(finding);
}

} // namespace shardscope
