#include "core/check/verify.h"
#include "core/frameworks/frameworks.h"
#include "core/model/saved_values.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

namespace fs = std::filesystem;
using Ranks = std::map<Rank, std::vector<Tensor>>;

const std::vector<Entry> rowsOverTwo{{"w", flatLayout({2}, {0, -1}), {4, 2}}, {"b", flatLayout({2}, {-1}), {2}}};

std::vector<Tensor> wholeTensors(const std::vector<Entry>& entries)
{
    std::vector<Tensor> tensors(entries.size());
    std::ranges::transform(entries, tensors.begin(), wholeTensorOf);
    return tensors;
}

Ranks negated(Ranks ranks)
{
    for (auto& [rank, tensors] : ranks)
        tensors[0].values[0] = -1;
    return ranks;
}

/// Errors and warnings, such as "error tensor-missing w".
std::string problemsIn(const std::vector<Finding>& findings)
{
    std::set<std::string> texts;
    for (const Finding& finding : findings) {
        if (finding.severity != Severity::Note)
            texts.insert(fmt::format("{} {}{}{}", nameOf(finding.severity), finding.code,
                                     finding.parameters.empty() ? "" : " ", fmt::join(finding.parameters, " ")));
    }
    return fmt::format("{}", fmt::join(texts, ", "));
}

/// A run on two devices in "run", and its right conversion to whole tensors in "whole.ckpt".
struct Folders {
    Scratch scratch;
    std::vector<Entry> entries;
    Ranks slices;

    explicit Folders(std::vector<Entry> listed = rowsOverTwo)
        : entries(std::move(listed))
        , slices(slicesOf(entries))
    {
        scratch.write("run/strategy/s.ckpt", strategyProto(entries));
        scratch.write("whole.ckpt", checkpointProto(wholeTensors(entries)));
    }

    void save(const std::string& name, bool right = true) const
    {
        writeRanks(scratch, "run/checkpoint", right ? slices : negated(slices), name);
    }

    ShardedModel open(const TrainingStep& step = {}, const std::string& weights = {}) const
    {
        return openModel(
            {scratch.path("run"), weights.empty() ? std::nullopt : std::optional(scratch.path(weights)), step});
    }

    std::string verify(const ShardedModel& source, const std::string& output = "whole.ckpt",
                       const TensorFilter& filter = {}) const
    {
        try {
            const ShardedModel target = openOutput(source, openTarget("merged", source), scratch.path(output));
            return problemsIn(verifyConversion(source, target, byName, {filter}).result.findings);
        } catch (const InputError& error) {
            return problemsIn({error.finding});
        }
    }

    std::string verify() const { return verify(open()); }
};

/// A right conversion between random layouts. Each side has a frozen weight that its strategy does not list.
struct Conversion {
    struct Side {
        std::vector<Entry> entries;
        Ranks saved;
    };

    Scratch scratch;
    std::map<std::string, Side> sides;
    std::string suffix = pick(0, 1) == 0 ? ".ckpt" : ".safetensors";

    Conversion()
    {
        for (const char* name : {"source", "target"}) {
            Side& side = sides[name];
            const Index devices = Index{1} << pick(0, 2);
            const Index stages = pick(1, 2);
            for (const std::string weight : {"a", "b"}) {
                const MindSporeLayout layout = pickMindSporeLayout(devices, 2, true);
                for (const std::string prefix : {"", "adam_m."})
                    side.entries.push_back({prefix + weight, layout, {8, 4}, weight == "b" ? stages - 1 : 0});
            }
            side.saved = slicesOf(side.entries);
            for (Rank rank = 0; rank < devices; ++rank)
                side.saved[rank].push_back({"frozen", {2}, {5, 6}});
            scratch.write(fmt::format("{}.ckpt", name), strategyProto(side.entries, {.merged = true}));
            writeRanks(scratch, name, side.saved, "net-1_5" + suffix);
        }
    }

    std::vector<Finding> verify() const
    {
        try {
            const ShardedModel source = openModel({scratch.path("source.ckpt"), scratch.path("source")});
            return verifyConversion(
                       source, openOutput(source, openModel({scratch.path("target.ckpt")}), scratch.path("target")))
                .result.findings;
        } catch (const InputError& error) {
            return {error.finding};
        }
    }
};

