#pragma once

#include "core/base/dtype.h"
#include "core/plan/plan.h"

namespace shardscope {

/// Gives every step its title and its sentence. If the shape is a placeholder, they mention no sizes.
void describeSteps(Plan& plan);

/// "AllConcat dim 0". Empty for other planners, and if MindSpore uses the plain name.
std::string mindSporeNameOf(const Plan& plan, const Step& step);
/// "All-gather (AllConcat dim 0)"
std::string fullNameOf(const Plan& plan, const Step& step);

/// What to say of a plan that has no steps.
std::string emptyPlanText(const Plan& plan);

/// "48 MiB"; without a type "192 elements"; without a shape "3/4 of the tensor".
std::string amountText(const Plan& plan, std::optional<DType> dtype, Total elements);

/// "forward 32, backward 16, computation 128, memory 144 (weights for ranking, not bytes)"
std::string scoreText(const CostScore& score);

} // namespace shardscope
