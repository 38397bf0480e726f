#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// A row of the parameter tree.
struct FoldNode {
    std::string label;
    /// How many similar rows this one stands for, shown as "×32". It is 0 if there is nothing to show.
    Index count = 0;
    /// An index into ShardedModel::parameters: the row's own parameter, or the first one folded into it. None for a
    /// group.
    std::optional<std::size_t> parameter;
    /// True for a row that starts closed: a group of state tensors, or one part of a very long list.
    bool closed = false;
    std::size_t parent = 0;
    std::size_t row = 0;
    std::vector<std::size_t> children;
};

/// A tree of the parameters whose names contain every word of `filter`, in any letter case. The tree branches at the
/// dots of the names, and node 0 is its root. Names that differ only in their numbers fold into one row if their
/// layouts and types are equal. State comes last, with one group per prefix.
std::vector<FoldNode> foldParameters(const ShardedModel& model, std::string_view filter = {},
                                     const Progress& progress = {});

/// What a row is marked with. A later mark takes the place of an earlier one.
enum class RowMark : std::uint8_t { None, Changed, Warning, Error };

/// One for each node. A row has the marks of the rows below it too.
std::vector<RowMark> marksOf(const std::vector<FoldNode>& nodes, const ShardedModel& model,
                             const std::vector<Finding>& findings);

} // namespace shardscope
