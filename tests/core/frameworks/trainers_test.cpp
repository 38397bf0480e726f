#include "core/check/check.h"
#include "core/model/memory.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

Path copyOf(const std::string& name, const Path& to)
{
    fs::create_directories(to);
    fs::copy(dataPath("trainers") / name / "checkpoint", to, fs::copy_options::recursive);
    return to;
}

std::string errorsIn(const OpenRequest& request)
{
    std::string codes;
    const Finding refusal = errorOf([&] {
        const ShardedModel model = openModel(request);
        codes = problemsOf(checkModel(model)) + problemsOf(checkChecksums(model));
    });
    return refusal.code == "no error" ? codes : refusal.code;
}

/// The first tensor of `expected` that the converted checkpoint lacks, or has otherwise. The output's own tensors count
/// only if `exactly` is set.
std::string differenceAfter(const OpenRequest& request, const std::string& target, const Path& expected,
                            bool exactly = true)
{
    const Scratch scratch;
    ConvertOptions options{scratch.path("out")};
    options.filter.weightsOnly = exactly;
    if (std::string problems = convert(request, target, options); !fs::exists(options.folder))
        return problems;
    const auto wanted = tensorsIn(expected);
    auto found = tensorsIn(options.folder);
    std::erase_if(found, [&](const auto& tensor) { return !exactly && !wanted.contains(tensor.first); });
    return firstDifference(found, wanted);
}

} // namespace

class TrainersTest : public QObject {
    Q_OBJECT

private slots:
    void mergesWhatTheLibrariesSaved()
    {
        for (const char* name : {"zero2", "zero3", "bin", "orbax"}) {
            const Path folder = dataPath("trainers") / name;
            QCOMPARE(errorsIn({folder / "checkpoint"}), "");
            QCOMPARE(differenceAfter({folder / "checkpoint"}, "merged", folder / "whole.safetensors"), "");
        }
    }

    void writesSharedBytesOnce()
    {
        for (const char* name : {"zero2", "zero3", "bin"}) {
            const Scratch scratch;
            const Path folder = dataPath("trainers") / name;
            QCOMPARE(convert({folder / "checkpoint"}, "hf", {scratch.path("out")}), "");
            auto expected = tensorsIn(folder / "whole.safetensors");
            QCOMPARE(expected.erase("/lm_head.weight"), 1U);
            QCOMPARE(firstDifference(tensorsIn(scratch.path("out")), expected), "");
        }
    }

    void countsATiedHeadOnce()
    {
        // transformers counts 315 parameters, and the master weights have four bytes each.
        const ShardedModel model = openModel({dataPath("trainers/zero2/checkpoint")});
        const MemoryUse use = memoryUseOf(model);
        QCOMPARE(use.model[Role::Weight], 315.0 * 4);
        QCOMPARE(storedOn(model, use.measure, 0)[Role::Weight], 315.0 * 4);
    }

    void renamesAsTorchtitansAdapterDoes()
    {
        for (const char* name : {"titan_llama", "titan_moe", "titan2_llama", "titan3_llama"}) {
            const Path folder = dataPath("trainers") / name;
            QCOMPARE(errorsIn({folder / "checkpoint"}), "");
            QCOMPARE(differenceAfter({folder / "checkpoint"}, "hf", folder / "whole.safetensors"), "");
        }
    }

    /// Each of three ranks holds one element of the experts' bias.
    void dropsTheBiasOfExpertsOnlyOnRequest()
    {
        for (const char* name : {"titan2_moe", "titan3_moe"}) {
            const Scratch scratch;
            const Path folder = dataPath("trainers") / name;
            const OpenRequest source{folder / "checkpoint"};
            const ConvertOptions all{scratch.path("out")};
            QVERIFY(convert(source, "hf", all).starts_with("only-in-source"));
            QVERIFY(!fs::exists(all.folder));

            ConvertOptions fewer = all;
            fewer.filter.globs = {"*.expert_bias*"};
            QCOMPARE(convert(source, "hf", fewer), "");
            QCOMPARE(firstDifference(tensorsIn(fewer.folder), tensorsIn(folder / "whole.safetensors")), "");
            QVERIFY(verify(source, "hf", all).starts_with("tensor-missing"));
        }
    }

    void mergedTensorsWithATrainersNamesPassTheCheck()
    {
        const Scratch scratch;
        const OpenRequest source{dataPath("trainers/titan_llama/checkpoint")};
        QCOMPARE(convert(source, "merged", {scratch.path("out")}), "");
        QCOMPARE(problemsOf(checkModel(openModel({scratch.path("out")}))), "");
        QCOMPARE(verify(source, "merged", {scratch.path("out")}), "");
    }

