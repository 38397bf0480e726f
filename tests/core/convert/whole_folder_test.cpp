#include "core/base/text.h"
#include "core/check/verify.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

/// A copy of a tiny Qwen3 that transformers saved, with its tokenizer.
struct Folder {
    Folder() { fs::copy(dataPath("qwen3/hf"), model); }

    /// Another checkpoint of the same model, in which one value of the final norm differs.
    Path other() const
    {
        std::map<std::string, std::string> tensors = tensorsIn(model);
        tensors.at("/model.norm.weight").back() ^= 1;
        return writeModel(scratch.path("other"), readText(model / "config.json"), tensors);
    }

    std::string job(const std::string& name, const std::string& settings) const
    {
        return scratch
            .write(name, "use_legacy: False\npretrained_model_dir: " + model.string()
                             + "\nparallel_config: {model_parallel: 2}\nmodel: {model_config: {" + settings + "}}\n")
            .string();
    }

    ConvertOptions part(Index number, Index count) const { return {.folder = out, .part = OutputPart{number, count}}; }

    Scratch scratch;
    Path model = scratch.path("model");
    Path out = scratch.path("out");
    Path back = scratch.path("back");
};

const std::string tiled = "use_interleaved_weight_layout_mlp: False, use_contiguous_weight_layout_attention: True";

std::string checked(const Path& folder)
{
    return problemsOf(checkModel(openModel({folder})));
}

} // namespace

/// A folder is more than its tensors: its small files, its record, and whatever else lies in it.
class WholeFolderTest : public QObject {
    Q_OBJECT

private slots:
    void copiesTheSmallFilesUnchanged()
    {
        const Folder folder;
        folder.scratch.write("model/additional_chat_templates/tools.jinja", "{{ tools }}");
        folder.scratch.write("model/README.md", "about other weights");
        QCOMPARE(convert({folder.model}, "hf", {folder.out}), "");
        for (const char* name : {"config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json",
                                 "chat_template.jinja", "additional_chat_templates/tools.jinja"})
            QCOMPARE(readText(folder.out / name), readText(folder.model / name));
        QVERIFY(!fs::exists(folder.out / "README.md"));
        QCOMPARE(convert({folder.model}, "hf", {.folder = folder.back, .dtype = parseDType("bf16")}), "");
        QCOMPARE(readText(folder.back / "config.json"),
                 replacedText(readText(folder.model / "config.json"), "float32", "bfloat16"));
    }

    void findsTheTokenizerBesideTheJobsConfig()
    {
        const Folder folder;
        const std::string job = folder.job("run.yaml", "");
        QCOMPARE(convert({folder.model}, job, {folder.out}), "");
        const auto notes = planned({folder.out}, "hf", {folder.back}).result.findings;
        QCOMPARE(std::ranges::count(notes, "tokenizer-missing", &Finding::code), 1);
        fs::remove(folder.out / "config.json");
        convert({.path = folder.out, .config = job}, "hf", {folder.back});
        QCOMPARE(readText(folder.back / "tokenizer.json"), readText(folder.model / "tokenizer.json"));
    }

    void verifiesTheConfiguration()
    {
        const Folder folder;
        QCOMPARE(convert({folder.model}, "hf", {folder.out}), "");
        QCOMPARE(verify({folder.model}, "hf", {folder.out}), "");
        const Json right = parseJson(readText(folder.model / "config.json"));
        for (const Json& change : {Json{{"num_hidden_layers", 1}}, Json{{"rms_norm_eps", 0.1}},
                                   Json{{"rope_scaling", {{"rope_type", "linear"}, {"factor", 2}}}}}) {
            Json config = right;
            config.update(change);
            folder.scratch.write("out/config.json", jsonText(config));
            QCOMPARE(verify({folder.model}, "hf", {folder.out}), "config-differs");
        }
        fs::remove(folder.out / "config.json");
        QVERIFY(verify({folder.model}, "hf", {folder.out}).starts_with("config-differs"));
    }

    void verifiesTheConfigurationOfAFolderThatIsItsOwnTarget()
    {
        const Folder folder;
        QCOMPARE(convert({folder.model}, "hf", {folder.out}), "");
        QCOMPARE(verify({folder.model}, folder.out.string(), {folder.out}), "");
        Json config = parseJson(readText(folder.model / "config.json"));
        config["rms_norm_eps"] = 0.1;
        folder.scratch.write("out/config.json", jsonText(config));
        QCOMPARE(verify({folder.model}, folder.out.string(), {folder.out}), "config-differs");
    }

