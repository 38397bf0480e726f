#include "core/check/verify.h"
#include "core/convert/convert.h"
#include "core/frameworks/frameworks.h"
#include "core/model/held_units.h"
#include "core/pairing/forms.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/property.h"
#include "tests/support/support.h"
#include <fmt/format.h>
#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// A Qwen3-MoE of one layer, with hidden size 3, 4 heads of 2 rows, 2 KV heads, and 2 experts of width 5.
const Json tinyMoe{
    {"model_type", "qwen3_moe"}, {"vocab_size", 4},          {"hidden_size", 3}, {"num_hidden_layers", 1},
    {"num_attention_heads", 4},  {"num_key_value_heads", 2}, {"head_dim", 2},    {"num_experts", 2},
    {"moe_intermediate_size", 5}};

/// Every element has its own value.
std::map<std::string, Tensor> huggingFaceTensors(const Path& config)
{
    std::map<std::string, Tensor> tensors;
    for (const ShardedModel listed = openModel({config}); const Parameter& parameter : listed.parameters) {
        Tensor tensor{parameter.name, *parameter.tensor.shape,
                      std::vector<float>(checkedProduct(*parameter.tensor.shape))};
        std::iota(tensor.values.begin(), tensor.values.end(), 100.0F * static_cast<float>(tensors.size()));
        tensors[parameter.name] = tensor;
    }
    return tensors;
}

/// The training form, put together element by element.
std::vector<Tensor> trainingTensors(const std::map<std::string, Tensor>& source)
{
    const auto values = [&](const std::string& name) -> const std::vector<float>& {
        return source.at("model.layers.0." + name + ".weight").values;
    };
    Tensor qkv{"decoder.layers.0.self_attention.linear_qkv.weight", {16, 3}};
    Tensor first{"decoder.layers.0.mlp.experts.weight1", {6, 10}};
    Tensor second{"decoder.layers.0.mlp.experts.weight2", {10, 3}};
    for (const Index group : {0, 1}) {
        for (const auto& [name, length] : {std::pair("q_proj", 12), {"k_proj", 6}, {"v_proj", 6}})
            std::copy_n(values(std::string("self_attn.") + name).begin() + group * length, length,
                        std::back_inserter(qkv.values));
        const std::string expert = fmt::format("mlp.experts.{}.", group);
        for (int at = 0; at < 30; ++at)
            first.values.push_back(values(expert + (at % 10 < 5 ? "gate_proj" : "up_proj"))[at % 5 * 3 + at / 10]);
        for (int at = 0; at < 15; ++at)
            second.values.push_back(values(expert + "down_proj")[at % 3 * 5 + at / 3]);
    }
    std::vector tensors{qkv, first, second};
    for (const auto& [from, to] : {std::pair("model.embed_tokens", "embedding.word_embeddings"),
                                   {"model.norm", "decoder.final_layernorm"},
                                   {"lm_head", "output_layer"}})
        tensors.emplace_back(source.at(from + std::string(".weight"))).name = to + std::string(".weight");
    for (const auto& [from, to] : {std::pair("input_layernorm", "input_layernorm"),
                                   {"post_attention_layernorm", "pre_mlp_layernorm"},
                                   {"mlp.gate", "mlp.router"},
                                   {"self_attn.o_proj", "self_attention.linear_proj"},
                                   {"self_attn.q_norm", "self_attention.q_layernorm"},
                                   {"self_attn.k_norm", "self_attention.k_layernorm"}})
        tensors.emplace_back(source.at(fmt::format("model.layers.0.{}.weight", from))).name =
            fmt::format("decoder.layers.0.{}.weight", to);
    return tensors;
}

Verification verified(const OpenRequest& from, const Path& to, bool weightsOnly = false)
{
    const ShardedModel source = openModel(from);
    const ShardedModel target = openTarget(to.string(), source);
    return verifyConversion(source, target, mappingBetween(source, target, true),
                            {.filter = {{"mtp.output_layer.weight"}, weightsOnly}});
}

} // namespace

class FormsTest : public QObject {
    Q_OBJECT

private slots:
    void bandsAgreeWithAListOfAllRows()
    {
        QCOMPARE(checkProperty(
                     200,
                     [] {
                         Bands bands{.groups = pick(1, 4)};
                         for (const Unit unit : {Unit::Query, Unit::Key, Unit::Up})
                             bands.bands.push_back({unit, bands.groups * pick(1, 3), pick(1, 3)});
                         std::map<Unit, Index> next;
                         std::map<Unit, Ranges> places;
                         Index row = 0;
                         for (Index group = 0; group < bands.groups; ++group) {
                             for (const Band& band : bands.bands) {
                                 for (Index unit = 0; unit < band.count / bands.groups; ++unit, row += band.width) {
                                     const Stripe stripe = bands.stripeAt(row + pick(0, band.width - 1));
                                     require(stripe.unit == band.unit && stripe.number == next[band.unit]++
                                                 && stripe.range == Range{row, row + band.width},
                                             "another stripe");
                                     append(places[band.unit], stripe.range);
                                 }
                             }
                         }
                         for (std::size_t band = 0; band < 3; ++band)
                             require(row == bands.length() && bands.placesOf(band) == places[bands.bands[band].unit],
                                     "other places");
                     }),
                 "");
    }

