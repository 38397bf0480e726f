#include "core/formats/strategy_file.h"
#include "core/layout/digits.h"
#include "core/repair/editing.h"
#include "core/repair/repair.h"
#include "core/repair/saved_strategy.h"
#include "core/scene/scene.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const Path broken = sourcePath("resources/examples/broken/strategy.json");

std::string titlesOf(const Repair& repair, std::string_view name)
{
    std::string titles;
    for (const Diagnosis& diagnosis : repair.open) {
        for (const Fix& fix : diagnosis.fixes)
            titles += diagnosis.parameter.name == name ? fix.title + ". " : "";
    }
    return titles;
}

const Layout& layoutIn(const Repair& repair, std::string_view name)
{
    return *repair.model->find(name)->stages.front().layout;
}

/// The weights of `truth`, with the strategy `stated`.
Repair repairOf(const Scratch& scratch, const std::vector<Entry>& truth, const std::vector<Entry>& stated,
                bool shapes = true)
{
    return repairStrategy(
        {scratch.write(shapes ? "s.json" : "s.ckpt", shapes ? strategyJson(stated) : strategyProto(stated)),
         writeRanks(scratch, "weights", slicesOf(truth))});
}

/// Everything that a file says, in one order.
Json contentOf(const Path& path)
{
    const StrategyFile file = parseStrategyFile(readText(path));
    Json content{{"counter", file.saveCounter}};
    for (const OperatorStrategy& op : file.operators)
        content["operators"][fmt::format("{} {}", op.stage, op.name)] = op.strategy;
    for (const LayoutRecord& record : file.layouts) {
        const MindSporeLayout& written = *record.entry->written;
        content["layouts"][record.name] = {
            written.devMatrix,    written.tensorMap,          written.nested,
            written.optShardStep, written.optShardSize,       written.field,
            written.splitRows,    record.entry->splitOffsets, record.entry->shape.value_or(Shape())};
    }
    return content;
}

} // namespace

class RepairTest : public QObject {
    Q_OBJECT

private slots:
    void listsFixesAndPicksNoneWithoutEvidence()
    {
        const Repair repair = repairStrategy({broken});
        QVERIFY(repair.model->changes.empty());
        QCOMPARE(titlesOf(repair, "embedding.weight"),
                 "Cut the columns by ax0. Keep it whole. Pad the rows to 50,260. ");
        QCOMPARE(titlesOf(repair, "block.down.weight"),
                 "Cut the columns by ax0. Cut the columns by ax1. Keep it whole. ");
        QCOMPARE(titlesOf(repair, "adam_m.block.up.weight"),
                 "Lay the state out like its weight. Lay the weight out like this state. ");
        const Diagnosis& table = repair.open.back();
        QCOMPARE(table.fixes[0].bytesPerDevice, 50257.0 * 192 * 4);
        QVERIFY(!table.fixes[2].edit);
    }

    void theStateShowsItsWeightsLayout()
    {
        const Scratch scratch;
        const auto repaired = [&](const Shape& ofWeight, const Shape& ofFirst, const Shape& ofSecond) {
            const std::vector<Entry> entries{{"w", flatLayout({2, 4}, ofWeight), {8, 8}},
                                             {"adam_m.w", flatLayout({2, 4}, ofFirst), {8, 8}},
                                             {"adam_v.w", flatLayout({2, 4}, ofSecond), {8, 8}}};
            return repairStrategy({scratch.write("s.json", strategyJson(entries))});
        };
        QCOMPARE(layoutIn(repaired({-1, 5}, {-1, 1}, {-1, 1}), "w").written()->tensorMapText(), "[-1, 1]");
        QCOMPARE(layoutIn(repaired({0, -1}, {-1, 0}, {0, -1}), "adam_m.w").written()->tensorMapText(), "[0, -1]");
        // The entry validly says that the rows are not cut.
        QVERIFY(repaired({-1, 5}, {0, -1}, {0, -1}).model->changes.empty());
        QVERIFY(repaired({-1, 0}, {0, -1}, {0, -1}).model->changes.empty());
    }

    void theWeightsShowTheTrueLayout()
    {
        for (const bool shapes : {true, false}) {
            const Scratch scratch;
            const std::vector<Entry> truth{{"w", flatLayout({2, 2}, {-1, 1}), {8, 8}}};
            const Repair repair = repairOf(scratch, truth, {{"w", flatLayout({2, 2}, {-1, 2}), {8, 8}}}, shapes);
            QVERIFY(!hasErrors(repair.result.findings));
            QCOMPARE(changeText(*repair.model, *repair.model->find("w")), "tensor_map [-1, 2] → [-1, 1]");
        }
    }

    void twoOrdersOfAxesAreBothListed()
    {
        const Scratch scratch;
        const std::vector<Entry> truth{{"w", flatLayout({2, 2}, {0, 1}), {8, 8}}};
        const Repair repair = repairOf(scratch, truth, {{"w", flatLayout({2, 2}, {4, 5}), {8, 8}}});
        QVERIFY(repair.model->changes.empty());
        QCOMPARE(titlesOf(repair, "w"),
                 "Cut the rows by ax0, and the columns by ax1. Cut the rows by ax1, and the columns by ax0. ");
    }

    void aStateThatTheWeightsCannotSettleIsAnError()
    {
        const Scratch scratch;
        std::vector<Entry> entries{{"w", flatLayout({2, 2}, {0, 1}), {8, 8}},
                                   {"adam_m.w", flatLayout({2, 2}, {0, 1}), {8, 8}}};
        const std::vector<Entry> truth = entries;
        entries[0].layout = flatLayout({2, 2}, {1, 0});
        const Repair repair = repairOf(scratch, truth, entries);
        QVERIFY(repair.model->changes.empty() && hasErrors(repair.result.findings));
    }

