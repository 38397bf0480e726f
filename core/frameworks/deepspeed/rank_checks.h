#pragma once

#include "core/frameworks/deepspeed/state_files.h"

namespace shardscope::deepspeed {

/// Reads the optimizer files of one tensor-parallel rank, and returns one entry for each data-parallel rank. A file
/// that is missing, damaged, or from another job, step or rank is reported, and its entry is empty. There are no
/// entries if no file can be read. `paths` are by the ranks in their names.
std::vector<std::optional<OptimizerFile>> readSoundRanks(const std::map<Rank, Path>& paths, Index usualRanks,
                                                         BlockCheckpoint& checkpoint, const Progress& progress);

/// Reports a rank's file as lost.
void reportLostFile(BlockCheckpoint& checkpoint, const Path& file, std::string code, std::string message);

} // namespace shardscope::deepspeed
