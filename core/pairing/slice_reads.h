#pragma once

#include "core/pairing/comparison.h"
#include "core/pairing/mapped_tensor.h"

#include <map>
#include <set>

namespace shardscope {

/// What target ranks read, worked out slice by slice. That is slower than a pair of layouts, but also follows tensors
/// that are rearranged, and files that do not hold what their ranks held. The comparison must outlive it.
class SliceReads {
public:
    /// With `fromFiles`, the slices are those that the source's checkpoint lists.
    SliceReads(const Comparison& comparison, bool fromFiles);

    /// `amount` is that of the whole tensor. Returns false if the tensor's shape or slices are unknown.
    bool add(const ParameterChange& change, double amount);
    /// One more than the highest source rank.
    Index sourceRanks() const { return m_sourceRanks; }
    /// Prefers the replicas of `chosen` ranks, and adds to them.
    void forEachRead(Rank target, std::set<Rank>& chosen,
                     const std::function<void(Rank source, double amount)>& visit) const;

private:
    /// Each distinct slice of a source tensor, and the ranks that have it.
    using Holders = std::map<Region, std::vector<Rank>>;
    /// A part's place in the source and in the target, whether it is transposed, and the source's slices.
    using Part = std::tuple<Region, Region, bool, const Holders*>;
    /// Tensors that are alike share one: their stage, layout, shape and parts.
    using Flow = std::tuple<Index, const Layout*, Shape, std::vector<Part>>;

    const Holders* holdersOf(const Parameter& source);

    const Comparison& m_comparison;
    bool m_fromFiles;
    TensorMapping m_reordering;
    std::set<Holders> m_holders;
    std::map<const Parameter*, const Holders*> m_known;
    /// The flows in the order of their first tensors, each with the amount of one element of all its tensors.
    std::vector<std::pair<const Flow*, double>> m_flows;
    std::map<Flow, std::size_t> m_places;
    Index m_sourceRanks;
};

} // namespace shardscope
