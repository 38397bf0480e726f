#include "core/base/folders.h"
#include "core/convert/mindspore/strategy_output.h"
#include "core/frameworks/frameworks.h"
#include "core/model/memory.h"
#include "core/notation/notation.h"
#include "core/pairing/model_pair.h"
#include "tests/support/job.h"
#include "tests/support/support.h"
#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The first entry that is not spelled the same in both, or nothing.
std::string firstDifference(const ShardedModel& predicted, const ShardedModel& compiled)
{
    for (const Parameter& parameter : compiled.parameters) {
        const Parameter* own = predicted.find(parameter.name);
        if (!own || own->stagesText() != parameter.stagesText()
            || *own->stages[0].written != *parameter.stages[0].written)
            return parameter.name;
    }
    return predicted.parameters.size() == compiled.parameters.size() ? "" : "the number of entries";
}

Path yamlOf(const std::string& job)
{
    return dataPath("models/" + job + "/run.yaml");
}

Path compiledOf(const std::string& job)
{
    return dataPath("models/" + job + "/compiled.ckpt");
}

std::string codesOf(const ShardedModel& model)
{
    std::string codes;
    for (const Finding& finding : model.findings)
        codes += finding.severity == Severity::Note ? "" : finding.code + " ";
    return codes;
}

Path changed(const Scratch& scratch, const std::string& job, const std::string& lines)
{
    return scratch.write("run.yaml", fmt::format("base_config: {}\n{}", yamlOf(job).string(), lines));
}

} // namespace

class PredictionTest : public QObject {
    Q_OBJECT

private slots:
    /// tests/data/models/record.py had MindFormers compile these.
    void equalsWhatMindSporeCompiled()
    {
        const std::vector<Path> jobs = listFolder(dataPath("models")).folders;
        QCOMPARE(jobs.size(), 11);
        for (const Path& job : jobs) {
            const ShardedModel predicted = openModel({job / "run.yaml"});
            const ShardedModel compiled = openModel({job / "compiled.ckpt"});
            QCOMPARE(firstDifference(predicted, compiled), "");
            // A legacy model's strategy has cp within dp.
            Degrees shown = *predicted.degrees;
            if (predicted.architecture->naming().legacy)
                shown.dp *= std::exchange(shown.cp, 1);
            QVERIFY(!compiled.job && compiled.degrees == shown);
            const ShardedModel run = openModel({job});
            QVERIFY(run.job && run.parameters.front().tensor.shape && codesOf(run).empty());
            for (const auto& [name, format] :
                 {std::pair("s.ckpt", StrategyFormat::Protobuf), {"s.json", StrategyFormat::Json}})
                QCOMPARE(
                    firstDifference(openModel({Scratch().write(name, strategyBytesOf(predicted, format))}), compiled),
                    "");
        }
    }

    /// These compile only for Ascend, so the same script has only built them.
    void hasTheWeightsThatMindFormersBuilt()
    {
        const std::vector<Path> jobs = listFolder(dataPath("built")).folders;
        QCOMPARE(jobs.size(), 3);
        for (const Path& job : jobs) {
            const ShardedModel predicted = openModel({job / "run.yaml"});
            Json shapes;
            for (const Parameter& parameter : predicted.parameters) {
                if (parameter.role == Role::Weight)
                    shapes[parameter.name] = *parameter.tensor.shape;
            }
            QCOMPARE(jsonText(shapes), jsonText(parseJson(readText(job / "shapes.json"))));
            QCOMPARE(codesOf(predicted), "");
        }
    }

    /// MindFormers 2.0 adds up the offsets as they are written, and then repeats them.
    void placesLayersAsMindFormersDoes()
    {
        const auto stagesOf = [](const std::string& keys) {
            const ShardedModel model =
                openModel({changed(Scratch(), "qwen3-biases",
                                   "parallel_config: {pipeline_stage: 2}\nparallel: {pipeline_config: "
                                   "{pipeline_interleave: True}}\nmodel: {model_config: {"
                                       + keys + "}}")});
            std::string stages;
            for (const Parameter& parameter : model.parameters)
                stages += parameter.role == Role::Weight && parameter.name.ends_with("input_layernorm.weight")
                              ? parameter.stagesText()
                              : "";
            return stages;
        };
        QCOMPARE(stagesOf("num_hidden_layers: 3, offset: 1"), "001");
        QCOMPARE(stagesOf("num_hidden_layers: 4, virtual_pipeline_model_parallel_size: 2"), "0101");
        QCOMPARE(errorOf([&] { stagesOf("num_hidden_layers: 6, pp_interleave_num: 2, offset: [1, 0]"); }).code,
                 "degrees-invalid");
    }