    void aWeightThatOnlyTheOutputHasIsAnError()
    {
        const Folder folder;
        std::map<std::string, std::string> tensors = tensorsIn(folder.model);
        tensors["/model.norm.bias"] = tensors.at("/model.norm.weight");
        writeModel(folder.out, readText(folder.model / "config.json"), tensors);
        ShardedModel target = openTarget("hf", openModel({folder.model}));
        const Finding error = verifyOutput(openModel({folder.model}), target, folder.out, {}, {}).result.findings.at(0);
        QVERIFY(error.code == "only-in-output" && error.severity == Severity::Error);
    }

    void refusesToVerifyTheSourceAgainstItself()
    {
        const Folder folder;
        fs::copy(folder.model, folder.out, fs::copy_options::recursive | fs::copy_options::create_hard_links);
        fs::create_directory_symlink(folder.model, folder.back);
        for (const Path& same : {folder.model, folder.out, folder.back})
            QCOMPARE(verify({folder.model}, "hf", {same}), "output-is-input");
    }

    void remembersTheOrderOfRows()
    {
        const Folder folder;
        const std::string job = folder.job("run.yaml", tiled);
        QCOMPARE(convert({folder.model}, job, {folder.out}), "");
        const Path merged = folder.scratch.path("merged");
        const Path unified = folder.scratch.path("unified");
        const Path other = folder.scratch.path("tp1");
        QCOMPARE(convert({folder.out}, "merged", {merged}), "");
        QCOMPARE(convert({folder.out}, "unified", {unified}), "");
        QCOMPARE(convert({folder.out}, "tp=1", {other}), "");
        for (const OpenRequest& source :
             {OpenRequest{folder.out},
              {merged},
              {other},
              {.path = unified, .config = job},
              {.path = folder.out / "strategy", .weights = folder.out / "checkpoint", .config = folder.model}}) {
            fs::remove_all(folder.back);
            QCOMPARE(convert(source, "hf", {folder.back}), "");
            QCOMPARE(firstDifference(tensorsIn(folder.back), tensorsIn(folder.model)), "");
        }
    }

    void assumesNoOrderBesideAYamlThatMayStateAnother()
    {
        const Folder folder;
        QCOMPARE(convert({folder.model}, folder.job("run.yaml", tiled), {folder.out}), "");
        fs::remove(folder.out / recordName);
        const auto refused = [&](const OpenRequest& source) {
            return convert(source, "unified", {folder.back}).starts_with("row-order-unknown");
        };
        folder.scratch.write("out/run.yaml", "base_config: lost.yaml\n");
        QVERIFY(refused({folder.out}));
        folder.job("out/base.yaml", "");
        QVERIFY(refused({folder.out}));
        fs::remove(folder.out / "base.yaml");
        folder.job("out/run.yaml", tiled);
        QVERIFY(refused({.path = folder.out / "strategy", .weights = folder.out / "checkpoint"}));
        folder.job("out/other.yaml", "");
        QVERIFY(refused({folder.out}));
        folder.job("out/run.yaml", "");
        QCOMPARE(convert({folder.out}, "unified", {folder.back}), "");
    }

    void checkAndConvertAgreeOnAJobThatTransformersCannotRun()
    {
        const Folder folder;
        const std::string job = folder.job("run.yaml", "rotary_interleaved: True");
        QCOMPARE(convert({folder.model}, job, {folder.out}), "");
        const OpenRequest trained{.path = folder.out, .config = job};
        const auto source = std::make_shared<const ShardedModel>(openModel(trained));
        const ModelPair pair(source, std::make_shared<const ShardedModel>(openTarget("hf", *source)));
        QCOMPARE(problemsOf(checkConversion(pair)), "config-untranslatable");
        QCOMPARE(convert(trained, "hf", {folder.back}), "config-untranslatable");
        QCOMPARE(convert(trained, "unified", {folder.back}), "");
        QVERIFY(!fs::exists(folder.back / "config.json"));
    }

    void partsRefuseAnotherConversion()
    {
        const Folder folder;
        // The final norm is in the last stage, which the first part does not write.
        QCOMPARE(convert({folder.model}, "pp=2", folder.part(1, 2)), "");
        ConvertOptions cast = folder.part(0, 2);
        cast.dtype = parseDType("bf16");
        QCOMPARE(convert({folder.other()}, "pp=2", folder.part(0, 2)), "output-exists");
        QCOMPARE(convert({folder.model}, "pp=2", cast), "output-exists");
        QCOMPARE(convert({folder.model}, "tp=2", folder.part(0, 2)), "output-exists");
        QCOMPARE(convert({folder.model}, "pp=2", folder.part(0, 2)), "");
        QCOMPARE(convert({folder.model}, "pp=2", {folder.back}), "");
        QCOMPARE(readText(folder.out / recordName), readText(folder.back / recordName));
        fs::remove(folder.out / recordName);
        QCOMPARE(convert({folder.model}, "pp=2", folder.part(0, 2)), "output-exists");
    }

