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

/// A size or a switch of a model. A switch is 0 or 1. settings.cpp lists the keys of each.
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
    TiedHead,
    QkvBias,
    OutputBias,
    Fused, ///< legacy Llama joins q, k and v, and gate and up
    FusedLatent, ///< latent attention joins its two down-projections
    ContiguousQkv,
    InterleavedMlp,
    GlobalBalance, ///< the router counts tokens over the whole batch
    Inference, ///< no key sets it: it follows from the model's form
};

constexpr bool isSwitch(Setting setting)
{
    return setting >= Setting::TiedHead;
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
/// The setting that has this key in a family's file. Throws InputError.
Setting settingNamed(std::string_view key);

/// Reads the members of a config.json or of a YAML's model_config. They replace the values in `settings`.
/// Throws InputError, which names the key.
void readSettings(const Json& object, Settings& settings);
/// An object that readSettings() reads.
Json settingsJson(const Settings& settings);

/// A whole number from `least` to `most`. Throws InputError, which names the key.
Index configuredCount(const Json& value, std::string_view key, Index least, Index most);
bool configuredSwitch(const Json& value, std::string_view key);

/// A sum of products of settings, such as Heads * (NopeSize + RopeSize). The default is 1.
struct Formula {
    std::vector<std::vector<Setting>> terms{{}};

    Formula() = default;
    Formula(Setting setting)
        : terms{{setting}}
    {
    }

    /// None if a setting is unknown. Throws InputError on overflow.
    std::optional<Index> valueFor(const Settings& settings) const;
    std::set<Setting> unknownsIn(const Settings& settings) const;
};

/// Reads "num_attention_heads * head_dim + 2 * hidden_size". Throws InputError.
Formula parseFormula(std::string_view text);

Formula operator+(const Formula& left, const Formula& right);
Formula operator*(const Formula& left, const Formula& right);

} // namespace shardscope
