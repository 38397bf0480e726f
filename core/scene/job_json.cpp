#include "core/scene/job_json.h"

#include "core/family/trainers.h"
#include "core/scene/model_json.h"

#include <algorithm>
#include <bit>

namespace shardscope {
namespace {

const std::array switchKeys{std::pair("turns_back", &Job::turnsBack),
                            std::pair("shards_gradients", &Job::shardsGradients),
                            std::pair("keeps_vocabulary_whole", &Job::keepsVocabularyWhole),
                            std::pair("lists_untrained", &Job::listsUntrained),
                            std::pair("trains", &Job::trains),
                            std::pair("sequence_parallel", &Job::sequenceParallel),
                            std::pair("recomputes", &Job::recomputes),
                            std::pair("keeps_scores", &Job::keepsScores),
                            std::pair("gpipe", &Job::usesGPipe)};
/// Scenes of release 0.2 lack these.
const std::array laterSwitchKeys{std::pair("keeps_gathered", &Job::keepsGathered),
                                 std::pair("computes_wide", &Job::computesWide),
                                 std::pair("offloads_state", &Job::offloadsState)};
/// In the order of Trainer.
constexpr auto trainerNames = std::to_array<std::string_view>(
    {"megatron", "torchtitan", "later_torchtitan", "deepspeed", "static", "legacy", "dynamic"});
const std::array recomputationKeys{std::pair("slices_inputs", &Recomputation::slicesInputs),
                                   std::pair("gathers_again", &Recomputation::gathersAgain)};
const std::array countKeys{
    std::pair("micro_batches", &Job::microBatches), std::pair("micro_batch_size", &Job::microBatchSize),
    std::pair("global_batch", &Job::globalBatch), std::pair("threshold_bytes", &Job::thresholdBytes),
    std::pair("memory_limit", &Job::memoryLimit)};
const std::array typeKeys{std::pair("dtype", &Job::dtype), std::pair("embedding_dtype", &Job::embeddingDtype)};

bool isSizeKey(const std::string& key, const Configuration& configuration)
{
    const Family* family = findFamily(configuration.modelType);
    return isSettingKey(key) || key == "seq_length" || key == "max_position_embeddings"
           || (family && family->keys.contains(key));
}

Json jobJson(const Job& job)
{
    Json json{{"degrees", degreesJson(job.degrees)},
              {"trainer", trainerNames[static_cast<std::size_t>(job.trainer)]},
              {"dp_shard", job.dpShard},
              {"common_offset", job.commonOffset},
              {"dense_shard", job.denseShard},
              {"sequence_pieces", job.sequencePieces},
              {"serves", job.serves},
              {"rounds", job.rounds},
              {"optimizer_size", job.optimizerSize},
              {"recomputed_layers", job.recomputation.layers}};
    if (job.offsets)
        json["offsets"] = job.offsets->empty() ? Json(0) : Json(*job.offsets);
    if (job.adapter.rank > 0)
        json["lora"] = {
            {"rank", job.adapter.rank}, {"targets", job.adapter.targets}, {"excluded", job.adapter.excluded}};
    for (const auto& [part, layers] : job.recomputation.parts)
        json["recomputed_parts"][layerPartNames[std::countr_zero(unsigned{part})]] = layers;
    for (const auto& [key, member] : laterSwitchKeys)
        json[key] = job.*member;
    for (const auto& [key, member] : switchKeys)
        json[key] = job.*member;
    for (const auto& [key, member] : recomputationKeys)
        json[key] = job.recomputation.*member;
    for (const auto& [key, member] : countKeys)
        json[key] = job.*member ? Json(*(job.*member)) : Json();
    for (const auto& [key, member] : typeKeys)
        json[key] = job.*member ? Json((job.*member)->name) : Json();
    return json;
}

Shape layerCountsFromJson(const Json& json, const char* key)
{
    Shape counts;
    for (const Index layers : jsonIntegers(json, key))
        counts.push_back(jsonCount(layers, key, 0));
    return counts;
}

Job jobFromJson(const Json& json)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the job"); };
    Job job{.degrees = degreesFromJson(member("degrees")),
            .rounds = jsonCount(member("rounds"), "rounds", 1),
            .optimizerSize = jsonCount(member("optimizer_size"), "optimizer_size", -1)};
    if (const auto* name = std::ranges::find(trainerNames, jsonString(json.value("trainer", Json("")), "trainer"));
        name != trainerNames.end())
        job.trainer = static_cast<Trainer>(name - trainerNames.begin());
    job.dpShard = jsonCount(json.value("dp_shard", Json(0)), "dp_shard", 0);
    job.commonOffset = configuredCount(json.value("common_offset", Json(0)), "common_offset", 0, limits::layers);
    job.denseShard = jsonCount(json.value("dense_shard", Json(0)), "dense_shard", 0);
    job.sequencePieces = jsonCount(json.value("sequence_pieces", Json(1)), "sequence_pieces", 1);
    for (const auto& [key, flag] : laterSwitchKeys)
        job.*flag = json.value(key, Json()) == true;
    if (const Json* lora = optionalMember(json, "lora"))
        job.adapter = {jsonCount(jsonMember(*lora, "rank", "lora"), "rank", 1),
                       jsonString(jsonMember(*lora, "targets", "lora"), "targets"),
                       jsonString(jsonMember(*lora, "excluded", "lora"), "excluded")};
    job.serves = json.value("serves", Json(member("trains") == false)) == true;
    validateDegrees(job);
    if (const Json* offsets = optionalMember(json, "offsets"))
        job.offsets = parseOffsets(*offsets);
    job.recomputation.layers = layerCountsFromJson(member("recomputed_layers"), "recomputed_layers");
    const Json parts = json.value("recomputed_parts", Json());
    for (std::size_t bit = 0; bit < layerPartNames.size(); ++bit) {
        if (const Json* layers = optionalMember(parts, layerPartNames[bit]))
            job.recomputation.parts[static_cast<LayerPart>(1U << bit)] =
                layerCountsFromJson(*layers, "recomputed_parts");
    }
    for (const auto& [key, flag] : switchKeys)
        job.*flag = configuredSwitch(member(key), key);
    for (const auto& [key, flag] : recomputationKeys)
        job.recomputation.*flag = configuredSwitch(member(key), key);
    for (const auto& [key, count] : countKeys) {
        if (const Json* value = optionalMember(json, key))
            job.*count = configuredCount(*value, key, count == &Job::thresholdBytes ? 0 : 1, Index{1} << 48);
    }
    for (const auto& [key, type] : typeKeys) {
        if (const Json* value = optionalMember(json, key))
            job.*type = parseDType(jsonString(*value, key));
    }
    return job;
}

} // namespace

