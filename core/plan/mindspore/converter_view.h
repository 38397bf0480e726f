#pragma once

#include "core/base/finding.h"
#include "core/layout/map_algebra.h"

namespace shardscope {

/// What the checkpoint converter of MindSpore 2.10 takes one side of a conversion to be.
struct ConverterView {
    /// In this layout, nested maps and optimizer shards have become dimensions of their own.
    FlatLayout flat;
    /// Whether the converter reshapes blocks to or from `flat`. It does so even if the shape stays the same.
    bool reshapes = false;
};

/// The layout's axes must divide `shape`. `side` is "source" or "target". Throws InputError if the converter refuses
/// the layout, or MindSpore cannot express it.
ConverterView converterView(const Layout& layout, const Shape& shape, std::string_view side);

/// Whether the layout lists blocks with unequal numbers of rows. The converter ignores such a list.
bool isSplitManually(const Sharding& sharding);

/// How the converter misreads this side, if it does. The caller adds the consequence to the message. Ranks in the
/// message count from `firstRank`.
std::optional<Finding> misreading(const Sharding& truth, std::string_view side, Rank firstRank = 0);

} // namespace shardscope
