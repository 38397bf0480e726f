#pragma once

#include "core/base/json.h"

#include <string>
#include <vector>

namespace shardscope {

struct Configuration;

/// What a setting can change. These are bits.
enum Effect : unsigned {
    OnLayouts = 1, ///< which tensors there are, and who holds them
    OnMemory = 2, ///< the memory or the traffic of a step
    OnComputation = 4, ///< what the model computes from its weights
    OnRowOrder = 8,
};

/// A setting that matters, and that Shardscope does not follow.
struct UnusedSetting {
    /// "optimizer.type: Muon"
    std::string text;
    unsigned effects = 0;
};

/// Every key of the YAML's model, parallel, recompute and optimizer sections is used, harmless, or in this list.
/// `yaml` is null for a config.json.
std::vector<UnusedSetting> unusedSettingsOf(const Configuration& configuration, const Json& yaml);

/// The error about the unused settings that have this effect, if there are any.
std::optional<Finding> unusedSettingsError(const Configuration& configuration, Effect effect);

/// Null if the key is absent or has no value. YAML reads Python's None as text.
const Json* statedValue(const Json& section, std::string_view key);

} // namespace shardscope
