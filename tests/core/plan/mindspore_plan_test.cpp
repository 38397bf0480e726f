#include "core/layout/digits.h"
#include "core/layout/unification.h"
#include "core/plan/dependencies.h"
#include "core/plan/executor.h"
#include "core/plan/mindspore/operators.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Layout flat(std::vector<Index> devMatrix, const TensorMap& tensorMap, Index shards = 0)
{
    return resolve(MindSporeLayout::flat(std::move(devMatrix), tensorMap).withOptimizerShards(shards));
}

Layout recordedLayout(const Json& recorded)
{
    MindSporeLayout written{.devMatrix = recorded["dev_matrix"],
                            .optShardStep = recorded.value("step", 0),
                            .optShardSize = recorded.value("size", 0)};
    for (const Json& entry : recorded["tensor_map"]) {
        written.nested = entry.is_array();
        written.tensorMap.push_back(entry.is_array() ? entry.get<TensorMap>() : TensorMap{entry.get<Index>()});
    }
    return resolve(written);
}

Plan planOf(Layout from, Layout to, std::optional<Shape> shape, MindSporeForm form = {},
            std::optional<Shape> toShape = {})
{
    return makePlan({.from = std::move(from),
                     .to = std::move(to),
                     .shape = std::move(shape),
                     .toShape = std::move(toShape),
                     .planner = Planner::MindSpore,
                     .form = form});
}

Plan recordedPlan(const Json& recorded, MindSporeForm form = {})
{
    const auto shapeOf = [&](const char* side) -> Shape {
        return recorded[side].value("shape", recorded.value("shape", Json()));
    };
    return planOf(recordedLayout(recorded["from"]), recordedLayout(recorded["to"]), shapeOf("from"), form,
                  shapeOf("to"));
}

std::string operatorsText(const Plan& plan, Rank rank)
{
    Json list = Json::array();
    for (const Operator& op : OperatorLists(plan).of(rank))
        list.push_back({op.name, op.arguments});
    return list.dump();
}

Array counting(const Shape& shape)
{
    Array array{shape, std::vector<double>(checkedProduct(shape))};
    std::iota(array.values.begin(), array.values.end(), 0);
    return array;
}

Shards converted(const Plan& plan)
{
    Shards shards = execute(plan, split(counting(plan.source.shape()), plan.source));
    shards.resize(plan.target.mesh().size());
    return shards;
}

bool convertsRightly(const Plan& plan)
{
    return converted(plan) == split(counting(plan.target.shape()), plan.target);
}

void compareWithRecordedTransforms(const Path& cases)
{
    for (const Json& recorded : readJsonLines(cases)) {
        const Plan plan = recordedPlan(recorded);
        const Rank rank = recorded["rank"];
        QCOMPARE(operatorsText(plan, rank), recorded["operators"].dump());
        QCOMPARE(Json(neededRanks(plan, rank)).dump(), recorded["needed_ranks"].dump());
        QCOMPARE(dependenciesOf(plan, rank).front(), neededRanks(plan, rank));
        Json stack = Json::array();
        for (const StackEntry& entry : operatorStack(plan, rank))
            stack.push_back({entry.rank, entry.position});
        QCOMPARE(stack.dump(), recorded["stack"].dump());
        QVERIFY2(plan.verified(), recorded.dump().c_str());
    }
}

Layout manual(std::vector<Index> devMatrix, const TensorMap& tensorMap, std::vector<Index> rows)
{
    MindSporeLayout written = MindSporeLayout::flat(std::move(devMatrix), tensorMap);
    written.splitRows = std::move(rows);
    return resolve(written);
}

std::vector<StepKind> kindsOf(const Plan& plan)
{
    std::vector<StepKind> kinds;
    kinds.reserve(plan.steps.size());
    for (const Step& step : plan.steps)
        kinds.push_back(step.kind);
    return kinds;
}

} // namespace

