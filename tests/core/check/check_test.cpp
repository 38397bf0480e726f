#include "core/check/verify.h"
#include "core/frameworks/frameworks.h"
#include "tests/support/job.h"

#include <fmt/format.h>

#include <filesystem>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Ranks = std::map<Rank, std::vector<Tensor>>;

/// A healthy conversion from 2 × 2 devices to 4, which each case then changes.
struct TestJob {
    Scratch scratch;
    std::vector<Entry> source{{"w", flatLayout({2, 2}, {0, -1}), {8, 4}},
                              {"adam_m.w", flatLayout({2, 2}, {0, -1}), {8, 4}},
                              {"b", flatLayout({2, 2}, {-1}), {4}}};
    std::vector<Entry> target{{"w", flatLayout({4}, {0, -1}), {8, 4}},
                              {"adam_m.w", flatLayout({4}, {0, -1}), {8, 4}},
                              {"b", flatLayout({4}, {-1}), {4}}};
    Ranks saved = slicesOf(source);
    Ranks converted = slicesOf(target);
    bool json = false;
    /// The source's path and the target, where a case writes or names its own.
    std::string path;
    std::string targetText;
    bool useWeights = true;
    bool useTarget = true;

    void onlyStrategy() { useWeights = useTarget = false; }
    void resave() { saved = slicesOf(source); }
    void write(const std::string& name, const std::string& bytes) { path = scratch.write(name, bytes); }
    void writeFolder(const std::map<std::string, std::string>& files)
    {
        for (const auto& [name, bytes] : files)
            path = scratch.write("strategy/" + name, bytes).parent_path();
        onlyStrategy();
    }
    void setWeight(const MindSporeLayout& layout) { source[0].layout = source[1].layout = layout; }

    ShardedModel open()
    {
        if (path.empty())
            json ? write("s.json", strategyJson(source)) : write("s.ckpt", strategyProto(source));
        return openModel({path, useWeights ? std::optional(writeRanks(scratch, "saved", saved)) : std::nullopt});
    }

    ShardedModel openOther(const ShardedModel& opened) const
    {
        return openTarget(
            targetText.empty() ? scratch.write("t.json", strategyJson(target, true)).string() : targetText, opened);
    }

    ModelPair pairWith(const ShardedModel& opened) const
    {
        return {std::make_shared<ShardedModel>(opened), std::make_shared<ShardedModel>(openOther(opened))};
    }

    std::vector<Finding> findings(bool verifying)
    {
        try {
            const ShardedModel opened = open();
            if (verifying)
                return verifyConversion(
                           opened, openOutput(opened, openOther(opened), writeRanks(scratch, "converted", converted)))
                    .result.findings;
            return (useTarget ? checkConversion(pairWith(opened)) : checkModel(opened)).findings;
        } catch (const InputError& error) {
            return {error.finding};
        }
    }
};

/// `arrange` makes the job faulty if told to, and otherwise as near to that as is healthy.
struct Case {
    std::string code;
    Severity severity;
    std::vector<std::string> parameters;
    std::string figures;
    std::function<void(TestJob&, bool faulty)> arrange;
};

constexpr Severity error = Severity::Error;
constexpr Severity warning = Severity::Warning;
constexpr Severity note = Severity::Note;

Entry inStage(Index stage, const std::string& name)
{
    return {name, flatLayout({2}, {0}), {4}, stage};
}

Case ofEntry(const std::string& code, const std::string& figures, const MindSporeLayout& faulty,
             const Shape& shape = {8, 4})
{
    return {code, error, {"x"}, figures, [=](TestJob& job, bool fault) {
                job.onlyStrategy();
                job.json = true;
                job.source.push_back(fault ? Entry{"x", faulty, shape}
                                           : Entry{"x", flatLayout({2, 2}, {1, 0}), {8, 4}});
            }};
}

Case ofBytes(const std::string& code, const std::string& figures,
             const std::function<std::string(const TestJob&)>& bytes)
{
    return {code, error, {}, figures, [=](TestJob& job, bool fault) {
                job.write("s.ckpt", fault ? bytes(job) : strategyProto(job.source));
            }};
}

