#pragma once

#include "core/checkpoint/saved_tensor.h"

#include <set>

namespace shardscope {

/// Compares saved tensors of one shape and type, chunk by chunk, reusing its buffers.
class ValueComparer {
public:
    ValueComparer(const Progress& progress, Total expectedBytes);

    /// At most one finding for the source's replicas and one for the target; none if all bits agree.
    /// Throws InputError where a slice is in no file.
    std::vector<Finding> compare(const SavedTensor& source, const SavedTensor& target);
    Total bytesRead() const { return m_bytesRead; }

private:
    /// The ranks that differ from the source's first copies, and the first element at which the lowest does.
    struct Difference {
        std::set<Rank> ranks;
        Path file;
        Region held;
        Index element = 0;
        double found = 0;
        double expected = 0;
        /// Whether another holder of the same slice agrees with the source.
        std::optional<Rank> soundReplica;
    };

    void compareCopies(const SavedTensor& tensor, const Chunk& chunk, bool isSource, Difference& difference);
    Finding describe(const Difference& difference, const SavedTensor& source, const SavedTensor& target);
    void count(Index bytes);

    const Progress& m_progress;
    Total m_expectedBytes;
    Total m_bytesRead = 0;
    std::vector<char> m_truth;
    std::vector<char> m_piece;
};

} // namespace shardscope
