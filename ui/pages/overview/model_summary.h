#pragma once

#include "core/report/job_axes.h"
#include "core/report/model_outline.h"
#include "core/report/model_text.h"
#include "ui/pictures/overview/key_figures.h"

namespace shardscope {

/// All that the Overview page shows of one strategy. It is made off the GUI thread.
struct ModelSummary {
    ModelSummary(std::shared_ptr<const ShardedModel> model, std::optional<DType> assumed);

    std::shared_ptr<const ShardedModel> model;
    MemoryUse use;
    std::shared_ptr<const KeyFigures> figures;
    std::shared_ptr<const ModelOutline> outline;
    std::vector<JobAxis> axes;
    /// The weight that is shown while the selected tensor is not in this model. It may be null.
    const Parameter* telling;
    Table parameters;
    Table operators;
    Table groups;
};

} // namespace shardscope
