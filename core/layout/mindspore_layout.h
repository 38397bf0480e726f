#pragma once

#include "core/base/sizes.h"

#include <optional>
#include <string>

namespace shardscope {

class Layout;
class Mesh;

/// A layout as a strategy file spells it, valid or not.
struct MindSporeLayout {
    std::vector<Index> devMatrix;
    /// Per tensor dimension its axes, major first. Axes count from the right of `devMatrix`; -1 is "not split".
    std::vector<std::vector<Index>> tensorMap;
    /// MindSpore's converter treats a nested map differently, even one with a single axis per dimension.
    bool nested = false;
    Index optShardStep = 0;
    /// 0 for none, -1 for all replicas. A step of 0 turns it off as well.
    Index optShardSize = 0;
    Index field = 0;
    /// The rows of each block of a manual split.
    std::vector<Index> splitRows;

    static MindSporeLayout flat(std::vector<Index> devMatrix, std::span<const Index> tensorMap);
    /// Sets the optimizer shard size, and the step that the compiler would record with it. Throws InputError for an
    /// invalid map.
    MindSporeLayout withOptimizerShards(Index size) const;
    /// "[0, -1]" or "[[1, 0], [-1]]"
    std::string tensorMapText() const;

    auto operator<=>(const MindSporeLayout&) const = default;
};

/// What ranks really hold. Throws InputError.
Layout resolve(const MindSporeLayout& written);
/// The same on a mesh that gives axis names or a first rank. The mesh's sizes must be `written.devMatrix`.
Layout resolve(const MindSporeLayout& written, const Mesh& mesh);

/// The spelling that the layout came from. Otherwise a spelling with the same owners, on a finer mesh if necessary.
/// There is none for partial sums, strided or listed cuts, or reordered devices. Sizes are assumed to divide evenly.
std::optional<MindSporeLayout> spellForMindSpore(const Layout& layout);

} // namespace shardscope
