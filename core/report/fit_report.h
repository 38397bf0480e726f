#pragma once

#include "core/report/table.h"
#include "core/training/fit.h"

namespace shardscope {

/// It has a column for cp, ep, ZeRO, the size of a micro-batch and recomputation only if the candidates need it.
Table candidateTable(std::vector<Candidate> candidates);
/// "41.2–53.7 GiB"
std::string peakRangeText(double peak, double peakHigh);

inline constexpr std::string_view rankingText =
    "Degrees that fit come first, and then those that are tight. Within each group, the shortest step wins.";

} // namespace shardscope
