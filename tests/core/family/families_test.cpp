#include "core/base/text.h"
#include "core/check/check.h"
#include "core/family/family_file.h"
#include "core/family/parameter_counts.h"
#include "core/frameworks/frameworks.h"
#include "core/model/memory.h"
#include "core/report/model_outline.h"
#include "core/report/model_report.h"
#include "core/scene/description_json.h"
#include "core/training/request.h"
#include "core/training/trained_model.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// What transformers saved. tests/data/families/record.py made it.
std::vector<Json> savedModels()
{
    return readJsonLines(dataPath("families/saved.jsonl"));
}

Json savedModel(const std::string& type)
{
    const std::vector<Json> models = savedModels();
    return *std::ranges::find(models, type,
                              [](const Json& model) { return model["config"]["model_type"].get<std::string>(); });
}

Json shapesOf(const ShardedModel& model)
{
    Json shapes;
    for (const Parameter& parameter : model.parameters)
        shapes[parameter.name] = *parameter.tensor.shape;
    return shapes;
}

Index countOf(const ShardedModel& model)
{
    return static_cast<Index>(memoryUseOf(model).parameters.value_or(-1));
}

std::map<std::string, std::string> zerosFor(const Json& shapes)
{
    std::map<std::string, std::string> tensors;
    for (const auto& [name, list] : shapes.items()) {
        const Shape shape = list;
        tensors['/' + name] = "f32" + listText(shape) + std::string(4 * checkedProduct(shape), '\0');
    }
    return tensors;
}

Path folderOf(const Path& folder, const Json& saved)
{
    return writeModel(folder, jsonText(saved["config"]), zerosFor(saved["shapes"]));
}

/// The example of docs/families.md.
const char* const ownFile = R"({"model_type": "mine", "title": "Mine", "class": "MineForCausalLM",
  "namings": {"hugging_face": ["frame", "grouped_attention", "dense_mlp",
    {"site": "layer", "weights": {"post_attention_layernorm.weight": "hidden_size",
                                  "post_feedforward_layernorm.weight": "hidden_size",
                                  "self_attn.q_norm.weight": "num_attention_heads * head_dim",
                                  "self_attn.k_norm.weight": "num_key_value_heads * head_dim"}}]}})";

} // namespace

class FamiliesTest : public QObject {
    Q_OBJECT

private slots:
    void eachFamilyHasTheTensorsThatTransformersSaves()
    {
        std::set<std::string> left;
        for (const Family& family : families())
            left.insert(family.modelType);
        for (const Json& saved : savedModels()) {
            const Scratch scratch;
            const Path file = scratch.write("config.json", jsonText(saved["config"]));
            const ShardedModel model = openModel({file});
            QCOMPARE(jsonText(shapesOf(model)), jsonText(saved["shapes"]));
            QCOMPARE(countOf(model), saved["parameters"].get<Index>());
            QCOMPARE(static_cast<Index>(openTrainedModel({file}).parameters), saved["parameters"].get<Index>());
            left.erase(model.architecture->family->modelType);
        }
        // transformers does not have these. Kimi K2 is in the samples, and MindFormers has built the others.
        QCOMPARE(jsonText(left), R"(["chatglm","kimi_k2","llama_moe","telechat","telechat3","telechat3_moe"])");
    }

    void everySampleHasTheCountOfTransformersOrNone()
    {
        REQUIRE_SHARED();
        const Scratch scratch;
        for (const Json& saved : readJsonLines(sharedPath("samples/families/families.jsonl"))) {
            const ShardedModel model = openModel({scratch.write("config.json", jsonText(saved["config"]))});
            const bool known = saved["model_type"] != "nemotron_h";
            QCOMPARE(countOf(model), known ? saved["parameters"].get<Index>() : -1);
            if (known && saved.contains("tensors"))
                QCOMPARE(jsonText(shapesOf(model)), jsonText(saved["tensors"]));
        }
    }

