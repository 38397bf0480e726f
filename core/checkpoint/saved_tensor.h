#pragma once

#include "core/frameworks/mindspore/rank_files.h"
#include "core/layout/partition.h"

namespace shardscope {

/// A box of a tensor that is one run of its row-major elements. So is any rank's share of it in that rank's file.
struct Chunk {
    Region region;
    /// The row-major number of its first element.
    Index first = 0;
    Index elements = 0;
};

/// Covers the shape in order, with chunks of at most `mostElements`.
void forEachChunk(const Shape& shape, Index mostElements, const std::function<void(const Chunk&)>& visit);

/// Visits the runs of consecutive elements of `region`, in order, by their first row-major number and their length.
void forEachRun(const Shape& shape, const Region& region, const std::function<void(Index, Index)>& visit);

/// Keeps some weight files open, but never more than a process may.
class OpenFiles {
public:
    const InputFile& open(const WeightFile& file);

private:
    std::map<const WeightFile*, InputFile> m_files;
};

/// The values of one tensor, wherever the ranks saved them.
class SavedTensor {
public:
    /// One slice's part of a chunk, and every file that holds the slice, by ascending rank.
    struct Piece {
        const Region& overlap;
        /// All that those files hold.
        Region held;
        std::span<const Copy> copies;
        /// Whether it is of the lowest stage, which is the one that conversions read.
        bool leads = true;
    };

    /// A tensor with no layout counts as whole if its ranks agree. Throws InputError where the files lack the tensor
    /// or contradict its layout.
    SavedTensor(const Strategy& strategy, std::string_view name, OpenFiles& files);

    const Shape& shape() const { return m_shape; }
    DType dtype() const { return m_dtype; }
    /// A size at which chunks stay in the processor's cache, unless its pieces would become tiny reads.
    Index chunkElements() const;

    /// The pieces of the lowest stage that holds the tensor, and with `allStages` those of the others after them.
    void forEachPiece(const Region& region, bool allStages, const std::function<void(const Piece&)>& visit) const;
    /// Throws InputError if no file holds the piece.
    void requireCopy(const Piece& piece) const;
    /// Reads the piece of a chunk from one of its files.
    void read(const Piece& piece, const Copy& copy, std::span<char> into) const;
    /// Fills a chunk's buffer from the first file of each piece that touches `wanted`.
    /// Throws InputError where no file holds one.
    void readChunk(const Chunk& chunk, const Region& wanted, std::span<char> into) const;

private:
    struct Stage {
        Sharding sharding;
        Partition partition;
        std::map<Index, std::vector<Copy>> copiesBySlice;
    };

    void addStage(const Layout& layout, const std::vector<Copy>& copies);

    std::string m_name;
    const Weights& m_weights;
    OpenFiles& m_files;
    Shape m_shape;
    DType m_dtype;
    std::vector<Stage> m_stages;
    mutable std::vector<char> m_scratch;
};

} // namespace shardscope
