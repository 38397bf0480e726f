#include "core/frameworks/frameworks.h"
#include "core/layout/digits.h"
#include "core/notation/notation.h"
#include "core/pairing/layout_change.h"
#include "core/report/model_text.h"
#include "core/scene/scene.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

Scene withSlides(const std::string& slides, const Path& folder = {})
{
    return parseScene(R"({"shardscope_scene": 1, "slides": [)" + slides + "]}", folder);
}

Scene reopened(const Scene& scene)
{
    return parseScene(sceneText(scene));
}

std::shared_ptr<const ShardedModel> example(const char* name)
{
    return std::make_shared<ShardedModel>(openModel({sourcePath("resources/examples") / name}));
}

/// All that a view can tell of a model's parameters.
std::string describe(const ShardedModel& model)
{
    std::string text = std::to_string(model.stages.count) + " of " + std::to_string(model.stages.devicesEach);
    for (const Parameter& parameter : model.parameters) {
        text += "\n" + parameter.name + " " + tensorTypeText(parameter.tensor) + " "
                + std::to_string(static_cast<int>(parameter.role));
        for (const StageLayout& entry : parameter.stages)
            text += " " + std::to_string(entry.stage) + ":"
                    + (entry.layout ? layoutText(*entry.layout) + "@" + std::to_string(entry.layout->mesh().firstRank())
                                    : entry.error->message)
                    + entry.written->tensorMapText();
    }
    return text;
}

} // namespace

class SceneTest : public QObject {
    Q_OBJECT

private slots:
    void keepsTheViewpointAndTheTensor()
    {
        Slide slide{
            .viewpoint = {.page = "redistribute",
                          .rank = 5,
                          .showsTarget = true,
                          .plane = std::array<Index, 2>{1, 0},
                          .planner = Planner::Collective,
                          .form = MindSporeForm::graph(true),
                          .cluster = {4, 50.5, 12.5, 0}},
            .caption = "\"Größe\"\n<b>行</b>",
            .time = 1.25,
            .plays = true,
            .shownTensor =
                ShownTensor{.name = "w",
                            .tensor = parseTensorType("bf16[8, 8]"),
                            .toShape = Shape{4, 16},
                            .source = Side::of(parseLayout("dp=2, tp=2 (tp, None) partial=dp").layout.startingAt(4)),
                            .target = {.error = Finding{.code = "c", .severity = Severity::Warning, .message = "m"}},
                            .notes = {"a note"},
                            .refusal = Finding{.code = "r", .file = "f", .parameters = {"w"}, .remedy = "do"},
                            .edited = true},
            .pageStates = {{"graph", R"({"selected":"y"})"}}};
        const Slide read = reopened({.slides = {slide}}).slides.at(0);
        QVERIFY(read.viewpoint == slide.viewpoint);
        QVERIFY(read.shownTensor == slide.shownTensor);
        QCOMPARE(read.caption, slide.caption);
        QCOMPARE(read.time, slide.time);
        QCOMPARE(read.pageStates, slide.pageStates);
        QVERIFY(read.plays);
    }

    void keepsAnyLayoutAndItsConversion()
    {
        QCOMPARE(checkProperty(100,
                               [] {
                                   const Layout from = resolve(pickMindSporeLayout(8, 2));
                                   const Layout to = resolve(pickMindSporeLayout(4, 2));
                                   const Slide slide{.shownTensor = shownTensorOf({.from = from, .to = to}, {}, "w")};
                                   const PlanRequest read =
                                       requestFor(*reopened({.slides = {slide}}).slides[0].shownTensor, {});
                                   const Plan before = makePlan({.from = from, .to = to});
                                   const Plan after = makePlan(read);
                                   require(sameOwners(read.from, from) && sameOwners(read.to, to)
                                               && before.steps.size() == after.steps.size()
                                               && before.error == after.error,
                                           layoutText(from) + " to " + layoutText(to));
                               }),
                 "");
    }

    void keepsModelsWithTheirStagesAndFaults()
    {
        for (const char* name : {"llama/train.json", "broken/strategy.json"}) {
            const Slide slide{.source = example(name), .target = example("llama/infer.json")};
            const Slide read = reopened({.slides = {slide}}).slides.at(0);
            QCOMPARE(describe(*read.source), describe(*slide.source));
            QCOMPARE(describe(*read.target), describe(*slide.target));
            std::vector<Finding> findings = slide.source->findings;
            for (Finding& finding : findings)
                finding.file = name;
            QCOMPARE(read.source->findings, findings);
            QCOMPARE(read.source->mindspore->operators.size(), slide.source->mindspore->operators.size());
            QVERIFY(read.source->files.empty());
        }
    }

