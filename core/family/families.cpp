#include "core/family/families.h"
#include "core/base/text.h"
#include <algorithm>

namespace shardscope {
namespace {

using enum Setting;
using Rows = std::vector<WeightRow>;

Rows joined(std::initializer_list<Rows> blocks)
{
    Rows rows;
    for (const Rows& block : blocks)
        rows.insert(rows.end(), block.begin(), block.end());
    return rows;
}

WeightRow norm(std::string_view name, std::string_view piece, const Formula& length, Site site = Site::EveryLayer)
{
    return {site, name, Split::Whole, {{piece, Unit::Plain, length}}};
}

WeightRow onlyIf(const std::vector<Condition>& conditions, WeightRow row)
{
    row.when.insert(row.when.end(), conditions.begin(), conditions.end());
    return row;
}

WeightRow unsharded(WeightRow row)
{
    row.optimizerShards = false;
    return row;
}

WeightRow shuffled(WeightRow row)
{
    row.shuffledInInference = true;
    return row;
}

WeightRow routerState(std::string_view name, std::string_view piece, Split split, std::vector<Condition> when)
{
    return {.site = Site::ExpertLayer,
            .name = name,
            .split = split,
            .pieces = {{piece, Unit::Expert, Experts}},
            .when = std::move(when),
            .trained = false};
}

// clang-format off
const HuggingFaceTensor tokenTable{"model.embed_tokens.weight", Unit::Token, Vocabulary};
const HuggingFaceTensor tokenScores{"lm_head.weight", Unit::Token, Vocabulary};
const HuggingFaceTensor queries{"self_attn.q_proj.weight", Unit::Query, Heads, HeadSize};
const HuggingFaceTensor keys{"self_attn.k_proj.weight", Unit::Key, KvHeads, HeadSize};
const HuggingFaceTensor values{"self_attn.v_proj.weight", Unit::Value, KvHeads, HeadSize};
const HuggingFaceTensor queryBias{"self_attn.q_proj.bias", Unit::Query, Heads, HeadSize};
const HuggingFaceTensor keyBias{"self_attn.k_proj.bias", Unit::Key, KvHeads, HeadSize};
const HuggingFaceTensor valueBias{"self_attn.v_proj.bias", Unit::Value, KvHeads, HeadSize};
const HuggingFaceTensor attended{"self_attn.o_proj.weight", Unit::Query, Heads, HeadSize};
const HuggingFaceTensor gate{"mlp.gate_proj.weight", Unit::Gate, MlpWidth};
const HuggingFaceTensor up{"mlp.up_proj.weight", Unit::Up, MlpWidth};
const HuggingFaceTensor down{"mlp.down_proj.weight", Unit::MlpUnit, MlpWidth};
const Condition unfused{Fused, false};
const Condition inTraining{Inference, false};
const Condition mlpInTiles{InterleavedMlp, false};

const Rows llama{
    {.site = Site::Embedding, .name = "model.tok_embeddings.embedding_weight", .split = Split::Rows,
     .pieces = {tokenTable}, .across = Hidden, .optimizerShards = false, .alias = "model.tok_embeddings.weight"},
    unsharded(norm("attention_norm.weight", "input_layernorm.weight", Hidden)),
    {Site::EveryLayer, "attention.wq.weight", Split::Rows, {queries}, Hidden, {unfused}},
    {Site::EveryLayer, "attention.wk.weight", Split::Rows, {keys}, Hidden, {unfused}},
    {Site::EveryLayer, "attention.wv.weight", Split::Rows, {values}, Hidden, {unfused}},
    {Site::EveryLayer, "attention.wq.bias", Split::Rows, {queryBias}, {}, {unfused, {QkvBias}}},
    {Site::EveryLayer, "attention.wk.bias", Split::Rows, {keyBias}, {}, {unfused, {QkvBias}}},
    {Site::EveryLayer, "attention.wv.bias", Split::Rows, {valueBias}, {}, {unfused, {QkvBias}}},
    {Site::EveryLayer, "attention.w_qkv.weight", Split::Rows, {queries, keys, values}, Hidden, {{Fused}}, KvHeads},
    {Site::EveryLayer, "attention.w_qkv.bias", Split::Rows, {queryBias, keyBias, valueBias}, {}, {{Fused}, {QkvBias}},
     KvHeads},
    {Site::EveryLayer, "attention.wo.weight", Split::Columns, {attended}, Hidden},
    onlyIf({{OutputBias}}, norm("attention.wo.bias", "self_attn.o_proj.bias", Hidden)),
    unsharded(norm("ffn_norm.weight", "post_attention_layernorm.weight", Hidden)),
    {Site::DenseLayer, "feed_forward.w1.weight", Split::Rows, {gate}, Hidden, {unfused}},
    {Site::DenseLayer, "feed_forward.w3.weight", Split::Rows, {up}, Hidden, {unfused}},
    {Site::DenseLayer, "feed_forward.w_gate_hidden.weight", Split::Rows, {gate, up}, Hidden, {{Fused}}, MlpWidth},
    {Site::DenseLayer, "feed_forward.w2.weight", Split::Columns, {down}, Hidden},
    unsharded(norm("model.norm_out.weight", "model.norm.weight", Hidden, Site::FinalNorm)),
    {Site::Head, "lm_head.weight", Split::Rows, {tokenScores}, Hidden, {{TiedHead, false}}},
};

const Rows frame{
    {Site::Embedding, "embedding.word_embeddings.weight", Split::Rows, {tokenTable}, Hidden},
    norm("input_layernorm.weight", "input_layernorm.weight", Hidden),
    norm("pre_mlp_layernorm.weight", "post_attention_layernorm.weight", Hidden),
    norm("decoder.final_layernorm.weight", "model.norm.weight", Hidden, Site::FinalNorm),
    {Site::Head, "output_layer.weight", Split::Rows, {tokenScores}, Hidden, {{TiedHead, false}}},
};

const Rows groupedAttention{
    {Site::EveryLayer, "self_attention.linear_qkv.weight", Split::Rows, {queries, keys, values}, Hidden, {}, KvHeads,
     {{ContiguousQkv}}},
    {Site::EveryLayer, "self_attention.linear_qkv.bias", Split::Rows, {queryBias, keyBias, valueBias}, {},
     {{QkvBias}}, KvHeads, {{ContiguousQkv}}},
    {Site::EveryLayer, "self_attention.linear_proj.weight", Split::Columns, {attended}, Hidden},
    onlyIf({{OutputBias}}, norm("", "self_attn.o_proj.bias", Hidden)),
};

const Rows headNorms{
    norm("self_attention.q_layernorm.weight", "self_attn.q_norm.weight", HeadSize),
    norm("self_attention.k_layernorm.weight", "self_attn.k_norm.weight", HeadSize),
};

const HuggingFaceTensor queryDown{"self_attn.q_a_proj.weight", Unit::Plain, QueryRank};
const HuggingFaceTensor queryUp{"self_attn.q_b_proj.weight", Unit::Head, Heads, NopeSize + RopeSize};
const HuggingFaceTensor fullQuery{"self_attn.q_proj.weight", Unit::Head, Heads, NopeSize + RopeSize};
const HuggingFaceTensor kvDown{"self_attn.kv_a_proj_with_mqa.weight", Unit::Plain, KvRank + RopeSize};
const HuggingFaceTensor kvUp{"self_attn.kv_b_proj.weight", Unit::Head, Heads, NopeSize + ValueSize};
const Condition apart{FusedLatent, false};

const Rows latentAttention{
    {Site::EveryLayer, "self_attention.linear_q_down_proj.weight", Split::Whole, {queryDown}, Hidden,
     {apart, {QueryRank}, inTraining}},
    shuffled({Site::EveryLayer, "self_attention.linear_q_up_proj.weight", Split::Rows, {queryUp}, QueryRank,
              {apart, {QueryRank}}}),
    shuffled({Site::EveryLayer, "self_attention.linear_q_proj.weight", Split::Rows, {fullQuery}, Hidden,
              {apart, {QueryRank, false}}}),
    {Site::EveryLayer, "self_attention.linear_kv_down_proj.weight", Split::Whole, {kvDown}, Hidden,
     {apart, inTraining}},
    shuffled({Site::EveryLayer, "self_attention.linear_qkv_down_proj.weight", Split::Whole, {kvDown, queryDown},
              Hidden, {{Inference}}}),
    shuffled({Site::EveryLayer, "self_attention.linear_kv_up_proj.weight", Split::Rows, {kvUp}, KvRank, {apart}}),
    onlyIf({apart}, norm("self_attention.kv_layernorm.weight", "self_attn.kv_a_layernorm.weight", KvRank)),
    {Site::EveryLayer, "self_attention.linear_qkv.weight", Split::Whole, {queryDown, kvDown}, Hidden,
     {{FusedLatent}, {QueryRank}}},
    {Site::EveryLayer, "self_attention.linear_qkv.weight", Split::Whole, {fullQuery, kvDown}, Hidden,
     {{FusedLatent}, {QueryRank, false}}},
    {Site::EveryLayer, "self_attention.linear_qb.weight", Split::Rows, {queryUp}, QueryRank,
     {{FusedLatent}, {QueryRank}}},
    {Site::EveryLayer, "self_attention.linear_kvb.weight", Split::Rows, {kvUp}, KvRank, {{FusedLatent}}},
    onlyIf({{FusedLatent}}, norm("self_attention.k_layernorm.weight", "self_attn.kv_a_layernorm.weight", KvRank)),
    onlyIf({{QueryRank}}, norm("self_attention.q_layernorm.weight", "self_attn.q_a_layernorm.weight", QueryRank)),
    {Site::EveryLayer, "self_attention.linear_proj.weight", Split::Columns,
     {{"self_attn.o_proj.weight", Unit::Head, Heads, ValueSize}}, Hidden},
};

const Rows denseMlp{
    {Site::DenseLayer, "mlp.linear_fc1.weight", Split::Rows, {gate, up}, Hidden, {}, MlpWidth, mlpInTiles},
    {Site::DenseLayer, "mlp.linear_fc2.weight", Split::Columns, {down}, Hidden},
};

const Rows routedExperts{
    {Site::ExpertLayer, "mlp.router.weight", Split::Router, {{"mlp.gate.weight", Unit::Expert, Experts}}, Hidden},
    routerState("mlp.router.fi_accu", "", Split::Count, {{GlobalBalance}, inTraining}),
    {Site::ExpertLayer, "mlp.experts.weight1", Split::Experts,
     {{"mlp.experts.{}.gate_proj.weight", Unit::Gate, ExpertWidth},
      {"mlp.experts.{}.up_proj.weight", Unit::Up, ExpertWidth}}, Hidden},
    {Site::ExpertLayer, "mlp.experts.weight2", Split::Experts,
     {{"mlp.experts.{}.down_proj.weight", Unit::Plain, Hidden}}, ExpertWidth},
};

const Formula sharedWidth = ExpertWidth * SharedExperts;
const HuggingFaceTensor sharedGate{"mlp.shared_experts.gate_proj.weight", Unit::Gate, sharedWidth};
const HuggingFaceTensor sharedUp{"mlp.shared_experts.up_proj.weight", Unit::Up, sharedWidth};

const Rows deepSeekExtras{
    routerState("mlp.router.expert_bias", "mlp.gate.e_score_correction_bias", Split::Router, {}),
    routerState("mlp.router.expert_load", "", Split::Router, {inTraining}),
    {Site::ExpertLayer, "mlp.shared_experts.linear_fc1.weight", Split::Whole, {sharedGate, sharedUp}, Hidden,
     {{SharedExperts}, inTraining}, sharedWidth, mlpInTiles},
    {Site::ExpertLayer, "mlp.shared_experts.linear_fc2.weight", Split::Whole,
     {{"mlp.shared_experts.down_proj.weight", Unit::Plain, Hidden}}, sharedWidth, {{SharedExperts}, inTraining}},
    {Site::ExpertLayer, "mlp.shared_experts.linear_fc1.weight", Split::Rows, {sharedGate, sharedUp}, Hidden,
     {{SharedExperts}, {Inference}}},
    {Site::ExpertLayer, "mlp.shared_experts.linear_fc2.weight", Split::Columns,
     {{"mlp.shared_experts.down_proj.weight", Unit::MlpUnit, sharedWidth}}, Hidden, {{SharedExperts}, {Inference}}},
    norm("enorm.weight", "enorm.weight", Hidden, Site::PredictionLayer),
    norm("hnorm.weight", "hnorm.weight", Hidden, Site::PredictionLayer),
    {Site::PredictionLayer, "eh_proj.weight", Split::Whole, {{"eh_proj.weight", Unit::Plain, Hidden}},
     Hidden + Hidden},
    norm("final_layernorm.weight", "shared_head.norm.weight", Hidden, Site::PredictionLayer),
};

const Settings qwenStandard{{Vocabulary, 151936}, {Hidden, 4096}, {MlpWidth, 22016}, {Layers, 32}, {Heads, 32},
                            {KvHeads, 32}};

const std::vector<Family> allFamilies{
    {"llama", "Llama", "LlamaForCausalLM", true, llama, {},
     {{Vocabulary, 32000}, {Hidden, 4096}, {Layers, 32}, {Heads, 32}}, {{Fused, 1}}},
    {"qwen2", "Qwen2", "Qwen2ForCausalLM", false, joined({frame, groupedAttention, denseMlp}),
     {{QkvBias, 1}}, qwenStandard},
    {"qwen3", "Qwen3", "Qwen3ForCausalLM", false, joined({frame, groupedAttention, headNorms, denseMlp}),
     {{HeadSize, 128}}, qwenStandard},
    {"qwen3_moe", "Qwen3-MoE", "Qwen3MoeForCausalLM", false,
     joined({frame, groupedAttention, headNorms, routedExperts}), {},
     {{Vocabulary, 151936}, {Hidden, 2048}, {Layers, 24}, {Heads, 32}, {KvHeads, 4}, {Experts, 128},
      {ActiveExperts, 8}, {ExpertWidth, 768}}},
    {"deepseek_v3", "DeepSeek-V3", "DeepseekV3ForCausalLM", false,
     joined({frame, latentAttention, denseMlp, routedExperts, deepSeekExtras}), {{FusedLatent, 1}},
     {{Vocabulary, 129280}, {Hidden, 7168}, {MlpWidth, 18432}, {Layers, 61}, {Heads, 128}, {Experts, 256},
      {ActiveExperts, 8}, {ExpertWidth, 2048}, {SharedExperts, 1}, {DenseLayers, 3}, {PredictionLayers, 1},
      {QueryRank, 1536}, {KvRank, 512}, {NopeSize, 128}, {RopeSize, 64}, {ValueSize, 128}},
     {{FusedLatent, 0}}},
};

WeightRow counted(Site site, Split split, const Formula& length, std::optional<Formula> across = {})
{
    return {site, "counted", split, {{"", Unit::Plain, length}}, std::move(across)};
}

/// Both of GPT-2's norms have a scale and a bias, and every matrix has a bias.
const Formula gptWide = Hidden + Hidden + Hidden + MlpWidth;
const Rows gpt{
    counted(Site::Embedding, Split::Rows, Vocabulary, Hidden),
    counted(Site::Embedding, Split::Whole, Positions, Hidden),
    counted(Site::EveryLayer, Split::Rows, gptWide + Hidden + MlpWidth, Hidden),
    counted(Site::EveryLayer, Split::Rows, gptWide),
    counted(Site::EveryLayer, Split::Whole, Hidden + Hidden + Hidden + Hidden + Hidden + Hidden),
    counted(Site::FinalNorm, Split::Whole, Hidden + Hidden),
    onlyIf({{TiedHead, false}}, counted(Site::Head, Split::Rows, Vocabulary, Hidden)),
};

const std::vector<Family> onlyCounted{
    {"mistral", "Mistral", "MistralForCausalLM", false, joined({frame, groupedAttention, denseMlp})},
    {"mixtral", "Mixtral", "MixtralForCausalLM", false, joined({frame, groupedAttention, routedExperts})},
    {"gpt2", "GPT-2", "GPT2LMHeadModel", false, gpt, {{TiedHead, 1}}},
};
// clang-format on

} // namespace

std::span<const Family> families()
{
    return allFamilies;
}

std::span<const Family> countedFamilies()
{
    return onlyCounted;
}

const Family* findFamily(std::string_view modelType)
{
    const std::string wanted = lowerCase(modelType);
    const auto found = std::ranges::find_if(allFamilies, [&](const Family& family) {
        return wanted == family.modelType || (family.legacy && wanted == std::string(family.modelType) + "config");
    });
    return found == allFamilies.end() ? nullptr : &*found;
}

} // namespace shardscope
