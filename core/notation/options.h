#pragma once

#include "core/notation/reading.h"

namespace shardscope::notation {

bool isOptionKey(std::string_view key);
/// Reads the value of an option whose key has been taken.
void readOption(Reading& reading, std::string_view key);
/// Reads all options that come next.
void readOptions(Reading& reading);
/// Reads a shard size, "all" or axes.
void readOptimizerShards(Reading& reading);

/// Applies the options. `layout` must have no optimizer sharding yet.
Layout withOptions(Layout layout, const Options& options);

/// 0 where the entry turns optimizer sharding off.
Index shardSizeOf(const MindSporeLayout& written);
/// The entry's options as text, apart from its shard size. Each has a space before it.
std::string optionsText(const MindSporeLayout& written);

} // namespace shardscope::notation
