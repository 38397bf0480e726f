#pragma once

#include "app/command.h"
#include "core/base/dtype.h"
#include "core/plan/plan.h"

namespace shardscope {

/// One redistribution, from two strategy files or from text.
struct PlanInput {
    PlanRequest request;
    std::optional<DType> dtype;
    /// Empty for layouts from text.
    std::string name;
    /// Global, and one of the target's ranks for this tensor.
    std::optional<Rank> rank;
    /// Sentences on what the files leave open, or on why the request names the direct planner.
    std::vector<std::string> notes;
    /// What was wrong with this parameter while the files were read.
    std::vector<Finding> findings;
};

/// PATH, TARGET, --param, --from, --to, --shape, --to-shape, --dtype, --planner, --rank and MindSpore's forms.
std::vector<Option> planOptions();
PlanInput readPlanInput(const Arguments& arguments);

} // namespace shardscope
