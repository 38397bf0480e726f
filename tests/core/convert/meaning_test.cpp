#include "core/base/text.h"
#include "core/family/wrappers.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"

#include <fmt/ranges.h>

#include <ranges>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Tensors = std::map<std::string, std::string>;

/// A copy of a folder that transformers saved, to be changed.
struct SavedModel {
    explicit SavedModel(const char* folder)
        : tensors(tensorsIn(dataPath(folder)))
        , config(readText(dataPath(folder) / "config.json"))
    {
    }

    OpenRequest saved() const { return {writeModel(scratch.path("in"), config, tensors)}; }

    Scratch scratch;
    Tensors tensors;
    std::string config;
    ConvertOptions options{.folder = scratch.path("out")};
};

Tensors withPrefix(const std::string& prefix, const Tensors& tensors)
{
    Tensors renamed;
    for (const auto& [name, values] : tensors)
        renamed['/' + prefix + name.substr(1)] = values;
    return renamed;
}

std::string namesIn(const Path& folder)
{
    const Tensors tensors = tensorsIn(folder);
    return fmt::format("{}", fmt::join(std::views::keys(tensors), " "));
}

} // namespace

/// What a tensor is to the model decides whether it is kept, renamed or cast.
class MeaningTest : public QObject {
    Q_OBJECT

private slots:
    void aTrainedScalarIsAWeight()
    {
        SavedModel model("pytorch/habits/neox");
        for (const char* name : {"/logit_scale", "/layers.0.step", "/norm.num_batches_tracked", "/log_step"})
            model.tensors[name] = "f32[]" + bytesOf({2.5});
        const Tensors weights = model.tensors;
        model.tensors["/global_step"] = "f32[]" + bytesOf({7});
        QCOMPARE(convert(model.saved(), "hf", model.options), "");
        QCOMPARE(firstDifference(tensorsIn(model.options.folder), weights), "");
        model.tensors["/logit_scale"] = "f32[]" + bytesOf({-2.5});
        QCOMPARE(verify(model.saved(), "hf", model.options), "values-differ");
    }

    void aKnownFamilyLeavesOutAScalarThatItDoesNotHave()
    {
        SavedModel model("qwen3/hf");
        model.tensors["/tokens_seen"] = "f32[]" + bytesOf({9});
        QCOMPARE(someOf(planned(model.saved(), "hf", model.options).leftOut), "tokens_seen");
        QCOMPARE(convert(model.saved(), "hf", model.options), "");
        QCOMPARE(verify(model.saved(), "hf", model.options), "");
        QCOMPARE(firstDifference(tensorsIn(model.options.folder), tensorsIn(dataPath("qwen3/hf"))), "");
    }

    void wrappersNeverReachHuggingFace()
    {
        const Scratch scratch;
        const Path saved = dataPath("pytorch/habits/neox");
        const OpenRequest wrapped{.path = dataPath("pytorch/habits/wrapped"), .config = saved / "config.json"};
        QCOMPARE(convert(wrapped, "hf", {scratch.path("hf")}), "");
        QCOMPARE(firstDifference(tensorsIn(scratch.path("hf")), tensorsIn(saved)), "");
        QCOMPARE(convert(wrapped, "merged", {scratch.path("merged")}), "");
        QCOMPARE(convert({.path = scratch.path("merged"), .config = wrapped.config}, "hf", {scratch.path("again")}),
                 "");
        QCOMPARE(firstDifference(tensorsIn(scratch.path("again")), tensorsIn(saved)), "");
        QCOMPARE(verify({saved}, "merged", {wrapped.path}), "");
    }

    void aCustomWrapperMustBeNamed()
    {
        for (const auto& [folder, error] :
             {std::pair("pytorch/habits/neox", "names-unknown"), {"qwen3/hf", "config-contradicts"}}) {
            SavedModel model(folder);
            model.tensors = withPrefix("policy.", model.tensors);
            OpenRequest request = model.saved();
            QVERIFY2(convert(request, "hf", model.options).starts_with(error), folder);
            request.stripPrefix = "policy";
            QCOMPARE(convert(request, "hf", model.options), "");
            QCOMPARE(firstDifference(tensorsIn(model.options.folder), tensorsIn(dataPath(folder))), "");
        }
    }