    void equalsEverySampleStrategy()
    {
        REQUIRE_SHARED();
        const Path models = sharedPath("samples/models");
        const Json expected = parseJson(readText(models / "expected.json"));
        Index count = 0;
        for (const Json& folder : expected["folders"]) {
            if (!folder.contains("optimizer_shard"))
                continue;
            const ShardedModel compiled = openModel({(folder["kind"] == "yaml_only" ? models.parent_path() : models)
                                                     / folder["strategy_file"].get<std::string>()});
            QCOMPARE(firstDifference(openModel({models / folder["yaml"].get<std::string>()}), compiled), "");
            Json inferred = degreesJson(*compiled.degrees);
            inferred.erase("op");
            QCOMPARE(jsonText(inferred), jsonText(folder["degrees"]));
            ++count;
        }
        QCOMPARE(count, 12);

        for (const auto& [model, degrees, run] :
             {std::tuple("moe_large", "dp=4,tp=2,pp=2,ep=4,op=2,offset=[-1, 1]", "dp4_tp2_pp2_ep4"),
              {"moe_large", "dp=6,tp=4,ep=2,op=6", "dp6_tp4_ep2"},
              {"dense_large", "dp=2,cp=2,tp=2,pp=2,op=4,offset=[[0,1],[0,0]]", "dp2_cp2_tp2_pp2"}})
            QCOMPARE(firstDifference(openTarget(degrees, openModel({models / model / "hf"})),
                                     openModel({models / model / run / "merged_ckpt_strategy.ckpt"})),
                     "");
        QCOMPARE(openModel({sharedPath("samples/pangu_alpha_2.6B_strategy.ckpt")}).degrees->text(), "dp 64 × tp 8");
    }

    void expertsStayWithEpWhenItEqualsTp()
    {
        const ShardedModel source = openModel({compiledOf("deepseek-prediction")});
        QCOMPARE(source.degrees->ep, source.degrees->tp);
        const ShardedModel target = openTarget("dp=1,tp=4,op=1", source);
        QCOMPARE(layoutText(*target.find("decoder.layers.1.mlp.experts.weight1")->stages[0].layout),
                 "edp=2, ep=2 (ep, None)");
        QCOMPARE(target.find("output_layer.weight")->stages[0].layout->sliceCount(), 4);

        const ShardedModel unknown = openModel(
            {Scratch().write("s.json", strategyJson({{"h.0.w", flatLayout({2, 2}, {0, -1}), {8, 8}},
                                                     {"h.0.experts.w", flatLayout({2, 2}, {0, -1}), {8, 8}}}))});
        QCOMPARE(openTarget("dp=1,tp=4", unknown).find("h.0.experts.w")->stages[0].layout->sliceCount(), 2);
    }

    void aSourceWithOtherCutsOverridesTheTable()
    {
        const ShardedModel target = openTarget("tp=4", openModel({sourcePath("resources/examples/llama/infer.json")}));
        QCOMPARE(target.find("tok_embeddings.weight")->stages[0].layout->sliceGrid(), (Shape{1, 4}));
        QCOMPARE(target.find("lm_head.weight")->stages[0].layout->sliceGrid(), (Shape{4, 1}));
        QCOMPARE(target.provenance.layouts, LayoutSource::Guessed);
    }

    void findsDegreesThatDoNotDivide()
    {
        const ShardedModel qwen = openModel({compiledOf("qwen3-biases").parent_path()});
        QCOMPARE(codesOf(openTarget("dp=1,tp=4", qwen)), "kv-heads-indivisible ");
        QVERIFY(codesOf(openTarget("dp=1,tp=3", qwen)).starts_with("kv-heads-indivisible heads-indivisible "));
        QVERIFY(codesOf(openModel({changed(Scratch(), "qwen3-biases", "model: {model_config: {vocab_size: 97}}")}))
                    .starts_with("vocabulary-indivisible"));
        QCOMPARE(codesOf(openTarget("dp=4,ep=8", openModel({yamlOf("deepseek-prediction")}))), "experts-indivisible ");
        for (const char* degrees : {"ep=2", "pp=2,offset=[1]", "offset=x", "dp=2,op=4"})
            QCOMPARE(errorOf([&] { openTarget(degrees, qwen); }).code, "degrees-invalid");
    }

