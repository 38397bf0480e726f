#pragma once

#include "core/plan/plan.h"

#include <cstdint>

namespace shardscope {

/// An index into the prime factors of the device count. Each is one digit of a position.
using DigitId = std::uint8_t;

/// A layout as the search sees it.
struct Arrangement {
    /// Per dimension the digits that split it, major first.
    std::vector<std::vector<DigitId>> dims;
    /// The digits along which sums are pending.
    std::vector<DigitId> partial;
};

struct CollectiveProblem {
    Shape digitSizes;
    Arrangement from;
    /// Its partial digits are among the source's.
    Arrangement to;
    /// For each dimension, a number that the dimension's piece count must divide.
    Shape room;
};

struct CollectiveSolution {
    /// Each step with the arrangement after it.
    std::vector<std::pair<StepKind, Arrangement>> steps;
    /// If the search stopped at its limit, the number of layouts that it had tried.
    std::optional<Index> stoppedAfter;
};

/// Finds the sequence of slices and collectives in which devices receive least, and among those the shortest. No block
/// on the way is larger than both the source's block and the target's.
CollectiveSolution searchCollectives(const CollectiveProblem& problem, const Progress& progress);

} // namespace shardscope