/// Spoils one file, rank or tensor. Gives what it did, and whether that must be an error rather than a warning.
std::pair<std::string, bool> spoil(Conversion& job, const std::string& side)
{
    Ranks& saved = job.sides[side].saved;
    const Rank rank = pick(0, std::ssize(saved) - 1);
    const Path folder = job.scratch.path(fmt::format("{}/rank_{}", side, rank));
    const Path file = folder / ("net-1_5" + job.suffix);
    const Path beyond = job.scratch.path(fmt::format("{}/rank_{}", side, saved.size()));
    std::vector<Tensor>& tensors = saved[rank];
    // A source may lack a replica, since another rank has the values. The output may not.
    const bool ofTarget = side == "target";
    const Index which = pick(0, std::ssize(tensors) - 1);
    const auto rewrite = [&](const std::string& name) {
        writeRanks(job.scratch, side, {{rank, tensors}}, name + job.suffix);
    };
    const auto corrupt = [&] { tensors[which].values[pick(0, std::ssize(tensors[which].values) - 1)] = -1; };
    switch (pick(0, ofTarget ? 12 : 9)) {
    case 0:
        fs::remove(file);
        return {"removed a file", true};
    case 1:
        fs::rename(file, file.string() + ".bak");
        return {"renamed a file", true};
    case 2:
        fs::copy(file, folder / ("copy" + job.suffix));
        return {"duplicated a file", false};
    case 3:
        fs::resize_file(file, fs::file_size(file) - pick(1, 7));
        return {"cut a file short", true};
    case 4:
        fs::remove_all(folder);
        return {"removed a rank", true};
    case 5:
        fs::copy(folder, beyond);
        return {"duplicated a rank", true};
    case 6:
        fs::rename(folder, beyond);
        return {"renamed a rank", true};
    case 7:
        corrupt();
        rewrite("net-1_5");
        return {"corrupted a tensor", true};
    case 8:
        corrupt();
        tensors = {tensors[which]};
        rewrite("more");
        return {"added a different copy of a tensor", true};
    case 9:
        tensors[which].type = "Int32";
        rewrite("net-1_5");
        return {"changed a type", true};
    case 10:
        tensors.erase(tensors.begin() + which);
        rewrite("net-1_5");
        return {"removed a tensor", true};
    case 11:
        tensors[which].name += "_old";
        rewrite("net-1_5");
        return {"renamed a tensor", true};
    default:
        tensors.emplace_back(Tensor(tensors[which])).name = "extra";
        rewrite("net-1_5");
        return {"duplicated a tensor", false};
    }
}

} // namespace

/// Nothing is called equal or whole unless it was checked.
class VerdictsTest : public QObject {
    Q_OBJECT

private slots:
    void verifyNoticesAnyOneChange()
    {
        QCOMPARE(checkProperty(400,
                               [] {
                                   Conversion job;
                                   require(problemsIn(job.verify()).empty(),
                                           "the right conversion gives " + problemsIn(job.verify()));
                                   const std::string side = pick(0, 1) == 0 ? "source" : "target";
                                   const auto [change, isError] = spoil(job, side);
                                   const std::vector<Finding> findings = job.verify();
                                   require(
                                       isError ? hasErrors(findings) : !problemsIn(findings).empty(),
                                       fmt::format("{} in the {}, and got: {}", change, side, problemsIn(findings)));
                               }),
                 "");
    }

    void readsTheNewestStep_data()
    {
        QTest::addColumn<QString>("older");
        QTest::addColumn<QString>("newer");
        QTest::addColumn<int>("step");
        QTest::newRow("epoch and step") << "net-1_9.ckpt" << "net-1_10.ckpt" << 9;
        QTest::newRow("a word like part") << "net_partial-1_9.safetensors" << "net_partial-1_10.safetensors" << 9;
        QTest::newRow("one number") << "llama-2-7b_step9.safetensors" << "llama-2-7b_step10.safetensors" << 9;
        QTest::newRow("two numbers") << "net-9-100.safetensors" << "net-10-100.safetensors" << 9;
        QTest::newRow("after a crash") << "net-1_9.safetensors" << "net-1_10_breakpoint.safetensors" << 9;
        QTest::newRow("parts") << "net-1_9_part0.safetensors" << "net-1_10_part0.safetensors" << 9;
    }

