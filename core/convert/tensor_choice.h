#pragma once

#include "core/convert/options.h"
#include "core/pairing/mapping.h"

namespace shardscope {

/// What becomes of every tensor of a source and of a target.
struct TensorChoice {
    /// Where the target has ranks, only those of this part's stages.
    std::vector<OutputTensor> tensors;
    /// The tensors that the source has saved and that are not written, and the target's weights that are excluded.
    NameSet leftOut;
    /// The names, on both sides, that this part's tensors depend on. They point into the two models.
    /// Empty if the conversion is not in parts.
    std::set<std::string_view> involved;
    std::vector<Finding> findings;
    /// It is apart from the findings, because excluding the scales must not remove it.
    std::optional<Finding> lostScales;
};

/// The target must already have its source's shapes.
TensorChoice chooseTensors(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                           const Exclusions& excluded, const ConvertOptions& options, const Progress& progress);

} // namespace shardscope