    void aSavedTargetKeepsItsOwnLayoutsWhenAShapeIsGiven()
    {
        const Scratch scratch;
        const auto model = [&](const Entry& entry) {
            return std::make_shared<ShardedModel>(
                openModel({scratch.write("s.ckpt", strategyProto({entry}, {.merged = true}))}));
        };
        for (const Index stage : {0, 1}) {
            const Slide slide{.source = model({"w", flatLayout({2}, {0, -1})}),
                              .target = model({"w", flatLayout({2}, {-1, 0}), {}, stage})};
            const Slide read = reopened({.slides = {slide}}).slides.at(0);
            const Layout to = layoutChangeOf(*read.source, *read.target, "w", {}, Shape{4, 4}).request.to;
            QCOMPARE(regionText(*Sharding(to, {4, 4}).regionOf(2 * stage + 1)), "[0:4, 2:4]");
        }
    }

    void keepsGroupsOperatorLayoutsAndTheFormat()
    {
        const Scratch scratch;
        scratch.write("groups.pb", groupInfo({1, 3}, {0, 1}));
        scratch.write("operators.json", R"({"current_stage": 0,
            "parallel_strategy_item": {"MatMul-op0": {"stage": 0, "parallel_strategy": [[2, 1], [1, 2]]}},
            "parallel_out_strategy_item": {"MatMul-op0": {"stage": 0, "parallel_strategy": [[2, 2]]}},
            "parallel_layout_value_item": {"Add-op1": {"0": {"dev_matrix": [2, 4, 2], "tensor_map": [[2, 0], [1]],
                "alias_name": ["a", "b", "interleaved_parallel"], "interleaved_parallel": true}}}})");
        const Slide slide{.source = std::make_shared<ShardedModel>(openModel({scratch.path()}))};
        const ShardedModel read = *reopened({.slides = {slide}}).slides.at(0).source;
        QCOMPARE(summaryText(read), "at least 8 devices, 2 operators, 2 groups");
        QCOMPARE(strategyText(read.mindspore->operators[0]), "in 0: [[2, 0], [1]] on [2, 4, 2], interleaved");
        QCOMPARE(read.mindspore->operators[0].layouts[0].axisNames.at(1), "b");
        QCOMPARE(strategyText(read.mindspore->operators[1]), "((2, 1), (1, 2)); out ((2, 2))");
        QVERIFY(read.mindspore->groups == (std::vector<RankGroup>{{"2-123", {1, 3}}, {"", {0, 1}, true}}));
        QCOMPARE(read.mindspore->format, StrategyFormat::Groups);
    }

    void knowsAFlattenedMapFromAScene()
    {
        const Scratch scratch;
        const Entry entry{"w", {.devMatrix = {2, 2}, .tensorMap = {{0, 1}}, .nested = true}, {8}};
        const Scene scene{.slides = {{.source = std::make_shared<ShardedModel>(
                                          openModel({scratch.write("s.json", strategyJson({entry}))}))}}};
        // Release 0.1 saved a sentence instead of the key.
        const std::string released =
            QByteArray::fromStdString(sceneText(scene))
                .replace(
                    R"("may_be_flattened":true)",
                    R"("notes":["The map may be flattened: JSON writes a dimension with several axes as several dimensions."])")
                .toStdString();
        QVERIFY(released != sceneText(scene));
        for (const Scene& read : {reopened(scene), parseScene(released)}) {
            const Parameter& parameter = read.slides.at(0).source->parameters.at(0);
            QVERIFY(parameter.mayBeFlattened);
            QCOMPARE(parameter.allNotes().size(), 1);
        }
    }

    void keepsRealPipelines()
    {
        REQUIRE_SHARED();
        for (const char* run : {"pipeline_opt", "nested", "nested_json", "uneven", "lost_stage"}) {
            const Slide slide{
                .source = std::make_shared<ShardedModel>(openModel({sharedPath("samples/runs") / run / "strategy"}))};
            QCOMPARE(describe(*reopened({.slides = {slide}}).slides.at(0).source), describe(*slide.source));
        }
    }

    /// The file is never written again: whatever changes, a scene saved in version 1 must open.
    void readsVersionOne()
    {
        QVERIFY(isSceneFile(dataPath("scene-version-1.json")));
        QVERIFY(!isSceneFile(sourcePath("resources/examples/llama/train.json")) && !isSceneFile(dataPath("absent")));
        const Scene scene = readScene(dataPath("scene-version-1.json"));
        const Slide& slide = scene.slides.at(0);
        QCOMPARE(slide.time, 1.5);
        QCOMPARE(slide.viewpoint.cluster.devicesPerHost, 4);
        QCOMPARE(describe(*slide.source), "2 of 4\n"
                                          "bad [8] 0 0:no such axis[7]\n"
                                          "head f16[8, 8] 0 1:dp=2, tp=2 (tp, None)@4[0, -1]");
        const Plan plan = makePlan(requestFor(*slide.shownTensor, slide.viewpoint));
        QCOMPARE(plan.planner, Planner::Direct);
        QCOMPARE(plan.sourceFirstRank, 4);
        QCOMPARE(regionText(*plan.target.regionOf(slide.viewpoint.rank)), "[0:8, 4:8]");
        // The slides share the model that the first one brings.
        QCOMPARE(scene.slides.at(1).source, slide.source);
    }

    void slidesInheritAllButTheirWordsAndTime()
    {
        const Scene scene = withSlides(R"json(
            {"caption": "a", "step": 1, "play": true, "rank": 1, "layout": "x=2 (x)", "target": "x=2 (None)"},
            {"page": "Redistribute"},
            {"target": null, "open": "../model.json", "open_target": "merged"})json",
                                       "/lessons/one");
        const Slide& second = scene.slides.at(1);
        QVERIFY(second.caption.empty() && second.time == 0 && !second.plays);
        QVERIFY(second.shownTensor == scene.slides[0].shownTensor && second.viewpoint.rank == 1);
        QCOMPARE(scene.slides.at(2).viewpoint.page, "redistribute");
        QVERIFY(scene.slides[2].shownTensor->target == Side());
        QCOMPARE(scene.slides[2].sourceFile.string() + " " + scene.slides[2].targetFile, "/lessons/model.json merged");
        // Written out, a slide must not inherit what it had dropped.
        const Slide third = reopened(scene).slides.at(2);
        QVERIFY(third.shownTensor == scene.slides[2].shownTensor && third.sourceFile == scene.slides[2].sourceFile);
    }

    void panelsStayWithTheirPageAndTextSlidesPassEverythingOn()
    {
        const Scene scene = withSlides(R"json(
            {"title": "a", "page": "redistribute", "layout": "x=2 (x)", "panels": ["steps"], "play": 1.5, "cover": true},
            {"page": "text", "caption": "b"}, {}, {"page": "layout", "expect": "c", "mark": "d"}, {"layout": null})json");
        for (const Scene& each : {scene, reopened(scene)}) {
            const std::vector<Slide>& slides = each.slides;
            QVERIFY(slides[0].title == "a" && slides[0].until == 1.5 && slides[0].isCover);
            QVERIFY(slides[1].isText() && slides[1].caption == "b" && slides[4].isText());
            QVERIFY(slides[2].viewpoint.page == "redistribute" && slides[2].panels == slides[0].panels);
            QVERIFY(slides[2].title.empty() && !slides[2].plays && !slides[2].isCover);
            QVERIFY(slides[3].panels.empty() && slides[3].expected == "c" && slides[3].viewpoint.mark == "d");
        }
    }

    void aLessonThatIsSavedElsewhereStillFindsItsFiles()
    {
        const Scratch scratch;
        const Path path = scratch.write("a/lesson.json", R"({"shardscope_scene": 1, "next": "two.json", "slides": [
            {"open": "run.json", "open_target": "merged"}, {"open": "bundled:graphs/PReLU.json", "open_target": null}]})");
        saveScene(scratch.path("copy.json"), readScene(path));
        QVERIFY(readText(scratch.path("copy.json")).find(R"("open": "a/run.json")") != std::string::npos);
        const Scene copy = readScene(scratch.path("copy.json"));
        QCOMPARE(copy.next, scratch.path("a/two.json"));
        QCOMPARE(copy.slides[0].targetFile + ' ' + copy.slides[1].sourceFile.string(),
                 "merged bundled:graphs/PReLU.json");
    }

    void readsAFileAsEditorsSaveIt()
    {
        const std::string clean = readText(sourcePath("tests/data/release-0.1/lesson.json"));
        std::string windows = "\xEF\xBB\xBF";
        for (const char letter : clean)
            windows += letter == '\n' ? "\r\n" : std::string(1, letter);
        QCOMPARE(sceneText(parseScene(windows)), sceneText(parseScene(clean)));
    }

    void namesWhatIsWrong_data()
    {
        QTest::addColumn<QString>("slide");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* slide, const char* message) { QTest::newRow(slide) << slide << message; };
        row("3", "it must be an object");
        row(R"({"captoin": ""})", "\"captoin\" is not a key of a slide");
        row(R"({"caption": 1})", "caption must be");
        row(R"({"play": "yes"})", "play must be true or false");
        row(R"({"step": 2, "play": 1})", "the step to stop at, which is after step 2");
        row(R"({"panels": "devices"})", "panels must be");
        row(R"({"step": -1})", "step must be a number from 0 up");
        row(R"({"rank": -1})", "rank is -1");
        row(R"({"planner": "best"})", "it must be mindspore, collective or direct");
        row(R"({"side": "left"})", "it must be source, target, both or training");
        row(R"({"plane": [0]})", "plane must list two different dimensions");
        row(R"({"plane": [-1, 0]})", "plane must list two different dimensions");
        row(R"({"cluster": {"host_speed": 0}})", "host_speed must be a number from 0.1 up");
        row(R"({"cluster": 8})", "cluster must be an object");
        row(R"({"pages": []})", "pages must be an object");
        row(R"json({"target": "x=2 (x)"})json", "target needs layout");
        row(R"({"open_target": "merged"})", "open_target needs open");
        row(R"json({"layout": "x=2 (y)"})json", "layout: the mesh has no axis \"y\"");
        row(R"json({"layout": "x=2 (x)", "tensor": "f7[2]"})json", "tensor: ");
        row(R"json({"layout": "x=2 (x)", "to_shape": [0]})json", "sizes must be positive");
        row(R"({"layout": {"stages": 1024, "devices_per_stage": 2048, "layouts": []}})", "the number of devices is");
        row(R"json({"layout": {"stages": 2, "devices_per_stage": 2, "layouts": [{"first_rank": 4, "layout": "x=2 (x)"}]}})json",
            "at most one for each stage");
        row(R"({"model": {}})", "the model has no \"name\"");
    }

    void namesWhatIsWrong()
    {
        QFETCH(QString, slide);
        QFETCH(QString, message);
        const std::string complaint = errorOf([&] { withSlides("{}, " + slide.toStdString()); }).message;
        QVERIFY2(complaint.starts_with("slide 2: ") && complaint.find(message.toStdString()) != std::string::npos,
                 complaint.c_str());
    }

    void savesAModelWhoseMeshExceedsItsStage()
    {
        const Scene scene = withSlides(R"json({"name": "w", "model": {
            "name": "m", "stages": 2, "devices_per_stage": 1, "entries": [{"stage": 0, "layout": "x=2 (x)"}],
            "parameters": [{"name": "w", "tensor": "[8]", "entries": [0]}],
            "findings": [], "guess": "", "tensor_source": ""}})json");
        QVERIFY(sceneText(reopened(scene)).find(R"("degrees":null)") != std::string::npos);
    }

    void refusesOtherFiles()
    {
        QCOMPARE(errorOf([] { parseScene(R"({"shardscope_scene": 2})"); }).code, "scene-version");
        QCOMPARE(errorOf([] { parseScene("[]"); }).code, "json-wrong-type");
        QCOMPARE(errorOf([] { withSlides(""); }).message, "slides must be a list of 1 to 200 slides");
        const Scratch scratch;
        const Path cut = scratch.write("cut.json", readText(dataPath("scene-version-1.json")).substr(0, 300));
        const Finding finding = errorOf([&] { readScene(cut); });
        QCOMPARE(finding.code + " " + finding.file, "json-invalid " + cut.string());
    }
};

QTEST_APPLESS_MAIN(SceneTest)
#include "scene_test.moc"
