#pragma once

#include "core/repair/stored_tiles.h"

namespace shardscope {

/// One bit for each statement of an entry: its device matrix, its optimizer sharding, its manual split or field, and
/// the axes of each dimension.
using Statements = std::uint64_t;

/// A valid entry that could replace a faulty one.
struct Replacement {
    MindSporeLayout written;
    Layout layout;
    /// The faulty entry's statements that it changes.
    Statements changed = 0;
};

/// What a replacement for an entry must fit.
struct Constraints {
    /// Null if the entry cannot be read.
    const MindSporeLayout* own = nullptr;
    Index devices = 1;
    Index tensorRank = 0;
    std::optional<Shape> shape;
    StoredTiles stored;

    /// None unless the entry is valid, and fits the shape and the stored tiles.
    std::optional<Replacement> admit(const MindSporeLayout& written) const;
};

struct Replacements {
    /// No two have the same owners.
    std::vector<Replacement> all;
    /// False if there were too many entries to try them all.
    bool complete = true;
    /// What each entry that fits changes, in whatever spelling.
    std::set<Statements> changes;

    /// Whether another entry changes only some of the statements that this one changes.
    bool changesTooMuch(const Replacement& replacement) const;
};

/// Tries the ways to cut the tensor on the entry's own device matrix, and on `meshes`.
Replacements findReplacements(const Constraints& constraints, const std::vector<Shape>& meshes);

} // namespace shardscope
