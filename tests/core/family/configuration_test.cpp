#include "core/family/configuration.h"
#include "core/formats/yaml.h"
#include "core/frameworks/frameworks.h"
#include "core/model/memory.h"
#include "tests/support/support.h"
#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const std::string qwenSizes =
    "{\"model_type\": \"qwen3\", \"vocab_size\": 32, \"hidden_size\": 16, \"intermediate_size\": 24, "
    "\"num_hidden_layers\": 4, \"num_attention_heads\": 8, \"num_key_value_heads\": 2, \"head_dim\": 4}";

Total parametersOf(const Json& config)
{
    return *memoryUseOf(openModel({Scratch().write("config.json", jsonText(config))})).parameters;
}

} // namespace

class ConfigurationTest : public QObject {
    Q_OBJECT

private slots:
    /// The expected values are PyYAML's.
    void readsYamlAsPyYamlDoes()
    {
        const Json read =
            parseYaml("\xef\xbb\xbf"
                      "a: &n 4  # 数据并行\r\nb: [*n,\r\n  1]\r\nc: True\r\nd: 1.e-6\r\ne: '7'\r\nf: off\r\ng:\r\n"
                      "h: &m {x: 1, z: 010}\r\ni: {<<: *m, x: 2}\r\nj: 1_000\r\n");
        QCOMPARE(jsonText(read), "{\"a\":4,\"b\":[4,1],\"c\":true,\"d\":1e-06,\"e\":\"7\",\"f\":false,\"g\":null,\"h\":"
                                 "{\"x\":1,\"z\":8},\"i\":{\"x\":2,\"z\":8},\"j\":1000}");
    }

    void theLaterOfTwoMergeKeysWins()
    {
        const Json read =
            parseYaml("a: &a {x: 1, y: 1, z: 1}\nb: &b {x: 2, y: 2}\nc: {y: 3, <<: *a, <<: *b}\nd: {<<: [*a, *b]}");
        QCOMPARE(jsonText({read["c"], read["d"]}), "[{\"x\":2,\"y\":3,\"z\":1},{\"x\":1,\"y\":1,\"z\":1}]");
    }

    void refusesYamlThatCannotBeRead()
    {
        std::string bomb = "a0: &a0 [1, 1, 1, 1]\n";
        for (int level = 1; level < 30; ++level)
            bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
        for (const auto& [text, code] : {std::pair<std::string, std::string>("a: [1, 2\nb: 3", "yaml-invalid"),
                                         {"a: *nothing", "yaml-invalid"},
                                         {"a: &x [*x]", "yaml-invalid"},
                                         {"a: {? {? {? \"b\"}}}", "yaml-invalid"},
                                         {"a: 1\n---\nb: 2", "yaml-invalid"},
                                         {bomb, "limit-exceeded"},
                                         {std::string(100, '[') + std::string(100, ']'), "limit-exceeded"}})
            QCOMPARE(errorOf([&, &yaml = text] { parseYaml(yaml); }).code, code);
    }

    void mergesBases()
    {
        const Scratch scratch;
        scratch.write("基础/first.yaml", "a: {x: 1, z: 1}\nb: {x: 1}\nc: [1, 2]");
        scratch.write("基础/second.yaml", "a: {x: 2}");
        std::vector<Path> files;
        Json merged = readYamlWithBases(
            scratch.write("run.yaml", "base_config: [基础/first.yaml, 基础/second.yaml]\nb: {z: 3}\nc: [3]"), files);
        merged.erase("base_config");
        QCOMPARE(jsonText(merged), "{\"a\":{\"x\":2},\"b\":{\"x\":1,\"z\":3},\"c\":[3]}");
        QCOMPARE(files.size(), 3);

        scratch.write("b.yaml", "base_config: ./a.yaml");
        const Finding cycle = errorOf([&] { readConfiguration(scratch.write("a.yaml", "base_config: b.yaml")); });
        QCOMPARE(cycle.message, "base_config makes a cycle: a.yaml → b.yaml → a.yaml");
        QCOMPARE(errorOf([&] { readConfiguration(scratch.write("c.yaml", "base_config: gone.yaml")); }).code,
                 "config-base-missing");
    }

