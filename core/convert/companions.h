#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The files that transformers needs besides the weights and config.json.
struct Companions {
    /// Each file's name within the output, and its path in the source.
    std::map<Path, Path> files;
    bool hasTokenizer = false;
};

/// Looks beside the source's weights, and then beside its config.json. Throws InputError.
Companions companionsOf(const ShardedModel& source, const ShardedModel& target);

namespace limits {
inline constexpr Index companionBytes = Index{256} << 20;
} // namespace limits

} // namespace shardscope
