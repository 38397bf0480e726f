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

    /// The forms are those of DeviceMesh.__repr__, oldest first. In each, ranks 0 and 1 are neighbours along dp.
    void readsEveryPrintedDeviceMesh()
    {
        for (const char* mesh : {"DeviceMesh:([[0, 2], [1, 3]])", "DeviceMesh([[0, 2], [1, 3]])",
                                 "DeviceMesh([[0, 2], [1, 3]], mesh_dim_names=('dp', 'tp'))",
                                 "DeviceMesh('cuda', [[0, 2], [1, 3]], mesh_dim_names=('dp', 'tp'))",
                                 "DeviceMesh((dp=2, tp=2), device: 'cuda', stride: (1, 2))",
                                 "DeviceMesh((2, 2), device: 'cuda', stride: (2, 1), Mesh: [[0, 2], [1, 3]])",
                                 "DeviceMesh((dp-shard=2, tp.0=2), 'cuda', stride=(1, 2))",
                                 "DeviceMesh((dp=2, tp=2), 'cuda', stride=((4, 1), 2), Mesh: [[0, 2], [1, 3]])"}) {
            for (const char* form :
                 {"{} [Shard(0), Replicate()]", "failed for Spec(S(0)R on (4,)) on {})",
                  "w DTensor(local_tensor=tensor([0., 1.]), device_mesh={}, placements=(Shard(dim=0), Replicate()))"}) {
                const std::string text = fmt::format(fmt::runtime(form), mesh);
                QCOMPARE(text + jsonText(rangesByRank({parseLayout(text).layout, {4}})),
                         text + R"({"0":[[[0,2]]],"1":[[[2,4]]],"2":[[[0,2]]],"3":[[[2,4]]]})");
            }
        }
        QCOMPARE(parseLayout("got DeviceMesh:([0, 1]), (_Partial(reduce_op=RedOpType.MAX),)").layout.reduction(),
                 "max");
    }

    /// The ranges are those that PyTorch 2.16 gives where the second axis cuts first.
    void readsOrRefusesAShardOrder()
    {
        const std::string mesh = "DeviceMesh((a=2, b=2), 'cpu', stride=(2, 1))";
        const std::string order = "shard_order=(ShardOrderEntry(tensor_dim=0, mesh_dims=(1, 0)),)";
        const std::string placements = "placements=(Shard(dim=0), Shard(dim=0))";
        for (const std::string& text :
             {mesh + " S(0)[1]S(0)[0]", fmt::format("failed for Spec(f32[5](S(0)[1]S(0)[0])) on {}", mesh),
              fmt::format("{} {} {}", mesh, placements, order),
              fmt::format("w DTensor(local_tensor=tensor([0.]), device_mesh={}, {}, {})", mesh, placements, order)})
            QCOMPARE(text + jsonText(rangesByRank({parseLayout(text).layout, {5}})),
                     text + R"({"0":[[[0,2]]],"1":[[[3,4]]],"2":[[[2,3]]],"3":[[[4,5]]]})");
        for (const std::string& text :
             {mesh + " S(0)[1]S(0)", mesh + " S(0)[1]S(0)[1]", mesh + " _S(0, 2)[1]S(0)[0]",
              fmt::format("{} [Shard(0), Shard(1)] {}", mesh, order),
              fmt::format("w {} on {} has {}", placements, mesh, order),
              fmt::format("w {} on {} is S(0)[1]S(0)[0]", placements, mesh),
              fmt::format("distribute_tensor(w, {}, {}, shard_order={{0: [1, 0]}})", mesh, placements)})
            QVERIFY2(errorOf([&] { parseLayout(text); }).code == "text-invalid", text.c_str());
    }

    void neverTakesAnotherReductionForASum()
    {
        for (const auto& [text, reduction] : {std::pair(R"(<@m, [{"x"}], unreduced=max{"y"}>)", "max"),
                                              {R"(<@m, [{"x"}], unreduced=sum{"y"}>)", "sum"},
                                              {R"(<@m, [{}], replicated={"x"}, unreduced=min{"y"}>)", "min"},
                                              {"{mesh['x'=2,'y'=2], [{'x'}], unreduced=min{'y'}}", "min"},
                                              {"P('x', unreduced={'y'}, unreduced_kind=max)", "max"},
                                              {"P('x', unreduced={'y'}, unreduced_kind=UnreducedKind.min)", "min"},
                                              {"float32[4@x]{U_max:y}", "max"},
                                              {"[Shard(0), _NormPartial(2.0)]", "norm"},
                                              {"[Shard(0), _NormPartial(reduce_op='sum', norm_type=1)]", "sum"},
                                              {"[Shard(0), _NormPartial(reduce_op='min', norm_type=-inf)]", "min"}}) {
            const Layout layout = parseLayout(std::string("x=2, y=2 ") + text).layout;
            QVERIFY2(layout.reduction() == reduction && groupSize(layout.partialAxes()) == 2, text);
            for (const Spelling& spelling : spellingsOf(layout, {.names = {"I"}}))
                QVERIFY2(spelling.text.empty() || parseLayout(spelling.text).layout.reduction() == reduction,
                         spelling.text.c_str());
        }
        for (const char* text :
             {R"(x=2 <@m, [{}], unreduced=mux{"x"}>)", R"(x=2, y=2 <@m, [{}], unreduced=max{"x"}, unreduced={"y"}>)",
              "x=2, y=2 float32[4]{U:x, U_max:y}", "x=2 [_NormPartial(2.5)]", "x=2 [_NormPartial(3)]",
              ("%p = f32[4] parameter(0), sharding={devices=[1,2]<=[2] last_tile_dims={unreduced}}, "
               "frontend_attributes={xla.sdy.sharding=\"#sdy.sharding<@m, [{}], unreduced=max{'x'}>\"}")})
            QVERIFY2(errorOf([&] { parseLayout(text); }).code == "text-invalid", text);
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
              "jax.make_mesh((2,), ('x',), shuffle=True) P('x')",
              "init_device_mesh('cpu', (2,), mesh_dim_name=('x',)) [Shard(0)]",
              "got P('x') for Mesh('x': 2) and Mesh('x': 4)",
              "ShardedTensor(global_shape=(9,), local_shape=(4,), axis_fragmentations=(2,))"})
            QVERIFY2(errorOf([&] { parseLayout(text); }).code == "text-invalid", text);
    }

    void takesTheMeshAndTheShapeThatBelongToTheLayout()
    {
        const Mesh other = parseMesh("x=2");
        QCOMPARE(parseLayout("NamedSharding(spec=P('x'), mesh=Mesh('x': 4))", 1, &other).layout.sliceCount(), 4);
        const char* manual = R"(x=2 %0 = sdy.manual_computation(%a) in_shardings=[<@m, [{"x"}]>] )"
                             R"(out_shardings=[<@m, [{"x"}]>] manual_axes={"x"} (%b: tensor<4xf32>) {)";
        QVERIFY(!parseLayout(manual).tensor.shape);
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
