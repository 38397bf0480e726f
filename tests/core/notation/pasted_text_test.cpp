#include "core/layout/shape_gap.h"
#include "core/layout/sharding.h"
#include "core/notation/notation.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Json rangesByRank(const Sharding& sharding)
{
    Json all = Json::object();
    for (const Rank rank : sharding.mesh().ranks()) {
        Json& dims = all[std::to_string(rank)] = Json::array();
        const Region region = *sharding.regionOf(rank);
        for (const Ranges& ranges : region) {
            Json& own = dims.emplace_back(Json::array());
            for (const Range& range : ranges)
                own.push_back({range.begin, range.end});
        }
    }
    return all;
}

const std::string xlaWarning =
    "W0101 spmd_partitioner.cc:656] [SPMD] Involuntary full rematerialization. The compiler cannot go from sharding "
    "{devices=[2,4]<=[8]} to {replicated} efficiently for HLO operation %x.0 = bf16[12,8]{1,0} copy(%y), "
    "sharding={devices=[2,4]<=[8]}, metadata={op_name=\"jit(f)/P('z')\"}. As the last resort, SPMD will replicate.";

} // namespace

class PastedTextTest : public QObject {
    Q_OBJECT

private slots:
    /// The lines are what JAX, XLA and PyTorch printed, or code that they ran. The ranges are JAX's own, or by hand.
    void findsTheLayoutInRealLines()
    {
        for (const Json& line : readJsonLines(dataPath("pasted.jsonl"))) {
            const std::string text = line["text"];
            const auto given = line["shape"].is_null() ? std::nullopt : std::optional(line["shape"].get<Shape>());
            Json ranges;
            const Finding error = errorOf([&] {
                const ParsedLayout parsed = parseLayout(text, TensorType{.shape = given});
                ranges = rangesByRank({parsed.layout, parsed.tensor.shape ? *parsed.tensor.shape : given.value()});
            });
            QVERIFY2(ranges == line["ranges"], fmt::format("{}: {}", error.message, text).c_str());
        }
    }

    void readsBothSidesOfXlasWarning()
    {
        const ParsedLayout parsed = parseLayout(xlaWarning);
        QCOMPARE(tensorTypeText(parsed.tensor), "bf16[24, 32]");
        QCOMPARE(parsed.layout.sliceGrid(), (Shape{2, 4}));
        QCOMPARE(parsed.target.value().replicas(), 8);
        // A padded tensor is smaller than its blocks suggest.
        QCOMPARE(tensorTypeText(parseLayout(xlaWarning, TensorType{.shape = Shape{23, 32}}).tensor), "bf16[23, 32]");
    }

    void saysWhatItGuesses()
    {
        for (const auto& [text, note] :
             {std::pair("%p = f32[4] parameter(0), sharding={devices=[2]0,1}", "then give the shape [8]"),
              {"DeviceMesh((a=2), 'cpu', stride=(4,)) (Shard(dim=0),)", "guesses rank 0"},
              {"Mesh(devices.reshape(2), 'x') P('x')", "in a variable"},
              {"jax.make_mesh((2,), ('x',), shuffle=True) P('x')", "shuffle is passed over"},
              {"ShardedTensor(global_shape=(8,), axis_fragmentations=(2,))", "only number the slices"}})
            QVERIFY2(parseLayout(text).notes.back().find(note) != std::string::npos, text);
    }

    void refusesWhatItCannotTell()
    {
        for (const char* text :
             {"x=2, y 4 P('x')", "x=two P('x')", "x=2 P('x') opt_shard_sise=2", "{devices=[2]0,1} partail=x",
              "x=2 (x) P('x')", "jax.make_mesh((2,), ('x',), devices=mine) P('x')",
              "devices = jax.devices()[::-1]; mesh = Mesh(devices.reshape(2), 'x'); P('x')",
              "Mesh(np.array(jax.devices()).reshape(2, -1), ('x', 'y')) P('x')",
              "jax.make_mesh((2,), ('x',), devices=jax.devices()[-2:]) P('x')",
              "mm(Spec(f32[4](S(0))), Spec(f32[4](R))) on DeviceMesh((a=2), 'cpu', stride=(1,))",
              "got P('x') for Mesh('x': 2) and Mesh('x': 4)",
              "ShardedTensor(global_shape=(9,), local_shape=(4,), axis_fragmentations=(2,))"})
            QVERIFY2(errorOf([&] { parseLayout(text); }).code == "text-invalid", text);
    }

    void splitsUnequalBands()
    {
        const Layout layout = parseLayout("tp=2 (even(tp, bands=[8, 2, 2]))").layout;
        QCOMPARE(jsonText(rangesByRank({layout, {12}})["1"]), "[[[4,8],[9,10],[11,12]]]");
        QCOMPARE(layoutText(layout), "tp=2 (even(tp, bands=[8, 2, 2]))");
        for (const Spelling& spelling : spellingsOf(layout, {}))
            QCOMPARE(spelling.text.empty(), spelling.notation != "Named axes");
        QCOMPARE(errorOf([&] { Sharding(layout, {24}); }).code, "manual-split-invalid");
        QCOMPARE(errorOf([] { parseLayout("tp=4 (even(tp, bands=[8, 2, 2]))"); }).code, "size-indivisible");
    }

    void explainsAGapBetweenShapes()
    {
        for (const auto& [left, right, words] :
             {std::tuple(Shape{2, 8}, Shape{8, 8}, "one of 4 slices"),
              {{50257, 8}, {50304, 8}, "by 47. That usually comes from a padded vocabulary"},
              {{1001}, {1000}, "7 shards of 143"},
              {{4, 8}, {8, 4}, "transposed"}})
            QVERIFY2(shapeGapText(left, right).find(words) != std::string::npos, shapeGapText(left, right).c_str());
    }
};

QTEST_GUILESS_MAIN(PastedTextTest)
#include "pasted_text_test.moc"