    void tellsWrappersFromAModelsOwnNames()
    {
        using Names = std::vector<std::string>;
        QCOMPARE(commonWrapperOf({"model.text_model.w", "model.vision_model.w"}, true), "model.");
        QCOMPARE(commonWrapperOf({"module.model.embed_tokens.weight", "module.model.norm.weight"}, true), "module.");
        QCOMPARE(commonWrapperOf({"model.encoder.w", "model.decoder.w"}, false), "");
        const Json config{{"model_type", "llava"}, {"thinker_config", {}}};
        for (const Names& own : {Names{"language_model.model.w", "vision_tower.w"}, {"thinker.model.w"}, {"w"}})
            QVERIFY2(!foreignNamesError(own, config, true), own[0].c_str());
        for (const Names& foreign : {Names{"net.a.w", "net.b.w"},
                                     {"model.w", "ema.model.w"},
                                     {"model.model.w", "extra.w"},
                                     {"layers.0.attention.wq.weight", "output.weight"}})
            QVERIFY2(foreignNamesError(foreign, config, true), foreign[0].c_str());
    }

    void scalesAreNeverDroppedOrRounded()
    {
        for (const auto& [scale, values] : {std::pair("/model.layers.0.mlp.down_proj.weight_scale_inv", "f32[1, 1]"),
                                            {"/model.layers.0.mlp.down_proj.input_scale", "f32[]"}}) {
            SavedModel model("qwen3/hf");
            model.tensors["/model.layers.0.mlp.down_proj.weight"] = "f8e4m3[4, 6]" + std::string(24, '8');
            model.tensors[scale] = values + bytesOf({0.0012345F});
            model.options.dtype = parseDType("bf16");
            QCOMPARE(convert(model.saved(), "hf", model.options), "option-unused");
            QCOMPARE(tensorsIn(model.options.folder).at(scale), model.tensors[scale]);

            model.options.filter.globs = {"*_scale*"};
            QCOMPARE(verify(model.saved(), "hf", model.options), "scales-lost");
            model.options = {
                .folder = model.scratch.path("other"), .filter = model.options.filter, .allowed = {"scales-lost"}};
            QCOMPARE(convert(model.saved(), "merged", model.options), "scales-lost");
            model.options.filter = {};
            QVERIFY(convert(model.saved(), "unified", model.options).starts_with("scales-lost"));
            QVERIFY(!std::filesystem::exists(model.options.folder));
        }
    }

    void aWeightIsExcludedWithItsPyTorchState()
    {
        const Scratch scratch;
        const OpenRequest source{dataPath("pytorch/habits/optimizers")};
        QCOMPARE(convert(source, "merged", {.folder = scratch.path("weights"), .filter = {.weightsOnly = true}}), "");
        QCOMPARE(namesIn(scratch.path("weights")), "/model.a.weight /model.b.weight");
        QCOMPARE(convert(source, "merged", {.folder = scratch.path("b"), .filter = {{"model.a.weight"}}}), "");
        QCOMPARE(namesIn(scratch.path("b")),
                 "/model.b.weight /opt.state.b.weight.step /opt.state.b.weight.sum "
                 "/optimizer_state_dict.state.b.weight.square_avg /optimizer_state_dict.state.b.weight.step");
    }

    /// The prefixes are those of MindSpore's Adagrad, FTRL, RMSProp and Adafactor.
    void weightsOnlyKnowsMindSporesOptimizers()
    {
        SavedModel model("pytorch/habits/neox");
        model.tensors.clear();
        for (const char* name :
             {"/w", "/accum.w", "/linear.w", "/mean_square.w", "/exp_avg_sq_row_w", "/linear.weight"})
            model.tensors[name] = "f32[2]" + bytesOf({1, 2});
        model.options.filter.weightsOnly = true;
        QCOMPARE(convert(model.saved(), "merged", model.options), "");
        QCOMPARE(namesIn(model.options.folder), "/linear.weight /w");
    }

    /// The other side of Exclusions: whatever names a weight, with a dot on either side, is that weight's state.
    void noSampleKeepsTheStateOfAnExcludedWeight()
    {
        REQUIRE_SHARED();
        Index states = 0;
        for (const char* folder : {"pytorch/dcp/fsdp_adam", "models/qwen3/train_tp2", "models/qwen3/unified",
                                   "models/qwen3_moe/train_dp2_tp2_ep4", "runs/pipeline", "runs/opt_full"}) {
            const ShardedModel model = openModel({sharedPath("samples") / folder});
            for (const Parameter& weight : model.parameters) {
                if (weight.role != Role::Weight)
                    continue;
                const Exclusions excluded({{weight.name}}, model, nullptr);
                const std::string own =
                    '.' + (model.provenance.listsSlices() ? weight.name.substr(weight.name.find('.') + 1) : weight.name)
                    + '.';
                for (const Parameter& state : model.parameters) {
                    const bool belongs =
                        state.role != Role::Weight && (state.name + '.').find(own) != std::string::npos;
                    QVERIFY2(excluded.contains(state.name) == (belongs || &state == &weight), state.name.c_str());
                    states += belongs ? 1 : 0;
                }
            }
        }
        QVERIFY(states > 200);
    }
};

QTEST_APPLESS_MAIN(MeaningTest)
#include "meaning_test.moc"
