#pragma once

#include "core/layout/map_algebra.h"
#include "core/plan/plan.h"

namespace shardscope {

struct Inference {
    std::vector<Step> steps;
    /// False where the layouts cannot be unified, so that the steps gather everything and slice it again.
    bool unified = true;
    MindSporeScore score;
};

/// The steps of MindSpore's transform_tensor_sharding, for all ranks at once and before any rewriting.
/// Both layouts have as many devices as `mesh`. Throws InputError past the dimensions whose order is known.
Inference inferSteps(const FlatLayout& from, const FlatLayout& to, const Mesh& mesh, const MindSporeForm& form);

} // namespace shardscope