    void theSecondOfTwoRunsLeavesNothing()
    {
        const Folder folder;
        fs::create_directory(folder.out);
        const ConvertPlan loser = planned({folder.model}, "tp=2", {folder.out});
        const Progress overtaken{.listener = [&](std::string_view phase, double) {
            if (phase == "Renaming")
                convert({folder.model}, "hf", {folder.out});
        }};
        QCOMPARE(problemsOf(runConversion(loser, overtaken).result), "output-exists");
        QVERIFY(!fs::exists(folder.out / "checkpoint") && !fs::exists(folder.out / "strategy"));
        QCOMPARE(verify({folder.model}, "hf", {folder.out}), "");
    }

    void namesTheFormatOfUnreadWeights()
    {
        for (const auto& [file, format] : {std::pair("pytorch_model.bin", "torch.save"),
                                           {"global_step3/mp_rank_00_model_states.pt", "DeepSpeed"},
                                           {"pytorch_model_fsdp_0/.metadata", "torch.distributed"},
                                           {"Model.GGUF", "GGUF"}}) {
            const Folder folder;
            folder.scratch.write(std::string("model/") + file, "bytes");
            const bool ownCheckpoint = Path(file).has_parent_path();
            QCOMPARE(hasErrors(checkModel(openModel({folder.model})).findings), ownCheckpoint);
            QCOMPARE(convert({folder.model}, "hf", {folder.out}), ownCheckpoint ? "weights-unread" : "");
            QVERIFY(fs::exists(folder.out));
            fs::remove(folder.model / "model.safetensors");
            // The first three formats are read, so their damage shows.
            const Finding error =
                errorOf([&] { throw InputError(checkModel(openModel({folder.model})).findings.at(0)); });
            QCOMPARE(error.severity, Severity::Error);
            QVERIFY2(std::string_view(format) == "GGUF" ? error.message.find(format) != std::string::npos
                                                        : error.file.ends_with(file),
                     error.message.c_str());
        }
    }

    void findsMissingFiles()
    {
        const Folder folder;
        const Path weights = folder.scratch.path("weights");
        fs::rename(folder.model / "model.safetensors", weights);
        QCOMPARE(checked(folder.model), "");
        for (const char* name : {"model-00002-of-00002.safetensors", "part1.safetensors"}) {
            fs::copy(weights, folder.model / name);
            QCOMPARE(checked(folder.model), "file-missing");
            fs::remove(folder.model / name);
        }
        folder.scratch.write("model/model.safetensors.index.json",
                             R"({"weight_map": {"w": "model-1-of-1.safetensors"}})");
        QCOMPARE(checked(folder.model), "file-missing");
        QCOMPARE(checked(folder.scratch.write("alone/part0.safetensors", readText(weights)).parent_path()),
                 "file-missing");
        // transformers passes over that index once the single file is there.
        fs::copy(weights, folder.model / "model.safetensors");
        QCOMPARE(checked(folder.model), "");
    }

    void findsWeightsWithoutValues()
    {
        const Scratch scratch;
        QCOMPARE(checked(writeModel(scratch.path("in"), readText(dataPath("pytorch/habits/neox/config.json")),
                                    {{"/a.weight", "f32[0]"}, {"/a.bias", "f32[1]" + bytesOf({1})}})),
                 "tensors-empty");
    }

    void refusesADamagedRecord()
    {
        const Folder folder;
        QCOMPARE(convert({folder.model}, "unified", {folder.out}), "");
        const std::string text = readText(folder.out / recordName);
        for (const std::string& damaged :
             {text.substr(0, text.size() / 2), replacedText(text, "record\": 1", "record\": 2"),
              replacedText(text, "\"tiles\": 1", "\"tiles\": 0")}) {
            folder.scratch.write("out/shardscope.record", damaged);
            QVERIFY_THROWS_EXCEPTION(InputError, openModel({folder.out}));
        }
    }
};

QTEST_APPLESS_MAIN(WholeFolderTest)
#include "whole_folder_test.moc"
