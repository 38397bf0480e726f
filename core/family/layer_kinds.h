#pragma once

#include "core/family/architecture.h"

namespace shardscope {

/// Throws InputError unless a family's file may name this rule.
void requireLayerRule(std::string_view name);

/// Marks the layers that have experts, linear attention or an indexer, as transformers does for the family.
/// `text` has the keys of the text model. Throws InputError.
void readLayerKinds(Architecture& architecture, const Json& text);

/// The same for MindFormers' moe_layer_freq: a number n gives every nth layer experts, and a list has 0 or 1 for each
/// layer.
void readExpertFrequency(Architecture& architecture, const Json& frequency);

} // namespace shardscope
