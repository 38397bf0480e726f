#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Degrees of parallelism. Those that are left out stay as in the source.
struct Degrees {
    std::optional<Index> data;
    std::optional<Index> tensor;
    std::optional<Index> pipeline;
    /// Over how many data-parallel ranks the optimizer shards; 1 for none.
    std::optional<Index> optimizer;
};

/// Reads "dp=2,tp=8,pp=1", optionally with op=N. Throws InputError.
Degrees parseDegrees(std::string_view text);

/// The layouts that the source's model would probably get with other degrees. If a layout cannot be inferred, the
/// parameter gets an invalid entry, and the findings get a warning.
ShardedModel guessTarget(const ShardedModel& source, const Degrees& degrees, const Progress& progress = {});

} // namespace shardscope
