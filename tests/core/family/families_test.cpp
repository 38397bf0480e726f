#include "core/base/text.h"
#include "core/family/family_file.h"
#include "core/frameworks/frameworks.h"
#include "core/training/trained_model.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/support.h"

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

Json shapesOf(const Architecture& architecture)
{
    Json shapes;
    for (const Weight& weight : architecture.weights())
        shapes[architecture.nameOf(weight)] = *architecture.shapeOf(weight);
    return shapes;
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

const char* const olmoFile = R"({"model_type": "olmo2", "title": "OLMo 2", "class": "Olmo2ForCausalLM",
  "namings": {"hugging_face": ["grouped_attention", "dense_mlp",
    {"site": "embedding", "across": "hidden_size", "tensors": [{"name": "model.embed_tokens.weight", "count": "vocab_size"}]},
    {"site": "head", "across": "hidden_size", "tensors": [{"name": "lm_head.weight", "count": "vocab_size"}]},
    {"site": "final_norm", "tensors": [{"name": "model.norm.weight", "count": "hidden_size"}]},
    {"tensors": [{"name": "self_attn.q_norm.weight", "count": "num_attention_heads * head_dim"},
                 {"name": "self_attn.k_norm.weight", "count": "num_key_value_heads * head_dim"},
                 {"name": "post_attention_layernorm.weight", "count": "hidden_size"},
                 {"name": "post_feedforward_layernorm.weight", "count": "hidden_size"}]}]}})";

} // namespace

class FamiliesTest : public QObject {
    Q_OBJECT

private slots:
    void eachFamilyHasTheTensorsThatTransformersSaves()
    {
        std::set<const Family*> compared;
        for (Json saved : savedModels()) {
            if (!findFamily(saved["config"]["model_type"].get<std::string>()))
                continue;
            // transformers builds no prediction layers.
            saved["config"]["num_nextn_predict_layers"] = 0;
            const Scratch scratch;
            const Path file = scratch.write("config.json", jsonText(saved["config"]));
            const Architecture architecture = *readConfiguration(file).architecture;
            QCOMPARE(jsonText(shapesOf(architecture)), jsonText(saved["shapes"]));
            QCOMPARE(static_cast<Index>(openTrainedModel({file}).parameters), saved["parameters"].get<Index>());
            compared.insert(architecture.family);
        }
        QCOMPARE(compared.size(), families().size());
    }

    void aNewFamilyNeedsOnlyItsFile()
    {
        const Family family = familyFromJson(parseJson(olmoFile));
        const Json saved = savedModel("olmo2");
        Architecture architecture =
            Architecture{.family = &family, .settings = {{Setting::HeadSize, 6}}}.inForm(Form::Training);
        readSettings(saved["config"], architecture.settings);
        QCOMPARE(jsonText(shapesOf(architecture)), jsonText(saved["shapes"]));
    }

    void aMistakeInAFileIsNamed()
    {
        for (const auto& [right, wrong, named] : {std::tuple("\"title\"", "\"titel\"", "titel"),
                                                  {"dense_mlp", "dense", "the block \"dense\""},
                                                  {"hugging_face", "megatron", "the naming \"megatron\""},
                                                  {"final_norm", "last", "the site \"last\""},
                                                  {"\"embedding\"", "\"layer\"", "no embedding"},
                                                  {"vocab_size", "vocabulary", "vocabulary"},
                                                  {"heads * head_dim", "heads * 2", "\"2\""},
                                                  {"num_attention_heads * head_dim", "99 * head_dim", "99 * head_dim"},
                                                  {"num_attention_heads * head_dim", "head_dim +", "head_dim +"}}) {
            const Finding error =
                errorOf([&, text = replacedText(olmoFile, right, wrong)] { familyFromJson(parseJson(text)); });
            QVERIFY2(error.code == "family-invalid" && error.message.find(named) != std::string::npos,
                     error.message.c_str());
        }
    }

    void aFamilyWithoutATrainerKeepsItsNames()
    {
        for (const char* type : {"mistral", "mixtral", "gpt2"}) {
            const Scratch scratch;
            const Json saved = savedModel(type);
            const Path folder = writeModel(scratch.path("in"), jsonText(saved["config"]), zerosFor(saved["shapes"]));
            const ShardedModel model = openModel({folder});
            QVERIFY2(model.architecture && model.findings.empty(), type);
            for (const char* target : {"hf", "unified"}) {
                QCOMPARE(convert({folder}, target, {scratch.path(target)}), "");
                QCOMPARE(firstDifference(tensorsIn(scratch.path(target)), tensorsIn(folder)), "");
            }
            QCOMPARE(openTarget("dp=2", model).provenance.layouts, LayoutSource::Guessed);
        }
    }

    void aVariantOfSuchAFamilyStillConverts()
    {
        const Scratch scratch;
        Json reward = savedModel("mistral");
        reward["config"]["architectures"] = {"MistralForSequenceClassification"};
        reward["shapes"].erase("lm_head.weight");
        reward["shapes"]["score.weight"] = {1, 24};
        Json masked = savedModel("gpt2");
        masked["shapes"]["transformer.h.0.attn.bias"] = {1, 1, 11, 11};
        for (const auto& [name, saved] : {std::pair("reward", reward), {"masked", masked}}) {
            const Path folder = writeModel(scratch.path(name), jsonText(saved["config"]), zerosFor(saved["shapes"]));
            const Path output = scratch.path(name + std::string("-hf"));
            QCOMPARE(convert({folder}, "hf", {output}), "");
            QCOMPARE(firstDifference(tensorsIn(output), tensorsIn(folder)), "");
        }
    }
};

QTEST_APPLESS_MAIN(FamiliesTest)
#include "families_test.moc"
