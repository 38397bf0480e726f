#include "core/family/dynamic_job.h"

#include "core/base/text.h"
#include "core/family/config_values.h"
#include "core/family/job_keys.h"
#include "core/family/settings.h"
#include "core/family/trainers.h"

#include <fmt/format.h>

#include <charconv>
#include <numeric>
#include <ranges>
#include <set>

namespace shardscope {
namespace {

/// "0-1, 4" gives [0, 2) and [4, 5).
Ranges layerRangesOf(const Json& value, std::string_view key)
{
    const std::string text = value.is_string() ? value.get<std::string>() : jsonText(value);
    const auto numberOf = [&](std::string_view digits) {
        Index number = -1;
        digits = trimmed(digits);
        if (std::from_chars(digits.begin(), digits.end(), number).ptr != digits.end() || number < 0
            || number >= limits::layers)
            throw InputError("config-invalid", fmt::format("{} has \"{:.40}\", which is no range of layers", key, text),
                             "Write a range like 0-3.");
        return number;
    };
    Ranges ranges;
    for (const auto part : std::views::split(text, ',')) {
        const std::string_view range(part.begin(), part.end());
        ranges.push_back({numberOf(range.substr(0, range.find('-'))), numberOf(range.substr(range.find('-') + 1)) + 1});
    }
    return ranges;
}

void readStages(const Json& yaml, Index layers, Job& job)
{
    constexpr std::string_view key = "pipeline_parallel_layers_per_stage";
    const Index stages = job.degrees.pp;
    const Index chunks = stages * job.rounds;
    const Json* listed = statedValue(yaml["parallelism"], key);
    job.offsets.emplace();
    if (!listed || *listed == "auto") {
        if (layers % chunks != 0)
            throw InputError("degrees-invalid",
                             fmt::format("{} do not divide evenly into {} parts", countText(layers, "layer"), chunks),
                             fmt::format("List the layers of each stage in {}.", key));
        return;
    }
    const InputError misfit(
        "config-invalid",
        fmt::format("{} must give each of {} {}, which together run through the layers 0 to {} in order", key,
                    countText(stages, "stage"), countText(job.rounds, "range"), layers - 1),
        "For 2 stages and 2 rounds, write [\"0-1,4-5\", \"2-3,6-7\"].");
    if (!listed->is_array() || std::ssize(*listed) != stages)
        throw InputError(misfit);
    job.offsets->resize(job.rounds);
    Index next = 0;
    for (Index chunk = 0; chunk < chunks; ++chunk) {
        const Ranges own = layerRangesOf((*listed)[chunk % stages], key);
        if (std::ssize(own) != job.rounds || own[chunk / stages].begin != next || own[chunk / stages].length() < 1)
            throw InputError(misfit);
        next = own[chunk / stages].end;
        (*job.offsets)[chunk / stages].push_back(own[chunk / stages].length() - layers / chunks);
    }
    if (next != layers)
        throw InputError(misfit);
}

void addListedLayers(const Json& listed, std::string_view key, std::set<Index>& layers)
{
    for (const Json& entry : listed.is_array() ? listed : Json::array({listed})) {
        for (const Range& range : layerRangesOf(entry, key))
            std::ranges::copy(std::views::iota(range.begin, std::max(range.begin, range.end)),
                              std::inserter(layers, layers.end()));
    }
}

void readRecomputedLayers(const Json& yaml, Index layers, Job& job)
{
    const std::string mode = lowerCase(textAt(yaml, "recompute.mode"));
    if (mode != "full" && mode != "select")
        return;
    const auto countByStage = [&, stages = stagesOfLayers(job, layers)](const std::set<Index>& chosen) {
        Shape counts(job.degrees.pp);
        for (Index layer = 0; layer < layers; ++layer)
            counts[stages[layer]] += chosen.contains(layer) ? 1 : 0;
        return counts;
    };
    std::set<Index> whole;
    if (const Json* listed = statedValue(yaml["recompute"], "full_recompute_layer"))
        addListedLayers(*listed, "recompute.full_recompute_layer", whole);
    job.recomputation.layers = countByStage(whole);
    job.recomputes = std::ranges::max(job.recomputation.layers) > 0;

    const Json* modules = statedValue(yaml["recompute"], "select_module");
    if (mode != "select" || !modules)
        return;
    if (!modules->is_object())
        throw InputError("config-invalid", "recompute.select_module must give each module its ranges of layers",
                         "Write it like {mlp: [0-3]}.");
    for (const auto& entry : modules->items()) {
        std::set<Index> chosen = whole;
        addListedLayers(entry.value(), "recompute.select_module", chosen);
        if (const unsigned part = partOfModule(entry.key()).value_or(0))
            job.recomputation.choose(static_cast<LayerPart>(part), countByStage(chosen));
    }
}

Index fewestReplicas(const Job& job)
{
    const Degrees& degrees = job.degrees;
    const Index dense = std::max<Index>(1, job.denseShard);
    if (job.dpShard > 0)
        return job.dpShard;
    return std::lcm(degrees.ep / std::gcd(degrees.ep, degrees.cp * degrees.tp), dense / std::gcd(dense, degrees.cp));
}

} // namespace

Job dynamicJobOf(const Json& yaml, const Json& model, Index layers)
{
    const auto count = [&](std::string_view key, Index usual, Index least = 1) {
        const std::string path = fmt::format("parallelism.{}", key);
        const Json* value = valueAt(yaml, path);
        return value && *value != "None" ? countAt(yaml, path, usual, least) : usual;
    };
    Job job{.degrees = {.cp = count("context_parallel", 1),
                        .tp = count("tensor_parallel", 1),
                        .pp = count("pipeline_parallel", 1),
                        .ep = count("expert_parallel", 1)},
            .trainer = Trainer::Dynamic,
            .dpShard = std::max<Index>(0, count("data_parallel_shard", -1, -1)),
            .optimizerSize = -1,
            .shardsGradients = true,
            .dtype = typeAt(model, {"params_dtype"}).value_or(parseDType("f32")),
            .embeddingDtype = parseDType("f32"),
            .denseShard = count("dense_fsdp_shard_size", 0),
            .globalBatch = countAt(yaml, "training.global_batch_size", 1),
            .microBatchSize = countAt(yaml, "training.local_batch_size", 1),
            .sequenceParallel = switchAt(yaml, "parallelism.sequence_parallel", false),
            .keepsScores = !switchAt(model, "use_flash_attention", true),
            .usesGPipe = lowerCase(textAt(yaml, "parallelism.pipeline_parallel_schedule")) == "gpipe",
            .computesWide = computesWide(model),
            .memoryLimit = memoryLimitOf(yaml)};
    job.degrees.dp = fewestReplicas(job);
    validateDegrees(job);
    const std::string policy = lowerCase(textAt(yaml, "parallelism.reshard_after_forward_policy"));
    job.keepsGathered = policy == "never" || (policy != "always" && job.degrees.pp > 1);
    if (valueAt(yaml, "lora_config"))
        job.adapter = {countAt(yaml, "lora_config.lora_rank", 8), textAt(yaml, "lora_config.target_modules"),
                       textAt(yaml, "lora_config.exclude_layers")};
    job.rounds = job.degrees.pp > 1 ? count("pipeline_parallel_interleave_num", 1) : 1;
    if (layers > 0 && job.degrees.pp > 1)
        readStages(yaml, layers, job);
    if (layers > 0)
        readRecomputedLayers(yaml, layers, job);
    return job;
}

Job onDevices(Job job, Index devices)
{
    const Index each = job.degrees.devices() / job.degrees.dp;
    if (devices % each != 0)
        throw InputError("degrees-invalid",
                         fmt::format("needs a multiple of pp × cp × tp = {} devices, but {} are given", each, devices),
                         "Pass the job's number of devices with --devices.");
    job.degrees.dp = devices / each;
    validateDegrees(job);
    return job;
}

} // namespace shardscope
