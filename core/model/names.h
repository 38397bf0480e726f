#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Splits a name at its dots. A name of very many parts keeps the rest in its last one.
std::vector<std::string_view> nameParts(std::string_view name);

/// The number, if the part of a name consists of digits only.
std::optional<Index> numberIn(std::string_view part);

/// For "decoder.layers.3.w", the stack is "decoder.layers." and the number is 3.
struct Layer {
    std::string_view stack;
    Index number = 0;
};

/// Goes by the first part of the name that is a number.
std::optional<Layer> layerOfName(std::string_view name);

/// The name with a star for each part that is a number: "layers.*.w".
std::string patternOf(std::string_view name);

/// The role that a known prefix gives a name: "adam_m.w" is optimizer state, and "accu_grads.w" is a gradient.
Role roleByPrefix(std::string_view name);

/// Whether the name is known to be training state: an optimizer's, a trainer's, or a statistic of an expert router. A
/// role can be a guess, so only this may excuse a missing tensor.
bool isKnownState(std::string_view name);

/// Whether the prefix is an optimizer's, but could be a layer's too, as "linear" could. Such a tensor is state only if
/// the model has a weight with the rest of its name.
bool hasAmbiguousStatePrefix(std::string_view name);

/// For known state, its weight's name as the optimizer has it: "w" for "adam_m.w" and for "optimizer.state.w.exp_avg".
/// Any other name stays as it is.
std::string_view weightNameOf(std::string_view name);
/// The same, but it also knows the state that assignRoles() has found under an unknown prefix.
std::string_view weightNameOf(const Parameter& parameter);
/// "adam_m." for "adam_m.w". State with such a prefix has its weight's shape and row order. It is empty for other
/// names.
std::string_view statePrefixOf(std::string_view name);

/// Removes `prefix` from the start of a weight's name, or from the weight's name within that of its state.
std::string strippedName(std::string_view name, std::string_view prefix);

/// Whether replicas of this state may differ: each rank may sum gradients and count tokens for itself.
bool mayDifferByRank(std::string_view name);

/// Whether a tensor of one element with this name counts steps, or is a rate or a loss. Any other number is a weight,
/// such as CLIP's logit_scale.
bool isCounterName(std::string_view name);

/// Sets every parameter's role. An unknown prefix marks optimizer state if it has two or more names, each the prefix
/// plus another parameter's name.
void assignRoles(ShardedModel& model);

/// Up to three names of parameters that are similar to `name`, the closest first.
std::vector<std::string> nearMatches(const ShardedModel& model, std::string_view name);

} // namespace shardscope
