#include "core/family/settings.h"
#include "core/base/text.h"
#include <algorithm>
#include <deque>
#include <fmt/format.h>
#include <mutex>
#include <ranges>

namespace shardscope {
namespace {

struct SettingKeys {
    Setting setting;
    /// The usual key comes first.
    std::vector<std::string_view> keys;
    Index least = 1;
    /// 1 for a switch.
    Index most = limits::modelSize;
};

const std::vector<SettingKeys>& settingKeys()
{
    using enum Setting;
    static const std::vector<SettingKeys> table{
        {Vocabulary, {"vocab_size"}},
        {Hidden, {"hidden_size"}},
        {Layers, {"num_hidden_layers", "num_layers"}, 1, limits::layers},
        {Heads, {"num_attention_heads", "num_heads"}},
        {KvHeads, {"num_key_value_heads", "n_kv_heads", "num_query_groups"}},
        {HeadSize, {"head_dim", "kv_channels"}},
        {MlpWidth, {"intermediate_size", "ffn_hidden_size"}},
        {Experts, {"num_experts", "n_routed_experts", "num_local_experts", "num_moe_experts"}, 0, 1 << 16},
        {ActiveExperts, {"num_experts_per_tok", "moe_router_topk"}},
        {ExpertWidth, {"moe_intermediate_size", "moe_ffn_hidden_size"}},
        {SharedExperts, {"n_shared_experts", "shared_expert_num"}, 0},
        {DenseLayers, {"first_k_dense_replace"}, 0},
        {PredictionLayers, {"num_nextn_predict_layers", "mtp_num_layers", "num_mtp_layers"}, 0, 64},
        {QueryRank, {"q_lora_rank"}, 0},
        {KvRank, {"kv_lora_rank"}},
        {NopeSize, {"qk_nope_head_dim"}},
        {RopeSize, {"qk_rope_head_dim"}},
        {ValueSize, {"v_head_dim"}},
        {Positions, {"n_positions"}},
        {Labels, {"num_labels"}, 0},
        {TiedHead, {"tie_word_embeddings"}, 0, 1},
        {QkvBias, {"add_qkv_bias", "qkv_has_bias", "attention_bias"}, 0, 1},
        {OutputBias, {"attn_proj_has_bias", "attention_bias"}, 0, 1},
        {Fused, {"qkv_concat"}, 0, 1},
        {FusedLatent, {"mla_qkv_concat"}, 0, 1},
        {ContiguousQkv, {"use_contiguous_weight_layout_attention"}, 0, 1},
        {InterleavedMlp, {"use_interleaved_weight_layout_mlp"}, 0, 1},
        // Only family files and scenes have these keys.
        {GlobalBalance, {"global_balance"}, 0, 1},
        {PackedExperts, {"packed_experts"}, 0, 1},
        {TurnedExperts, {"transposed_experts"}, 0, 1},
        {Dynamic, {"dynamic_graph"}, 0, 1},
        {Inference, {"inference"}, 0, 1},
    };
    return table;
}

/// The keys of the families' own settings. A key keeps its number, and its place in memory.
class OwnKeys {
public:
    Setting settingOf(std::string_view key)
    {
        const std::scoped_lock lock(m_mutex);
        const auto [entry, isNew] =
            m_settings.try_emplace(std::string(key), static_cast<Setting>(first + m_rows.size()));
        if (isNew)
            m_rows.push_back({entry->second, {entry->first}, 0});
        return entry->second;
    }

    const SettingKeys& rowOf(Setting setting)
    {
        const std::scoped_lock lock(m_mutex);
        return m_rows[static_cast<std::size_t>(setting) - first];
    }

private:
    static constexpr auto first = static_cast<std::size_t>(Setting::FirstOwn);

    std::mutex m_mutex;
    std::map<std::string, Setting> m_settings;
    std::deque<SettingKeys> m_rows;
};

OwnKeys& ownKeys()
{
    static OwnKeys keys;
    return keys;
}

const SettingKeys& rowOfSetting(Setting setting)
{
    return setting >= Setting::FirstOwn ? ownKeys().rowOf(setting)
                                        : *std::ranges::find(settingKeys(), setting, &SettingKeys::setting);
}

InputError wrongValue(const Json& value, std::string_view key, std::string_view expected)
{
    return {"config-invalid", fmt::format("{} must be {}, but is {:.60}", key, expected, jsonText(value)),
            value.is_string() ? "Correct the value. Write numbers, True and False without quotes."
                              : "Correct the value."};
}

} // namespace

std::span<const std::string_view> keysOf(Setting setting)
{
    return rowOfSetting(setting).keys;
}

std::string_view keyOf(Setting setting)
{
    return keysOf(setting).front();
}

bool isSettingKey(std::string_view key)
{
    return std::ranges::any_of(settingKeys(),
                               [&](const SettingKeys& row) { return std::ranges::count(row.keys, key) > 0; });
}

Setting settingNamed(std::string_view key)
{
    for (const SettingKeys& row : settingKeys()) {
        if (std::ranges::count(row.keys, key) > 0)
            return row.setting;
    }
    return ownKeys().settingOf(key);
}

Index configuredCount(const Json& value, std::string_view key, Index least, Index most)
{
    if (!value.is_number_integer() || value < least || value > most || value.get<Index>() < least)
        throw wrongValue(value, key, fmt::format("a whole number from {} to {}", least, numberText(most)));
    return value.get<Index>();
}

bool configuredSwitch(const Json& value, std::string_view key)
{
    if (!value.is_boolean() && value != 0 && value != 1)
        throw wrongValue(value, key, "True or False");
    return value == true || value == 1;
}

void readSetting(Setting setting, const Json& value, std::string_view key, Settings& settings)
{
    const auto& [same, keys, least, most] = rowOfSetting(setting);
    const bool isOwn = setting >= Setting::FirstOwn;
    // Null turns a part of the model off, or else asks for a value that follows from the others.
    if (value.is_null() && least > 0)
        settings.erase(setting);
    else if (value.is_null())
        settings[setting] = 0;
    else if (isOwn && value.is_array())
        settings[setting] = std::ssize(value);
    else if (most == 1 || (isOwn && value.is_boolean()))
        settings[setting] = configuredSwitch(value, key) ? 1 : 0;
    else
        settings[setting] = configuredCount(value, key, least, most);
}

void readSettings(const Json& object, Settings& settings)
{
    for (const SettingKeys& row : settingKeys()) {
        const auto key = std::ranges::find_if(row.keys, [&](std::string_view name) { return object.contains(name); });
        if (key != row.keys.end())
            readSetting(row.setting, object[*key], *key, settings);
    }
    if (const Json* balancing = optionalMember(object, "moe_router_load_balancing_type"))
        settings[Setting::GlobalBalance] = *balancing == "gbs_aux_loss";
}

Json settingsJson(const Settings& settings)
{
    Json object = Json::object();
    for (const auto& [setting, value] : settings)
        object[keyOf(setting)] = value;
    return object;
}

} // namespace shardscope
