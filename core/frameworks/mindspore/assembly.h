#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// One content, and all the files that have it.
struct ReadFile {
    StrategyFile content;
    std::vector<Path> paths;
};

/// Makes one strategy of what a job's files say: finds each file's stage, takes the first file of every stage and
/// compares the others with it. The files must have layouts.
void assembleLayouts(Strategy& strategy, std::vector<ReadFile> files, const Progress& progress);

} // namespace shardscope
