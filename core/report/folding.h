#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// A row of the parameter tree.
struct FoldNode {
    std::string label;
    /// How many like it this row stands for, where that is worth a "×32"; else 0.
    Index count = 0;
    /// An index into Strategy::parameters: the row's own, or the first of those folded into it. None for a group.
    std::optional<std::size_t> parameter;
    /// A group of optimizer or gradient copies, or a run of an overlong list. These start closed.
    bool closed = false;
    std::size_t parent = 0;
    std::size_t row = 0;
    std::vector<std::size_t> children;
};

/// The parameters whose names contain every word of `filter`, in any letter case, as a tree along the dots of their
/// names. Node 0 is the root. Names that differ only in numbered parts fold into one row if their layouts and types
/// are equal; its children are the single parameters. Copies come last, a group per prefix.
std::vector<FoldNode> foldParameters(const Strategy& strategy, std::string_view filter = {},
                                     const Progress& progress = {});

} // namespace shardscope
