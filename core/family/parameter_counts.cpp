#include "core/family/parameter_counts.h"

namespace shardscope {
namespace {

/// In all layers.
Total parametersOfRow(const Architecture& architecture, const WeightRow& row)
{
    Index times = 1;
    if (isInLayer(row.site)) {
        const bool predicts = architecture.has({.row = &row, .layer = 0, .predicts = true, .joined = true});
        times = architecture.layersWith(row.site) + (predicts ? architecture[Setting::PredictionLayers] : 0);
    }
    return row.trained ? Total{architecture.elementsOf(row)} * times : 0;
}

} // namespace

Total parametersOf(const Architecture& architecture)
{
    Total count = 0;
    for (const WeightRow& row : architecture.rows())
        count += parametersOfRow(architecture, row);
    return count;
}

Total idleParametersOf(const Architecture& architecture)
{
    const Index experts = architecture[Setting::Experts];
    const Index active = architecture[Setting::ActiveExperts];
    Total count = 0;
    for (const WeightRow& row : architecture.rows()) {
        if (row.split == Split::Experts && active > 0 && active < experts)
            count += parametersOfRow(architecture, row) / experts * (experts - active);
    }
    return count;
}

} // namespace shardscope
