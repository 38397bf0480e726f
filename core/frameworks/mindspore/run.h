#pragma once

#include "core/formats/strategy_file.h"
#include "core/frameworks/frameworks.h"

namespace shardscope {

/// What MindSpore's files say besides the layouts of parameters.
struct MindSporeRun {
    StrategyFormat format = StrategyFormat::Protobuf;
    /// The strategy is that of MindFormers' inference.
    bool serves = false;
    /// Of the first file.
    Index saveCounter = 1;
    /// Whether the first file has the stage in front of each name.
    bool merged = false;
    std::vector<OperatorStrategy> operators;
    /// From group-info files.
    std::vector<RankGroup> groups;
    /// Findings that matter only to MindSpore's own tools. Only `check` reports them.
    std::vector<Finding> remarks;
};

/// Reads a strategy file of any supported kind, a folder of such files, or a run's output folder with its weights.
/// Without a strategy, it opens the path's whole tensors or its configuration.
ShardedModel openMindSporeRun(const OpenRequest& request, const Progress& progress);

/// Attaches the weights that the request names, or else those in its folder. If the folder's own weights cannot be
/// read, that is only a finding.
void attachWeights(ShardedModel& model, const OpenRequest& request, const Progress& progress);

/// Reads the headers of the weight files, and gives the parameters their shapes, types and storage. Whatever
/// contradicts a layout is added to the model's findings.
/// Of `request`, only the options count.
void attachRankFiles(ShardedModel& model, const Path& weights, const OpenRequest& request, const Progress& progress);

} // namespace shardscope
