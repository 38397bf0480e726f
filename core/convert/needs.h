#pragma once

#include "core/convert/comparison.h"
#include "core/layout/partition.h"

#include <set>

namespace shardscope {

/// Which source ranks' files each target rank needs. Ranks are global. The comparison must outlive it.
class Needs {
public:
    /// The code of the one refusal that belongs to no pair of layouts.
    static constexpr std::string_view singleDeviceStages = "convert-single-device-stages";

    explicit Needs(const Comparison& comparison);

    /// What rank_list_for_transform returns, but ascending. None where that call raises an error.
    std::optional<std::vector<Rank>> mindspore(Rank target);
    /// Ranks that between them hold all of the target rank's data, ascending. Replicas are chosen from MindSpore's
    /// list, and reused from one parameter to the next.
    std::vector<Rank> enough(Rank target);
    /// Visits what the target rank takes from each of those, in the comparison's measure; a rank may come up again.
    void forEachRead(Rank target, const std::function<void(Rank source, double amount)>& visit);

    /// Why rank_list_for_transform raises, or leaves out files that the conversion then misses, for any rank.
    const std::vector<Finding>& refusals() const { return m_refusals; }

private:
    struct Overlap {
        Index slice;
        double share;
    };
    /// The parameters of one pair of layouts, from one stage to another.
    struct Flow {
        const LayoutPair* pair;
        double amount;
    };
    struct TargetStage {
        /// By source stage, the most finely split first.
        std::map<Index, std::vector<Flow>> flows;
        std::set<std::vector<SubAxis>> gathered;
        /// The source's side of its parameters.
        std::vector<const Parameter*> sources;
        bool refused = false;
    };
    struct PairState {
        Partition slices;
        std::vector<SubAxis> replicaAxes;
        std::map<Index, std::vector<Overlap>> byTargetSlice;
    };

    const std::set<Index>& askedStages(const TargetStage& stage);
    std::vector<Rank> askedLocalRanks(const TargetStage& stage, Rank planned) const;
    /// Whether MindSpore's slip with one device per target stage matters to this stage.
    bool misleads(Index number, const TargetStage& stage) const;
    const std::vector<Overlap>& overlapsOf(const LayoutPair& pair, Rank localTarget);
    /// Chooses local source ranks for the flows, and visits each overlap with the one that supplies it.
    std::vector<Rank> choose(const std::vector<Flow>& flows, Rank localTarget,
                             const std::function<void(Rank, double)>& visit = {});

    const Comparison& m_comparison;
    std::map<Index, TargetStage> m_stages;
    /// The stages of the parameters that only the source has.
    std::set<Index> m_alwaysAsked;
    /// Only those of the last target stage are kept, since each can ask for all.
    std::pair<const TargetStage*, std::set<Index>> m_asked;
    std::map<const LayoutPair*, PairState> m_pairs;
    /// Per source slice, a chosen rank that holds it, or -1. All -1 between calls.
    std::vector<Rank> m_holders;
    std::vector<Finding> m_refusals;
};

/// What target ranks read from source ranks, with neighbouring ranks added up where there are more than cells.
struct ReadMatrix {
    Index sourceCells = 0;
    Index targetCells = 0;
    Index sourcesPerCell = 1;
    Index targetsPerCell = 1;
    /// Whether only some of a cell's target ranks were counted, and scaled up.
    bool sampled = false;
    /// A row per target cell.
    std::vector<double> amounts;
};

ReadMatrix readMatrix(const Comparison& comparison, Index mostCells, const Progress& progress = {});

} // namespace shardscope
