#pragma once

#include "core/base/workers.h"
#include "core/pairing/mapped_tensor.h"

#include <set>

namespace shardscope {

/// Compares saved tensors chunk by chunk, and reuses its buffers and open files.
class ValueComparer {
public:
    /// The meter counts every byte that is read.
    explicit ValueComparer(ByteMeter& meter);

    /// The two must have one shape and type. Gives at most one finding for the source's replicas, and one for the
    /// target. Only the disjoint regions of `cover` are compared. Throws InputError if a slice is in no file.
    std::vector<Finding> compare(const MappedTensor& source, const StoredTensor& target, std::span<const Region> cover);

private:
    /// The slices that differ from the expected values, and the first wrong element of the lowest rank's slice.
    struct Difference {
        std::set<Rank> ranks;
        const StoredSlice* slice = nullptr;
        Shape element;
        double found = 0;
        double expected = 0;
        /// Another holder of the same slice, which has the expected values.
        const StoredSlice* soundReplica = nullptr;
    };

    /// `expected` has the values of `region`. In a source they come from its slices, so only its replicas are read.
    void compareSlices(const StoredTensor& tensor, const Region& region, std::span<const char> expected, bool isSource,
                       Difference& difference);
    bool compareSlice(const StoredTensor& tensor, const StoredSlice& slice, const Region& region,
                      std::span<const char> expected, Difference& difference);
    static Finding describe(const Difference& difference, std::string code, std::string_view what, std::string remedy);
    Finding diagnose(const Difference& difference, const MappedTensor& source, const StoredTensor& target);

    ByteMeter& m_meter;
    OpenFiles m_files;
    MappedTensor::Buffers m_buffers;
    std::vector<char> m_expected;
    std::vector<char> m_found;
};

} // namespace shardscope