Case ofText(const std::string& code, const std::string& figures, const std::string& text)
{
    return ofBytes(code, figures, [=](const TestJob&) { return text; });
}

Case ofEdit(const std::string& code, const std::string& figures, const std::function<void(Json&)>& edit,
            std::vector<std::string> parameters = {"b"})
{
    return {code, error, std::move(parameters), figures, [=](TestJob& job, bool fault) {
                Json file = parseJson(strategyJson(job.source));
                if (fault)
                    edit(file);
                job.write("s.json", jsonText(file));
            }};
}

MindSporeLayout with(MindSporeLayout layout, Index MindSporeLayout::* member, Index value)
{
    layout.*member = value;
    return layout;
}

MindSporeLayout manual(std::vector<Index> rows)
{
    MindSporeLayout layout = flatLayout({4}, {0, -1});
    layout.splitRows = std::move(rows);
    return layout;
}

MindSporeLayout twoAxes()
{
    return {.devMatrix = {2, 2}, .tensorMap = {{0, 1}, {-1}}, .nested = true};
}

std::vector<Case> fileCases()
{
    return {
        ofText("file-empty", "is empty", ""),
        ofText("file-encrypted", "encrypted", "\xd8\x5e\x3a\x7f...."),
        ofText("file-damaged", "record 2", "\x08\x01\x1f"),
        ofText("json-invalid", "line 1", "{\"current_stage\": 1,, }"),
        ofText("strategy-empty", "no layouts", "\x08\x01"),
        ofText("limit-exceeded", "64", "{\"a\":" + std::string(100, '[')),
        ofBytes("file-wrong-kind", "holds weights",
                [](const TestJob& job) { return checkpointProto(job.saved.at(0)); }),
        ofBytes("file-truncated", "record 7",
                [](const TestJob& job) {
                    const std::string bytes = strategyProto(job.source);
                    return bytes.substr(0, bytes.size() - 3);
                }),
        ofEdit("json-missing-key", "dev_matrix",
               [](Json& file) { file["parallel_layout_item"]["b"].erase("dev_matrix"); }),
        ofEdit("json-wrong-type", "\"x\"", [](Json& file) { file["parallel_layout_item"]["b"]["field"] = "x"; }),
        ofEdit("operator-invalid", "[3, 1]",
               [](Json& file) { file["parallel_strategy_item"]["MatMul_w"]["parallel_strategy"] = {{3, 1}}; }, {}),
        ofEdit("layout-missing", "cut short", [](Json& file) { file["parallel_layout_item"].erase("b"); }),
        {"entry-unreadable",
         error,
         {"x"},
         "no dev_matrix",
         [](TestJob& job, bool fault) {
             job.write("s.ckpt", strategyProto(job.source) + (fault ? "\x1a\x03\x0a\x01x" : ""));
         }},
        {"file-unreadable",
         error,
         {},
         "No such file",
         [](TestJob& job, bool fault) { job.path = fault ? job.scratch.path("none").string() : ""; }},
        {"strategy-not-found",
         error,
         {},
         "no strategy",
         [](TestJob& job, bool fault) {
             job.writeFolder({{"notes.txt", "hello"},
                              {fault ? "net_rank_0-1_10.ckpt" : "a.ckpt",
                               fault ? checkpointProto(job.saved[0]) : strategyProto(job.source)}});
         }},
        {"strategy-old",
         warning,
         {},
         "1.2.0",
         [](TestJob& job, bool fault) { job.write("s.ckpt", strategyProto(job.source, {.optimizerFields = !fault})); }},
        {"strategy-overwritten",
         note,
         {},
         "above 2",
         [](TestJob& job, bool fault) {
             job.write("s.ckpt", strategyProto(job.source, {.saveCounter = fault ? 4 : 2}));
         }},
        {"suffix-wrong",
         error,
         {},
         "is JSON",
         [](TestJob& job, bool fault) { job.write(fault ? "s.ckpt" : "s.json", strategyJson(job.source)); }},
        {"formats-mixed",
         warning,
         {},
         "different format",
         [](TestJob& job, bool fault) {
             job.writeFolder(
                 {{"r_0.ckpt", strategyProto(job.source)},
                  {fault ? "r_1.json" : "r_1.ckpt", fault ? strategyJson(job.source) : strategyProto(job.source)}});
         }},
        {"ranks-disagree",
         error,
         {"b"},
         "1 entry of stage 0",
         [](TestJob& job, bool fault) {
             const std::string first = strategyProto(job.source);
             job.source[2].layout = flatLayout({4}, {fault ? 0 : -1});
             job.writeFolder({{"rank_0.ckpt", first}, {"rank_1.ckpt", strategyProto(job.source)}});
         }},
        {"stage-missing",
         error,
         {},
         "stage 1",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.write("s.ckpt", strategyProto({inStage(0, "a"), inStage(fault ? 2 : 1, "c")}, {.merged = true}));
         }},
        {"stage-alone",
         warning,
         {},
         "only stage 1",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.source = {inStage(fault ? 1 : 0, "a")};
         }},
        {"stage-unrecorded",
         warning,
         {},
         "claim stage 0",
         [](TestJob& job, bool fault) {
             job.writeFolder({{"rank_0.ckpt", strategyProto({inStage(0, "a")})},
                              {"rank_2.ckpt", strategyProto({inStage(fault ? 0 : 1, "c")})}});
         }},
        {"group-beyond-devices",
         error,
         {},
         "0, 4",
         [](TestJob& job, bool fault) {
             job.writeFolder(
                 {{"s.ckpt", strategyProto(job.source)}, {"group.pb", groupInfo({0, fault ? 4 : 2}, {0, 2})}});
         }},
    };
}