    void aSavedFolderIsSoundAndKeepsItsNames()
    {
        for (const Json& saved : savedModels()) {
            const Scratch scratch;
            const Path folder = folderOf(scratch.path("in"), saved);
            const ShardedModel model = openModel({folder});
            QVERIFY2(model.architecture && model.findings.empty(), jsonText(saved["config"]["architectures"]).c_str());
            QCOMPARE(convert({folder}, "hf", {scratch.path("hf")}), "");
            QCOMPARE(firstDifference(tensorsIn(scratch.path("hf")), tensorsIn(folder)), "");
        }
    }

    void theNamesInMemoryAreTheSameModel()
    {
        for (const Json& saved : savedModels()) {
            Json held = saved;
            for (const Json& name : saved["only_saved"])
                held["shapes"].erase(name.get<std::string>());
            held["shapes"].update(saved["only_in_memory"]);
            const Scratch scratch;
            const Path folder = folderOf(scratch.path("held"), held);
            const ShardedModel model = openModel({folder});
            QVERIFY2(model.findings.empty(), jsonText(saved["config"]["architectures"]).c_str());
            QCOMPARE(countOf(model), saved["parameters"].get<Index>());
            QCOMPARE(verify({folder}, "hf", {folderOf(scratch.path("saved"), saved)}), "");
            QCOMPARE(verify({scratch.path("saved")}, "hf", {folder}), "");
        }
    }

    void packedExpertsHoldGateBeforeUp()
    {
        const Scratch scratch;
        Json saved = savedModel("mixtral");
        saved["config"].update({{"hidden_size", 1}, {"intermediate_size", 1}});
        const ShardedModel listed = openModel({scratch.write("config.json", jsonText(saved["config"]))});
        std::map<std::string, std::string> apart = zerosFor(shapesOf(listed));
        std::map<std::string, std::string> packed = apart;
        std::erase_if(packed, [](const auto& tensor) {
            return tensor.first.find("0.block_sparse_moe.experts") != std::string::npos;
        });
        packed["/model.layers.0.mlp.experts.gate_up_proj"] = "f32[2, 2, 1]" + bytesOf({1, 2, 3, 4});
        packed["/model.layers.0.mlp.experts.down_proj"] = "f32[2, 1, 1]" + bytesOf({5, 6});
        for (float value = 1; const char* name : {"0.w1", "0.w3", "1.w1", "1.w3", "0.w2", "1.w2"})
            apart[fmt::format("/model.layers.0.block_sparse_moe.experts.{}.weight", name)] =
                "f32[1, 1]" + bytesOf({value++});
        const Path source = writeModel(scratch.path("packed"), jsonText(saved["config"]), packed);
        QCOMPARE(verify({source}, "hf", {writeModel(scratch.path("apart"), jsonText(saved["config"]), apart)}), "");
        std::swap(apart["/model.layers.0.block_sparse_moe.experts.1.w1.weight"],
                  apart["/model.layers.0.block_sparse_moe.experts.1.w3.weight"]);
        QVERIFY(verify({source}, "hf", {writeModel(scratch.path("swapped"), jsonText(saved["config"]), apart)})
                    .starts_with("values-differ"));
    }

    void aTiedPairMayHaveEitherNameButOneValue()
    {
        const Scratch scratch;
        const Json saved = savedModel("qwen2");
        const std::string config = jsonText(saved["config"]);
        const Path usual = folderOf(scratch.path("usual"), saved);
        std::map<std::string, std::string> tensors = tensorsIn(usual);
        tensors["/lm_head.weight"] = tensors.at("/model.embed_tokens.weight");
        QCOMPARE(convert({writeModel(scratch.path("twice"), config, tensors)}, "unified", {scratch.path("unified")}),
                 "");
        QCOMPARE(verify({scratch.path("twice")}, "unified", {scratch.path("unified")}), "");
        tensors["/lm_head.weight"].back() = 1;
        QCOMPARE(convert({writeModel(scratch.path("other"), config, tensors)}, "unified", {scratch.path("lossy")}),
                 "only-in-source");
        QCOMPARE(checkModel(openModel({scratch.path("twice")})).findings.size(), 0U);
        QCOMPARE(checkModel(openModel({scratch.path("other")})).findings.at(0).code, "config-contradicts");
        QCOMPARE(verify({writeModel(scratch.path("untied"), config, tensors)}, "hf", {usual}), "values-differ");
        tensors["/lm_head.weight"] = tensors.extract("/model.embed_tokens.weight").mapped();
        const Path headOnly = writeModel(scratch.path("head"), config, tensors);
        QCOMPARE(countOf(openModel({headOnly})), saved["parameters"].get<Index>());
        QCOMPARE(verify({headOnly}, "hf", {usual}), "");
        QCOMPARE(verify({usual}, "hf", {headOnly}), "");
    }

