#include "core/convert/targets.h"

#include "core/convert/conversion.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"

#include "core/base/natural_order.h"
#include "core/model/description.h"
#include <algorithm>

namespace shardscope {

Parameter wholeTensor(const Parameter& source)
{
    const StageLayout& entry = source.stages.front();
    return {.name = source.name,
            .tensor = source.tensor,
            .stages = {entry.layout ? wholeEntry(entry.layout->tensorRank()) : StageLayout{.error = entry.error}},
            .role = source.role,
            .typeConfigured = source.typeConfigured};
}

ShardedModel mergedTarget(const ShardedModel& source)
{
    ShardedModel merged{.origin = Origin::Merged,
                        .path = "merged",
                        .configuration = source.configuration,
                        .architecture = source.architecture,
                        .tensorSource = source.tensorSource};
    merged.parameters.reserve(source.parameters.size());
    for (const Parameter& parameter : source.parameters)
        merged.parameters.push_back(wholeTensor(parameter));
    return merged;
}

ShardedModel listedTensors(const ShardedModel& model, Form form, const Job& job)
{
    if (!model.configuration)
        throw fileError(model.path, "config-incomplete", "has no configuration, so the model's sizes are unknown",
                        "Pass its config.json or its YAML with --config.");
    requireComplete(*model.configuration);
    ShardedModel whole{.origin = Origin::Merged,
                       .devicesKnown = false,
                       .configuration = model.configuration,
                       .architecture = model.architecture.value_or(*model.configuration->architecture).inForm(form),
                       .tensorSource = "shapes from the configuration"};
    Architecture& architecture = *whole.architecture;
    architecture.tiles = architecture.expertTiles = 1;
    for (const Weight& weight : architecture.weights()) {
        if (!weight.row->trained && !job.listsUntrained)
            continue;
        const std::string name = architecture.nameOf(weight);
        const Shape shape = *architecture.shapeOf(weight);
        validateShape(shape);
        for (const std::string_view prefix : {"", "adam_m.", "adam_v."}) {
            if (!prefix.empty() && (form != Form::Training || !job.trains || !weight.row->trained))
                break;
            Parameter& parameter =
                whole.parameters.emplace_back(Parameter{.name = std::string(prefix) + name,
                                                        .tensor = {.shape = shape},
                                                        .stages = {wholeEntry(std::ssize(shape))},
                                                        .role = prefix.empty() ? Role::Weight : Role::OptimizerState});
            takeConfiguredType(parameter, form == Form::HuggingFace ? model.configuration->dtype : job.dtype);
        }
    }
    sortByName(whole.parameters);
    return whole;
}

void takeSourceShapes(const ShardedModel& source, ShardedModel& target, const TensorMapping& mapping)
{
    FindingList findings;
    for (Parameter& parameter : target.parameters) {
        const std::vector<MappedPart> parts = mapping(parameter);
        const Parameter* own = isWholeTensor(parts) ? source.find(parts.front().source) : nullptr;
        if (!own || !own->tensor.shape || own->storage == Storage::Misfit)
            continue;
        try {
            const Conversion conversion = conversionOf(*own, parameter, parameter.stages.front().stage);
            parameter = withShape(parameter, *conversion.request.shape);
        } catch (const InputError& error) {
            findings.addAlike(error.finding, parameter.name);
        }
    }
    std::ranges::move(findings.take(), std::back_inserter(target.findings));
}

} // namespace shardscope