    void findsAConfigurationThatContradicts()
    {
        const Scratch scratch;
        const Path shaped =
            scratch.write("s.json", strategyBytesOf(openModel({yamlOf("llama-pipeline")}), StrategyFormat::Json));
        for (const auto& [lines, severity, part] :
             {std::tuple("model: {model_config: {n_kv_heads: 4}}", Severity::Error, "gives the shape [32, 32]"),
              {"model: {model_config: {num_layers: 5, offset: [-1, 2]}}", Severity::Error,
               "gives 5 layers, but the strategy has 3"},
              {"model: {model_config: {offset: [1, 0]}}", Severity::Warning, "puts layer 1 in stage 0"},
              {"parallel_config: {data_parallel: 4, model_parallel: 1}", Severity::Warning,
               "looks like dp 2 × tp 2 × pp 2"},
              {"model: {model_config: {qkv_has_bias: True}}", Severity::Warning, "weights that the strategy lacks"}}) {
            const ShardedModel model = openModel({.path = shaped, .config = changed(scratch, "llama-pipeline", lines)});
            QVERIFY2(model.findings.size() == 1 && model.findings[0].severity == severity
                         && model.findings[0].message.find(part) != std::string::npos,
                     lines);
            QCOMPARE(model.degrees->text(), "dp 2 × tp 2 × pp 2");
        }
        QCOMPARE(codesOf(openModel({.path = shaped, .config = yamlOf("qwen3-biases")})),
                 "config-contradicts config-contradicts ");
    }

    void namesTheTensorsThatInferenceReorders()
    {
        const Scratch scratch;
        const auto reordered = [&](const std::string& lines) {
            const auto source = std::make_shared<const ShardedModel>(openModel({yamlOf("qwen3-biases")}));
            const ModelPair pair(source, std::make_shared<const ShardedModel>(
                                             openTarget(changed(scratch, "qwen3-biases", lines).string(), *source)));
            return pair.comparison.rowOrder ? pair.comparison.rowOrder->parameters.size() : 0;
        };
        // With as many tiles as KV heads, q, k and v lie alike in both.
        QCOMPARE(reordered("run_mode: predict"), 1);
        QCOMPARE(reordered("run_mode: predict\nparallel_config: {model_parallel: 1}"), 3);
        QCOMPARE(reordered("parallel_config: {model_parallel: 1}"), 0);
        QCOMPARE(reordered("parallel_config: {model_parallel: 1}\nmodel: {model_config: "
                           "{use_contiguous_weight_layout_attention: True}}"),
                 6);
    }

    void gradientsCountAsRanksHoldThem()
    {
        const Scratch scratch;
        const RoleAmounts usual = memoryUseOf(openModel({yamlOf("llama-pipeline")})).perDevice[1];
        const RoleAmounts unsharded =
            memoryUseOf(openModel({changed(scratch, "llama-pipeline", "parallel: {enable_parallel_optimizer: False}")}))
                .perDevice[1];
        QVERIFY(usual[Role::Gradient] == unsharded[Role::Weight] && usual[Role::Weight] < unsharded[Role::Weight]);
        const RoleAmounts sharded =
            memoryUseOf(
                openModel({changed(scratch, "llama-pipeline",
                                   "parallel: {parallel_optimizer_config: {gradient_accumulation_shard: True}}")}))
                .perDevice[1];
        QCOMPARE(sharded[Role::Gradient], usual[Role::Weight]);
    }

    void theStrategyGivesTheMemoryOfTheMetadata()
    {
        REQUIRE_SHARED();
        const auto memoryOf = [](const char* file) {
            return memoryUseOf(openModel({sharedPath("samples/mindformers/qwen3/train") / file})).perDevice[0].byRole;
        };
        QCOMPARE(memoryOf("merged_ckpt_strategy.json"), memoryOf("metadata.json"));
    }
};

QTEST_GUILESS_MAIN(PredictionTest)
#include "prediction_test.moc"