    void readsTheNewestStep()
    {
        QFETCH(QString, older);
        QFETCH(QString, newer);
        QFETCH(int, step);
        const Folders run;
        run.save(older.toStdString(), false);
        run.save(newer.toStdString());
        QCOMPARE(run.verify(), "");
        QCOMPARE(run.open().checkpoint->unread.size(), 2);
        QCOMPARE(run.verify(run.open({step})), "error values-differ w");
        QCOMPARE(run.verify(run.open({77})), "error step-not-found");
    }

    void goesByMetaJson()
    {
        const Folders run;
        run.save("llm-1_5.ckpt");
        run.save("llm_1-1_9.ckpt", false);
        QCOMPARE(run.open().checkpoint->step, (TrainingStep{1, 9}));
        QCOMPARE(run.verify(run.open({1, 5})), "");
        run.save("other-1_7.ckpt", false);
        QCOMPARE(run.verify(), "error weights-ambiguous");
        for (const char* rank : {"0", "1"})
            fs::remove(run.scratch.path(fmt::format("run/checkpoint/rank_{}/other-1_7.ckpt", rank)));
        for (const char* rank : {"0", "1"})
            run.scratch.write(fmt::format("run/checkpoint/rank_{}/meta.json", rank),
                              "\xef\xbb\xbf{\"last_ckpt_file\": \"llm-1_5.ckpt\"}\r\n");
        QCOMPARE(run.verify(), "");
    }

    /// The names are those that MindSpore's ModelCheckpoint gives when a job starts again in the same folder.
    void readsTheSaveOfTheLastRestart()
    {
        for (const std::string prefix : {"net", "llama_7", "llm_rank_3"}) {
            const Folders run;
            for (const char* older : {"-1_5", "-1_20", "_1-1_5", "_9-2_1", "_10-1_4"})
                run.save(prefix + older + ".ckpt", false);
            run.save(prefix + "_10-1_5.ckpt");
            QCOMPARE(run.verify(), "");
            QCOMPARE(run.verify(run.open({5})), "");
            QCOMPARE(run.verify(run.open({20})), "error values-differ w");

            // One rank lacks that save, but has the same step from another start.
            for (const char* lost : {"_9-2_1", "_10-1_4", "_10-1_5"})
                fs::remove(run.scratch.path("run/checkpoint/rank_1/" + prefix + lost + ".ckpt"));
            QCOMPARE(run.verify(), "error steps-disagree");
        }
    }

    void refusesMetadataThatSafetensorsRefuses()
    {
        const Scratch scratch;
        const Path file = scratch.write("model.safetensors", safetensors({{"w", {2}, {1, 2}}}, {{"step", 3}}));
        QCOMPARE(errorOf([&] { openModel({file}); }).code, "file-damaged");
    }

    void readsAllFilesOfOneSave()
    {
        Folders run;
        for (const auto& [rank, tensors] : run.slices) {
            writeRanks(run.scratch, "run/checkpoint", {{rank, {tensors[0]}}}, fmt::format("model{}.ckpt", rank));
            writeRanks(run.scratch, "run/checkpoint", {{rank, {tensors[1]}}}, "bias.ckpt");
        }
        run.scratch.write("run/checkpoint/rank_0/train.log", "loss 1.0");
        run.scratch.write("run/trainer_state.json", "{\"loss\": 1}\n{\"loss\": 2}\n");
        QCOMPARE(run.verify(), "");
        QCOMPARE(run.open().checkpoint->unread, std::vector{run.scratch.path("run/checkpoint/rank_0/train.log")});
    }

    void numbersThatDifferBetweenRanksAreSteps()
    {
        const Folders run;
        writeRanks(run.scratch, "run/checkpoint", {{0, run.slices.at(0)}}, "step_20.ckpt");
        writeRanks(run.scratch, "run/checkpoint", {{1, run.slices.at(1)}}, "step_19.ckpt");
        QCOMPARE(run.verify(), "error steps-disagree");
    }

