#pragma once

#include "ui/pictures/reads_picture.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

/// All that the Convert page shows of a source and a target, whatever is selected. It is made off the GUI thread.
struct ConversionDigest {
    ConversionDigest(std::shared_ptr<const Strategy> from, std::shared_ptr<const Strategy> to,
                     std::optional<DType> assumed, const Progress& progress);

    std::shared_ptr<const Strategy> source;
    std::shared_ptr<const Strategy> target;
    Comparison comparison;
    std::vector<ChangeGroup> groups;
    std::shared_ptr<const ReadsPicture> reads;
    /// "8 → 4 devices · 1.5 GiB → 2 GiB on the fullest"
    QString summary;

    /// The group and the place in it of the first change of that name.
    std::optional<std::pair<Index, Index>> find(std::string_view name) const;
};

using SharedDigest = std::shared_ptr<const ConversionDigest>;

Rows groupRows(const SharedDigest& digest);
Rows memberRows(const SharedDigest& digest, Index group);
/// Every parameter with its change, for export.
Rows changeRows(const SharedDigest& digest);

/// The files that one target rank needs.
struct RankNeeds {
    Facts facts;
    std::vector<Rank> asked;
};

RankNeeds needsOf(const ConversionDigest& digest, Rank rank);

} // namespace shardscope
