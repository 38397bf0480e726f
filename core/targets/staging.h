#pragma once

#include "core/model/finding_list.h"
#include "core/model/sharded_model.h"
#include <map>
#include <set>

namespace shardscope {

/// In which pipeline stages a job puts the tensors of a source. The source and the job must outlive it.
class Staging {
public:
    /// Throws InputError if the layers do not fit the stages.
    Staging(const ShardedModel& source, const Job& job, FindingList& findings);

    /// `weight` says what the parameter is, if its family is known.
    std::set<Index> stagesOf(const Parameter& parameter, const std::optional<Weight>& weight) const;

private:
    const ShardedModel& m_source;
    const Job& m_job;
    /// Whether every tensor stays in its stage.
    bool m_keeps;
    /// Per stack of layers, each layer's stage.
    std::map<std::string_view, std::map<Index, Index>> m_stacks;
    Index m_lastLayersStage = 0;
};

} // namespace shardscope