    void goesByTheTrackerAndTheStorageData()
    {
        const Folders run;
        // The numbers in the names count files. Rank 0 saved the second.
        const auto holder = [](const char* file, Rank rank, const Shape& group) {
            return Json::array({{{"file_name", file}, {"storage_rank", rank}, {"rank_group", group}}});
        };
        const char* first = "model-0000000-0000002.safetensors";
        const char* second = "model-0000001-0000002.safetensors";
        const Json storage{{"('w', (0,))", holder(second, 0, {0})},
                           {"('w', (1,))", holder(first, 1, {1})},
                           {"('b', (0,))", holder(second, 0, {0, 1})}};
        for (const std::string iteration :
             {"run/checkpoint/iteration_00000001/", "run/checkpoint/iteration_00000002/"}) {
            run.scratch.write(iteration + "metadata.json", jsonText({{"storage_data", storage}}));
            run.scratch.write(iteration + second, safetensors(run.slices.at(0)));
        }
        run.scratch.write(std::string("run/checkpoint/iteration_00000001/") + first,
                          safetensors({run.slices.at(1)[0]}));
        QVERIFY(run.verify().starts_with("error file-unreadable"));
        run.scratch.write("run/checkpoint/latest_checkpointed_iteration.txt", "\xef\xbb\xbf"
                                                                              "1\r\n");
        QCOMPARE(run.verify(), "");
        QCOMPARE(run.open().checkpoint->step, TrainingStep{1});
        run.scratch.write("run/checkpoint/latest_checkpointed_iteration.txt", "3");
        QCOMPARE(run.verify(), "error step-not-found");
    }

    void oneRanksFileIsNeverWhole()
    {
        const Folders run;
        run.save("net-1_1.ckpt");
        const std::string tile = "run/checkpoint/rank_0/net-1_1.ckpt";
        const ShardedModel ofOneRank = run.open({}, tile);
        QVERIFY(!ofOneRank.find("w")->tensor.shape);
        QVERIFY(run.verify(ofOneRank, tile).starts_with("error weights-one-rank w"));
        fs::copy(run.scratch.path(tile), run.scratch.path("renamed.ckpt"));
        fs::copy(run.scratch.path(tile), run.scratch.path("copy.ckpt"));
        QCOMPARE(run.verify(run.open({}, "renamed.ckpt"), "copy.ckpt"), "error shape-unconfirmed w");
        for (const auto& [rank, tensors] : run.slices)
            run.scratch.write(fmt::format("flat/net_{}.ckpt", rank), checkpointProto(tensors));
        QVERIFY(run.verify(run.open({}, "flat"), tile).find("error tensor-duplicate w") != std::string::npos);
    }

    void unifiedLeftOversAreNotWhole()
    {
        const Folders run({rowsOverTwo[0], rowsOverTwo[1], {"adam_m.w", rowsOverTwo[0].layout, {4, 2}}});
        run.save("net-1_1.ckpt");
        const auto unify = [&](const std::vector<Tensor>& merged, const std::vector<Tensor>& leftOver) {
            Json map;
            for (const Tensor& tensor : merged)
                map[tensor.name] = "part0.safetensors";
            run.scratch.write("unified/param_name_map.json", jsonText({{"weight_map", map}}));
            run.scratch.write("unified/part0.safetensors", safetensors(merged));
            run.scratch.write("unified/hyper_param.safetensors", safetensors(leftOver));
        };
        const std::vector<Tensor> whole = wholeTensors(run.entries);
        unify({whole[0], whole[1]}, {run.slices.at(0)[2]});
        QCOMPARE(run.verify(run.open(), "unified"), "");
        unify({whole[1]}, {run.slices.at(0)[0]});
        QCOMPARE(run.verify(run.open(), "unified"), "error tensor-missing w");
        QCOMPARE(problemsIn(checkModel(run.open({}, "unified")).findings), "error weight-missing w");
    }

