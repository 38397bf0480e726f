#include "core/convert/targets.h"

#include "core/convert/conversion.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"

#include <algorithm>

namespace shardscope {

Parameter wholeTensor(const Parameter& source)
{
    const StageLayout& entry = source.stages.front();
    return {.name = source.name,
            .tensor = source.tensor,
            .stages = {entry.layout ? wholeEntry(entry.layout->tensorRank()) : StageLayout{.error = entry.error}},
            .role = source.role};
}

ShardedModel mergedTarget(const ShardedModel& source)
{
    ShardedModel merged{.origin = Origin::Merged, .path = "merged", .tensorSource = source.tensorSource};
    merged.parameters.reserve(source.parameters.size());
    for (const Parameter& parameter : source.parameters)
        merged.parameters.push_back(wholeTensor(parameter));
    return merged;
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