    void missingAndUnexpectedWeightsAreNamed()
    {
        const Scratch scratch;
        Json saved = savedModel("gemma2");
        saved["shapes"].erase("model.layers.1.pre_feedforward_layernorm.weight");
        saved["shapes"]["model.layers.0.self_attn.q_norm.weight"] = {8};
        const Path folder = folderOf(scratch.path("in"), saved);
        std::set<std::string> named;
        for (const Finding& finding : planned({folder}, "hf", {scratch.path("hf")}).result.findings) {
            if (finding.severity == Severity::Error)
                named.insert(finding.parameters.begin(), finding.parameters.end());
        }
        QCOMPARE(jsonText(named),
                 R"(["model.layers.0.self_attn.q_norm.weight","model.layers.1.pre_feedforward_layernorm.weight"])");
        convert({folder}, "merged", {scratch.path("merged")});
        QCOMPARE(firstDifference(tensorsIn(scratch.path("merged")), tensorsIn(folder)), "");
    }

    void aNewFamilyNeedsOnlyItsFile()
    {
        const Scratch scratch;
        Json saved = savedModel("olmo2");
        saved["config"].update({{"model_type", "mine"}, {"architectures", {"MineForCausalLM"}}});
        const Path config = scratch.write("config.json", jsonText(saved["config"]));
        QVERIFY(!openModel({config}).architecture);
        for (const char* text : {ownFile, R"({"model_type": "mine", "title": "Mine", "like": "olmo2"})"})
            QCOMPARE(jsonText(shapesOf(openModel({.path = config, .family = scratch.write("mine.json", text)}))),
                     jsonText(saved["shapes"]));
    }

    void aMistakeInAFileIsNamed()
    {
        for (const auto& [right, wrong, named] : {std::tuple("\"title\"", "\"titel\"", "titel"),
                                                  {"dense_mlp", "dense", "the block \"dense\""},
                                                  {"hugging_face", "megatron", "the naming \"megatron\""},
                                                  {"\"layer\"", "\"last\"", "the site \"last\""},
                                                  {"\"frame\", ", "", "no embedding"},
                                                  {"hidden_size", "width", "width"},
                                                  {"heads * head_dim", "heads / 0", "heads / 0"},
                                                  {"q_norm.", "{}.", "the place of a number"},
                                                  {"num_attention_heads * head_dim", "(head_dim)", "(head_dim)"},
                                                  {"num_attention_heads * head_dim", "head_dim +", "head_dim +"}}) {
            const Finding error =
                errorOf([&, text = replacedText(ownFile, right, wrong)] { familyFromJson(parseJson(text)); });
            QVERIFY2(error.code == "family-invalid" && error.message.find(named) != std::string::npos, named);
        }
    }

    void aFamilyWithoutATrainerKeepsItsNames()
    {
        for (const char* type : {"mistral", "mixtral", "gpt2"}) {
            const Scratch scratch;
            const Path folder = folderOf(scratch.path("in"), savedModel(type));
            QCOMPARE(convert({folder}, "unified", {scratch.path("unified")}), "");
            QCOMPARE(firstDifference(tensorsIn(scratch.path("unified")), tensorsIn(folder)), "");
        }
    }