    void onlyKnownStateMayBeAbsent()
    {
        std::vector<Entry> entries = rowsOverTwo;
        for (const char* name : {"adam_m.b", "router.expert_load", "mtp.b", "mtp.w"})
            entries.push_back({name, flatLayout({2}, {-1}), {2}});
        Folders run(entries);
        for (auto& [rank, tensors] : run.slices)
            tensors.insert(tensors.end(), {{"global_step", {1}, {7}}, {"attention.scale", {1}, {2}}});
        run.save("net-1_1.ckpt");
        run.scratch.write("whole.ckpt", checkpointProto(wholeTensors(rowsOverTwo)));
        QCOMPARE(run.verify(), "error tensor-missing mtp.b mtp.w attention.scale");
        QCOMPARE(run.verify(run.open(), "whole.ckpt", {.globs = {"mtp.*", "*.scale"}}), "");
        QCOMPARE(run.verify(run.open(), "whole.ckpt", {.globs = {"*", "typo"}}),
                 "error nothing-compared, warning option-unused");
    }

    void weightsOnlyLeavesOutState()
    {
        Folders run({rowsOverTwo[0], {"adam_m.w", rowsOverTwo[0].layout, {4, 2}}});
        run.slices[1][1].values[0] = -1;
        run.save("net-1_1.ckpt");
        QCOMPARE(run.verify(), "error values-differ adam_m.w");
        QCOMPARE(run.verify(run.open(), "whole.ckpt", {.weightsOnly = true}), "");
    }

    void comparesEmptyTensors()
    {
        Folders run;
        for (auto& [rank, tensors] : run.slices)
            tensors.push_back({"empty", {0, 3}, {}});
        run.save("net-1_1.safetensors");
        QCOMPARE(run.verify(), "error tensor-missing empty");
        std::vector<Tensor> whole = wholeTensors(run.entries);
        whole.push_back({"empty", {0, 3}, {}});
        run.scratch.write("whole.safetensors", safetensors(whole));
        QCOMPARE(run.verify(run.open(), "whole.safetensors"), "");
    }

    void choosesTheStrategyFolder()
    {
        const Folders run;
        run.scratch.write("run/old_strategy/s.ckpt", strategyProto({rowsOverTwo[0]}));
        QCOMPARE(run.open().files, std::vector{run.scratch.path("run/strategy/s.ckpt")});
        fs::rename(run.scratch.path("run/strategy"), run.scratch.path("run/new_strategy"));
        const Finding ambiguous = errorOf([&] { run.open(); });
        QCOMPARE(ambiguous.code, "strategy-ambiguous");
        QVERIFY(ambiguous.message.ends_with("new_strategy, old_strategy"));
    }

    void noticesAnotherStageBesideAFile()
    {
        const Scratch scratch;
        const Path first = scratch.write("strategy_rank_0.ckpt", strategyProto({rowsOverTwo[0]}));
        scratch.write("strategy_rank_1.ckpt", strategyProto({rowsOverTwo[0]}));
        QCOMPARE(problemsIn(openModel({first}).findings), "");
        scratch.write("strategy_rank_2.ckpt", strategyProto({{"b", flatLayout({2}, {-1}), {2}, 1}}));
        const auto source = std::make_shared<const ShardedModel>(openModel({first}));
        QCOMPARE(problemsIn(checkModel(*source).findings), "warning stage-alone");
        QCOMPARE(problemsIn(
                     checkConversion({source, std::make_shared<ShardedModel>(openTarget("merged", *source))}).findings),
                 "error stage-alone");
    }

    void refusesAFileThatChangedAfterOpening()
    {
        const Folders run;
        run.save("net-1_1.ckpt");
        const ShardedModel source = run.open();
        writeFile(run.scratch.path("run/checkpoint/rank_1/net-1_1.ckpt"),
                  checkpointProto({run.slices.at(1)[1], run.slices.at(1)[0]}));
        QVERIFY(run.verify(source).starts_with("error file-changed"));
    }

    void sumsAnIntegerScalarAsMindSporeDoes()
    {
        // Python's zlib.crc32(b"n" + bytes(3)). The float below has the bits of the integer 3.
        const Folders run;
        run.scratch.write("n.safetensors",
                          safetensors({{"n", {}, {std::bit_cast<float>(3)}, "Int32"}}, {{"crc_num", "4206714668"}}));
        QCOMPARE(problemsIn(checkChecksums(run.open({}, "n.safetensors")).findings), "");
    }
};

QTEST_GUILESS_MAIN(VerdictsTest)
#include "verdicts_test.moc"
