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

/// The layouts that the source's model would likely get with other degrees. A parameter for which no guess is sound
/// has an invalid entry, and a warning among the findings.
Strategy guessTarget(const Strategy& source, const Degrees& degrees, const Progress& progress = {});

} // namespace shardscope
