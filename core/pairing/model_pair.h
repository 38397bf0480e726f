#pragma once

#include "core/pairing/comparison.h"
#include "core/pairing/mindspore/converter_outcome.h"

namespace shardscope {

/// A source and a target, compared once for everything that shows or checks their conversion. It keeps both alive.
struct ModelPair {
    /// Without a mapping, tensors of one name are paired, and others through their family's table.
    /// Throws InputError if a side has no tensors.
    ModelPair(const std::shared_ptr<const ShardedModel>& from, std::shared_ptr<const ShardedModel> to,
              const TensorMapping& mapping = {}, const Progress& progress = {});

    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
    Comparison comparison;
    /// None unless MindSpore's converter could be given both sides.
    std::optional<ConverterOutcome> outcome;

    /// What was wrong while reading, and a warning about tensors whose rows have other orders.
    std::vector<Finding> findings() const;
    /// Null without an outcome, and for a change that has no pair of layouts.
    const PairOutcome* outcomeOf(const ParameterChange& change) const;
    /// Why the entries do not fit, or else what MindSpore would refuse or get wrong. Null if there is nothing.
    const Finding* errorOf(const ParameterChange& change) const;
};

/// What was wrong while reading either side of a conversion. One stage can be looked at by itself, but a conversion
/// needs all stages, so that warning becomes an error.
std::vector<Finding> readersFindings(const ShardedModel& source, const ShardedModel& target);

} // namespace shardscope
