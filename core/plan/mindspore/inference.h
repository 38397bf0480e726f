#pragma once

#include "core/layout/map_algebra.h"
#include "core/plan/plan.h"

namespace shardscope {

struct Inference {
    std::vector<Step> steps;
    /// False if unify() fails for the layouts. The steps then gather everything and slice it again.
    bool unified = true;
    MindSporeScore score;
};

/// The steps of MindSpore's transform_tensor_sharding for all ranks at once, before the rewriting pass. Both layouts
/// have as many devices as `mesh`. Throws InputError for so many dimensions that MindSpore's order is not known.
Inference inferSteps(const FlatLayout& from, const FlatLayout& to, const Mesh& mesh, const MindSporeForm& form);

} // namespace shardscope
