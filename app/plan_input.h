#pragma once

#include "app/command.h"
#include "core/base/dtype.h"
#include "core/model/sharded_model.h"
#include "core/plan/plan.h"

namespace shardscope {

// Commands register before main() starts, so an option that two files use must be defined in a header.
inline const Option toShapeOption{"--to-shape", "4,16", "The target's shape, if the tensor is reshaped on the way"};
inline const Option plannerOption{
    "--planner", "NAME",
    "mindspore, collective or direct. The default is mindspore. If that refuses, it is the other that receives less"};
inline const Option inGraphOption{"--in-graph", "",
                                  "Show MindSpore's steps in a compiled graph, not those of checkpoint conversion"};
inline const Option allToAllOption{"--all-to-all", "", "Like --in-graph, with enable_alltoall on"};
inline const Option rewriteOption{
    "--rewrite", "", "Simplify the steps with MindSpore's rewriting pass, as the compiler does in a graph"};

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
    /// Both are null for layouts from text.
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
};

// These three throw UsageError for a value that is not known.
std::optional<Planner> plannerArgument(const Arguments& arguments);
MindSporeForm formArgument(const Arguments& arguments);

/// PATH, TARGET, --weights, --step, --param, --from, --to, --shape, --to-shape, --dtype, --planner, --rank and
/// MindSpore's forms.
std::vector<Option> planOptions();
PlanInput readPlanInput(const Arguments& arguments);

} // namespace shardscope
