#pragma once

#include "core/check/check.h"
#include "core/family/config_json.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// The folder within a Hugging Face output that has its PEFT adapter.
inline constexpr std::string_view adapterFolder = "adapter";
inline constexpr std::string_view adapterConfigName = "adapter_config.json";

/// What the user says of a LoRA adapter.
struct AskedAdapter {
    std::optional<Index> rank;
    std::optional<double> alpha;
};

/// Whether the target is a Hugging Face folder with an adapter.
bool hasAdapter(const ShardedModel& target);

/// The adapter_config.json for the target's adapter: the one that lies with the source, or else one that is made from
/// the tensors and the alpha. Throws InputError if something is unknown, or contradicts the tensors.
ConfigJson adapterConfigOf(const ShardedModel& source, const ShardedModel& target, const AskedAdapter& asked);

/// The file with the source that gives its adapter's rank and alpha.
std::optional<Path> adapterSettingsOf(const ShardedModel& source);

/// Compares the rank and the alpha in `file` with those of the source. Throws InputError if the file is wrong.
void verifyAdapterConfig(const ShardedModel& source, const ShardedModel& target, const Path& file, CheckResult& result);

/// The adapter's weights in a folder that Shardscope wrote. None if the model has no such file.
std::optional<Path> savedAdapterOf(const ShardedModel& model);

} // namespace shardscope