    void aYamlOverridesItsConfigJson()
    {
        const Scratch scratch;
        scratch.write("hf/config.json", qwenSizes);
        const Path yaml = scratch.write(
            "job/run.YML", "use_legacy: False\npretrained_model_dir: ../hf\nmodel: {model_config: {num_layers: 2}}");
        const Architecture read = *readConfiguration(yaml).architecture;
        QCOMPARE(read[Setting::Layers], 2);
        QCOMPARE(read[Setting::KvHeads], 2);

        const Path lost = scratch.write(
            "lost.yaml",
            "use_legacy: False\npretrained_model_dir: /path/to/model\nmodel: {model_config: {model_type: qwen3}}");
        QVERIFY(errorOf([&] { openModel({lost}); }).message.find("\"/path/to/model\", which has no config.json")
                != std::string::npos);
        QCOMPARE(openModel({.path = lost, .config = scratch.path("hf/config.json")})
                     .find("output_layer.weight")
                     ->tensor.shape,
                 (Shape{32, 16}));
    }

    void namesTheKeyAtFault()
    {
        const Scratch scratch;
        scratch.write("config.json", qwenSizes);
        for (const auto& [line, part] :
             {std::pair("parallel_config: {model_parallel: '2'}", "parallel_config.model_parallel must be"),
              {"parallel_config: {data_parallel: 0}", "from 1 to"},
              {"parallel_config: data_parallel:2", "parallel_config must have keys"},
              {"model: {model_config: {hidden_size: 1.5}}", "hidden_size must be"},
              {"model: {model_config: {num_key_value_heads: 3}}", "8 attention heads cannot share 3 KV heads"},
              {"parallel_config: {pipeline_stage: 3}", "offset must add up to 1"},
              {"model: {model_config: {offset: [1]}}\nparallel_config: {pipeline_stage: 2}", "1 list of 2 numbers"}}) {
            const Finding error = errorOf([&, text = line] {
                openModel(
                    {scratch.write("run.yaml", std::string("use_legacy: False\npretrained_model_dir: .\n") + text)});
            });
            QVERIFY2(error.message.find(part) != std::string::npos && error.file.ends_with("run.yaml"),
                     error.message.c_str());
        }
        QCOMPARE(errorOf([&] { openModel({scratch.write("config.json", "{\"model_type\": \"telechat3\"}")}); }).code,
                 "config-incomplete");
    }