class MindSporePlanTest : public QObject {
    Q_OBJECT

private slots:
    void appliesTheMapAlgebra()
    {
        QCOMPARE(expandByNone({1, 0}, {{2, 4}, {2, 4}}), (TensorMap{1, -1, 0, -1}));
        QCOMPARE(expandByDecrease({0, 1}, {{4, 2}, {2, 2}}), (TensorMap{1, 0, 3, 2}));
        QCOMPARE(remap({0, 1, -1}, {{4, 2}, {2, 2}}), (Factors{{2, 2}, {4, 2}, {}}));
        QCOMPARE(squeeze({0, -1, -1, -1}, {128, 64, 1, 1}), (TensorMap{0, -1}));
        QCOMPARE(squeeze({-1, -1}, {1, 1}), TensorMap{-1});
        QVERIFY(withoutUnitAxes({{16, 1, 1}, {2, 0}, {16, 4}}) == (FlatLayout{{16}, {0, -1}, {16, 4}}));
        QVERIFY(refineDevices({{8, 4}, {0, 1}, {512, 1024}}, {4, 2, 2, 2})
                == (FlatLayout{{4, 2, 2, 2}, {1, 0, 3, 2}, {2, 256, 4, 256}}));
        QVERIFY(!refineDevices({{2, 3}, {0}, {6}}, {3, 2}));
        QVERIFY(!refineShape({{4}, {0}, {8}}, {2, 4}));
    }

    void unifiesLikeMindSpore()
    {
        const auto swapped = unify({{8, 4}, {1, 0}, {512, 1024}}, {{2, 16}, {0, 1}, {512, 1024}});
        QVERIFY(swapped->from == (FlatLayout{{2, 2, 2, 4}, {3, 2, 1, 0}, {2, 2, 128, 1024}}));
        QCOMPARE(swapped->to.tensorMap, (TensorMap{2, 1, 0, 3}));
        const auto reshaping = unify({{8, 4}, {1, 0}, {512, 1024}}, {{8, 4}, {0, 1}, {128, 4096}});
        QVERIFY(reshaping->from == (FlatLayout{{4, 2, 4}, {2, 1, -1, 0}, {4, 32, 4, 1024}}));
        QCOMPARE(reshaping->to.tensorMap, (TensorMap{0, -1, 2, 1}));
        QVERIFY(!unify({{2, 3}, {-1}, {6}}, {{3, 2}, {-1}, {6}}));
        QVERIFY(!unify({{2}, {-1, -1}, {4, 6}}, {{2}, {-1, -1}, {6, 4}}));
    }

    void matchesMindSporesLists() { compareWithRecordedTransforms(dataPath("transforms.jsonl")); }

    void matchesAllRecordedLists()
    {
        REQUIRE_SHARED();
        compareWithRecordedTransforms(sharedPath("cases/transforms.jsonl"));
    }

    void matchesTheConverterRightOrWrong()
    {
        Index wrong = 0;
        Index refused = 0;
        for (const Json& recorded : readJsonLines(dataPath("conversions.jsonl"))) {
            const std::string line = recorded.dump();
            if (recorded.contains("refused")) {
                QVERIFY2(errorOf([&] { recordedPlan(recorded); }).code.starts_with("convert-"), line.c_str());
                ++refused;
                continue;
            }
            const Plan plan = recordedPlan(recorded);
            const Rank rank = recorded["rank"];
            QVERIFY2(operatorsText(plan, rank) == recorded["operators"].dump(),
                     (line + operatorsText(plan, rank)).c_str());
            QCOMPARE(neededRanks(plan, rank), recorded["needed_ranks"].get<std::vector<Rank>>());
            QVERIFY2(converted(plan)[rank].values == recorded["values"].get<std::vector<double>>(), line.c_str());
            QVERIFY2(plan.verified() == convertsRightly(plan), line.c_str());
            if (plan.error) {
                QCOMPARE(plan.error->code, "convert-axis-order");
                ++wrong;
            }
        }
        QVERIFY(wrong > 0 && refused > 0);
    }

