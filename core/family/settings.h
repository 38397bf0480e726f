#pragma once

#include "core/base/json.h"
#include "core/base/sizes.h"
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace shardscope {

/// A size or a switch of a model. A switch is 0 or 1. settings.cpp lists the keys of each. A family's own
/// settings, which only its rows use, get the numbers from FirstOwn on.
enum class Setting {
    Vocabulary,
    Hidden,
    Layers,
    Heads,
    KvHeads,
    HeadSize,
    MlpWidth,
    Experts,
    ActiveExperts,
    ExpertWidth,
    SharedExperts,
    DenseLayers, ///< how many layers come before the first one with experts
    PredictionLayers, ///< extra layers that predict further tokens
    QueryRank, ///< 0 if latent attention does not compress its queries
    KvRank,
    NopeSize,
    RopeSize,
    ValueSize,
    Positions, ///< the rows of a learned table of positions
    Labels, ///< the outputs of a classifier's head
    TiedHead,
    QkvBias,
    OutputBias,
    Fused, ///< legacy Llama joins q, k and v, and gate and up
    FusedLatent, ///< latent attention joins its two down-projections
    ContiguousQkv,
    InterleavedMlp,
    GlobalBalance, ///< the router counts tokens over the whole batch
    PackedExperts, ///< Hugging Face's form has one tensor for all experts
    TurnedExperts, ///< in that tensor, each expert's matrix is transposed
    Dynamic, ///< MindFormers trains with a dynamic graph
    Inference, ///< it follows from the model's form
    FirstOwn,
};

constexpr bool isSwitch(Setting setting)
{
    return setting >= Setting::TiedHead && setting < Setting::FirstOwn;
}

/// A setting that is absent is unknown.
using Settings = std::map<Setting, Index>;

namespace limits {
inline constexpr Index modelSize = Index{1} << 22;
inline constexpr Index layers = 4096;
} // namespace limits

/// The setting's usual key, such as "hidden_size".
std::string_view keyOf(Setting setting);

/// All keys that give the setting, the usual one first.
std::span<const std::string_view> keysOf(Setting setting);

bool isSettingKey(std::string_view key);
/// The setting that has this key in a family's file. Any other key gives a family's own setting.
Setting settingNamed(std::string_view key);

/// Reads the members of a config.json or of a YAML's model_config. They replace the values in `settings`.
/// Throws InputError, which names the key.
void readSettings(const Json& object, Settings& settings);
/// Reads one value, which `key` names in errors. A list gives its length to a family's own setting.
void readSetting(Setting setting, const Json& value, std::string_view key, Settings& settings);
/// An object with each setting under its usual key.
Json settingsJson(const Settings& settings);

/// A whole number from `least` to `most`. Throws InputError, which names the key.
Index configuredCount(const Json& value, std::string_view key, Index least, Index most);
bool configuredSwitch(const Json& value, std::string_view key);

} // namespace shardscope
