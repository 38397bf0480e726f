#pragma once

#include "core/report/job_axes.h"
#include "core/report/model_outline.h"
#include "ui/charts/bar_chart.h"
#include "ui/pictures/overview/key_figures.h"

namespace shardscope {

/// All that the Overview page shows of one strategy. It is made off the GUI thread.
struct ModelSummary {
    ModelSummary(std::shared_ptr<const ShardedModel> model, std::optional<DType> assumed);

    std::shared_ptr<const ShardedModel> model;
    MemoryUse use;
    std::shared_ptr<const KeyFigures> figures;
    /// A bar stands for this many ranks: one in a small job, else whole stages.
    Index ranksPerBar = 1;
    BarChart::Data memory;
    BarChart::Data meshes;
    BarChart::Data replicated;
    /// A parameter of each bar of `replicated`.
    std::vector<std::string> replicatedExamples;
    std::shared_ptr<const ModelOutline> outline;
    std::vector<JobAxis> axes;
    Table parameters;
    Table operators;
    Table groups;
};

} // namespace shardscope
