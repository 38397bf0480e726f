#pragma once

#include "core/layout/explain.h"
#include "core/plan/ring.h"
#include "core/report/facts.h"

namespace shardscope {

/// "A", "B", …
std::string chunkName(Index chunk);

/// What all members do in a hop. Without a hop, how the ring begins.
std::string hopSentence(const Ring& ring, std::optional<Index> hop);
/// "sums of 3" or "2 chunks done": what a hop leaves behind.
std::string hopResultText(const Ring& ring, Index hop);

/// "8 of 24 elements received"
std::string ringCountText(const Ring& ring, const Amounts& amounts, Index member, Index hopsDone);
/// "2 × 3/4 × 16 = 24 elements per device"
std::string ringFormulaText(const Ring& ring, const Amounts& amounts);

/// What one member sends, receives and adds in a hop. Ranks are shown from `firstRank` on.
Facts hopFacts(const Ring& ring, const Amounts& amounts, const TermValues& values, Index member, Index hop,
               Rank firstRank);

} // namespace shardscope