std::vector<Case> entryCases()
{
    return {
        ofEntry("map-out-of-range", "axis 2", flatLayout({2, 2}, {2, -1})),
        ofEntry("map-axis-repeated", "axis 0 twice", flatLayout({2, 2}, {0, 0})),
        ofEntry("map-length-mismatch", "1 dimension", flatLayout({2, 2}, {0})),
        ofEntry("mesh-invalid", "size 0", flatLayout({4, 0}, {1, -1})),
        ofEntry("size-indivisible", "7 rows", flatLayout({2, 2}, {0, -1}), {7, 4}),
        ofEntry("device-count-mixed", "8 devices", flatLayout({8}, {0, -1})),
        ofEntry("opt-shard-invalid", "size 3", flatLayout({4}, {-1, -1}).withOptimizerShards(3)),
        ofEntry("field-invalid", "-2", with(flatLayout({4}, {0, -1}), &MindSporeLayout::field, -2)),
        ofEntry("manual-split-invalid", "3 blocks", manual({2, 2, 4})),
        {"name-duplicate",
         error,
         {"b"},
         "different layouts",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.source.push_back({fault ? "b" : "c", flatLayout({4}, {0})});
         }},
        {"name-has-dash",
         warning,
         {"a-b"},
         "\"-\"",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.source[2].name = fault ? "a-b" : "a_b";
         }},
        {"merged-twice",
         error,
         {"0-a"},
         "two stage prefixes",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.write("s.ckpt", strategyProto({inStage(0, fault ? "0-a" : "a")}, {.merged = true}));
         }},
        {"mesh-empty",
         warning,
         {"a"},
         "up to 2.5",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.source = {{"a", flatLayout(Shape(fault ? 0 : 1, 1), {-1})}};
         }},
        {"opt-shard-step",
         warning,
         {"w", "adam_m.w"},
         "step is 1",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.setWeight(
                 with(job.source[0].layout.withOptimizerShards(-1), &MindSporeLayout::optShardStep, fault ? 1 : 2));
         }},
        {"state-differs",
         warning,
         {"adam_m.w"},
         "1×2 slices",
         [](TestJob& job, bool fault) {
             job.onlyStrategy();
             job.source[1].layout = fault ? flatLayout({2, 2}, {-1, 0}) : flatLayout({2, 1, 2}, {0, 1});
         }},
    };
}

