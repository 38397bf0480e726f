#include "core/base/text.h"
#include "core/family/trainers.h"
#include "core/frameworks/frameworks.h"
#include "core/training/estimate.h"
#include "tests/support/conversions.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Path configOf(const Scratch& scratch, const std::string& type)
{
    for (const Json& saved : readJsonLines(dataPath("families/saved.jsonl"))) {
        if (saved["config"]["model_type"] == type)
            return scratch.write("config.json", jsonText(saved["config"]));
    }
    return {};
}

/// The dimension that a style of transformers cuts, or -1.
Index dimOfStyle(const std::string& style, std::size_t dims)
{
    if (style.starts_with("colwise"))
        return dims == 3 ? 1 : 0;
    if (style.starts_with("packed_rowwise"))
        return 2;
    return style.starts_with("rowwise") && dims == 2 ? 1 : -1;
}

Json regionsOf(const ShardedModel& model, const Parameter& parameter)
{
    Json regions = Json::array();
    for (Rank rank = 0; rank < model.devices(); ++rank) {
        Json& region = regions.emplace_back();
        const StageLayout* entry = parameter.inStage(model.stages.stageOf(rank));
        for (const Ranges& dim : entry ? *Sharding(*entry->layout, *parameter.tensor.shape).regionOf(rank) : Region())
            region.push_back({dim.front().begin, dim.back().end});
    }
    return regions;
}

StepEstimate estimateOf(const Path& config, const std::string& degrees, double memory = 1000)
{
    const TrainedModel model = openTrainedModel({config});
    return estimateStep(model, setupFor(model, {.degrees = degrees}), {.memory = memory});
}

Path dynamicYaml(const Scratch& scratch, const std::string& parallelism, const std::string& more = "")
{
    return scratch.write(
        "job.yaml", fmt::format("parallelism: {{{}}}\n{}\nmodel: {{model_type: qwen3, vocab_size: 96, hidden_size: 32, "
                                "intermediate_size: 48, "
                                "num_hidden_layers: 5, num_attention_heads: 4, num_key_value_heads: 2, head_dim: 8}}\n",
                                parallelism, more));
}

} // namespace

/// The layouts that transformers and MindFormers' dynamic graph choose, and the degrees that trainers accept.
class PlansTest : public QObject {
    Q_OBJECT

private slots:
    void typedDegreesFollowThePlanOfTransformers()
    {
        REQUIRE_SHARED();
        const Json plans = parseJson(readText(sharedPath("samples/families/plans.json")));
        Index cut = 0;
        for (const auto& [type, plan] : plans.items()) {
            const Scratch scratch;
            if (!findFamily(type) || !findFamily(type)->keepsNames() || configOf(scratch, type).empty())
                continue;
            for (const Parameter& weight : openTarget("tp=2", openModel({configOf(scratch, type)})).parameters) {
                if (weight.name.find(".layers.") == std::string::npos)
                    continue;
                Shape expected(weight.tensor.shape->size(), 1);
                for (const auto& [pattern, style] : plan["tp"].items()) {
                    const std::string module = replacedText(pattern, "layers.*", "");
                    const bool matches = weight.name.ends_with(module)
                                         || containsAny(weight.name, {module + ".weight", module + ".bias"});
                    if (const Index dim = dimOfStyle(style, expected.size());
                        matches && dim >= 0 && !containsAny(weight.name, {"visual.", "vision_"}))
                        expected[dim] = 2;
                }
                QVERIFY2(weight.stages[0].layout->sliceGrid() == expected, (type + " " + weight.name).c_str());
                cut += std::ranges::count(expected, 2);
            }
        }
        QVERIFY(cut > 250);
    }

    void aTowerStaysWholeAndExpertsArePacked()
    {
        const Scratch scratch;
        const ShardedModel model = openTarget("tp=2,pp=2,ep=2", openModel({configOf(scratch, "qwen3_vl_moe")}));
        const Parameter& tower = *model.find("model.visual.blocks.0.attn.qkv.weight");
        QVERIFY(tower.stagesText() == "0" && tower.stages[0].layout->sliceCount() == 1);
        QCOMPARE(jsonText(regionsOf(model, *model.find("model.language_model.layers.1.mlp.experts.down_proj"))),
                 "[null,null,[[0,1],[0,24],[0,10]],[[1,2],[0,24],[0,10]]]");
    }

    void unknownActivationsGiveNoVerdict()
    {
        const Scratch scratch;
        QVERIFY(estimateOf(configOf(scratch, "gemma3_text"), "tp=2").fits() == true);
        for (const char* type : {"qwen3_next", "gemma3"}) {
            const StepEstimate estimate = estimateOf(configOf(scratch, type), "tp=2");
            QVERIFY2(!estimate.fits() && estimateOf(configOf(scratch, type), "tp=2", 1e-7).fits() == false, type);
        }
    }

    void aStepHoldsWhatThePlanGivesADevice()
    {
        const Scratch scratch;
        for (const char* type : {"gpt_oss", "llama4_text", "qwen2_moe", "glm_moe_dsa", "qwen3_5_moe"}) {
            const Path config = configOf(scratch, type);
            const ShardedModel model = openTarget("dp=2,tp=2,ep=2", openModel({config}));
            Index held = 0;
            for (const Parameter& weight : model.parameters) {
                if (!weight.name.ends_with("correction_bias"))
                    held += checkedProduct(*weight.tensor.shape) / weight.stages[0].layout->sliceCount();
            }
            QCOMPARE(estimateOf(config, "dp=2,tp=2,ep=2").stages[0].parameters(), static_cast<double>(held));
        }
    }

