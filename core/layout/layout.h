#pragma once

#include "core/layout/cut.h"
#include "core/layout/mindspore_layout.h"

namespace shardscope {

/// Piece `index` of `count` equal pieces of a dimension.
struct Block {
    Index index = 0;
    Index count = 1;

    bool operator==(const Block&) const = default;
};

/// Who holds which part of a tensor, whatever its shape. Every notation and file format resolves to this.
/// The constructor throws InputError, so a Layout is always valid. It drops axes of size 1, which split nothing.
class Layout {
public:
    /// A scalar on one device.
    Layout() = default;
    /// Along `partialAxes`, each device holds one term of a result. `reduction` says how the terms combine.
    Layout(Mesh mesh, std::vector<Cuts> dims, std::vector<SubAxis> partialAxes = {}, std::string reduction = "sum");

    const Mesh& mesh() const { return m_mesh; }
    const std::vector<Cuts>& dims() const { return m_dims; }
    Index tensorRank() const { return std::ssize(m_dims); }
    const std::vector<SubAxis>& partialAxes() const { return m_partialAxes; }
    const std::string& reduction() const { return m_reduction; }
    Layout startingAt(Rank first) const;

    /// The MindSpore spelling that this was resolved from, or null. MindSpore's converter depends on the spelling.
    const MindSporeLayout* written() const { return m_written.get(); }
    Layout writtenAs(MindSporeLayout written) const;

    /// The axes of all cuts, dimension by dimension.
    std::vector<SubAxis> splitAxes() const;
    /// The axes along which devices hold equal data, major first.
    std::vector<SubAxis> replicaAxes() const;
    Index replicas() const;
    /// The ranks that hold the same data as this position, its own included, ascending.
    std::vector<Rank> replicaGroup(Position position) const;

    Index parts(std::size_t dim) const;
    /// The number of pieces of each dimension.
    Shape sliceGrid() const;
    Index sliceCount() const;
    /// Into how many shards the optimizer cuts each tile.
    Index optimizerShards() const;
    /// The layout in which the devices compute: the same, without the optimizer's cuts.
    Layout tiles() const;
    /// The same with this axis as the dimension's last cut, and nowhere else. If the axis already splits the dimension,
    /// it is taken off instead.
    Layout toggled(SubAxis axis, std::size_t dim) const;
    /// Which piece of the dimension the position holds: its coordinates along the dimension's cuts, as one number.
    Index pieceAt(std::size_t dim, Position position) const;
    /// Which slice the position holds: the row-major place of its pieces in sliceGrid().
    Index sliceAt(Position position) const;
    /// The lowest position that holds the slice.
    Position firstHolder(Index slice) const;

    /// If the sizes of the dimension's pieces or bands are listed, their sum.
    std::optional<Index> listedLength(std::size_t dim) const;
    /// The smallest length that all cuts of the dimension divide, or its listed length.
    Index grain(std::size_t dim) const;
    /// The smallest shape that fits. Its pieces are the same fractions as those of any shape that divides evenly.
    Shape smallestShape() const;
    /// What the position holds of a dimension of this length, which must fit.
    Ranges rangesAt(std::size_t dim, Index length, Position position) const;
    /// The same as "block i of n", if the pieces are equal and contiguous. An unknown length is assumed to divide
    /// evenly.
    std::optional<Block> blockAt(std::size_t dim, std::optional<Index> length, Position position) const;

    /// Compares the spelling, including axis names. To compare who holds what, use sameOwners().
    bool operator==(const Layout& other) const;

private:
    void validate() const;

    Mesh m_mesh;
    std::vector<Cuts> m_dims;
    std::vector<SubAxis> m_partialAxes;
    std::string m_reduction = "sum";
    std::shared_ptr<const MindSporeLayout> m_written;
};

} // namespace shardscope