std::vector<Case> weightCases()
{
    const auto drop = [](std::vector<Tensor>& tensors, const std::string& name) {
        std::erase_if(tensors, [&](const Tensor& tensor) { return tensor.name == name; });
    };
    const auto addGradients = [](TestJob& job) {
        job.setWeight(job.source[0].layout.withOptimizerShards(-1));
        job.source.push_back({"accu_grads.w", job.source[0].layout, {8, 4}});
        job.targetText = "merged";
        job.resave();
    };
    return {
        {"weights-not-found",
         error,
         {},
         "no weight files",
         [](TestJob& job, bool fault) {
             job.scratch.write("saved/log.txt", "");
             if (fault)
                 job.saved.clear();
         }},
        {"rank-file-missing",
         error,
         {},
         "rank 3 of 4",
         [](TestJob& job, bool fault) { job.saved.erase(fault ? 3 : -1); }},
        {"slice-missing",
         error,
         {"w", "adam_m.w"},
         "[4:8, 0:4]",
         [](TestJob& job, bool fault) {
             job.saved.erase(fault ? 1 : -1);
             job.saved.erase(fault ? 3 : -1);
         }},
        {"ranks-beyond-devices",
         error,
         {"late"},
         "rank 4",
         [](TestJob& job, bool fault) {
             if (fault)
                 job.saved[4] = {{"late", {2}, {1, 2}}};
         }},
        {"steps-disagree",
         error,
         {},
         "step 20",
         [](TestJob& job, bool fault) {
             writeRanks(job.scratch, "saved", fault ? Ranks{{1, job.saved[1]}} : Ranks(), "net-1_20.ckpt");
         }},
        {"steps-several",
         note,
         {},
         "net-1_20.ckpt",
         [](TestJob& job, bool fault) {
             writeRanks(job.scratch, "saved", fault ? job.saved : Ranks(), "net-1_20.ckpt");
         }},
        {"step-not-newest",
         error,
         {"b", "w", "adam_m.w"},
         "takes net-1_9.ckpt rather than net-1_10.ckpt",
         [](TestJob& job, bool fault) {
             writeRanks(job.scratch, "saved", fault ? job.saved : Ranks(), "net-1_9.ckpt");
         }},
        {"containers-mixed",
         error,
         {},
         "both",
         [](TestJob& job, bool fault) {
             writeRanks(job.scratch, "saved", fault ? job.saved : Ranks(), "net-1_10.safetensors");
         }},
        {"slice-shape-wrong",
         error,
         {"w", "adam_m.w"},
         "[2, 4], one of 4 slices",
         [](TestJob& job, bool fault) {
             job.json = true;
             job.saved = slicesOf(fault ? job.target : job.source);
         }},
        {"type-differs",
         error,
         {"b"},
         "rank 2 holds i32",
         [](TestJob& job, bool fault) { job.saved[2][2].type = fault ? "Int32" : "Float32"; }},
        {"samples-contradict-layout",
         error,
         {"w"},
         "ranks 0 and 2 should hold the same slice",
         [](TestJob& job, bool fault) { job.saved = slicesOf(fault ? job.target : job.source); }},
        {"weight-missing",
         error,
         {"b"},
         "no tensor",
         [=](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.saved)
                 drop(tensors, fault ? "b" : "");
         }},
        {"state-not-saved",
         note,
         {"adam_m.w"},
         "training state",
         [=](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.saved)
                 drop(tensors, fault ? "adam_m.w" : "");
         }},
        {"redundancy-removed",
         error,
         {"b"},
         "refuses",
         [=](TestJob& job, bool fault) { drop(job.saved[0], fault ? "b" : ""); }},
        {"weights-whole",
         error,
         {"w", "adam_m.w"},
         "integrated_save",
         [](TestJob& job, bool fault) {
             // Slices that are all zeros are equal on every rank as well.
             for (auto& [rank, tensors] : job.saved) {
                 for (const std::size_t at : {0, 1})
                     tensors[at] = fault ? wholeTensorOf(job.source[at])
                                         : Tensor{tensors[at].name, {4, 4}, std::vector<float>(16)};
             }
         }},
        {"weight-unlisted",
         error,
         {"frozen"},
         "[1, 2]",
         [](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.saved)
                 tensors.push_back(fault ? Tensor{"frozen", {1, 2}, {1, static_cast<float>(rank >> 1)}}
                                         : Tensor{"global_step", {1}, {7}});
         }},
        {"weight-replicated",
         note,
         {"frozen"},
         "no layout",
         [](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.saved)
                 tensors.push_back(fault ? Tensor{"frozen", {1, 2}, {1, 2}} : Tensor{"global_step", {}, {7}});
         }},
        {"gradients-unsharded",
         error,
         {"accu_grads.w"},
         "too many rows",
         [=](TestJob& job, bool fault) {
             addGradients(job);
             std::vector<Entry> held = job.source;
             held.back().layout = held.back().layout.withOptimizerShards(fault ? 0 : -1);
             job.saved = slicesOf(held);
         }},
        {"gradients-maybe-unsharded",
         note,
         {"accu_grads.w"},
         "by default",
         [=](TestJob& job, bool fault) {
             addGradients(job);
             job.useWeights = !fault;
         }},
    };
}

