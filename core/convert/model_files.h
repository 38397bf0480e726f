#pragma once

#include "core/convert/convert.h"

namespace shardscope {

/// Adds config.json to an output that has been arranged, and to a Hugging Face folder also the tokenizer and the like.
/// `config` is the text of config.json, or is empty. Throws InputError.
void addModelFiles(ConvertPlan& plan, std::string config);

/// Adds adapter_config.json if the target has an adapter, or else the finding that says why it cannot.
void addAdapterConfig(ConvertPlan& plan, const ShardedModel& target);

} // namespace shardscope
