#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// An operator in the form that MindSpore's transform_tensor_sharding returns.
///   Reshape       the new local shape
///   AllConcat     the group's ranks, then the dimension that their blocks are joined on
///   StridedSlice  all begins, all ends, all strides
///   AlltoAll      the group's ranks, the dimension that is split, the dimension that is joined
struct Operator {
    std::string_view name;
    std::vector<Index> arguments;

    bool operator==(const Operator&) const = default;
};

/// MindSpore's name for what a step does; empty if it has no operator for it.
std::string_view operatorName(StepKind kind);

/// Each rank's list of operators, for a plan of MindSpore's planner. What all ranks share is worked out once.
class OperatorLists {
public:
    explicit OperatorLists(const Plan& plan);
    std::vector<Operator> of(Rank rank) const;

private:
    /// Rank 0's operator, and how the others' differ.
    struct Pattern {
        Operator first;
        std::vector<Move> moves;
    };

    std::vector<Pattern> m_patterns;
};

/// One operator of one rank: `position` indexes that rank's list.
struct StackEntry {
    Rank rank = 0;
    Index position = 0;

    bool operator==(const StackEntry&) const = default;
};

/// Every operator that the last operator of `rank` depends on, breadth-first. MindSpore runs the list backwards.
std::vector<StackEntry> operatorStack(const Plan& plan, Rank rank);

} // namespace shardscope
