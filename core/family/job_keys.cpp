#include "core/family/job_keys.h"

#include "core/base/text.h"
#include "core/family/configuration.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

// The keys and their effects are those of MindFormers 2.0: its configuration classes, TransformerConfig, and the
// models that it builds for training.

namespace shardscope {
namespace {

constexpr unsigned onJob = OnLayouts | OnMemory;
constexpr unsigned onModel = onJob | OnComputation;

/// The first rule that has a key, and that applies to the job, decides about it.
struct KeyRule {
    /// Spaces separate them.
    std::string_view keys;
    /// None for keys that are used or harmless, whatever their values.
    unsigned effects = 0;
    /// A JSON list of the values that have no such effect. Leaving a key out never has one.
    std::string_view neutral = "[]";
    bool (*applies)(const Configuration&) = nullptr;
};

using KeyRules = std::vector<KeyRule>;

bool isLegacy(const Configuration& job)
{
    return job.architecture->naming().legacy;
}

bool hasLatentAttention(const Configuration& job)
{
    return job.architecture->hasLatentAttention();
}

bool lacksLatentAttention(const Configuration& job)
{
    return !hasLatentAttention(job);
}

bool lacksExperts(const Configuration& job)
{
    return !job.architecture->hasExperts();
}

bool trains(const Configuration& job)
{
    return job.trains();
}

bool interleavesFusedWeights(const Configuration& job)
{
    return isLegacy(job) && job.job && job.job->degrees.tp > 1 && (*job.architecture)[Setting::Fused] != 0;
}

bool hasUsualSharedWidth(const Configuration& job)
{
    const Architecture& sizes = *job.architecture;
    const Index width = sizes[Setting::ExpertWidth] * sizes[Setting::SharedExperts];
    return width == 0 || job.model.value("moe_shared_expert_intermediate_size", Json()) == width;
}

bool onlyReplicates(const Configuration& job)
{
    return job.job->degrees.devices() == job.job->degrees.dp && job.job->degrees.ep == 1 && job.job->optimizerSize == 0;
}

bool isChatGlm(const Configuration& job)
{
    return job.architecture->naming().spreadsHead;
}

bool isTeleChat(const Configuration& job)
{
    return job.architecture->family->modelType.starts_with("telechat");
}

/// Its 7B and 12B models have the tensors of TeleChat2, but other code.
bool isFirstTeleChat(const Configuration& job)
{
    const Json name = job.model.value("net_name", Json());
    return isTeleChat(job) && (name == "telechat_7b" || name == "telechat_12b");
}

bool hasLora(const Configuration& job)
{
    return job.job && job.job->adapter.rank > 0;
}

bool hasExperts(const Configuration& job)
{
    return !lacksExperts(job);
}

bool hasQwenExperts(const Configuration& job)
{
    return hasExperts(job) && lacksLatentAttention(job) && !isLegacy(job);
}

bool joinsLegacyExperts(const Configuration& job)
{
    return isLegacy(job) && hasExperts(job);
}

/// GLM then keeps its head whole, or gives several devices the same KV head.
void judgeChatGlm(const Configuration& configuration, std::vector<UnusedSetting>& unused)
{
    constexpr Index longSequence = 32768;
    const Architecture& sizes = *configuration.architecture;
    const Job& job = *configuration.job;
    const bool spreads = (!job.keepsVocabularyWhole || job.degrees.pp > 1)
                         && sizes[Setting::Vocabulary] % job.degrees.stageDevices() == 0;
    if (!spreads && job.sequenceParallel && job.degrees.tp > 1
        && configuration.model.value("seq_length", Json(0)) >= longSequence)
        unused.push_back({"vocab_emb_dp with sequences of 32,768 tokens or more", onJob});
    if (sizes[Setting::Fused] == 0 && sizes[Setting::KvHeads] % job.degrees.tp != 0)
        unused.push_back({"a model_parallel that does not divide the KV heads", onJob});
}

// clang-format off
const KeyRules modelRules{
    // Only the legacy GLM and TeleChat have these. Their own config.json says what they compute.
    {"mlp_concat multi_query_attention rmsnorm post_layer_norm rope_ratio apply_query_key_layer_scaling mask_generate "
     "gmask_token_id prefix_projection no_recompute_layers", 0, "[]", isChatGlm},
    {"use_rearrange_rope", OnComputation, "[false]", isChatGlm},
    {"enable_high_performance post_self_attn_layernorm post_mlp_layernorm quantization_bit", onModel | OnRowOrder, "[false]", isChatGlm},
    // Other releases of TeleChat have other code under the same class name.
    {"net_name", OnLayouts | OnComputation, "[]", isFirstTeleChat},
    {"net_name embedding_size layers_group use_mup mup_scale_factor wo_has_bias output_mult", onModel, "[]", isTeleChat},
    {"auto_register embed_dropout_prob hidden_dropout_prob attention_dropout_prob res_dtype sigma mean eod_reset coeff", 0, "[]", isTeleChat},

    // These add, remove or rename tensors.
    {"qkv_concat", onModel, "[false]", joinsLegacyExperts},
    {"pet_config", OnLayouts | OnComputation, "[]", hasLora},
    {"pet_config quant_config quantization experimental_attention_variant", onModel},
    {"quantization_config", 0, "[]", trains},
    {"quantization_config", onJob},
    {"add_bias_linear add_mlp_fc1_bias_linear add_mlp_fc2_bias_linear mlp_bias sandwich_norm use_shared_expert_gating "
     "enable_hyper_connections use_3d_tensor_parallel", onModel, "[false]"},
    {"gated_linear_unit pre_process post_process", onModel, "[true]"},
    {"normalization", onModel, R"(["RMSNorm"])"},
    {"model_architecture", onModel, R"(["decoder_only"])"},
    {"position_embedding_type", onModel, R"(["rope", "yarn"])"},
    {"moe_layer_freq", OnComputation, "[1]", hasExperts},
    {"moe_layer_freq", onModel, "[1]"},
    {"moe_n_hash_layers", onModel, "[0]"},
    {"moe_shared_expert_intermediate_size", 0, "[]", hasUsualSharedWidth},
    {"fine_grain_interleave", onModel, "[1]", interleavesFusedWeights},
    {"pipeline_stage", onJob},
    {"multi_latent_attention moe_router_enable_expert_bias", onModel, "[true]", hasLatentAttention},
    {"multi_latent_attention moe_router_enable_expert_bias", onModel, "[false]"},
    {"add_qkv_bias attention_bias tie_word_embeddings", onModel, "[false]", hasLatentAttention},
    {"first_k_dense_replace", OnComputation, "[0]", hasQwenExperts},
    {"first_k_dense_replace n_shared_experts shared_expert_num num_nextn_predict_layers mtp_num_layers", onModel, "[0]",
     lacksLatentAttention},
    {"num_experts n_routed_experts num_local_experts num_moe_experts", onModel, "[]", lacksExperts},
    // MindFormers 1.6 has this name for use_contiguous_weight_layout_attention, and 2.0 ignores it.
    {"use_contiguous_weight_layout", OnLayouts | OnComputation | OnRowOrder, "[false]"},

    // These change what the model computes, in ways that config.json cannot express.
    {"hidden_act", OnComputation, R"(["silu", "swish", "swiglu", "fusedswiglu"])"},
    {"partial_rotary_factor rotary_percent", OnComputation, "[1]"},
    {"softmax_scale window_size window_attn_skip_freq nope_layer_interval rotary_seq_len_interpolation_factor "
     "activation_func_clamp_value", OnComputation},
    {"rotary_interleaved use_rope_scaling use_alibi_mask apply_residual_connection_post_layernorm "
     "apply_query_key_layer_scaling moe_apply_probs_on_input moe_router_force_expert_balance enable_expert_relocation",
     OnComputation, "[false]"},
    {"use_attention_mask", OnComputation, "[true]"},
    {"moe_router_score_function", OnComputation, R"(["sigmoid"])", hasLatentAttention},
    {"moe_router_score_function", OnComputation, R"(["softmax"])"},
    {"routed_scaling_factor moe_router_topk_scaling_factor n_group moe_router_num_groups", OnComputation, "[1]",
     lacksLatentAttention},
    {"theta extend_method", 0, "[]", isLegacy},
    {"theta", OnComputation, "[10000]"},
    {"extend_method", OnComputation},

    // These change the memory of a step.
    {"compute_dtype", OnMemory, R"(["bfloat16", "float16", "bf16", "fp16", "float32", "fp32"])"},
    {"chunk_loss_num", OnMemory, "[0, 1]"},

    // Predictions and steps use these, and the sizes in settings.cpp.
    {"model_type type offset pp_interleave_num virtual_pipeline_model_parallel_size seq_length params_dtype "
     "param_init_type embedding_init_type dtype "
     "torch_dtype multiple_of ffn_dim_multiplier moe_router_load_balancing_type use_flash_attention qk_layernorm"},
    // config.json gets these.
    {"rms_norm_eps layernorm_epsilon rope_theta rotary_base rope_scaling scaling_factor rotary_scaling_factor "
     "max_position_embedding max_position_embeddings beta_fast beta_slow mscale mscale_all_dim bos_token_id "
     "eos_token_id pad_token_id norm_topk_prob routed_scaling_factor moe_router_topk_scaling_factor n_group "
     "moe_router_num_groups topk_group moe_router_group_topk"},
    // Kernels and their precision.
    {"layernorm_compute_type layernorm_compute_dtype softmax_compute_type softmax_compute_dtype rotary_dtype "
     "residual_dtype router_dense_type moe_router_dtype attention_softmax_in_fp32 fp32_residual_connection "
     "fp16_lm_cross_entropy fused_norm fused_rms_norm rmsnorm_compute_2d apply_rope_fusion bias_swiglu_fusion "
     "bias_dropout_fusion moe_router_fusion moe_permute_fusion moe_grouped_gemm use_fused_ops_topkrouter use_fused_mla "
     "use_rope_slice use_ring_attention use_attn_mask_compression use_eod_attn_mask_compression input_layout "
     "sparse_mode mask_func_type is_dynamic fine_grain_interleave disable_lazy_inline moe_token_dispatcher_type "
     "moe_shared_expert_overlap group_wise_a2a comp_comm_parallel comp_comm_parallel_degree npu_nums_per_device "
     "use_pad_tokens parallel_optimizer"},
    // Initial values, dropout, losses, data and logs.
    {"initializer_range init_method_std init_method output_layer_init_method param_init_std_rules hidden_dropout "
     "attention_dropout ignore_token_id calculate_per_token_loss mtp_loss_factor mtp_loss_scaling_factor "
     "moe_aux_loss_coeff moe_z_loss_coeff moe_router_bias_update_rate moe_token_drop_policy moe_expert_capacity_factor "
     "batch_size input_sliced_sig use_eod_reset return_extra_loss print_separate_loss print_expert_load "
     "callback_moe_droprate track_max_attention_logit monitor_config checkpoint_name_or_path architectures "
     "mindformers_version tokenizer_class"},
    // Generating text.
    {"use_past use_cache block_size num_blocks max_decode_length max_new_tokens max_length min_length do_sample top_k "
     "top_p temperature repetition_penalty is_sample_acceleration chunk_prefill llm_backend return_hidden_states "
     "attn_allreduce attn_allgather attn_reduce_scatter ffn_allreduce ffn_allgather ffn_reduce_scatter use_alltoall "
     "dispatch_global_max_bs"},
    // MindFormers' models ignore these.
    {"use_sliding_window sliding_window max_window_layers layer_types decoder_sparse_step mlp_only_layers "
     "output_router_logits router_aux_loss_coef scoring_func topk_method ep_size moe_router_pre_softmax activation_func "
     "untie_embeddings_and_output_weights rotary_cos_format auto_map transformers_version compute_in_2d "
     "emb_dropout_prob num_block pretrain_seqlen rotary_emb_base rotary_pct use_past_shard"},
};

const std::vector<std::pair<std::string_view, KeyRules>> parallelRules{
    {"parallel_config", {
        {"data_parallel model_parallel pipeline_stage context_parallel expert_parallel micro_batch_num "
         "use_seq_parallel vocab_emb_dp seq_split_num"},
        {"gradient_aggregation_group mem_coeff optimizer_shard"},
        {"ulysses_degree_in_cp", OnMemory, "[1]"},
        {"context_parallel_algo", OnMemory, R"(["colossalai_cp"])"}}},
    {"parallel", {
        {"enable_parallel_optimizer parallel_optimizer_config pipeline_config strategy_ckpt_config"},
        {"parallel_mode", onJob, R"([0, 1, "data_parallel", "semi_auto_parallel", "MANUAL_PARALLEL", "STAND_ALONE"])",
         onlyReplicates},
        {"parallel_mode", onJob, R"([1, "semi_auto_parallel", "MANUAL_PARALLEL", "STAND_ALONE"])"},
        {"auto_pipeline", onJob, "[false]"},
        {"search_mode full_batch dataset_strategy device_num enable_alltoall gradients_mean gradient_fp32_sync "
         "loss_repeated_mean force_fp32_communication parameter_broadcast pipeline_result_broadcast comm_fusion "
         "all_reduce_fusion_config communi_parallel_mode strategy_ckpt_save_file group_ckpt_save_file dump_local_norm "
         "dump_local_norm_path dump_device_local_norm"}}},
    {"parallel.parallel_optimizer_config", {
        {"optimizer_weight_shard_size parallel_optimizer_threshold gradient_accumulation_shard"},
        {"optimizer_level", onJob, R"(["level1", "level2"])"}}},
    {"parallel.pipeline_config", {
        {"pipeline_interleave"},
        {"pipeline_scheduler", OnMemory, R"(["1f1b", "gpipe", "seqpipe", "zero_bubble_v"])"}}},
    {"parallel.strategy_ckpt_config", {{"only_trainable_params save_file"}, {"load_file", onJob, R"([""])"}}},
};

const KeyRules legacyExpertRules{
    {"expert_num num_experts_chosen shared_expert_num use_shared_expert_gating expert_model_parallel"},
    {"use_gmm use_allgather_dispatcher enable_cold_hot_expert balance_via_topk_bias", onModel, "[false]"},
    {"moe_intermediate_size first_k_dense_replace", onModel},
};

const std::vector<std::pair<std::string_view, KeyRules>> dynamicRules{
    {"parallelism", {
        {"tensor_parallel context_parallel pipeline_parallel expert_parallel data_parallel_shard dense_fsdp_shard_size "
         "reshard_after_forward_policy pipeline_parallel_interleave_num pipeline_parallel_layers_per_stage "
         "sequence_parallel"},
        {"data_parallel_shard_strategy pipeline_parallel_microbatch_size disable_gradient_division npu_nums_per_device "
         "context_parallel_async context_parallel_mask_type pipeline_parallel_overlap_p2p pipeline_parallel_p2p_transport "
         "enable_mc2 enable_loss_parallel moe_token_dispatcher_type expert_parallel_use_safe_tokens"},
        {"cpu_offload pipeline_parallel_overlap_b_f pipeline_parallel_enable_dxdw_split", OnMemory, "[false]"},
        {"pipeline_parallel_schedule", OnMemory, R"(["1f1b", "gpipe"])"},
        {"context_parallel_method", OnMemory, R"(["colossal"])"},
        {"ulysses_degree_in_cp", OnMemory, "[1]"}}},
    {"optimizer", {
        {"type", onJob, R"(["AdamW"])"},
        {"learning_rate betas eps weight_decay weight_decay_include weight_decay_exclude"}}},
    {"recompute", {{"mode full_recompute_layer select_module"}, {"exclude_op", OnMemory}}},
    {"lora_config", {{"target_modules", OnComputation}, {"exclude_layers lora_rank lora_alpha lora_dropout lora_a_std lora_b_std"}}},
    {"recompute_comm", {{"enable", OnMemory, "[false]"}, {"select_module"}}},
    {"swap", {{"enable", OnMemory, "[false]"}, {"default_prefetch layer_swap op_swap"}}},
};

const KeyRules recomputeRules{
    {"recompute recompute_slice_activation mp_comm_recompute parallel_optimizer_comm_recompute select_recompute "
     "select_comm_recompute"},
    {"select_recompute_exclude select_comm_recompute_exclude", OnMemory, "[false]"},
};

const KeyRules loraRules{
    {"pet_type lora_rank target_modules exclude_layers lora_alpha lora_dropout lora_a_init lora_b_init param_init_type "
     "compute_dtype"},
};

const KeyRules optimizerRules{
    {"type", onJob, R"(["AdamW", "AdamWeightDecay", "FP32StateAdamWeightDecay", "FusedAdamWeightDecay"])"},
    {"use_fused amsgrad", onJob, "[false]"},
    {"offload", OnMemory, "[false]"},
    {"swap learning_rate betas beta1 beta2 eps weight_decay maximize"},
};
// clang-format on

bool hasKey(std::string_view keys, std::string_view key)
{
    return std::ranges::any_of(std::views::split(keys, ' '),
                               [&](const auto& word) { return std::ranges::equal(word, key); });
}

/// Numbers compare by value, texts in any letter case, and a switch may be 0 or 1.
bool isNeutral(const Json& value, std::string_view neutral)
{
    return std::ranges::any_of(parseJson(neutral), [&](const Json& each) {
        return each == value || (each.is_boolean() && value == (each == true ? 1 : 0))
               || (each.is_string() && lowerCase(jsonText(each)) == lowerCase(jsonText(value)));
    });
}

class KeyJudge {
public:
    explicit KeyJudge(const Configuration& configuration)
        : m_configuration(configuration)
    {
    }

