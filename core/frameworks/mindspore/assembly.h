#pragma once

#include "core/frameworks/mindspore/run.h"

namespace shardscope {

/// The content of a strategy file, and all the files that have exactly this content.
struct ReadFile {
    StrategyFile content;
    std::vector<Path> paths;
};

/// The device count of most entries; of the first where there is a tie.
Index usualDevices(const StrategyFile& file);

/// Whether the file describes all stages itself.
bool isMerged(const StrategyFile& file);

/// Makes one model from a job's files, which must all have layouts. It finds each file's stage, takes the first file of
/// every stage, and compares the other files with that one.
void assembleLayouts(ShardedModel& model, MindSporeRun& run, std::vector<ReadFile> files, const Progress& progress);

} // namespace shardscope
