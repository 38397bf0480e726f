#include "core/frameworks/block_checkpoint.h"
#include "core/frameworks/frameworks.h"
#include "core/report/files_report.h"
#include "core/scene/file_map_json.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

#include <set>

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

/// "rank 0: a b!", with a mark for each flaw.
std::string rowsOf(const FileMap& map)
{
    std::string text;
    for (const FileMap::File& file : map.files) {
        text += fileLabel(file) + (file.bytes < 0 ? " (missing):" : ":");
        for (const FileMap::Box& box : map.contents[file.contents])
            text += ' ' + map.tensors[box.tensor].name + '=' + std::to_string(box.bytes)
                    + (box.flaw == PartFlaw::None ? "" : "!");
        text += '\n';
    }
    return text;
}

} // namespace

class FileMapTest : public QObject {
    Q_OBJECT

private slots:
    void showsALostRankOfMindSpore()
    {
        const Scratch scratch;
        const std::vector<Entry> entries{{"a", flatLayout({2}, {0, -1}), {4, 3}}, {"b", flatLayout({2}, {-1}), {5}}};
        const Path weights = writeRanks(scratch, "weights", slicesOf(entries));
        const OpenRequest request{scratch.write("strategy.ckpt", strategyProto(entries)), weights};
        QCOMPARE(rowsOf(fileMapOf(openModel(request))), "rank 0: a=24 b=20\nrank 1: a=24 b=20\n");
        fs::remove_all(weights / "rank_1");
        QCOMPARE(rowsOf(fileMapOf(openModel(request))), "rank 0: a=24 b=20\nrank 1 (missing): a=24! b=20!\n");
    }

    void theRunsOfZeroCoverEachTensor()
    {
        const ShardedModel model = openModel({dataPath("trainers/zero2/checkpoint")});
        const FileMap map = fileMapOf(model);
        QCOMPARE(map.kinds, (std::vector<std::string>{"Weights", "exp_avg", "exp_avg_sq"}));
        QVERIFY(!map.hasFlaw());
        Index cut = 0;
        for (const FileMap::Tensor& tensor : map.tensors) {
            const StoredParts stored = storedPartsOf(model, tensor.name);
            Index next = 0;
            for (const StoredPart& part : stored.parts) {
                QVERIFY(part.run && part.run->begin == next);
                next = part.run->end;
            }
            QCOMPARE(next, checkedProduct(*stored.tensor.shape));
            cut += stored.parts.size() > 1 ? 1 : 0;
        }
        QVERIFY(cut > 0);
    }

    void findsGapsAndOverlapsAsBruteForceDoes()
    {
        QCOMPARE(checkProperty(
                     300,
                     [] {
                         const Shape shape{pick(1, 4), pick(1, 4)};
                         const auto checkpoint = std::make_shared<BlockCheckpoint>();
                         checkpoint->names = {"w"};
                         SavedTensor& tensor = checkpoint->addTensor("w", parseDType("f32"), shape);
                         std::set<Region> distinct;
                         for (Index count = pick(1, 5); count > 0; --count) {
                             const Shape offsets{pick(0, shape[0] - 1), pick(0, shape[1] - 1)};
                             const SavedSlice slice{offsets,
                                                    {pick(1, shape[0] - offsets[0]), pick(1, shape[1] - offsets[1])},
                                                    checkpoint->addFile(std::to_string(count))};
                             checkpoint->addSlice(tensor, slice);
                             distinct.insert(slice.region());
                         }
                         std::vector<Index> holders(checkedProduct(shape));
                         for (const Region& region : distinct) {
                             for (const Index element : elementsOf(region, shape))
                                 ++holders[element];
                         }
                         const StoredParts stored = storedPartsOf({.checkpoint = checkpoint}, "w");
                         require(stored.gapElements == std::ranges::count(holders, 0), "the gap has another size");
                         require(stored.overlaps.empty() == (std::ranges::max(holders) < 2), "the overlaps are wrong");
                     }),
                 "");
    }

    void aSceneKeepsTheMap()
    {
        const ShardedModel model = openModel({dataPath("trainers/zero3/checkpoint")});
        const FileMap map = fileMapOf(model);
        const std::string name = map.tensors.back().name;
        const std::string text = savedFilesText(savedFilesOf(model, map, name));
        const SavedFiles saved = parseSavedFiles(text);
        QCOMPARE(rowsOf(saved.map), rowsOf(map));
        QCOMPARE(saved.tensors.at(name).parts.back().blocks, storedPartsOf(model, name).parts.back().blocks);
        QVERIFY(text.find(dataPath("").string()) == std::string::npos);
        Json damaged = parseJson(text);
        damaged["files"][0]["contents"] = 99;
        QCOMPARE(errorOf([&] { parseSavedFiles(jsonText(damaged)); }).code, "scene-invalid");
    }
};

QTEST_GUILESS_MAIN(FileMapTest)
#include "file_map_test.moc"
