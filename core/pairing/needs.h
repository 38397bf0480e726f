#pragma once

#include "core/layout/partition.h"
#include "core/pairing/slice_reads.h"

#include <map>

namespace shardscope {

/// Which source ranks' files hold the data of each target rank. Ranks are global. The comparison must outlive it.
class Needs {
public:
    Needs(const Comparison& comparison, const Measure& measure);

    /// Source ranks that together hold all the data of the target rank, ascending. A replica that was chosen for one
    /// parameter is reused for the next.
    std::vector<Rank> enough(Rank target);
    /// Visits each amount that the target rank reads from those ranks. A source rank may be visited several times.
    void forEachRead(Rank target, const std::function<void(Rank source, double amount)>& visit);
    /// A checkpoint without a mesh has the files of more ranks than its model has devices.
    Index sourceRanks() const { return m_slices.sourceRanks(); }
    /// Whether the files lack replicas that the layouts have.
    bool readsStoredSlices() const { return m_fromFiles; }
    /// The tensors whose files are unknown.
    const std::vector<std::string>& unknown() const { return m_unknown; }

private:
    struct Overlap {
        Index slice;
        double share;
    };
    /// All parameters that have one pair of layouts, and go from one stage to another.
    struct Flow {
        const LayoutPair* pair;
        double amount;
    };
    struct PairState {
        Partition slices;
        std::vector<SubAxis> replicaAxes;
        std::map<Index, std::vector<Overlap>> byTargetSlice;
    };

    const std::vector<Overlap>& overlapsOf(const LayoutPair& pair, Rank localTarget);
    /// Chooses local source ranks for the flows. Visits each overlap with the rank that supplies it.
    std::vector<Rank> choose(const std::vector<Flow>& flows, Rank localTarget,
                             const std::function<void(Rank, double)>& visit = {});

    Stages m_source;
    Stages m_target;
    bool m_fromFiles;
    /// The tensors that no pair of layouts describes.
    SliceReads m_slices;
    std::vector<std::string> m_unknown;
    /// By target stage and then by source stage. The most finely split flow comes first.
    std::map<Index, std::map<Index, std::vector<Flow>>> m_flows;
    std::map<const LayoutPair*, PairState> m_pairs;
    /// For each source slice, a chosen rank that holds it, or -1. All are -1 between calls.
    std::vector<Rank> m_holders;
};

/// How much each target rank reads from each source rank. In a large job, one cell adds up neighbouring ranks.
struct ReadMatrix {
    Index sources = 0;
    Index sourceCells = 0;
    Index targetCells = 0;
    Index sourcesPerCell = 1;
    Index targetsPerCell = 1;
    /// True if only some of a cell's target ranks were counted, and the result was scaled up.
    bool sampled = false;
    /// One row per target cell.
    std::vector<double> amounts;
};

ReadMatrix readMatrix(const Comparison& comparison, const Measure& measure, Index mostCells,
                      const Progress& progress = {});

} // namespace shardscope
