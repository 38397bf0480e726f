#include "core/base/text.h"
#include "core/check/check.h"
#include "core/check/verify.h"
#include "core/family/wrappers.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Tensors = std::map<std::string, std::string>;

const std::string adapted = "/base_model.model.model.layers.0.self_attn.q_proj.";

/// The test data's Qwen3, with the names that PEFT 0.22 gives it for an adapter of rank 1 on one module.
struct AdaptedModel {
    AdaptedModel()
    {
        for (const auto& [name, values] : base)
            held[replacedText("/base_model.model." + name.substr(1), adapted, adapted + "base_layer.")] = values;
        for (const char* part : {"lora_A.", "lora_B."})
            held[adapted + part + "default.weight"] = adapter[adapted + part + "weight"] =
                "f32[1, 2]" + bytesOf({static_cast<float>(part[5]), 2});
        source.path = writeModel(scratch.path("run/in"), readText(dataPath("qwen3/hf/config.json")), held);
    }

    Json writtenConfig() const { return parseJson(readText(options.folder / "adapter/adapter_config.json")); }

    Scratch scratch;
    Tensors base = tensorsIn(dataPath("qwen3/hf"));
    Tensors held;
    Tensors adapter;
    OpenRequest source;
    ConvertOptions options{.folder = scratch.path("out")};
};

} // namespace

class AdapterTest : public QObject {
    Q_OBJECT

private slots:
    /// PEFT 0.22 held the first name of each pair, and saved the second.
    void namesAreThoseThatPeftSaves()
    {
        for (const auto& [held, saved] :
             {std::pair("a.lora_A.default.weight", "a.lora_A.weight"),
              {"a.lora_B.mine.bias", "a.lora_B.bias"},
              {"a.lora_embedding_A.default", "a.lora_embedding_A"},
              {"a.lora_magnitude_vector.default.weight", "a.lora_magnitude_vector"},
              {"experts.base_layer.lora_A.default.weight", "experts.base_layer.lora_A.weight"},
              {"score.modules_to_save.default.weight", "score.weight"}})
            QCOMPARE(savedAdapterName(std::string("_orig_mod.base_model.model.") + held),
                     std::string("base_model.model.") + saved);
    }

    void theBaseAndTheAdapterStayApart()
    {
        AdaptedModel model;
        QCOMPARE(convert(model.source, "hf", model.options), "adapter-unknown");
        model.options.adapter = {.rank = 4, .alpha = 8};
        QCOMPARE(convert(model.source, "hf", model.options), "adapter-unknown");
        model.options.adapter.rank = 1;
        QCOMPARE(convert(model.source, "hf", model.options), "");
        QCOMPARE(firstDifference(tensorsIn(model.options.folder / "model.safetensors"), model.base), "");
        QCOMPARE(firstDifference(tensorsIn(model.options.folder / "adapter"), model.adapter), "");
        const Json config = model.writtenConfig();
        QVERIFY(config["r"] == 1 && config["lora_alpha"] == 8);
        QCOMPARE(jsonText(config["target_modules"]), R"(["model.layers.0.self_attn.q_proj"])");
    }

    void aFileGivesTheAlpha()
    {
        for (const char* name : {"run/in/lora_train_meta.json", "run/adapter_config.json"}) {
            AdaptedModel model;
            model.scratch.write(name, R"({"r": 2, "lora_alpha": 32})");
            QCOMPARE(convert(model.source, "hf", model.options), "adapter-unknown");
            model.scratch.write(name, R"({"r": 1, "lora_alpha": 32})");
            QCOMPARE(convert(model.source, "hf", model.options), "");
            QVERIFY(model.writtenConfig()["lora_alpha"] == 32);
            QCOMPARE(verify(model.source, "hf", model.options), "");
            model.scratch.write(name, R"({"r": 1, "lora_alpha": 16})");
            QCOMPARE(verify(model.source, "hf", model.options), "config-differs");
        }
    }

    void filesThatWereReadAreNotListedAsUnchecked()
    {
        const AdaptedModel model;
        model.scratch.write("run/in/adapter_config.json", R"({"r": 1, "lora_alpha": 32})");
        model.scratch.write("run/in/notes.txt", "a file that nothing reads");
        const std::vector<std::string> expected{"1 other file or folder in run/in: notes.txt."};
        QCOMPARE(planned(model.source, "hf", model.options).result.notChecked, expected);
        QCOMPARE(convert(model.source, "hf", model.options), "");
        const ShardedModel source = openModel(model.source);
        ShardedModel target = openTarget("hf", source);
        QCOMPARE(verifyOutput(source, target, model.options.folder, {}, {}).result.notChecked, expected);
    }

    void anOutputsAdapterIsCheckedAndNeverDropped()
    {
        AdaptedModel model;
        model.options.adapter.alpha = 2;
        QCOMPARE(convert(model.source, "hf", model.options), "");
        QVERIFY(!hasErrors(checkModel(openModel({model.options.folder})).findings));
        QCOMPARE(convert({model.options.folder}, "hf", {model.scratch.path("again")}), "weights-unread");
        const Path file = model.options.folder / "adapter/adapter_model.safetensors";
        std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
        QVERIFY(hasErrors(checkModel(openModel({model.options.folder})).findings));
    }

    void verifyReadsTheAdapter()
    {
        AdaptedModel model;
        model.options.adapter.alpha = 2;
        QCOMPARE(convert(model.source, "hf", model.options), "");
        QCOMPARE(verify(model.source, "hf", model.options), "");
        model.held[adapted + "lora_B.default.weight"].back() ^= 1;
        const Path other =
            writeModel(model.scratch.path("other"), readText(dataPath("qwen3/hf/config.json")), model.held);
        QCOMPARE(verify({other}, "hf", model.options), "values-differ");
        std::filesystem::remove_all(model.options.folder / "adapter");
        QVERIFY(!verify(model.source, "hf", model.options).empty());
    }
};

QTEST_APPLESS_MAIN(AdapterTest)
#include "adapter_test.moc"
