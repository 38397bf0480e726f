#include "core/layout/digits.h"
#include "core/layout/partition.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

MindSporeLayout flat(std::vector<Index> devMatrix, const std::vector<Index>& tensorMap)
{
    return MindSporeLayout::flat(std::move(devMatrix), tensorMap);
}

std::vector<Index> heldBy(const Sharding& sharding, Rank rank)
{
    return elementsOf(*sharding.regionOf(rank), sharding.shape());
}

Sharding pickSharding(Index devices, Index tensorRank)
{
    const Layout layout = resolve(pickMindSporeLayout(devices, tensorRank));
    Shape shape = layout.smallestShape();
    for (Index& length : shape)
        length *= pick(1, 3);
    return {layout, shape};
}

void compareWithRecordedSlices(const Path& cases)
{
    for (const Json& recorded : readJsonLines(cases)) {
        const Sharding sharding(resolve(flat(recorded["dev_matrix"], recorded["tensor_map"])), recorded["shape"]);
        QCOMPARE(sharding.mesh().size(), std::ssize(recorded["ranges"]));
        for (Rank rank = 0; rank < sharding.mesh().size(); ++rank) {
            Region expected;
            for (const Json& range : recorded["ranges"][rank])
                expected.push_back({{range[0], range[1]}});
            QCOMPARE(regionText(*sharding.regionOf(rank)), regionText(expected));
        }
    }
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private slots:
    void matchesMindSporesSlices() { compareWithRecordedSlices(dataPath("slices.jsonl")); }

    void matchesAllRecordedSlices()
    {
        REQUIRE_SHARED();
        compareWithRecordedSlices(sharedPath("cases/slices.jsonl"));
    }

    void numbersRanksRowMajor()
    {
        const Layout layout = resolve(flat({2, 4}, {0, 1}));
        QCOMPARE(layout.mesh().coordinatesAt(6), (Shape{1, 2}));
        QCOMPARE(layout.mesh().coordinatesAt(6), (Shape{1, 2}));
        QCOMPARE(layout.sliceAt(6), 5);
        QCOMPARE(layout.firstHolder(5), 6);
    }

    void groupsRanksAlongAxes()
    {
        const Mesh mesh = Mesh::unnamed(Shape{2, 1, 4, 2});
        const std::vector<Shape> expected{{5, 13}, {5}, {1, 3, 5, 7}, {4, 5}};
        for (std::size_t axis = 0; axis < expected.size(); ++axis)
            QCOMPARE(groupAlong(5, std::vector{mesh.subAxis(axis)}), expected[axis]);
        QCOMPARE(resolve(flat({2, 2, 2}, {1, -1})).startingAt(8).replicaGroup(0), (Shape{8, 9, 12, 13}));
    }

    void namesSubAxes()
    {
        const Mesh mesh({{"x", 2}, {"y", 4}});
        QCOMPARE(mesh.nameOf({1, 4}), "y");
        QCOMPARE(mesh.nameOf({2, 2}), "y:(1)2");
        QCOMPARE(mesh.nameOf({1, 8}), "x×y");
    }

    void explainsInvalidLayouts()
    {
        const auto message = [](const MindSporeLayout& written, const Shape& shape) {
            return errorOf([&] { return Sharding(resolve(written), shape); }).message;
        };
        QCOMPARE(message(flat({2, 4}, {2, -1}), {8, 8}),
                 "tensor map [2, -1] names axis 2, but device matrix [2, 4] has only axes 0 to 1");
        QCOMPARE(message(flat({2, 4}, {0, 0}), {8, 8}), "tensor map [0, 0] uses axis 0 twice");
        QCOMPARE(message(flat({2, 0}, {0}), {8}), "mesh [2, 0] has an axis of size 0; sizes must be positive");
        QCOMPARE(message(flat({2048, 1024}, {0}), {8}),
                 "mesh [2048, 1024] has more devices than the limit of 1,048,576");
        QCOMPARE(message(flat({4}, {0}), {6}),
                 "6 elements do not divide evenly over 4 devices (axis ax0, dimension 0 of shape [6])");
        QCOMPARE(message(flat({4}, {0}), {8, 8}), "the layout is for 1 dimension, but shape [8, 8] has 2");
        QCOMPARE(message(flat({4}, {0}), {0}), "dimension 0 of shape [0] has size 0; sizes must be positive");
        QCOMPARE(message(flat({1}, {-1, -1}), {Index{1} << 32, Index{1} << 31}),
                 "the sizes [4294967296, 2147483648] multiply to 2^63 or more, which is past the limit");
        QCOMPARE(message(flat({4, 2}, {0}).withOptimizerShards(3), {24}),
                 "the optimizer shard size 3 does not divide the 4 replicas of each slice");
        QCOMPARE(message(flat({4, 2}, {0}).withOptimizerShards(4), {12}),
                 "6 elements do not divide evenly over 4 devices (optimizer sharding, dimension 0 of shape [12], after "
                 "its earlier cuts)");
    }

    void replicaKeepsItsPieceModuloTheShardSize()
    {
        QCOMPARE(checkProperty(400,
                               [] {
                                   MindSporeLayout written =
                                       pickMindSporeLayout(std::vector<Index>{8, 12, 24, 36}[pick(0, 3)], pick(1, 3));
                                   const Layout sharded = resolve(written);
                                   written.optShardSize = 0;
                                   const Sharding tiles(resolve(written), sharded.smallestShape());
                                   const Index shards = tiles.layout().replicas() / sharded.replicas();
                                   std::map<std::vector<Index>, Index> replicasSeen;
                                   for (Rank rank = 0; rank < sharded.mesh().size(); ++rank) {
                                       const std::vector<Index> tile = heldBy(tiles, rank);
                                       const Index length = std::ssize(tile) / shards;
                                       const auto piece = tile.begin() + replicasSeen[tile]++ % shards * length;
                                       require(heldBy({sharded, tiles.shape()}, rank)
                                                   == std::vector(piece, piece + length),
                                               "wrong piece");
                                   }
                               }),
                 "");
    }

    void shardsReplicasThatAreNoDigit()
    {
        // Ranks 0, 1, 2, 6, 7, 8 hold rows 0:2, so rank 6 is replica 3.
        const Sharding sharding(resolve(flat({2, 2, 3}, {1}).withOptimizerShards(2)), {4});
        QCOMPARE(regionText(*sharding.regionOf(2)), "[0:1]");
        QCOMPARE(regionText(*sharding.regionOf(6)), "[1:2]");
    }

    void splitsByFieldAndByListedRows()
    {
        MindSporeLayout written = flat({4}, {0, -1});
        written.field = 2;
        QCOMPARE(regionText(*Sharding(resolve(written), {16, 3}).regionOf(1)), "[2:4 + 10:12, 0:3]");
        QVERIFY(!resolve(written).blockAt(0, 16, 1));
        written.field = 0;
        written.splitRows = {4, 12, 10, 6};
        const Sharding manual(resolve(written), {32, 3});
        QCOMPARE(regionText(*manual.regionOf(2)), "[16:26, 0:3]");
        QCOMPARE(manual.largestLocalShape(), (Shape{12, 3}));
        QCOMPARE(errorOf([&] { return Sharding(resolve(written), {16, 3}); }).code, "manual-split-invalid");
    }

    void reshapingKeepsEachRanksElements()
    {
        int reshapes = 0;
        QCOMPARE(checkProperty(400,
                               [&] {
                                   const Sharding sharding = pickSharding(pick(1, 16), pick(1, 3));
                                   const auto other = reshaped(sharding, pickFactors(sharding.elements(), 4));
                                   reshapes += other ? 1 : 0;
                                   for (Rank rank = 0; other && rank < sharding.mesh().size(); ++rank)
                                       require(heldBy(*other, rank) == heldBy(sharding, rank), "other elements");
                               }),
                 "");
        QVERIFY(reshapes > 200);
    }

    void comparesOwnersAsElementsWould()
    {
        QCOMPARE(checkProperty(600,
                               [] {
                                   const Index devices = pick(2, 8);
                                   const Layout left = resolve(pickMindSporeLayout(devices, 2));
                                   const Layout right = resolve(pickMindSporeLayout(devices, 2));
                                   const Shape shape{devices * 2, devices};
                                   bool same = true;
                                   for (Rank rank = 0; rank < devices; ++rank)
                                       same = same && heldBy({left, shape}, rank) == heldBy({right, shape}, rank);
                                   require(sameOwners(left, right) == same, "wrong answer");
                               }),
                 "");
    }

    void partitionFindsTheOwnerOfEachElement()
    {
        QCOMPARE(checkProperty(200,
                               [] {
                                   const Sharding sharding = pickSharding(pick(1, 12), pick(0, 3));
                                   Index covered = 0;
                                   Partition(sharding).forEachOverlap(
                                       wholeRegion(sharding.shape()), [&](Index slice, const Region& overlap) {
                                           require(overlap == sharding.regionAt(sharding.layout().firstHolder(slice)),
                                                   "wrong owner");
                                           covered += elementsIn(overlap);
                                       });
                                   require(covered == sharding.elements(), "elements are missing");
                               }),
                 "");
    }
};

QTEST_APPLESS_MAIN(LayoutTest)
#include "layout_test.moc"