std::vector<Case> conversionCases()
{
    const auto ofSource = [](const std::string& code, const std::string& figures, const MindSporeLayout& faulty,
                             const MindSporeLayout& healthy) {
        return Case{code, error, {"w", "adam_m.w"}, figures, [=](TestJob& job, bool fault) {
                        job.setWeight(fault ? faulty : healthy);
                        job.source[2].layout = flatLayout(healthy.devMatrix, {-1});
                        job.resave();
                    }};
    };
    const MindSporeLayout sharded = flatLayout({2, 2}, {0, -1}).withOptimizerShards(-1);
    return {
        ofSource("convert-axis-order", "2.7 and 2.10", flatLayout({2, 2, 2}, {0, 1}).withOptimizerShards(-1),
                 flatLayout({2, 2, 2}, {1, 0}).withOptimizerShards(-1)),
        ofSource("convert-field", "field of 2", with(flatLayout({4}, {0, -1}), &MindSporeLayout::field, 2),
                 flatLayout({4}, {0, -1})),
        ofSource("convert-manual-split", "[1, 3, 2, 2]", manual({1, 3, 2, 2}), manual({2, 2, 2, 2})),
        ofSource("convert-opt-shard", "step is 1", with(sharded, &MindSporeLayout::optShardStep, 1), sharded),
        {"convert-device-counts",
         error,
         {"b"},
         "4 to 6",
         [](TestJob& job, bool fault) {
             job.source = {job.source[2]};
             job.target = {{"b", flatLayout({fault ? 6 : 8}, {-1}), {4}}};
             job.resave();
         }},
        {"convert-single-device-stages",
         error,
         {"c"},
         "target rank 1",
         [](TestJob& job, bool fault) {
             job.source = {inStage(0, "a"), {"c", flatLayout({2}, {fault ? -1 : 0}), {4}}};
             job.target = {{"a", flatLayout({1}, {-1}), {4}}, {"c", flatLayout({1}, {-1}), {4}, 1}};
             job.resave();
         }},
        {"map-flattened",
         error,
         {"w", "adam_m.w"},
         "[0, 1, -1]",
         [](TestJob& job, bool fault) {
             job.setWeight(twoAxes());
             job.resave();
             job.json = fault;
         }},
        {"map-maybe-flattened",
         warning,
         {"w", "adam_m.w"},
         "look flattened",
         [](TestJob& job, bool fault) {
             job.setWeight(fault ? twoAxes() : flatLayout({2, 2}, {1, 0}));
             job.json = true;
             job.useWeights = false;
             job.targetText = "merged";
         }},
        {"shape-differs",
         error,
         {"b"},
         "[4], but the target has shape [8]",
         [](TestJob& job, bool fault) { job.target[2].shape = {fault ? 8 : 4}; }},
        {"only-in-source",
         error,
         {"w"},
         "one rank's slice",
         [](TestJob& job, bool fault) { job.target.erase(job.target.begin(), job.target.begin() + (fault ? 2 : 0)); }},
        {"only-in-target",
         error,
         {"x"},
         "leaves them out",
         [](TestJob& job, bool fault) {
             if (fault)
                 job.target.push_back({"x", flatLayout({4}, {0}), {4}});
         }},
        {"state-only-in-source",
         note,
         {"adam_m.w"},
         "without converting",
         [](TestJob& job, bool fault) {
             job.target.erase(job.target.begin() + 1, job.target.begin() + (fault ? 2 : 1));
         }},
        {"state-only-in-target",
         note,
         {"adam_v.w"},
         "has none",
         [](TestJob& job, bool fault) {
             if (fault)
                 job.target.push_back({"adam_v.w", job.target[0].layout, {8, 4}});
         }},
        {"degrees-invalid",
         error,
         {},
         "ep=2 needs experts",
         [](TestJob& job, bool fault) { job.targetText = fault ? "ep=2" : " DP = 1 , tp=4 "; }},
        {"guess-unsound",
         warning,
         {"w", "adam_m.w"},
         "no tensor parallelism",
         [](TestJob& job, bool fault) {
             job.setWeight(flatLayout({4}, {-1, -1}));
             job.resave();
             job.targetText = fault ? "dp=2,tp=2" : "dp=2";
         }},
        {"guess-stages-uneven",
         warning,
         {},
         "3 layers",
         [](TestJob& job, bool fault) {
             job.source = {inStage(0, "h.0.w"), inStage(0, "h.1.w"), inStage(0, "h.2.w")};
             job.resave();
             job.targetText = fault ? "pp=2" : "pp=3";
         }},
    };
}