    void aVariantStillConverts()
    {
        const Scratch scratch;
        Json reward = savedModel("mistral");
        reward["config"].update({{"architectures", {"MistralForSequenceClassification"}}, {"num_labels", 1}});
        reward["shapes"].erase("lm_head.weight");
        reward["shapes"]["score.weight"] = {1, 24};
        Json tagger = reward;
        tagger["config"]["architectures"] = {"MistralForTokenClassification"};
        tagger["shapes"]["score.bias"] = {1};
        Json masked = savedModel("gpt2");
        masked["shapes"]["transformer.h.0.attn.bias"] = {1, 1, 11, 11};
        Json rotary = savedModel("llama");
        rotary["shapes"]["model.layers.0.self_attn.rotary_emb.inv_freq"] = {4};
        Json quantized = savedModel("qwen3");
        quantized["config"]["quantization_config"] = {{"quant_method", "awq"}};
        quantized["shapes"].erase("model.layers.0.mlp.up_proj.weight");
        for (const char* part : {"qweight", "qzeros", "scales"})
            quantized["shapes"][std::string("model.layers.0.mlp.up_proj.") + part] = {3};
        for (const auto& [name, saved] : {std::pair("reward", reward),
                                          {"tagger", tagger},
                                          {"masked", masked},
                                          {"rotary", rotary},
                                          {"quantized", quantized}}) {
            const Path folder = folderOf(scratch.path(name), saved);
            const Path output = scratch.path(name + std::string("-hf"));
            QCOMPARE(convert({folder}, "hf", {output}), "");
            QCOMPARE(firstDifference(tensorsIn(output), tensorsIn(folder)), "");
        }
        QCOMPARE(countOf(openModel({scratch.path("tagger/config.json")})), -1);
        QCOMPARE(countOf(openModel({scratch.path("quantized")})), quantized["parameters"].get<Index>());
    }

    void theOutlineShowsHeadsAndExperts()
    {
        Json config = savedModel("mixtral")["config"];
        config["num_local_experts"] = 100;
        const ModelOutline outline(
            std::make_shared<const ShardedModel>(openModel({Scratch().write("config.json", jsonText(config))})));
        const OpenedBlock layer = openBlock(outline, outline.blocks[1], 0);
        QCOMPARE(layer.sections[0].held, "4 query heads, 2 KV heads");
        QCOMPARE(layer.sections[1].held, "100 experts. Each is like this one");
        QCOMPARE(layer.sections.size(), 3);
        QCOMPARE(foldedParameterTable(*outline.model).columns.size(), 2);
    }

    void aSceneKeepsTheModel()
    {
        const Scratch scratch;
        const Path own =
            scratch.write("saved.json", R"({"model_type": "saved", "title": "Saved", "like": "qwen3_next"})");
        Json config = savedModel("qwen3_next")["config"];
        config["model_type"] = "saved";
        std::vector<Json> configs{config};
        for (const Json& saved : savedModels())
            configs.push_back(saved["config"]);
        for (const Json& each : configs) {
            const ShardedModel model = openModel({.path = scratch.write("config.json", jsonText(each)), .family = own});
            ShardedModel reopened;
            readDescription(parseJson(jsonText(descriptionJson(model))), reopened);
            QCOMPARE(static_cast<Index>(parametersOf(*reopened.architecture)), countOf(model));
        }
    }

    /// The figures are those of the models' cards.
    void countsActiveParameters()
    {
        for (const auto& [name, billions] : {std::pair("deepseek-v3", 37), {"qwen3-30b-a3b", 3}}) {
            const MemoryUse use =
                memoryUseOf(openModel({Scratch().write("config.json", jsonText(findPreset(name)->config))}));
            QCOMPARE(static_cast<int>(*use.activeParameters / 1'000'000'000), billions);
        }
    }
};

QTEST_APPLESS_MAIN(FamiliesTest)
#include "families_test.moc"
