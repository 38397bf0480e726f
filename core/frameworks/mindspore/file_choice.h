#pragma once

#include "core/frameworks/mindspore/rank_files.h"

namespace shardscope {

using FilesByRank = std::map<Rank, std::vector<Path>>;

/// The folder of weights at or below a run's output folder, if there is one.
std::optional<Path> findWeights(const Path& folder);

/// Chooses the files to read from `weights.path`: for each rank, those of one training step. It records in `weights`
/// which folder and step it chose. Throws InputError if there are no weight files.
FilesByRank chooseFiles(RankFiles& weights);

} // namespace shardscope
