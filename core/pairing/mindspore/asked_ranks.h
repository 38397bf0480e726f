#pragma once

#include "core/pairing/mindspore/converter_outcome.h"

#include <set>

namespace shardscope {

/// The source ranks whose files MindSpore asks for. Ranks are global. The compared models must outlive it.
class AskedRanks {
public:
    /// The code of the only refusal that belongs to no pair of layouts.
    static constexpr std::string_view singleDeviceStages = "convert-single-device-stages";

    AskedRanks(const Comparison& comparison, const ConverterOutcome& outcome);

    /// What rank_list_for_transform returns for the target rank, but ascending. None if that call raises an error.
    std::optional<std::vector<Rank>> of(Rank target);

    /// Why rank_list_for_transform raises an error for some rank, or leaves out files that the conversion needs.
    const std::vector<Finding>& refusals() const { return m_refusals; }

private:
    struct TargetStage {
        std::set<std::vector<SubAxis>> gathered;
        /// The source's side of this stage's parameters.
        std::vector<const Parameter*> sources;
        bool refused = false;
    };

    const std::set<Index>& askedStages(const TargetStage& stage);
    std::vector<Rank> askedLocalRanks(const TargetStage& stage, Rank planned) const;
    /// With one device per target stage, MindSpore takes a global rank for a local one. True if that harms this stage.
    bool misleads(Index number, const TargetStage& stage) const;

    Stages m_source;
    Stages m_target;
    std::map<Index, TargetStage> m_stages;
    /// The stages of the parameters that only the source has.
    std::set<Index> m_alwaysAsked;
    /// The source stages of the last target stage that was asked about. Keeping them all could take stages² memory.
    std::pair<const TargetStage*, std::set<Index>> m_asked;
    std::vector<Finding> m_refusals;
};

} // namespace shardscope