    void saysWhichHeadsARankHolds()
    {
        const Json config{{"model_type", "qwen3"},      {"vocab_size", 64},       {"hidden_size", 5120},
                          {"intermediate_size", 25600}, {"num_hidden_layers", 1}, {"num_attention_heads", 64},
                          {"num_key_value_heads", 8}};
        const auto held = [source = openModel({Scratch().write("config.json", jsonText(config))})](
                              const char* degrees, const std::string& name) {
            const ShardedModel model = openTarget(degrees, source);
            const Parameter& parameter = *model.find("decoder.layers.0." + name + ".weight");
            return heldUnitsText(bandsOf(model, parameter.name, parameter.tensor.shape),
                                 {*parameter.stages[0].layout, *parameter.tensor.shape}, 13);
        };
        QCOMPARE(held("dp=4,tp=8", "self_attention.linear_qkv"), "Rank 13 holds query heads 40-47 and KV head 5.");
        QCOMPARE(held("dp=4,tp=8", "self_attention.linear_proj"), "Rank 13 holds query heads 40-47.");
        QCOMPARE(held("dp=4,tp=8", "mlp.linear_fc1"), "Rank 13 holds MLP units 16000-19199.");
        QVERIFY(held("dp=4,tp=8,op=4", "self_attention.linear_qkv")
                    .ends_with("its optimizer shard: part of query heads 42-44."));
        QCOMPARE(held("dp=4,tp=8", "input_layernorm"), "");
    }

    void convertsAndVerifiesBetweenHuggingFaceAndTrainingForm()
    {
        const Scratch scratch;
        const Path config = scratch.write("hf/config.json", jsonText(tinyMoe));
        const std::map<std::string, Tensor> tensors = huggingFaceTensors(config);
        const auto all = std::views::values(tensors);
        scratch.write("hf/model.safetensors", safetensors({all.begin(), all.end()}));
        std::vector<Tensor> training = trainingTensors(tensors);
        scratch.write("unified/part0.safetensors", safetensors(training));
        Json map;
        for (const Tensor& tensor : training)
            map[tensor.name] = "part0.safetensors";
        scratch.write("unified/param_name_map.json", jsonText(map));
        QCOMPARE(verified({scratch.path("hf")}, scratch.path("unified")).tensors, 12);
        QCOMPARE(verified({.path = scratch.path("unified"), .config = config}, scratch.path("hf")).tensors, 18);

        for (const auto& [from, to] : {std::pair("hf", "unified"), {"unified", "hf"}}) {
            const auto source =
                std::make_shared<const ShardedModel>(openModel({.path = scratch.path(from), .config = config}));
            const Path out = scratch.path("converted") / to;
            QVERIFY(runConversion(planConversion(source, openTarget(to, *source), {out})).verified);
            QCOMPARE(firstDifference(tensorsIn(out), tensorsIn(scratch.path(to))), "");
        }

        std::swap(training[1].values[1], training[1].values[10]);
        scratch.write("unified/part0.safetensors", safetensors(training));
        const Verification wrong = verified({scratch.path("hf")}, scratch.path("unified"));
        QVERIFY(hasErrors(wrong.result.findings)
                && wrong.result.findings[0].parameters == std::vector{training[1].name});
    }

    /// Inference tiles that repeat or rotate rows are refused. All other forms must be found equal.
    void mapsEverySampleConversion()
    {
        REQUIRE_SHARED();
        const Path models = sharedPath("samples/models");
        const Json expected = parseJson(readText(models / "expected.json"));
        Index equal = 0;
        for (const Json& conversion : expected["conversions"]) {
            const std::string from = conversion["source"];
            const std::string to = conversion["must_equal"];
            const Path config = models / Path(from).parent_path() / "hf/config.json";
            const bool refused =
                std::ranges::any_of(std::array{"infer_tp4", "deepseek_v3/infer"},
                                    [&](const char* part) { return (from + to).find(part) != std::string::npos; });
            const std::vector<Finding> findings =
                verified({.path = models / from, .config = config}, models / to, conversion["compare"] == "weights")
                    .result.findings;
            QVERIFY2(hasErrors(findings) == refused, fmt::format("{} {}", from, to).c_str());
            equal += refused ? 0 : 1;
        }
        QCOMPARE(equal, 59);
    }
};

QTEST_GUILESS_MAIN(FormsTest)
#include "forms_test.moc"
