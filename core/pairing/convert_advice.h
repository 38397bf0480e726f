#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The folders that a conversion reads from, and so never writes into.
std::vector<Path> inputFoldersOf(const ShardedModel& model);

/// A name for the output that is not taken, and not inside an input: "converted" where that is possible.
Path freeOutputFolder(const ShardedModel& source, const ShardedModel* target);

/// Words as a shell reads them, quoted where they need it.
std::string shellLine(const std::vector<std::string>& words);

/// Where `shardscope convert` is the way out of a finding, its remedy becomes that command, ready to paste.
/// Without a target, the command merges. A source that was not opened from files keeps its remedies.
void offerConvert(std::span<Finding> findings, const ShardedModel& source, const ShardedModel* target);

} // namespace shardscope