    /// The counts are those of transformers 5 for the published configurations.
    void countsTheParametersOfRealModels()
    {
        QCOMPARE(parametersOf({{"model_type", "llama"},
                               {"vocab_size", 128256},
                               {"hidden_size", 4096},
                               {"intermediate_size", 14336},
                               {"num_hidden_layers", 32},
                               {"num_attention_heads", 32},
                               {"num_key_value_heads", 8}}),
                 8'030'261'248);
        QCOMPARE(parametersOf({{"model_type", "qwen2"},
                               {"vocab_size", 151936},
                               {"hidden_size", 896},
                               {"intermediate_size", 4864},
                               {"num_hidden_layers", 24},
                               {"num_attention_heads", 14},
                               {"num_key_value_heads", 2},
                               {"tie_word_embeddings", true}}),
                 494'032'768);
        QCOMPARE(parametersOf({{"model_type", "qwen3_moe"},
                               {"vocab_size", 151936},
                               {"hidden_size", 2048},
                               {"moe_intermediate_size", 768},
                               {"num_local_experts", 128},
                               {"num_hidden_layers", 48},
                               {"num_attention_heads", 32},
                               {"num_key_value_heads", 4},
                               {"head_dim", 128}}),
                 30'532'122'624);
    }

    /// The effects are those that MindFormers 2.0's source shows.
    void noSettingIsDropped()
    {
        const Scratch scratch;
        scratch.write("config.json", qwenSizes);
        constexpr unsigned onJob = OnLayouts | OnMemory;
        for (const auto& [line, effects] :
             {std::pair<std::string, unsigned>("optimizer: {type: adamw, betas: [0.9, 0.95], swap: 0}", 0),
              {"optimizer: {type: Muon}", onJob},
              {"optimizer: {type: AdamW, swap: True}", 0},
              {"optimizer: {type: FusedAdamWeightDecay, offload: True}", OnMemory},
              {"optimizer: {type: Muon}\nrun_mode: predict", 0},
              {"parallel_config: {tensor_parallel: 2}", onJob},
              {"parallel_config: {seq_split_num: 4}", 0},
              {"parallel_config: {ulysses_degree_in_cp: 4}", OnMemory},
              {"parallel: {parallel_mode: 2}", onJob},
              {"parallel: {parallel_mode: 2}\nuse_parallel: False", 0},
              {"parallel: {parallel_mode: 0}\nparallel_config: {data_parallel: 2}", 0},
              {"parallel: {parallel_mode: 0}\nparallel_config: {model_parallel: 2}", onJob},
              {"parallel: {parallel_optimizer_config: {optimizer_level: level3}}", onJob},
              {"recompute_config: {recompute: [2], select_recompute: False}", 0},
              {"recompute_config: {select_recompute: True}", 0},
              {"recompute_config: {select_recompute: [mlp.linear_fc2]}", OnMemory},
              {"parallelism: {tensor_parallel: 2}", 0},
              {"parallelism: {model_parallel: 2}", onJob},
              {"parallelism: {cpu_offload: True}", OnMemory},
              {"model: {model_config: {hidden_act: swiglu, top_k: 3, window_size: None}}", 0},
              {"model: {model_config: {rotary_interleaved: True}}", OnComputation},
              {"model: {model_config: {pet_config: {pet_type: lora}}}", OnLayouts | OnComputation},
              {"model: {model_config: {pet_config: {pet_type: lora, freeze_exclude: [a]}}}", onJob | OnComputation},
              {"model: {model_config: {pet_config: {pet_type: ptuning2}}}", onJob | OnComputation},
              {"model: {model_config: {num_hiden_layers: 2}}", onJob | OnComputation},
              {"model: {model_config: {}, num_layers: 2}", onJob | OnComputation}}) {
            const Path yaml = scratch.write("run.yaml", "use_legacy: False\rpretrained_model_dir: .\r" + line);
            unsigned found = 0;
            for (const UnusedSetting& setting : readConfiguration(yaml).unused)
                found |= setting.effects;
            QVERIFY2(found == effects, line.c_str());
            QVERIFY2(hasErrors(openModel({yaml}).findings) == ((effects & OnLayouts) != 0), line.c_str());
        }
        const ShardedModel model =
            openModel({scratch.write("run.yaml", "use_legacy: False\npretrained_model_dir: .\noptimizer: {type: "
                                                 "Muon}\nparallel_config: {tensor_parallel: 2}")});
        QVERIFY(model.findings.front().message.starts_with(
            "uses the unknown key parallel_config.tensor_parallel, optimizer.type: \"Muon\"."));
    }

    /// The others are of unknown families, lack their sizes, or use LoRA or automatic search.
    void predictsMindFormersOwnJobs()
    {
        REQUIRE_SHARED();
        Index predicted = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(sharedPath("samples/public"))) {
            if (!isYamlName(entry.path()))
                continue;
            const Configuration configuration = readConfiguration(entry.path());
            for (const UnusedSetting& setting : configuration.unused)
                QVERIFY2(!configuration.architecture || !configuration.job
                             || !setting.text.starts_with("the unknown key"),
                         (entry.path().string() + setting.text).c_str());
            predicted += configuration.isComplete() && !hasErrors(configuration.doubts) ? 1 : 0;
        }
        QCOMPARE(predicted, 88);
    }

    void anUnknownFamilyOpensWithItsDegrees()
    {
        const ShardedModel model = openModel({Scratch().write(
            "run.yaml", "parallel_config: {model_parallel: 2}\nmodel: {model_config: {type: Other}}")});
        QCOMPARE(model.degrees->text(), "tp 2");
        QCOMPARE(model.findings.front().code, "family-unknown");
    }
};

QTEST_GUILESS_MAIN(ConfigurationTest)
#include "configuration_test.moc"