    void matchesTheRewritingPass()
    {
        for (const Json& recorded : readJsonLines(dataPath("rewritten.jsonl"))) {
            const Plan plan = recordedPlan(recorded, {.rewrite = true});
            const std::string ours = operatorsText(plan, recorded["rank"]);
            QVERIFY2(ours == recorded["operators"].dump(), (recorded.dump() + ours).c_str());
            QVERIFY2(plan.verified(), recorded.dump().c_str());
        }
    }

    void namesTheAxisOrderBug()
    {
        const Layout transposed = flat({2, 2, 2}, {0, 1}, 2);
        const Plan plan = planOf(transposed, flat({8}, {0, -1}), Shape{8, 8});
        QCOMPARE(plan.error->code, "convert-axis-order");
        QVERIFY(plan.error->message.find("source rank 1 holds the slice of rank 2") != std::string::npos);
        QVERIFY(!sameOwners(plan.start, plan.source));
        QCOMPARE(planOf(flat({8}, {0, -1}), transposed, {}).error->code, "convert-axis-order");
        // The same mistake on both sides cancels, and the compiler does not make it.
        QVERIFY(planOf(transposed, transposed, Shape{8, 8}).verified());
        QVERIFY(planOf(transposed, flat({8}, {0, -1}), Shape{8, 8}, MindSporeForm::graph(false)).verified());
    }

    void namesTheIgnoredField()
    {
        MindSporeLayout written = MindSporeLayout::flat({2}, TensorMap{0, -1});
        written.field = 2;
        const Plan plan = planOf(resolve(written), flat({1}, {-1, -1}), Shape{4, 1});
        QCOMPARE(plan.error->code, "convert-field");
        QCOMPARE(converted(plan)[0].values, (std::vector<double>{0, 2, 1, 3}));
        QVERIFY(planOf(resolve(written), resolve(written), Shape{4, 1}).verified());
    }

    void joinsManualSplitsButCannotRecutThem()
    {
        const Plan merged = planOf(manual({2}, {0, -1}, {5, 2}), flat({1}, {-1, -1}), Shape{7, 2});
        QVERIFY(merged.verified() && convertsRightly(merged));
        QCOMPARE(static_cast<Index>(merged.traffic.received), 4);
        const Layout uneven = manual({2}, {0, -1}, {6, 2});
        const Layout even = flat({2}, {0, -1});
        QCOMPARE(planOf(uneven, even, Shape{8, 2}).error->code, "convert-manual-split");
        QCOMPARE(planOf(even, uneven, Shape{8, 2}).error->code, "convert-manual-split");
        QCOMPARE(planOf(uneven, flat({2}, {-1, 0}), Shape{8, 2}).error->code, "convert-manual-split");
        QVERIFY(planOf(uneven, uneven, Shape{8, 2}).verified());
        QCOMPARE(errorOf([] { planOf(manual({2}, {0, -1}, {5, 2}), flat({2}, {-1, 0}), Shape{7, 2}); }).code,
                 "convert-manual-split");
    }

    void refusesWithReasons()
    {
        QCOMPARE(errorOf([] { planOf(flat({6}, {0}), flat({4}, {0}), Shape{12}); }).code, "convert-device-counts");
        QCOMPARE(errorOf([] { planOf(flat({4}, {0}), flat({4}, {-1}), Shape{6}); }).code, "size-indivisible");
        QCOMPARE(errorOf([] { planOf(flat({4}, {0}), flat({4}, {0, -1}), {}); }).code, "shape-mismatch");
        QCOMPARE(errorOf([] { planOf(flat({4}, {0}), flat({4}, {0}), Shape{8}, {}, Shape{4}); }).code,
                 "shape-mismatch");
        QCOMPARE(errorOf([] { planOf(flat({2}, TensorMap(52, -1)), flat({2}, TensorMap(52, -1)), Shape(52, 2)); }).code,
                 "limit-exceeded");
        MindSporeLayout written = MindSporeLayout::flat({2, 4}, TensorMap{0}).withOptimizerShards(2);
        written.optShardStep = 1;
        QCOMPARE(errorOf([&] { planOf(resolve(written), flat({8}, {0}), Shape{8}); }).code, "convert-opt-shard");
    }

