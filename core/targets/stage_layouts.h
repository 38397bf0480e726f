#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Puts the weights of a family's model into their stages, with cuts that MindSpore's strategies need not be able to
/// spell.
class StageLayouts {
public:
    /// Throws InputError if the layers do not fit the stages.
    StageLayouts(const Architecture& architecture, const Job& job);

    /// Experts have a mesh of their own. Equal layouts share one object.
    std::vector<StageLayout> of(const Weight& weight, const std::vector<Cuts>& dims, bool ofExperts);

private:
    std::set<Index> stagesOf(const Weight& weight) const;

    Degrees m_degrees;
    std::vector<Index> m_stageOfLayer;
    /// A tied head and a prediction layer use the embedding.
    bool m_lastStageEmbeds;
    std::map<std::pair<Index, bool>, std::vector<std::shared_ptr<const Layout>>> m_known;
};

} // namespace shardscope
