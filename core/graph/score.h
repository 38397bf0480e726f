#pragma once

#include "core/graph/placement.h"

namespace shardscope {

/// The figures by which MindSpore's strategy search ranks choices, in bytes on one device. They are not traffic.
struct Score {
    double computation = 0;
    double forward = 0;
    double backward = 0;
    /// Forward and backward together, as the search weighs them.
    double communication = 0;

    /// With MindSpore's default weights for training on Ascend.
    double total() const;
    Score& operator+=(const Score& other);
};

/// What the cost model needs to know about a tensor besides its layout.
struct ScoredTensor {
    int elementBytes = 4;
    bool parameter = false;
};

/// Nothing where MindSpore's formula for the operator is not known.
std::optional<Score> operatorScore(Rule::Scoring scoring, const OperatorPlacement& placement,
                                   const std::vector<ScoredTensor>& inputs, int outputElementBytes);

Score edgeScore(const CostScore& elements, int elementBytes);

} // namespace shardscope