    void eachTrainerHasItsRuleForExperts()
    {
        using enum Trainer;
        const auto accepting = [](const Degrees& degrees, Index shardedOver = 0) {
            std::string marks;
            for (const Trainer trainer : {Megatron, Torchtitan, LaterTorchtitan, DeepSpeed, Static, Legacy, Dynamic})
                marks += acceptsExperts(trainer, degrees, shardedOver) ? 'y' : '-';
            return marks;
        };
        QCOMPARE(accepting({.dp = 2, .tp = 4, .ep = 8}), "yyyyyyy");
        QCOMPARE(accepting({.cp = 4, .ep = 4}), "yyyy-yy");
        QCOMPARE(accepting({.dp = 8, .ep = 4}, 2), "y--yyy-");
        QCOMPARE(accepting({.dp = 2, .tp = 4, .ep = 2, .etp = 4}), "yy---y-");
        QCOMPARE(accepting({.dp = 2, .tp = 4, .ep = 4, .etp = 2}), "y------");
        QCOMPARE(accepting({.dp = 2, .tp = 4, .ep = 4, .etp = 4}), "-------");
    }

    void targetsAndStepsAcceptTheSameDegrees()
    {
        const Scratch scratch;
        for (const char* type : {"qwen3_moe", "mixtral"}) {
            const Path config = configOf(scratch, type);
            for (const auto& [degrees, code] : {std::pair("tp=2,ep=2", "no error"),
                                                {"cp=2,ep=2", "no error"},
                                                {"dp=2,tp=2,ep=2,etp=2", "no error"},
                                                {"tp=2,ep=2,etp=2", "degrees-invalid"},
                                                {"dp=3,ep=2", "degrees-invalid"}}) {
                QCOMPARE(errorOf([&, text = degrees] { openTarget(text, openModel({config})); }).code, code);
                QCOMPARE(errorOf([&, text = degrees] { estimateOf(config, text); }).code, code);
            }
        }
    }

    void dynamicJobsHaveTheRecordedSlices()
    {
        REQUIRE_SHARED();
        const Path samples = sharedPath("samples/families");
        Index compared = 0;
        for (const Json jobs = parseJson(readText(samples / "jobs.json")); const Json& job : jobs["jobs"]) {
            if (job["trainer"] != "mindformers")
                continue;
            const ShardedModel model =
                openModel({.path = samples / job["path"].get<std::string>(), .devices = job["devices"].get<Index>()});
            const Json recorded = parseJson(readText(samples / job["slices"].get<std::string>()));
            QCOMPARE(std::ranges::count(model.parameters, Role::Weight, &Parameter::role), std::ssize(recorded));
            for (const auto& [name, tensor] : recorded.items()) {
                const Parameter& parameter = requireParameter(model, name);
                QVERIFY2(regionsOf(model, parameter) == tensor["slices"]
                             && parameter.tensor.dtype == parseDType(tensor["dtype"].get<std::string>()),
                         name.c_str());
            }
            ++compared;
        }
        QCOMPARE(compared, 5);
    }

    void aDynamicJobTakesItsDevicesAndStages()
    {
        const Scratch scratch;
        const Path yaml = dynamicYaml(scratch,
                                      "tensor_parallel: 2, pipeline_parallel: 2, pipeline_parallel_interleave_num: 2, "
                                      "pipeline_parallel_layers_per_stage: ['0-1,3', '2, 4']",
                                      "training: {global_batch_size: 24, local_batch_size: 2}");
        QCOMPARE(openModel({yaml}).devices(), 4);
        const ShardedModel model = openModel({.path = yaml, .devices = 12});
        std::string stages;
        for (int layer = 0; layer < 5; ++layer)
            stages += model.find(fmt::format("decoder.layers.{}.input_layernorm.weight", layer))->stagesText();
        QCOMPARE(stages, "00101");
        const Setup setup = setupFor(openTrainedModel({.path = yaml, .devices = 12}), {});
        QVERIFY(setup.degrees.dp == 3 && setup.schedule.microBatches == 4 && setup.zero == 3);
        QCOMPARE(errorOf([&] { openModel({.path = yaml, .devices = 6}); }).code, "degrees-invalid");
    }

    void aDynamicJobThatMindFormersRefusesIsAnError()
    {
        const Scratch scratch;
        for (const auto& [parallelism, more, part] :
             {std::tuple("pipeline_parallel: 2", "", "do not divide evenly"),
              {"pipeline_parallel: 2, pipeline_parallel_layers_per_stage: ['0-1', '3-4']", "", "layers 0 to 4"},
              {"pipeline_parallel: 2, pipeline_parallel_layers_per_stage: ['0-1', 'x']", "", "no range"},
              {"data_parallel_shard: 2, dense_fsdp_shard_size: 4", "", "dense_fsdp_shard_size=4"},
              {"tensor_parallel: 1", "lora_config: {target_modules: q_proj}", "matches no linear layer"},
              {"tensor_parallel: 1", "lora_config: {target_modules: '('}", "regular expression"}}) {
            const Path yaml = dynamicYaml(scratch, parallelism, more);
            const Finding error = errorOf([&] { openModel({yaml}); });
            QVERIFY2(error.message.find(part) != std::string::npos && error.file == yaml, part);
        }
    }
};

QTEST_APPLESS_MAIN(PlansTest)
#include "plans_test.moc"
