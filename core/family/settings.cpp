#include "core/family/settings.h"
#include "core/base/text.h"
#include <algorithm>
#include <charconv>
#include <fmt/format.h>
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
        {Experts, {"num_experts", "n_routed_experts", "num_local_experts", "num_moe_experts"}, 1, 1 << 16},
        {ActiveExperts, {"num_experts_per_tok", "moe_router_topk"}},
        {ExpertWidth, {"moe_intermediate_size", "moe_ffn_hidden_size"}},
        {SharedExperts, {"n_shared_experts", "shared_expert_num"}, 0},
        {DenseLayers, {"first_k_dense_replace"}, 0},
        {PredictionLayers, {"num_nextn_predict_layers", "mtp_num_layers"}, 0, 64},
        {QueryRank, {"q_lora_rank"}, 0},
        {KvRank, {"kv_lora_rank"}},
        {NopeSize, {"qk_nope_head_dim"}},
        {RopeSize, {"qk_rope_head_dim"}},
        {ValueSize, {"v_head_dim"}},
        {Positions, {"n_positions"}},
        {TiedHead, {"tie_word_embeddings"}, 0, 1},
        {QkvBias, {"add_qkv_bias", "qkv_has_bias", "attention_bias"}, 0, 1},
        {OutputBias, {"attn_proj_has_bias", "attention_bias"}, 0, 1},
        {Fused, {"qkv_concat"}, 0, 1},
        {FusedLatent, {"mla_qkv_concat"}, 0, 1},
        {ContiguousQkv, {"use_contiguous_weight_layout_attention"}, 0, 1},
        {InterleavedMlp, {"use_interleaved_weight_layout_mlp"}, 0, 1},
    };
    return table;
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
    return std::ranges::find(settingKeys(), setting, &SettingKeys::setting)->keys;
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
    // No key of a configuration sets these two directly.
    if (key == "inference")
        return Setting::Inference;
    if (key == "global_balance")
        return Setting::GlobalBalance;
    for (const SettingKeys& row : settingKeys()) {
        if (std::ranges::count(row.keys, key) > 0)
            return row.setting;
    }
    throw InputError("family-invalid", fmt::format("\"{:.60}\" is not a size or a switch that Shardscope knows", key),
                     "The manual's page on families lists them.");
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

void readSettings(const Json& object, Settings& settings)
{
    for (const auto& [setting, keys, least, most] : settingKeys()) {
        const auto key = std::ranges::find_if(keys, [&](std::string_view name) { return object.contains(name); });
        if (key == keys.end())
            continue;
        // Null turns a part of the model off, or else asks for the default.
        const Json& value = object[*key];
        if (value.is_null() && least > 0)
            settings.erase(setting);
        else if (value.is_null())
            settings[setting] = 0;
        else
            settings[setting] = most == 1 ? configuredSwitch(value, *key) : configuredCount(value, *key, least, most);
    }
    if (const Json* balancing = optionalMember(object, "moe_router_load_balancing_type"))
        settings[Setting::GlobalBalance] = *balancing == "gbs_aux_loss";
}

Json settingsJson(const Settings& settings)
{
    Json object = Json::object();
    for (const SettingKeys& row : settingKeys()) {
        if (settings.contains(row.setting))
            object[row.keys.front()] = settings.at(row.setting);
    }
    return object;
}

std::optional<Index> Formula::valueFor(const Settings& settings) const
{
    Total sum = 0;
    for (const std::vector<Setting>& factors : terms) {
        Index product = 1;
        for (const Setting factor : factors) {
            const auto found = settings.find(factor);
            if (found == settings.end())
                return std::nullopt;
            product = checkedProduct(product, found->second);
        }
        sum += product;
    }
    return static_cast<Index>(std::min<Total>(sum, std::numeric_limits<Index>::max()));
}

std::set<Setting> Formula::unknownsIn(const Settings& settings) const
{
    std::set<Setting> unknown;
    for (const std::vector<Setting>& factors : terms)
        std::ranges::copy_if(factors, std::inserter(unknown, unknown.end()),
                             [&](Setting factor) { return !settings.contains(factor); });
    return unknown;
}

Formula parseFormula(std::string_view text)
{
    constexpr Index mostRepeats = 16;
    Formula sum;
    sum.terms.clear();
    const std::string compact = replacedText(text, " ", "");
    for (const auto term : std::views::split(compact, '+')) {
        std::vector<Setting> factors;
        Index repeats = 1;
        for (const auto factor : std::views::split(term, '*')) {
            const std::string_view word(factor.begin(), factor.end());
            const bool isFirst = factor.begin() == term.begin();
            if (!isFirst || word.empty() || std::from_chars(word.begin(), word.end(), repeats).ptr != word.end())
                factors.push_back(settingNamed(word));
        }
        if (repeats < 1 || repeats > mostRepeats || term.empty())
            throw InputError("family-invalid", fmt::format("cannot read the length \"{:.100}\"", text),
                             fmt::format("Write a sum of products of keys. A product may begin with a number from 1 "
                                         "to {}.",
                                         mostRepeats));
        sum.terms.insert(sum.terms.end(), repeats, factors);
    }
    if (sum.terms.empty())
        throw InputError("family-invalid", "a length is empty", "Write a sum of products of keys.");
    return sum;
}

Formula operator+(const Formula& left, const Formula& right)
{
    Formula sum = left;
    sum.terms.insert(sum.terms.end(), right.terms.begin(), right.terms.end());
    return sum;
}

Formula operator*(const Formula& left, const Formula& right)
{
    Formula product;
    product.terms.clear();
    for (const std::vector<Setting>& first : left.terms) {
        for (const std::vector<Setting>& second : right.terms) {
            std::vector<Setting>& factors = product.terms.emplace_back(first);
            factors.insert(factors.end(), second.begin(), second.end());
        }
    }
    return product;
}

} // namespace shardscope
