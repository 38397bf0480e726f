#include "core/family/static_job.h"

#include "core/base/text.h"
#include "core/family/config_values.h"
#include "core/family/settings.h"
#include "core/family/trainers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

JobAdapter staticAdapterOf(const Json& model)
{
    if (!model.value("pet_config", Json()).is_object() || lowerCase(textAt(model, "pet_config.pet_type")) != "lora")
        return {};
    const std::string targets = textAt(model, "pet_config.target_modules");
    const Json* excluded = valueAt(model, "pet_config.exclude_layers");
    return {countAt(model, "pet_config.lora_rank", 8), targets.empty() ? ".*dense*|.*linear*" : targets,
            excluded && excluded->is_array()
                ? fmt::format("{}", fmt::join(jsonStrings(*excluded, "exclude_layers"), "|"))
                : textAt(model, "pet_config.exclude_layers")};
}

/// The settings that change a step's memory, but no layout.
void readStep(const Json& yaml, const Json& model, bool legacy, Job& job)
{
    const auto count = [&](std::string_view keys) {
        return valueAt(yaml, keys) ? std::optional(countAt(yaml, keys, 1)) : std::nullopt;
    };
    const std::optional<Index> accumulated = count("runner_config.gradient_accumulation_steps");
    job.microBatches = job.degrees.pp == 1 && accumulated ? accumulated : count("parallel_config.micro_batch_num");
    // Interleaved copies of a micro-batch run side by side.
    job.microBatchSize =
        count("runner_config.batch_size").value_or(1) * count("micro_batch_interleave_num").value_or(1);
    job.sequenceParallel = switchAt(yaml, "parallel_config.use_seq_parallel", false);
    job.keepsScores = !switchAt(model, "use_flash_attention", !legacy);
    job.usesGPipe = lowerCase(textAt(yaml, "parallel.pipeline_config.pipeline_scheduler")) == "gpipe";
    job.recomputation = staticRecomputationOf(yaml, model, job.degrees.pp);
    job.recomputes = job.recomputation.layers.empty() || std::ranges::max(job.recomputation.layers) > 0;
    job.sequencePieces = count("parallel_config.seq_split_num").value_or(1);
    job.computesWide = computesWide(model);
    job.offloadsState = switchAt(yaml, "optimizer.swap", false);
    job.memoryLimit = memoryLimitOf(yaml);
    job.adapter = staticAdapterOf(model);
}

} // namespace

Job staticJobOf(const Json& yaml, const Json& model, bool legacy)
{
    const auto degree = [&](std::string_view key) {
        return switchAt(yaml, "use_parallel", true) ? countAt(yaml, fmt::format("parallel_config.{}", key), 1) : 1;
    };
    const auto sharding = [](std::string_view key) {
        return fmt::format("parallel.parallel_optimizer_config.{}", key);
    };
    const std::string mode = lowerCase(textAt(yaml, "run_mode"));
    const bool trains = mode != "predict" && mode != "eval";
    const Index rounds = countAt(model, "pp_interleave_num", countAt(model, "virtual_pipeline_model_parallel_size", 1));
    const Json* offsets = valueAt(model, "offset");
    Job job{.degrees = {degree("data_parallel"), degree("context_parallel"), degree("model_parallel"),
                        degree("pipeline_stage"), degree("expert_parallel")},
            .trainer = legacy ? Trainer::Legacy : Trainer::Static,
            .rounds = switchAt(yaml, "parallel.pipeline_config.pipeline_interleave", false) ? rounds : 1,
            .offsets = offsets && !offsets->is_number_integer() ? parseOffsets(*offsets) : std::vector<Shape>(),
            .commonOffset =
                offsets && offsets->is_number_integer() ? configuredCount(*offsets, "offset", 0, limits::layers) : 0,
            .turnsBack = lowerCase(textAt(yaml, "parallel.pipeline_config.pipeline_scheduler")) == "zero_bubble_v",
            .optimizerSize = trains && switchAt(yaml, "parallel.enable_parallel_optimizer", false)
                                 ? countAt(yaml, sharding("optimizer_weight_shard_size"), -1, -1)
                                 : 0,
            .thresholdBytes = 1024 * countAt(yaml, sharding("parallel_optimizer_threshold"), 64, 0),
            .shardsGradients = switchAt(yaml, sharding("gradient_accumulation_shard"), false)
                               || lowerCase(textAt(yaml, sharding("optimizer_level"))) == "level2",
            .keepsVocabularyWhole = switchAt(yaml, "parallel_config.vocab_emb_dp", true),
            .listsUntrained = !trains || !switchAt(yaml, "parallel.strategy_ckpt_config.only_trainable_params", true),
            .trains = trains,
            .serves = mode == "predict",
            .dtype = legacy ? typeAt(model, {"param_init_type"}) : typeAt(model, {"params_dtype", "param_init_type"}),
            .embeddingDtype = legacy ? typeAt(model, {"embedding_init_type"}) : std::nullopt};
    if (legacy && !legacyExpertsOf(yaml).empty() && switchAt(yaml, "use_parallel", true))
        job.degrees.etp = countAt(yaml, "moe_config.expert_model_parallel", job.degrees.tp);
    validateDegrees(job);
    if (trains)
        readStep(yaml, model, legacy, job);
    if (legacy && !job.dtype)
        job.dtype = parseDType("f16");
    return job;
}

Json legacyExpertsOf(const Json& yaml)
{
    const Index experts = countAt(yaml, "moe_config.expert_num", 1);
    if (experts == 1)
        return Json::object();
    // Shipped files write this number as 8.0.
    Json shared = yaml["moe_config"].value("shared_expert_num", Json(0));
    if (shared.is_number_float() && std::abs(shared.get<double>()) < 1e6 && shared == std::round(shared.get<double>()))
        shared = std::llround(shared.get<double>());
    return {{"num_experts", experts},
            {"num_experts_per_tok", countAt(yaml, "moe_config.num_experts_chosen", 1)},
            {"shared_expert_num", shared},
            {"use_shared_expert_gating", switchAt(yaml, "moe_config.use_shared_expert_gating", false)},
            {"use_seq_parallel", switchAt(yaml, "parallel_config.use_seq_parallel", false)}};
}

} // namespace shardscope