Json configurationJson(const Configuration& configuration)
{
    Json json{{"model_type", configuration.modelType}, {"sizes", Json::object()}, {"unused", Json::array()}};
    for (const auto& [key, value] : configuration.model.items()) {
        if (!value.is_string() && isSizeKey(key, configuration))
            json["sizes"][key] = value;
    }
    if (configuration.isQuantized())
        json["sizes"]["quantization_config"] = true;
    // A setting's value may be a path.
    for (const auto& [text, effects] : configuration.unused) {
        if ((effects & OnMemory) != 0)
            json["unused"].push_back(text.substr(0, text.find(": ")));
    }
    if (configuration.job)
        json["job"] = jobJson(*configuration.job);
    return json;
}

Configuration configurationFromJson(const Json& json, const std::optional<Architecture>& architecture)
{
    const auto member = [&](const char* key) -> const Json& { return jsonMember(json, key, "the configuration"); };
    Configuration configuration{.files = {"the scene's configuration"},
                                .model = member("sizes").is_object() ? member("sizes") : Json::object(),
                                .modelType = jsonString(member("model_type"), "model_type")};
    for (std::string& text : jsonStrings(member("unused"), "unused"))
        configuration.unused.push_back({std::move(text), OnMemory});
    if (const Json* job = optionalMember(json, "job"))
        configuration.job = jobFromJson(*job);
    if (architecture)
        configuration.architecture = architecture->inForm(Form::Training);
    return configuration;
}

} // namespace shardscope
