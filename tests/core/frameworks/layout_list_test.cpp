#include "core/frameworks/frameworks.h"
#include "core/frameworks/job_mesh.h"
#include "core/graph/graph_source.h"
#include "core/layout/sharding.h"
#include "core/model/memory.h"
#include "core/notation/notation.h"
#include "tests/support/support.h"

#include <random>

using namespace shardscope;
using namespace shardscope::test;

namespace {

ShardedModel openList(const std::string& members)
{
    const Scratch scratch;
    return openModel({scratch.write("list.json", R"({"shardscope_layouts": 1, )" + members + "}")});
}

std::string layoutOf(const ShardedModel& model, std::string_view name)
{
    return layoutText(*requireParameter(model, name).stages.front().layout);
}

/// Each axis cuts a dimension of its own. `axes` count from the left in the job's mesh.
Layout seenFrom(const Mesh& job, Position member, const std::vector<std::size_t>& axes)
{
    std::vector<MeshAxis> own;
    std::vector<SubAxis> inJob;
    for (const std::size_t axis : axes) {
        own.push_back(job.axes()[axis]);
        inJob.push_back(job.subAxis(axis));
    }
    std::vector<Rank> ranks = groupAlong(member, inJob);
    for (Rank& rank : ranks)
        rank = job.rankAt(rank);
    const Mesh mesh(own, ranks);
    std::vector<Cuts> dims(axes.size());
    for (std::size_t dim = 0; dim < dims.size(); ++dim)
        dims[dim] = {{.axis = mesh.subAxis(dim)}};
    return {mesh, dims};
}

} // namespace

class LayoutListTest : public QObject {
    Q_OBJECT

private slots:
    void everyRankHoldsWhatItWouldSeeItself()
    {
        std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
        for (int round = 0; round < 200; ++round) {
            std::vector<Rank> order(24);
            std::iota(order.begin(), order.end(), 0);
            if (round % 2 == 1)
                std::ranges::shuffle(order, random);
            const Mesh job({{"a", 2}, {"b", 3}, {"c", 2}, {"d", 2}}, order);
            const auto member = static_cast<Position>(random() % 24);
            std::vector<std::vector<std::size_t>> choices(3);
            std::vector<Layout> seen;
            std::set<std::size_t> used;
            for (std::vector<std::size_t>& axes : choices) {
                for (std::size_t axis = 0; axis < 4; ++axis) {
                    if (random() % 3 == 0)
                        axes.push_back(axis);
                }
                used.insert(axes.begin(), axes.end());
                seen.push_back(seenFrom(job, member, axes));
            }
            const JobLayouts spread = spreadOver(job, seen);
            QVERIFY(spread.ranks == seenFrom(job, member, {used.begin(), used.end()}).mesh().ranks());
            for (std::size_t tensor = 0; tensor < seen.size(); ++tensor) {
                const Shape shape(choices[tensor].size(), 6);
                for (Rank number = 0; const Rank rank : spread.ranks) {
                    const Sharding own(seenFrom(job, *job.positionOf(rank), choices[tensor]), shape);
                    QVERIFY(Sharding(spread.layouts[tensor], shape).regionOf(number++) == own.regionOf(rank));
                }
            }
        }
    }

    void expertsMayDivideTheRanksInAnotherWay()
    {
        const ShardedModel model = openList(R"json("mesh": "world=16",
            "layouts": ["fsdp=4, tp=2 (fsdp, tp)", "ep=4 (ep)", "fsdp=4, device_ids=[0, 2, 4, 6] (fsdp)"],
            "parameters": [{"name": "dense", "shape": [8, 8], "layout": 0}, {"name": "experts", "shape": [8], "layout": 1},
                           {"name": "norm", "shape": [8], "layout": 2}, {"name": "scale", "shape": [2]}])json");
        QCOMPARE(model.devices(), 8);
        QCOMPARE(layoutOf(model, "experts"), "replica=2, ep=4 (ep)");
        QCOMPARE(layoutOf(model, "norm"), "fsdp=4, tp=2 (fsdp)");
        QCOMPARE(layoutOf(model, "scale"), "fsdp=4, tp=2 (None)");
        QVERIFY(model.provenance.note.find("Only 8 of the job's 16 ranks") != std::string::npos);
    }

    void withoutAJobsMeshATensorStaysOnItsOwnDevices()
    {
        const ShardedModel model = openList(R"json("layouts": ["x=4 (x)", "{maximal device=2}"],
            "parameters": [{"name": "a", "shape": [8], "dtype": "f32", "layout": 0},
                           {"name": "b", "shape": [8], "dtype": "f32", "layout": 1}])json");
        const Measure measure = memoryUseOf(model).measure;
        QCOMPARE(storedOn(model, measure, 1).total(), 8.0);
        QCOMPARE(storedOn(model, measure, 2).total(), 40.0);
        QVERIFY(standInsFor(model, 1).empty());
    }

    void theFullestDeviceHasItsWholeUnevenSlice()
    {
        // PyTorch gives the first two of four ranks one row each.
        const ShardedModel model = openList(R"json("layouts": ["x=4 [Shard(0)]"],
            "parameters": [{"name": "a", "shape": [2, 10], "dtype": "f32", "layout": 0}])json");
        const MemoryUse use = memoryUseOf(model);
        QCOMPARE(use.fullest(), 40.0);
        QCOMPARE(storedOn(model, use.measure, 3).total(), 0.0);
    }

    void aTensorsNameDoesNotMakeItAGraph()
    {
        const Scratch scratch;
        QVERIFY(
            !isGraphPath(scratch.write("a.json", R"({"shardscope_layouts": 1, "parameters": [{"name": "tensors"}]})")));
    }

    void refusesWhatItCannotUnderstand()
    {
        const auto codeOf = [](const std::string& parameters, const std::string& more = {}) {
            return errorOf([&] {
                       openList(more + R"json("layouts": ["x=4 (x)"], "parameters": [)json" + parameters + "]");
                   })
                .code;
        };
        const std::string sound = R"({"name": "a", "shape": [8], "layout": 0})";
        QCOMPARE(codeOf(sound), "no error");
        QCOMPARE(codeOf(""), "weights-not-found");
        QCOMPARE(codeOf(sound + "," + sound), "name-duplicate");
        QCOMPARE(codeOf(R"({"name": "a", "shape": [8], "layout": 1})"), "layout-invalid");
        QCOMPARE(codeOf(R"({"name": "a", "shape": [8], "layuot": 0})"), "key-unknown");
        QCOMPARE(codeOf(R"({"name": "a", "shape": [8, 8], "layout": 0})"), "map-length-mismatch");
        QCOMPARE(codeOf(sound, R"("mesh": "x=2", )"), "mesh-invalid");
        QCOMPARE(codeOf(sound, R"("mesh": "x=6", )"), "mesh-invalid");
    }
};

QTEST_GUILESS_MAIN(LayoutListTest)
#include "layout_list_test.moc"