    /// `ofUnknown` are the effects that a key without a rule may have.
    void judge(const Json& section, std::string_view name, const KeyRules& rules, unsigned ofUnknown)
    {
        if (!section.is_object())
            return;
        for (const auto& [key, value] : section.items()) {
            const auto rule = std::ranges::find_if(rules, [&, &own = key](const KeyRule& each) {
                return hasKey(each.keys, own) && (!each.applies || each.applies(m_configuration));
            });
            const bool isSize = &rules == &modelRules
                                && (isSettingKey(key) || m_configuration.architecture->family->keys.contains(key));
            const std::string place = name.empty() ? key : fmt::format("{}.{}", name, key);
            if (!statedValue(section, key))
                continue;
            if (rule == rules.end() && !isSize)
                add("the unknown key " + place, ofUnknown);
            else if (rule != rules.end() && !isNeutral(value, rule->neutral))
                add(value.is_object() ? place : fmt::format("{}: {:.40}", place, jsonText(value)), rule->effects);
        }
    }

    void add(std::string text, unsigned effects)
    {
        if (effects != 0)
            unused.push_back({std::move(text), effects});
    }

    std::vector<UnusedSetting> unused;

private:
    const Configuration& m_configuration;
};

Json sectionAt(const Json& yaml, std::string_view path)
{
    const Json* section = &yaml;
    for (const auto part : std::views::split(path, '.'))
        section = section ? optionalMember(*section, std::string_view(part.begin(), part.end())) : nullptr;
    return section ? *section : Json();
}

void judgeModel(KeyJudge& judge, const Configuration& configuration, const Json& yaml)
{
    judge.judge(configuration.ownSettings, "", modelRules, onModel);
    if (Json model = sectionAt(yaml, "model"); model.contains("model_config")) {
        const std::string classes = jsonText(Json::array({configuration.architecture->family->legacyClass}));
        judge.judge(model.value("arch", Json()), "model.arch",
                    {{"type", onModel, classes, isLegacy}, {"type"}, {"auto_register", 0, "[]", isTeleChat}}, onModel);
        judge.judge(model, "model", {{"arch model_config"}}, onModel);
    }
    if (isLegacy(configuration)) {
        judge.judge(sectionAt(yaml, "moe_config"), "moe_config",
                    hasExperts(configuration) ? legacyExpertRules : KeyRules{{"expert_num", onModel, "[1]"}}, 0);
        if (isChatGlm(configuration))
            judgeChatGlm(configuration, judge.unused);
        return;
    }
    if (!trains(configuration))
        return;
    // The job reads its config.json as it reads its own keys, but passes over the keys that it does not know.
    Json inherited = configuration.pretrained;
    for (const auto& own : configuration.ownSettings.items()) {
        if (inherited.is_object())
            inherited.erase(own.key());
    }
    judge.judge(inherited, "", modelRules, 0);
    const Json* normed = statedValue(configuration.model, "qk_layernorm");
    if (configuration.job && hasLatentAttention(configuration) && (!normed || !isNeutral(*normed, "[true]")))
        judge.add("latent attention without qk_layernorm: True", OnLayouts);
}

} // namespace

const Json* statedValue(const Json& section, std::string_view key)
{
    const Json* value = optionalMember(section, key);
    return value && *value != "None" ? value : nullptr;
}

std::vector<UnusedSetting> unusedSettingsOf(const Configuration& configuration, const Json& yaml)
{
    KeyJudge judge(configuration);
    if (!yaml.is_object())
        return {};
    if (configuration.architecture)
        judgeModel(judge, configuration, yaml);
    const bool isDynamic = configuration.job->trainer == Trainer::Dynamic;
    const char* selection = isDynamic ? "recompute.select_module" : "recompute_config.select_recompute";
    for (const std::string& module :
         configuration.job->trains ? unknownModulesIn(sectionAt(yaml, selection)) : std::vector<std::string>())
        judge.add(fmt::format("{}: {:.40}", selection, module), OnMemory);
    if (isDynamic) {
        for (const auto& [name, rules] : dynamicRules)
            judge.judge(sectionAt(yaml, name), name, rules, onJob);
        return judge.unused;
    }
    for (const auto& [name, rules] : parallelRules) {
        if (isNeutral(yaml.value("use_parallel", Json(true)), "[true, null]"))
            judge.judge(sectionAt(yaml, name), name, rules, onJob);
    }
    if (configuration.job->trains) {
        judge.judge(sectionAt(yaml, "optimizer"), "optimizer", optimizerRules, onJob);
        judge.judge(sectionAt(yaml, "recompute_config"), "recompute_config", recomputeRules, OnMemory);
        if (hasLora(configuration))
            judge.judge(sectionAt(configuration.model, "pet_config"), "pet_config", loraRules, OnMemory);
        judge.judge(sectionAt(yaml, "swap_config"), "swap_config", {{"swap", OnMemory, "[false]"}}, 0);
    }
    return judge.unused;
}

std::optional<Finding> unusedSettingsError(const Configuration& configuration, Effect effect)
{
    struct Wording {
        const char* code;
        const char* consequence;
        const char* remedy;
    };
    static const std::map<Effect, Wording> wordings{
        {OnLayouts,
         {"prediction-incomplete", "Shardscope cannot predict how that changes the tensors",
          "Correct any misspelt key. Otherwise open the real strategy or weights. A dry run is enough for a "
          "strategy."}},
        {OnMemory,
         {"prediction-incomplete", "Shardscope cannot tell how that changes the memory and the traffic of a step",
          "Correct any misspelt key. To size the job without these settings, remove them from a copy of the file."}},
        {OnComputation,
         {"config-untranslatable", "config.json cannot express that, so transformers would compute something else",
          "Correct any misspelt key. Otherwise convert to unified, and serve the model with MindFormers."}},
        {OnRowOrder,
         {"row-order-unknown", "The order of the rows in fused weights then depends on the release of MindFormers",
          "If the job ran on 1.6, write use_contiguous_weight_layout_attention instead. Otherwise remove the key."}}};
    std::vector<std::string> texts;
    for (const UnusedSetting& setting : configuration.unused) {
        if ((setting.effects & effect) != 0)
            texts.push_back(setting.text);
    }
    if (texts.empty())
        return std::nullopt;
    const auto& [code, consequence, remedy] = wordings.at(effect);
    return Finding{.code = code,
                   .file = configuration.path().string(),
                   .message = fmt::format("uses {}. {}", someOf(texts), consequence),
                   .remedy = remedy};
}

} // namespace shardscope