std::vector<Case> verifyCases()
{
    return {
        {"values-differ",
         error,
         {"w"},
         "rank 2 holds [4:6, 0:4] and has -1 at [5, 1]",
         [](TestJob& job, bool fault) {
             if (fault)
                 job.converted[2][0].values[5] = -1;
         }},
        {"rows-reordered",
         error,
         {"w"},
         "in another order: rank 1",
         [](TestJob& job, bool fault) { std::swap(job.converted[1][0], job.converted[fault ? 3 : 1][0]); }},
        {"values-misplaced",
         error,
         {"w"},
         "in other places",
         [](TestJob& job, bool fault) {
             std::swap(job.converted[0][0].values[0], job.converted[0][0].values[fault ? 1 : 0]);
         }},
        {"replicas-differ",
         error,
         {"w"},
         "rank 3 holds [4:8, 0:4] and has -1 at [4, 0], where its replica, rank 1,",
         [](TestJob& job, bool fault) {
             if (fault)
                 job.saved[3][0].values[0] = -1;
         }},
        {"replicas-differ",
         error,
         {"b"},
         "replicas of the target disagree: rank 0",
         [](TestJob& job, bool fault) { job.converted[0][2].values[3] += fault ? 1 : 0; }},
        {"tensor-missing",
         error,
         {"b"},
         "on rank 1",
         [](TestJob& job, bool fault) { job.converted[1].resize(fault ? 2 : 3); }},
        {"slice-shape-wrong",
         error,
         {"w", "adam_m.w"},
         "one of 2 slices",
         [](TestJob& job, bool fault) { job.converted = slicesOf(fault ? job.source : job.target); }},
        {"values-differ",
         error,
         {"scales"},
         "at [1]",
         [](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.saved)
                 tensors.push_back({"scales", {2}, {1, 2}, "FutureFloat32"});
             for (auto& [rank, tensors] : job.converted)
                 tensors.push_back({"scales", {2}, {1, fault ? 3.F : 2.F}, "FutureFloat32"});
         }},
        {"type-differs",
         error,
         {"b"},
         "i32[4]",
         [](TestJob& job, bool fault) {
             for (auto& [rank, tensors] : job.converted)
                 tensors[2].type = fault ? "Int32" : "Float32";
         }},
    };
}

std::string listed(const std::vector<Finding>& findings)
{
    std::string text;
    for (const Finding& finding : findings)
        text += fmt::format("{} {} [{}]: {}\n", nameOf(finding.severity), finding.code,
                            fmt::join(finding.parameters, " "), finding.message);
    return text;
}