    /// The entry loses one of its statements. The true layout must be applied or listed, and no other may be applied.
    void neverAppliesAWrongLayout()
    {
        Index applied = 0;
        QCOMPARE(checkProperty(60,
                               [&] {
                                   const Shape mesh = std::vector<Shape>{{2, 2}, {2, 4}, {2, 2, 2}, {4}}[pick(0, 3)];
                                   Shape map{pick(-1, std::ssize(mesh) - 1), pick(-1, std::ssize(mesh) - 1)};
                                   map[1] = map[1] == map[0] ? -1 : map[1];
                                   const Entry truth{"w",
                                                     flatLayout(mesh, map).withOptimizerShards(pick(-1, 0)),
                                                     {16, 8 * pick(1, 2)}};
                                   Entry stated = truth;
                                   stated.layout.tensorMap[pick(0, 1)] = {9};
                                   const Scratch scratch;
                                   const Repair repair = repairOf(scratch, {truth}, {stated}, pick(0, 1) == 1);
                                   const auto isTrue = [&](const Fix& fix) {
                                       return sameOwners(fix.layout, resolve(truth.layout));
                                   };
                                   if (repair.model->changes.empty())
                                       return require(std::ranges::any_of(repair.open.at(0).fixes, isTrue),
                                                      "the true layout is listed");
                                   require(sameOwners(layoutIn(repair, "w"), resolve(truth.layout)),
                                           "the true layout is applied");
                                   ++applied;
                               }),
                 "");
        QVERIFY(applied > 30);
    }

    void aTypedLayoutTakesTheStateAlong()
    {
        OpenRequest request{broken};
        request.edits =
            parseEdits(openModel(request), {"block.*.weight = (None, ax0)", "embedding.weight=P(None, 'ax0')"});
        const Repair repair = repairStrategy(request);
        QVERIFY(repair.result.findings.empty());
        QCOMPARE(repair.model->changes.size(), 3);
        const ShardedModel model = openModel({broken});
        QCOMPARE(errorOf([&] { parseEdits(model, {"blok.*=(None, ax0)"}); }).code, "parameter-unknown");
        QCOMPARE(errorOf([&] { parseEdits(model, {"head.weight=x=2 (x, None)"}); }).code, "device-count-mixed");
    }

    void savingKeepsWhatWasNotEdited()
    {
        const Scratch scratch;
        const ShardedModel model =
            openModel({.path = broken, .edits = {{"block.down.weight", {flatLayout({2, 4}, {-1, 0})}}}});
        saveStrategy(model, scratch.path("fixed.json"));
        Json expected = parseJson(readText(broken));
        expected["parallel_layout_item"]["block.down.weight"]["tensor_map"] = {-1, 0};
        QCOMPARE(jsonText(parseJson(readText(scratch.path("fixed.json")))), jsonText(expected));
        QCOMPARE(errorOf([&] { saveStrategy(model, broken); }).code, "output-is-input");
        std::filesystem::copy(dataPath("runs/train/strategy"), scratch.path("run"));
        QCOMPARE(errorOf([&] { saveStrategy(openModel({scratch.path("run")}), scratch.path("run/new.ckpt")); }).code,
                 "output-is-input");
    }

    /// MindSpore 2.10 raises a TypeError for a list within a tensor_map.
    void jsonGetsNoNestedMap()
    {
        const Scratch scratch;
        const MindSporeLayout nested{.devMatrix = {2, 4}, .tensorMap = {{-1}, {0, 1}}, .nested = true};
        const ShardedModel model = openModel({.path = broken, .edits = {{"block.down.weight", {nested}}}});
        QCOMPARE(errorOf([&] { saveStrategy(model, scratch.path("fixed.json")); }).code, "strategy-unwritable");
        saveStrategy(model, scratch.path("fixed.ckpt"));
        QVERIFY(*openModel({scratch.path("fixed.ckpt")}).find("block.down.weight")->stages.front().written == nested);
    }

    void savingKeepsEveryRealFile()
    {
        REQUIRE_SHARED();
        const Json runs = parseJson(readText(sharedPath("samples/expected.json")))["runs"];
        for (const Json& run : runs) {
            const Scratch scratch;
            const Path file = sharedPath("samples") / run["strategy_file"].get<std::string>();
            const Path saved = scratch.path("saved" + file.extension().string());
            saveStrategy(openModel({file}), saved);
            QVERIFY2(contentOf(saved) == contentOf(file), file.c_str());
        }
        QVERIFY(runs.size() > 10);
    }

    void aSceneKeepsTheChanges()
    {
        const auto model = std::make_shared<const ShardedModel>(
            openModel({.path = broken, .edits = {{"block.down.weight", {flatLayout({2, 4}, {-1, 0})}}}}));
        const ShardedModel read = *parseScene(sceneText({.slides = {{.source = model}}})).slides[0].source;
        QCOMPARE(changeText(read, *read.find("block.down.weight")), "tensor_map [-1, 2] → [-1, 0]");
        const ShardedModel undone = editedCopy(read, {{"block.down.weight", {flatLayout({2, 4}, {-1, 2})}}});
        QVERIFY(undone.changes.empty() && !undone.find("block.down.weight")->isValid());
    }
};

QTEST_APPLESS_MAIN(RepairTest)
#include "repair_test.moc"
