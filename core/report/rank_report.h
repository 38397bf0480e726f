#pragma once

#include "core/layout/explain.h"
#include "core/model/sharded_model.h"
#include "core/notation/notation.h"
#include "core/plan/plan.h"
#include "core/report/facts.h"
#include "core/report/table.h"

namespace shardscope {

// One tensor, as one rank sees it.

/// A tensor that the Layout page shows.
struct PlacedTensor {
    /// One for each stage that holds the tensor. If there are none, `error` may say why.
    std::span<const Layout> layouts;
    Stages stages;
    std::optional<Finding> error;
    /// The sharding in the rank's stage, or else in the first stage that holds the tensor. Null without a layout.
    const Sharding* sharding = nullptr;
    Amounts amounts;
    DimNames names;
    /// The file's own spelling, if the layout is from one of MindSpore's files.
    std::optional<MindSporeLayout> written;
    std::span<const std::string> notes;
    /// What the rows and columns stand for, if that is known.
    std::span<const Bands> bands;
    /// The model that the tensor is from, or null.
    const ShardedModel* model = nullptr;
};

/// What the rank holds, which other ranks hold the same, and why.
Facts sliceFacts(const PlacedTensor& tensor, Rank rank);

/// What the rank starts and ends with, and whose data it needs. All ranks count from the start of their stage, as in
/// Plan. `needed` and `enough` are as neededRanks() and enoughRanks() give them.
Facts planFacts(const Plan& plan, std::optional<DType> dtype, Rank rank, std::vector<Rank> needed,
                std::vector<Rank> enough);

/// The layout in every notation. A tensor of another framework's model gets none of MindSpore's.
std::vector<Spelling> spellingsFor(const Layout& layout, const TensorType& tensor, bool foreign);

/// One row per step.
Table stepTable(const Plan& plan, const Amounts& amounts);

} // namespace shardscope
