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
    /// Per dimension, a number that its parts must divide.
    Shape room;
};

struct CollectiveSolution {
    /// Each step with the arrangement after it.
    std::vector<std::pair<StepKind, Arrangement>> steps;
    /// If the search stopped at its limit, the number of layouts that it had tried.
    std::optional<Index> stoppedAfter;
};

/// The sequence of slices and collectives that receives least, and of those one with the fewest steps, among those in
/// which no block is larger than the larger of the two ends.
CollectiveSolution searchCollectives(const CollectiveProblem& problem, const Progress& progress);

} // namespace shardscope
