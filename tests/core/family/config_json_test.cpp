#include "core/family/config_comparison.h"
#include "core/family/config_json.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"

#include <cmath>
#include <numbers>

using namespace shardscope;
using namespace shardscope::test;

namespace {

struct Translation {
    Json config;
    std::string problems;
};

/// `settings` are the members of a YAML's model_config.
Translation translated(const std::string& settings, const Json& pretrained = {}, const char* mode = "train")
{
    const Json own = parseJson('{' + settings + '}');
    const Json yaml{{"use_legacy", own.contains("type")}, {"run_mode", mode}, {"model", {{"model_config", own}}}};
    const Configuration job = configurationOf("run.yaml", yaml, pretrained);
    const ConfigJson made = jobConfigJson(job, *job.architecture);
    return {parseJson(made.text), problemsOf({made.findings})};
}

const std::string qwen = R"("model_type": "qwen3", )";
const std::string deepSeek = R"("model_type": "deepseek_v3", "qk_layernorm": true, )";
const std::string llama = R"("type": "LlamaConfig", )";

Json tinyQwen()
{
    return parseJson(readText(dataPath("qwen3/hf/config.json")));
}

std::string differencesOf(const Json& expected, const Json& changes, std::initializer_list<const char*> removed = {})
{
    Json actual = expected;
    for (const char* key : removed)
        actual.erase(key);
    actual.update(changes);
    return jsonText(compareConfigs(expected, actual).differences);
}

} // namespace

/// The expected values are what MindFormers 2.0 builds, in the words that transformers 5.27 reads.
class ConfigJsonTest : public QObject {
    Q_OBJECT

private slots:
    void usesTheWordsAndTypesOfTransformers()
    {
        const Json config =
            translated(qwen
                       + R"("hidden_act": "swiglu", "rope_scaling": "None", "rms_norm_eps": "1e-5", "theta": 10000)")
                .config;
        QVERIFY(config["hidden_act"] == "silu" && !config.contains("rope_scaling") && config["rms_norm_eps"] == 1e-5);
        QCOMPARE(jsonText(translated(deepSeek + R"("routed_scaling_factor": 1)").config["routed_scaling_factor"]),
                 "1.0");
        QVERIFY(!translated(qwen + R"("vocab_size": 8, "pad_token_id": 8)").config.contains("pad_token_id"));
    }

    void refusesWhatTransformersCannotCompute()
    {
        for (const std::string& settings : {
                 qwen + R"("position_embedding_type": "yarn")",
                 qwen + R"("rope_scaling": {"rope_type": "linear", "factor": 2})",
                 qwen + R"("rotary_interleaved": true)",
                 qwen + R"("add_qkv_bias": true)",
                 qwen + R"("rope_thetta": 5)",
                 std::string(R"("model_type": "qwen3_moe", "routed_scaling_factor": 1.5)"),
                 deepSeek + R"("position_embedding_type": "yarn", "mscale": 1)",
                 deepSeek + R"("scaling_factor": 4)",
                 deepSeek + R"("topk_group": 2)",
                 llama + R"("extend_method": "DYNAMIC_NTK")",
                 llama + R"("attn_proj_has_bias": true)",
             })
            QVERIFY2(translated(settings).problems == "config-untranslatable", settings.c_str());
    }

    void scalesLatentAttentionUnderPlainPositions()
    {
        const auto [config, problems] = translated(deepSeek + R"("qk_nope_head_dim": 6, "qk_rope_head_dim": 4)");
        const Json& yarn = config["rope_scaling"];
        const double mscale = 0.1 * yarn["mscale_all_dim"].get<double>() * std::log(yarn["factor"].get<double>()) + 1;
        QCOMPARE(problems, "");
        QVERIFY(std::abs(mscale * mscale / std::sqrt(10) - 0.503) < 0.001);
        QVERIFY(yarn["mscale"] == yarn["mscale_all_dim"] && yarn["beta_fast"] == yarn["beta_slow"]);
        // transformers changes the frequencies after this one. There are two, and the ramp ends at the fourth.
        const double turns = yarn["original_max_position_embeddings"].get<double>() / (2 * std::numbers::pi);
        const double ramp = 2 * std::log(turns / yarn["beta_fast"].get<double>()) / std::log(10000);
        QVERIFY(ramp > 1.5 && ramp < 3);
        QVERIFY(!translated(deepSeek + R"("rotary_scaling_factor": 1)").config.contains("rope_scaling"));
    }

