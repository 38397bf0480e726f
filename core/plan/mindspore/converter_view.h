#pragma once

#include "core/base/finding.h"
#include "core/layout/map_algebra.h"

namespace shardscope {

/// What the checkpoint converter of MindSpore 2.10 takes one side of a conversion to be.
struct ConverterView {
    /// Nested maps and optimizer shards become dimensions of their own.
    FlatLayout flat;
    /// Whether the converter reshapes blocks to or from that view, as it does even where nothing changes.
    bool reshapes = false;
};

/// `shape` is one that the layout's axes divide. `side` is "source" or "target". Throws InputError where the converter
/// refuses the layout, or MindSpore cannot spell it.
ConverterView converterView(const Layout& layout, const Shape& shape, std::string_view side);

/// Whether the layout lists the rows of its blocks, which the converter ignores, and they are not all equal.
bool isSplitManually(const Sharding& sharding);

/// How the converter misreads this side, if it does. The message lacks its consequence, and counts ranks
/// from `firstRank`.
std::optional<Finding> misreading(const Sharding& truth, std::string_view side, Rank firstRank = 0);

} // namespace shardscope