    void plansScalars()
    {
        QCOMPARE(operatorsText(planOf(flat({2}, {}), flat({2}, {}), Shape{}), 0),
                 R"([["Reshape",[1]],["Reshape",[]]])");
        const Plan unrelated = planOf(flat({2, 3}, {}), flat({3, 2}, {}), Shape{});
        QVERIFY(unrelated.steps.empty() && unrelated.verified());
    }

    void plansAsAGraphDoes()
    {
        using enum StepKind;
        const Plan traded = planOf(flat({8}, {0, -1}), flat({8}, {-1, 0}), Shape{48, 48}, MindSporeForm::graph(true));
        QCOMPARE(operatorsText(traded, 3), R"([["AlltoAll",[0,1,2,3,4,5,6,7,1,0]]])");
        QCOMPARE(static_cast<Index>(traded.traffic.busiest), 252);
        const Plan cycle = planOf(flat({2, 2}, {1, 0}), flat({2, 2}, {0, 1}), Shape{4, 4}, MindSporeForm::graph(true));
        QCOMPARE(kindsOf(cycle), (std::vector{AllGather, AllToAll, Slice}));
        const Plan squeezed = planOf(flat({8}, {0, -1, -1, -1}), flat({8}, {0, -1}), Shape{128, 64, 1, 1},
                                     {.inGraph = true}, Shape{128, 64});
        QCOMPARE(operatorsText(squeezed, 0), R"([["Reshape",[16,64]]])");
        QVERIFY(planOf(flat({2}, {0, -1}), flat({2}, {0, -1}), Shape{4, 1}, {.inGraph = true}).steps.empty());
        QCOMPARE(planOf(flat({2}, {0, -1}), flat({2}, {0, -1}), Shape{4, 1}).steps.size(), 2U);
    }

    void scoresLikeMindSpore()
    {
        const MindSporeScore score = *planOf(flat({2, 2}, {1, 0}), flat({2, 2}, {-1, -1}), Shape{8, 8}).score;
        QVERIFY(score.search == (CostScore{32, 16, 128, 144}));
        QVERIFY(score.updated == (CostScore{48, 24, 224, 240}));
    }

    void speaksOfTheUsersOwnDimensions()
    {
        const Mesh mesh({{"dp", 2}, {"tp", 4}});
        const auto named = [&](const TensorMap& map) { return resolve(MindSporeLayout::flat({2, 4}, map), mesh); };
        const Plan plan = planOf(named({0, -1}), named({-1, 0}), Shape{8, 8});
        QCOMPARE(plan.steps[0].text,
                 "Ranks 0↔1↔2↔3 and 4↔5↔6↔7 exchange their rows. Each rank receives three more slices");
        QCOMPARE(plan.steps[1].text, "Each rank cuts its columns into four slices and keeps one. Nothing is sent");

        const Plan refined = planOf(flat({4}, {0, -1}), flat({2, 2}, {1, 0}), {});
        QCOMPARE(
            refined.steps[0].text,
            "Nothing moves. Each rank treats dim 0 as 2 × the rest, so that every axis splits a dimension of its own");
        QCOMPARE(refined.steps[1].title, "AllConcat view dim 1");
        QCOMPARE(refined.steps[1].text, "Ranks 0↔1 and 2↔3 exchange their rows. Each rank receives one more slice");
    }
};

QTEST_APPLESS_MAIN(MindSporePlanTest)
#include "mindspore_plan_test.moc"