    void carriesYarn()
    {
        const auto [config, problems] =
            translated(deepSeek + R"("position_embedding_type": "yarn", "scaling_factor": 40,
            "beta_fast": 16, "mscale": 1, "mscale_all_dim": 1, "max_position_embeddings": 512)");
        QCOMPARE(problems, "");
        QCOMPARE(jsonText(config["rope_scaling"]),
                 R"({"beta_fast":16.0,"beta_slow":1.0,"factor":40.0,"mscale":1.0,"mscale_all_dim":1.0,)"
                 R"("original_max_position_embeddings":512,"type":"yarn"})");
    }

    void translatesLegacyLlama()
    {
        QCOMPARE(jsonText(translated(llama + R"("extend_method": "PI", "scaling_factor": 4)").config["rope_scaling"]),
                 R"({"factor":4.0,"rope_type":"linear"})");
        QVERIFY(translated(llama + R"("extend_method": "NTK", "scaling_factor": 4, "theta": 50)").config["rope_theta"]
                == 200);
        const auto [config, problems] = translated(llama + R"("qkv_has_bias": true)");
        QVERIFY(problems.empty() && config["model_type"] == "qwen2" && config["rms_norm_eps"] == 1e-5);
    }

    void dropsWhatTrainingIgnores()
    {
        Json pretrained = tinyQwen();
        pretrained.erase("rope_theta");
        pretrained.update({{"rope_parameters", {{"rope_type", "default"}, {"rope_theta", 5e5}}},
                           {"use_sliding_window", true},
                           {"own_key", "kept"}});
        const Json trained = translated(R"("num_layers": 1)", pretrained).config;
        QVERIFY(trained["rope_theta"] == 10000 && !trained.contains("rope_parameters"));
        QVERIFY(trained["use_sliding_window"] == false && trained["num_hidden_layers"] == 1
                && trained["own_key"] == "kept");
        QCOMPARE(jsonText(translated("", pretrained, "predict").config), jsonText(pretrained));
    }

    void changesOnlyTheWordsOfTheType()
    {
        const DType half = parseDType("bf16");
        QCOMPARE(withElementType(R"({"z" : 1e-06, "dtype":"float32", "t": {"torch_dtype" : "float16"}, "a": "dtype"})",
                                 half, true),
                 R"({"z" : 1e-06, "dtype":"bfloat16", "t": {"torch_dtype" : "bfloat16"}, "a": "dtype"})");
        QCOMPARE(withElementType("{}", half, false), "{}");
        QVERIFY(parseJson(withElementType("{}", half, true))["torch_dtype"] == "bfloat16");
    }

    /// transformers gives other logits for both of these changes.
    void findsASlidingWindowThatIsTurnedOn()
    {
        const Json listed{
            {"model_type", "qwen2"}, {"num_hidden_layers", 2}, {"use_sliding_window", true}, {"max_window_layers", 1}};
        QCOMPARE(differencesOf(listed, {{"layer_types", Json::array({"full_attention", "sliding_attention"})}}), "[]");
        QCOMPARE(differencesOf(listed, {{"layer_types", Json::array({"sliding_attention", "sliding_attention"})}}),
                 jsonText(Json::array({"the list of sliding layers is [0,1] instead of [1]"})));
        QCOMPARE(differencesOf({{"model_type", "mistral"}, {"sliding_window", nullptr}}, {{"sliding_window", 2}}),
                 jsonText(Json::array({"sliding_window is 2 instead of null"})));
    }

    void comparesMeaningAndNotSpelling()
    {
        const Json known{{"model_type", "qwen3"}, {"hidden_size", 8}, {"num_attention_heads", 2}, {"rope_theta", 500}};
        QCOMPARE(differencesOf(known,
                               {{"rope_parameters", {{"rope_theta", 500.0}, {"rope_type", "default"}}},
                                {"hidden_act", "swish"},
                                {"transformers_version", "5"},
                                {"head_dim", 128}},
                               {"rope_theta"}),
                 "[]");
        QCOMPARE(differencesOf(known, Json::object(), {"rope_theta"}), R"(["rope_theta is 10000.0 instead of 500"])");
        QCOMPARE(differencesOf(known, {{"rms_norm_eps", 0.5}}), R"(["rms_norm_eps is 0.5 instead of 1e-06"])");
        const Json other{{"model_type", "clip"},
                         {"text_config", {{"rope_parameters", {{"partial_rotary_factor", 1}}}}}};
        QCOMPARE(differencesOf(other, {{"text_config", {{"added", 1}}}}),
                 R"(["text_config.partial_rotary_factor is missing instead of 1"])");
    }
};

QTEST_APPLESS_MAIN(ConfigJsonTest)
#include "config_json_test.moc"