    void leadsFromAMergedCopyToTheTrainersCheckpoint()
    {
        const auto remedyFor = [](const Path& weights, const Path& config) {
            const ShardedModel model = openModel({.path = weights, .config = config});
            const auto finding = std::ranges::find(model.findings, "config-contradicts", &Finding::code);
            return finding == model.findings.end() ? "" : finding->remedy;
        };
        for (const char* name : {"titan_llama", "titan2_llama", "titan3_llama", "titan_moe"}) {
            const Scratch scratch;
            const Path checkpoint = dataPath("trainers") / name / "checkpoint";
            QCOMPARE(convert({checkpoint}, "merged", {scratch.path("out")}), "");
            QVERIFY2(remedyFor(scratch.path("out"), checkpoint / "config.json").find("torchtitan") != std::string::npos,
                     name);
        }
        const Path otherModel = dataPath("trainers/titan_llama/checkpoint/config.json");
        QVERIFY(remedyFor(dataPath("trainers/zero2/whole.safetensors"), otherModel).starts_with("Check that"));
    }

    void namesTheHeadsThatNoFileConfirms()
    {
        const Scratch scratch;
        const auto doubtsOf = [&](const std::string& name) {
            const ConvertPlan plan = planned({dataPath("trainers") / name / "checkpoint"}, "hf", {scratch.path("out")});
            return std::ranges::count_if(plan.result.notChecked, [](const std::string& sentence) {
                return sentence.starts_with("Whether the job had 4 attention heads");
            });
        };
        QCOMPARE(doubtsOf("titan_llama"), 1);
        // Qwen3's norm over one head has the size of a head.
        QCOMPARE(doubtsOf("titan_moe"), 0);
    }

    void takesTheNewestStepOfARun()
    {
        const Scratch scratch;
        copyOf("zero2", scratch.path("运行/checkpoint-9"));
        copyOf("zero3", scratch.path("运行/checkpoint-10"));
        const ShardedModel newest = openModel({scratch.path("运行")});
        QCOMPARE(newest.checkpoint->step, TrainingStep{10});
        QCOMPARE(newest.configuration->path(), scratch.path("运行/checkpoint-10/config.json"));
        QVERIFY(runProgram({"info", scratch.path("运行")}).output.find("checkpoint-10 is read") != std::string::npos);

        // The Trainer saves its final model at the top.
        fs::copy(dataPath("trainers/bin/whole.safetensors"), scratch.path("运行/model.safetensors"));
        fs::copy(dataPath("trainers/bin/checkpoint/config.json"), scratch.path("运行/config.json"));
        QCOMPARE(openModel({scratch.path("运行")}).checkpoint->files,
                 std::vector{scratch.path("运行/model.safetensors")});
        QCOMPARE(openModel({.path = scratch.path("运行"), .step = {9}}).checkpoint->step, TrainingStep{9});
    }

    void takesTheNewestStepOfSafetensors()
    {
        const Scratch scratch;
        for (const char* step : {"checkpoint-3", "checkpoint-10"}) {
            fs::create_directories(scratch.path("run") / step);
            fs::copy(dataPath("trainers/bin/whole.safetensors"), scratch.path("run") / step / "model.safetensors");
            fs::copy(dataPath("trainers/bin/checkpoint/config.json"), scratch.path("run") / step);
        }
        QCOMPARE(openModel({scratch.path("run")}).path, scratch.path("run/checkpoint-10"));
        QCOMPARE(openModel({.path = scratch.path("run"), .step = {3}}).path, scratch.path("run/checkpoint-3"));
    }

    void findsSwappedAndLostRanks()
    {
        const Scratch scratch;
        const Path step = copyOf("zero2", scratch.path("saved")) / "global_step1";
        const auto fileOf = [&](const char* rank) {
            return step / (std::string("bf16_zero_pp_rank_") + rank + "_mp_rank_00_optim_states.pt");
        };
        fs::rename(fileOf("0"), scratch.path("aside"));
        QVERIFY(errorsIn({step}).find("rank-file-missing") != std::string::npos);
        const Path narrow = openModel({step}).checkpoint->narrowWeights;
        QCOMPARE(convert({narrow}, "merged", {scratch.path("narrow")}), "");
        fs::rename(fileOf("1"), fileOf("0"));
        fs::rename(scratch.path("aside"), fileOf("1"));
        QVERIFY(errorsIn({step}).find("rank-file-foreign") != std::string::npos);
    }

    void everySampleConvertsOrShowsItsFlaw()
    {
        REQUIRE_SHARED();
        const Path samples = sharedPath("samples/trainers");
        const Json expected = parseJson(readText(samples / "expected.json"));
        for (const Json& sample : expected["checkpoints"]) {
            const std::string path = sample["path"];
            const auto answer = [&](const char* key) { return samples / sample[key].get<std::string>(); };
            OpenRequest request{samples / path};
            if (sample.contains("config"))
                request.config = answer("config");
            QVERIFY2(errorsIn(request).empty() == sample["flaw"].is_null(), path.c_str());
            if (!sample["flaw"].is_null())
                continue;
            QCOMPARE(path + differenceAfter(request, "merged", answer("whole")), path);
            if (sample.contains("state"))
                QCOMPARE(path + differenceAfter(request, "merged", answer("state"), false), path);
            // FSDP saves a copy of the tied head, which is kept.
            if (sample.contains("hf"))
                QCOMPARE(path + differenceAfter(request, "hf", answer("hf"), !path.starts_with("fsdp")), path);
        }
    }
};

QTEST_GUILESS_MAIN(TrainersTest)
#include "trainers_test.moc"