/// Returns what went wrong, so that one run shows all failures.
std::string failuresOf(const std::vector<Case>& cases, bool verifying = false)
{
    const std::string manualText = readText(sourcePath("docs/findings.md"));
    std::string failures;
    for (const Case& test : cases) {
        TestJob healthy;
        test.arrange(healthy, false);
        if (const auto noise = healthy.findings(verifying); !noise.empty())
            failures += fmt::format("the healthy twin of {} gives {}", test.code, listed(noise));
        TestJob faulty;
        test.arrange(faulty, true);
        const std::vector<Finding> findings = faulty.findings(verifying);
        const auto found = std::ranges::find(findings, test.code, &Finding::code);
        if (found == findings.end() || found->severity != test.severity || found->parameters != test.parameters
            || found->message.find(test.figures) == std::string::npos || found->remedy.empty())
            failures += fmt::format("expected {} with \"{}\" and a remedy, but got {}\n", test.code, test.figures,
                                    listed(findings));
        if (manualText.find("`" + test.code + "`") == std::string::npos)
            failures += test.code + " is not in the manual\n";
    }
    return failures;
}

} // namespace

#define VERIFY_CASES(...)                                                                                              \
    do {                                                                                                               \
        const std::string failures = failuresOf(__VA_ARGS__);                                                          \
        QVERIFY2(failures.empty(), failures.c_str());                                                                  \
    } while (false)

class CheckTest : public QObject {
    Q_OBJECT

private slots:
    void files() { VERIFY_CASES(fileCases()); }
    void entries() { VERIFY_CASES(entryCases()); }
    void weights() { VERIFY_CASES(weightCases()); }
    void conversions() { VERIFY_CASES(conversionCases()); }
    void values() { VERIFY_CASES(verifyCases(), true); }

    void aMissingFileNamesItsStandInAndMattersOnlyIfRead()
    {
        TestJob job;
        job.saved.erase(3);
        job.targetText = "merged";
        const std::vector<Finding> findings = job.findings(false);
        QCOMPARE(findings.size(), 1);
        QCOMPARE(findings[0].severity, warning);
        QVERIFY(findings[0].remedy.ends_with("for rank 3, copy the file of rank 1."));
    }

    void testsChecksums()
    {
        // Python's zlib.crc32 of the record, and of the name followed by the values.
        const std::vector<Tensor> tensors{{"b", {4}, {1, 2, 3, 4}}};
        const std::string trailer = "crc_num" + std::string(6, '\0') + "\xb7\x4b\x8b\x6f";
        for (std::string bytes :
             {checkpointProto(tensors) + trailer, safetensors(tensors, {{"crc_num", "153774453"}})}) {
            TestJob job;
            job.useWeights = false;
            const auto findings = [&] {
                ShardedModel model = job.open();
                attachCheckpoint(model, job.scratch.write("w", bytes));
                return checkChecksums(model).findings;
            };
            QCOMPARE(listed(findings()), "");
            bytes[bytes.find(bytesOf({2}))] = 1;
            QCOMPARE(findings().at(0).code, "checksum-wrong");
        }
    }

    void saysWhatItCannotCheck()
    {
        TestJob job;
        job.useWeights = false;
        job.target[0].layout = flatLayout({4}, {-1, 0});
        const std::string text =
            fmt::format("{}", fmt::join(checkConversion(job.pairWith(job.open())).notChecked, "\n"));
        for (const char* words : {"safetensors package 0.8.0", "Pass --weights"})
            QVERIFY2(text.find(words) != std::string::npos, words);
    }

    void verifyCanBeCancelled()
    {
        TestJob job;
        const ShardedModel source = job.open();
        std::stop_source stop;
        const Progress progress{.listener =
                                    [&](std::string_view what, double) {
                                        if (what.starts_with("Comparing"))
                                            stop.request_stop();
                                    },
                                .stop = stop.get_token()};
        QVERIFY_THROWS_EXCEPTION(Cancelled, verifyConversion(source,
                                                             openOutput(source, job.openOther(source),
                                                                        writeRanks(job.scratch, "out", job.converted)),
                                                             byName, {}, progress));
    }
};

QTEST_GUILESS_MAIN(CheckTest)
#include "check_test.moc"
