#include "core/layout/digits.h"
#include "core/notation/notation.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <algorithm>
#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Sharding shardingOf(std::string_view text, const Shape& shape)
{
    return {parseLayout(text, TensorType{.shape = shape}).layout, shape};
}

/// "0=[0:4] 1=[4:8]"
std::string holdings(const Sharding& sharding)
{
    std::string text;
    for (const Rank rank : sharding.mesh().ranks())
        text += (text.empty() ? "" : " ") + std::to_string(rank) + "=" + regionText(*sharding.regionOf(rank));
    return text;
}

std::string holdings(std::string_view text, const Shape& shape)
{
    return holdings(shardingOf(text, shape));
}

/// The first spelling that parses back to other owners, or "".
std::string faithlessSpelling(const Sharding& sharding)
{
    for (const Spelling& spelling : spellingsOf(sharding.layout(), {.shape = sharding.shape()})) {
        if (spelling.text.empty() == spelling.reason.empty())
            return spelling.notation + " needs either a text or a reason";
        if (spelling.text.empty())
            continue;
        const Sharding again = shardingOf(spelling.text, sharding.shape());
        if (holdings(again) != holdings(sharding) || !sameOwners(again, sharding))
            return spelling.text + " is not " + layoutText(sharding.layout());
    }
    return {};
}

void compareWithRecorded(const Path& cases)
{
    for (const Json& recorded : readJsonLines(cases)) {
        const std::string text = recorded["layout"];
        std::string expected = text;
        Rank rank = 0;
        for (const Json& dims : recorded["ranges"]) {
            Region region;
            for (const Json& ranges : dims) {
                region.emplace_back();
                for (const Json& range : ranges)
                    region.back().push_back({range[0], range[1]});
            }
            expected += " " + std::to_string(rank++) + "=" + regionText(region);
        }
        const Sharding sharding = shardingOf(text, recorded["shape"]);
        QCOMPARE(text + " " + holdings(sharding), expected);
        QCOMPARE(faithlessSpelling(sharding), "");
    }
}

template <typename Item>
void shuffle(std::vector<Item>& items)
{
    for (Index at = 1; at < std::ssize(items); ++at)
        std::swap(items[at], items[pick(0, at)]);
}

Mesh pickMesh()
{
    const Index devices = std::vector<Index>{1, 4, 6, 8, 12, 16}[pick(0, 5)];
    std::vector<std::string> names{"dp", "R", "all", "field", "a b", "\"'\\", "模型", "None", "ceil", "rank", "dp_0"};
    shuffle(names);
    std::vector<MeshAxis> axes;
    for (const Index size : pickFactors(devices, 3))
        axes.push_back({names[axes.size()], size});
    std::vector<Rank> order(pick(0, 4) == 0 ? devices : 0);
    std::iota(order.begin(), order.end(), pick(0, 1));
    shuffle(order);
    return Mesh(axes, order);
}

/// Any layout at all: its axes need not be those of its mesh.
Sharding pickSharding()
{
    const Mesh mesh = pickMesh();
    const Mesh digits = pick(0, 1) == 0 ? mesh : Mesh::unnamed(pickFactors(mesh.size(), 4));
    std::vector<SubAxis> axes;
    axes.reserve(digits.axes().size());
    for (std::size_t axis = 0; axis < digits.axes().size(); ++axis)
        axes.push_back(digits.subAxis(axis));
    shuffle(axes);
    const bool uneven = pick(0, 1) == 0;
    std::vector<Cuts> dims(pick(0, 3));
    std::vector<SubAxis> partialAxes;
    for (const SubAxis& axis : axes) {
        const Index dim = pick(-1, std::ssize(dims));
        if (dim == -1 && pick(0, 1) == 0)
            partialAxes.push_back(axis);
        else if (dim >= 0 && dim < std::ssize(dims))
            dims[dim].push_back({.axis = axis,
                                 .bands = pick(0, 3) == 0 ? pick(2, 4) : 1,
                                 .rule = uneven ? Cut::Rule::Ceiling : Cut::Rule::Even});
    }
    const Layout layout(mesh, dims, partialAxes, pick(0, 3) == 0 ? "max" : "sum");
    Shape shape = layout.smallestShape();
    for (Index& length : shape)
        length = uneven ? pick(1, 20) : length * pick(1, 2);
    return {layout, shape};
}

Spelling spelled(std::string_view text, const Shape& shape, std::string_view notation)
{
    const auto all = spellingsOf(shardingOf(text, shape).layout(), {.shape = shape});
    return *std::ranges::find(all, notation, &Spelling::notation);
}

ParseError parseErrorOf(const std::function<void()>& action)
{
    try {
        action();
    } catch (const ParseError& error) {
        return error;
    }
    return {{.code = "no error"}, 0};
}

using Texts = std::vector<std::string>;

// Outside the class, since moc cannot read raw strings.

/// Rank 0 holds [0:2, 0:4], rank 1 [2:4, 0:4], and so on: the rows by y=4, the columns by x=2.
const Texts rowsByYColumnsByX{
    "x=2, y=4 (y, x)",
    "\ufeff x = 2\r\n\ty = 4\u00a0[ y , x , ]\r\n",
    "x=2，y=4（“y”，‘x’）",
    "x: 2, y: 4 ((y:(1)2, y:(2)2), x)",
    "x=2, a=2, b=2 (a*b, x)",
    "x=2, a=2, b=2 (a×b, rank÷4 mod 2)",
    "dev_matrix=[2,4] tensor_map=[0,1]",
    "TENSOR_MAP=(0, 1), Dev_Matrix=(2, 4)",
    "dev_matrix=[2,2,2] tensor_map=[[1,0],[2]] opt_shard_size=0",
    R"({"dev_matrix": [2, 4], "tensor_map": [0, 1], "tensor_shape": [8, 8], "field": 0,
        "opt_weight_shard_step": 0, "opt_weight_shard_size": 0})",
    R"(Layout((2, 4), ("x", "y"), rank_list=[7, 6, 5, 4, 3, 2, 1, 0])("y", "x"))",
    R"(layout = mindspore.parallel.Layout((2, 4), ("x", "y"), None)
       layout("y", "x"))",
    R"(Layout((2, 4, 2), ("x", "y", "interleaved_parallel"))(("y", "interleaved_parallel"), "x"))",
    "x=2, y=4 jax.sharding.PartitionSpec('y', 'x')",
    "mesh = jax.make_mesh((2, 4), ('x', 'y'), axis_types=(AxisType.Auto,) * 2); s = NamedSharding(mesh, P('y', 'x'))",
    "Mesh(np.array(jax.devices()).reshape(2, 4), axis_names=('x', 'y')) P('y', 'x')",
    "Mesh(mesh_utils.create_device_mesh((2, 4)), ('x', 'y')) P('y', 'x')",
    "Mesh(device_ids=array([[0, 4], [1, 5], [2, 6], [3, 7]]), axis_names=('y', 'x')) P('y', 'x')",
    "x=2, y=4 ShapedArray(float32[8@y,8@x], weak_type=True)",
    R"(sharding={devices=[4,2]<=[2,4]T(1,0) metadata={op_name="f(x), }"}})",
    R"(mhlo.sharding = "{devices=[4,2]0,4,1,5,2,6,3,7}")",
    "{{devices=[4,2]<=[2,2,2]T(1,2,0)}}",
    "{mesh['x'=2,'y'=4], [{'y'}, {'x'}]}",
    R"(x=2, y=4 [{"y", ?}p1, {"x"}])",
    R"(sdy.mesh @m = <["x"=2, "y"=4]> {stablehlo.mesh = {axes = [{name = "x", size = 2 : i64}]}}
       sdy.sharding = #sdy.sharding<@m, [{"y"}, {"x"}]>)",
    "x=2, y=4 [S(1), S(0)]",
    "x=2, y=4 S(1)S(0)",
    R"(DeviceMesh("cuda", [[0, 4], [1, 5], [2, 6], [3, 7]], mesh_dim_names=("y", "x")) [Shard(0), Shard(-1)])",
    R"(DeviceMesh("cuda", torch.arange(8).view(2, 4)) (Shard(dim=1), Shard(dim=0)))",
    R"(DTensor(local_tensor=tensor([[1., 2.]], device='cuda:0'),
       device_mesh=DeviceMesh((x=2, y=4), 'cuda', stride=(4, 1)), placements=(Shard(dim=1), Shard(dim=0))))",
};

const Texts summedOverY{
    "x=2, y=4 (x, None) partial=y",
    "x=2, y=4 P('x', None, unreduced={'y'})",
    "x=2, y=4 P('x', UNCONSTRAINED, unreduced=frozenset({'y'}), reduced=frozenset())",
    "x=2, y=4 bfloat16[8@x,8]{U:y}",
    "{devices=[2,1,4]<=[8] last_tile_dims={unreduced}}",
    R"(#sdy.sharding<mesh<["x"=2, "y"=4]>, [{"x"}, {}], unreduced={"y"}>)",
    "x=2, y=4 [Shard(0), Partial()]",
    "x=2, y=4 Spec(f32[8, 8](S(0)P(sum)))",
};

/// The text with ▸ before the character at fault, and a part of the message.
const std::vector<std::pair<std::string, std::string>> mistakes{
    {"▸", "expected a layout"},
    {"dp=2, tp=4▸", "expected a split"},
    {"dp=▸two (dp)", "expected a whole number"},
    {"dp=2, tp= ▸(dp, None)", "expected a whole number"},
    {"dp=2, tp=4 (tp ▸None)", R"-(expected "," or ")")-"},
    {"dp=2, tp=4 (▸mp, None)", R"(no axis "mp")"},
    {"模型=2 (模型, ▸模型)", "used twice, at character 11"},
    {"dp=1 (dp, ▸dp)", "used twice"},
    {"tp=4 (tp:(1)2, ▸tp)", "overlap"},
    {"tp=4 (▸tp:(1)3)", "does not divide"},
    {"a=2, b=2 (▸b*a)", "follow each other"},
    {"dp=2, tp=4 (▸2, 4)", "the name of a mesh axis"},
    {"▸dp=0 (dp)", "must be positive"},
    {"▸dp=2, dp=2 (dp)", "two axes named dp"},
    {"▸dp=2048, tp=1024 (dp)", "limit of 1,048,576"},
    {"dp=▸99999999999999999999 (dp)", "2^63"},
    {"dp=2, ▸opt_shard_size=2 (None)", "belongs after the split"},
    {"dp=2 (None) opt_shard_size=▸-2", "must be positive"},
    {"dp=2 (None) field=2 ▸field=2", "given twice"},
    {"dp=2 (dp) ▸and more", "the end of the text"},
    {"dev_matrix=[2,4] tensor_map=▸[2,-1]", "only axes 0 to 1"},
    {"tensor_map=[0]▸", "dev_matrix="},
    {R"(Layout((2, 4), ("x", "y"))("x", ▸None))", R"(the string "None")"},
    {R"(Layout((2, 4), ("x", "y"))("x", ▸"x"))", "used twice"},
    {R"(▸Layout((2, 4), ("x",))("x"))", "2 sizes but 1 name"},
    {R"(▸Layout((2, 2), ("interleaved_parallel", "x"))("x"))", "last axis"},
    {"▸P('x', None)", "names no mesh"},
    {"x=2 P(▸'x)", "never closed"},
    {"Mesh(▸jax.devices(), ('x',)) P('x')", "how many devices"},
    {"Mesh(devices.reshape(2, 2).▸T, ('x', 'y')) P('x')", "expected reshape"},
    {"{devices=[2,4]▸<=[4]}", "8 places"},
    {"{devices=[2]▸0,0}", "device 0 twice"},
    {"{devices=[2,2]<=[2,2]▸T(1,1)}", "each of [0, 1] once"},
    {"x=4 {devices=▸[2]0,1}", "the mesh has 4"},
    {"{▸replicated}", "names no mesh"},
    {"x=2 {maximal device=▸2}", "no device 2"},
    {"x=2 {▸manual}", "a tensor of its own"},
    {"{{devices=[2]0,1}▸, {devices=[2]0,1}}", "several tensors"},
    {R"(sdy.mesh @a = <["x"=2]> #sdy.sharding<▸@b, [{"x"}]>)", "declared as @a"},
    {R"(x=2 [{"x"}], replicated={▸"x"})", "used twice"},
    {"dp=2, tp=2 ▸[Shard(0)]", "2 axes, but the list has 1 placement"},
    {"dp=2 [▸Shard(-1)]", "the shape is unknown"},
    {"dp=2 Spec(f32[4](▸S(1)))", "no dimension 1"},
    {R"(a=2, b=2 [Partial(), ▸Partial("max")])", "only one kind of partial value"},
    {R"(a=2 [Partial(▸"median")])", "not a known reduction"},
};

const std::vector<std::pair<std::string, std::string>> spellingsOfRowsByYThenX{
    {"Named axes", "x=2, y=4 ((y, x), None)"},
    {"Strategy file", "dev_matrix=[2, 4] tensor_map=[[0, 1], [-1]]"},
    {"MindSpore", R"(Layout((2, 4), ("x", "y"))(("y", "x"), "None"))"},
    {"JAX", "NamedSharding(jax.make_mesh((2, 4), ('x', 'y')), P(('y', 'x'), None))"},
    {"HLO", "{devices=[8,1]<=[2,4]T(1,0)}"},
    {"Shardy", R"(#sdy.sharding<mesh<["x"=2, "y"=4]>, [{"y", "x"}, {}]>)"},
    {"DTensor",
     R"(init_device_mesh("cpu", (2, 4), mesh_dim_names=("x", "y")) [_StridedShard(0, split_factor=4), Shard(0)])"},
};

} // namespace

class NotationTest : public QObject {
    Q_OBJECT

private slots:
    void matchesTheFrameworks() { compareWithRecorded(dataPath("notations.jsonl")); }

    void matchesAllRecordedLayouts()
    {
        REQUIRE_SHARED();
        compareWithRecorded(sharedPath("cases/notations.jsonl"));
    }

    void readsTextAsPeopleTypeAndPasteIt()
    {
        for (const std::string& text : rowsByYColumnsByX) {
            QCOMPARE(text + errorOf([&] { parseLayout(text, 2); }).message, text);
            QCOMPARE(text + holdings(text, {8, 8}), text
                                                        + "0=[0:2, 0:4] 1=[2:4, 0:4] 2=[4:6, 0:4] 3=[6:8, 0:4] "
                                                          "4=[0:2, 4:8] 5=[2:4, 4:8] 6=[4:6, 4:8] 7=[6:8, 4:8]");
        }
    }

    void readsPartialSums()
    {
        for (const std::string& text : summedOverY) {
            const Layout layout = parseLayout(text, 2).layout;
            QVERIFY2(layout.partialAxes() == (std::vector<SubAxis>{{1, 4}}), text.c_str());
            QCOMPARE(layout.sliceGrid(), (Shape{2, 1}));
        }
        QCOMPARE(parseLayout("x=2 [Partial('max')]").layout.reduction(), "max");
        QCOMPARE(parseLayout("x=8 {unreduced}").layout.replicas(), 1);
    }

    void followsEachFrameworksUnevenRule()
    {
        QCOMPARE(holdings("a=2, b=2 [Shard(0), Shard(0)]", {10}), "0=[0:3] 1=[3:5] 2=[5:8] 3=[8:10]");
        QCOMPARE(holdings("a=2, b=2 [{'a', 'b'}]", {10}), "0=[0:3] 1=[3:6] 2=[6:9] 3=[9:10]");
        QCOMPARE(holdings("a=2, b=2 [{'b', 'a'}]", {10}), "0=[0:3] 1=[6:9] 2=[3:6] 3=[9:10]");
        QCOMPARE(holdings("{devices=[4]<=[2,2]T(1,0)}", {5}), "0=[0:2] 1=[4:5] 2=[2:4] 3=[empty]");
        QCOMPARE(errorOf([] { shardingOf("a=4 P('a')", {10}); }).code, "size-indivisible");
        // Read without its shape, such a layout refuses an uneven one rather than cutting it wrongly.
        QCOMPARE(errorOf([] { Sharding(parseLayout("{devices=[4]<=[2,2]T(1,0)}").layout, {10}); }).code,
                 "size-indivisible");
    }

    void placesTensorsOnSomeDevices()
    {
        QCOMPARE(holdings("x=8 {maximal device=3}", {4}), "3=[0:4]");
        QCOMPARE(holdings("#sdy.sharding<mesh<[], device_ids=[3]>, []>", {4}), "3=[0:4]");
        QCOMPARE(holdings("Layout((2,), ('x',), list(range(4, 6)))('x')", {4}), "4=[0:2] 5=[2:4]");
        QCOMPARE(holdings("Layout((2,), ('x',), [6, 2])('x')", {4}), "2=[0:2] 6=[2:4]");
    }

    void keepsTransposedCountsInRankOrder()
    {
        QVERIFY(parseLayout("{devices=[4,2]0,4,1,5,2,6,3,7}").layout.mesh().inRankOrder());
        QVERIFY(!parseLayout("{devices=[2]1,0}").layout.mesh().inRankOrder());
    }

    void readsMindSporesOptions()
    {
        const std::string zero = "0=[0:2] 1=[4:6] 2=[2:4] 3=[6:8]";
        QCOMPARE(holdings("dev_matrix=[2,2] tensor_map=[0] opt_shard_size=-1", {8}), zero);
        QCOMPARE(holdings("dp=2, tp=2 P('tp') opt_shard_size=2", {8}), zero);
        QCOMPARE(parseLayout("dp=2, tp=2 (tp) opt_shard_axes=dp").layout.written()->optShardSize, 2);
        QCOMPARE(holdings("a=2, b=2 (None) opt_shard_axes=a", {8}), "0=[0:4] 1=[0:4] 2=[4:8] 3=[4:8]");
        QCOMPARE(holdings("tp=2 (tp) field=2", {8}), "0=[0:2 + 4:6] 1=[2:4 + 6:8]");
        QCOMPARE(holdings("tp=2 (tp) param_split_shape=[3, 5]", {8}), "0=[0:3] 1=[3:8]");
        QCOMPARE(holdings("tp=2 (sizes(tp, [3, 5]))", {8}), "0=[0:3] 1=[3:8]");
    }

    void pointsAtTheCharacter()
    {
        for (const auto& [marked, complaint] : mistakes) {
            const std::size_t mark = marked.find("▸");
            const std::string text = std::string(marked).erase(mark, std::string_view("▸").size());
            const ParseError error = parseErrorOf([&] { parseLayout(text); });
            QVERIFY2(error.finding.message.find(complaint) != std::string::npos,
                     (marked + " gave " + error.finding.message).c_str());
            QCOMPARE(marked + std::to_string(error.offset), marked + std::to_string(mark));
        }
    }

    void printsEveryNotation()
    {
        for (const auto& [notation, text] : spellingsOfRowsByYThenX) {
            QCOMPARE(spelled("x=2, y=4 ((y, x), None)", {8, 8}, notation).text, text);
            if (notation != "Named axes")
                QCOMPARE(spelled("x=2, y=4 [_StridedShard(0, sf=4), Shard(0)]", {8, 8}, notation).text, text);
        }
        QCOMPARE(spelled("x=2, y=4 (None, y)", {8, 8}, "HLO").text,
                 "{devices=[1,4,2]<=[2,4]T(1,0) last_tile_dim_replicate}");
        QCOMPARE(spelled("y=4 (y:(2)2)", {8}, "JAX").text,
                 "NamedSharding(jax.make_mesh((2, 2), ('y_0', 'y_1')), P('y_1'))");
    }

    void saysWhyANotationCannot()
    {
        const auto says = [](std::string_view text, const Shape& shape, const char* notation, const char* why) {
            return spelled(text, shape, notation).reason.find(why) != std::string::npos;
        };
        QVERIFY(says("x=2 [Partial()]", {4}, "MindSpore", "no partial values"));
        QVERIFY(says("x=2 [Partial('max')]", {4}, "JAX", "a sum, not for max"));
        QVERIFY(says("{devices=[2]1,0}", {4}, "Strategy file", "rank order"));
        QVERIFY(says("x=4 [Shard(0)]", {10}, "JAX", "10 elements do not divide evenly over 4 devices"));
        QVERIFY(says("x=2, y=2 [Shard(0), Shard(0)]", {10}, "HLO", "pieces of length 3"));
        QVERIFY(says("x=2 (x) field=2", {8}, "Shardy", "separate ranges"));
        QVERIFY(says("x=2 (x) param_split_shape=[1, 7]", {8}, "DTensor", "different pieces"));
    }

    void printThenParseKeepsOwners()
    {
        QCOMPARE(checkProperty(800,
                               [] {
                                   const Sharding sharding = pickSharding();
                                   const std::string fault = faithlessSpelling(sharding);
                                   require(fault.empty(), fault);
                                   const Layout again = parseFields(fieldsOf(sharding.layout())).layout;
                                   require(sameOwners(Sharding(again, sharding.shape()), sharding), layoutText(again));
                               }),
                 "");
    }

    void printThenParseKeepsAFilesEntry()
    {
        QCOMPARE(checkProperty(500,
                               [] {
                                   MindSporeLayout written = pickMindSporeLayout(pick(1, 6) * 4, pick(1, 3));
                                   written.nested = written.nested || pick(0, 5) == 0;
                                   if (written.optShardSize != 0)
                                       written.optShardStep += pick(0, 1);
                                   else if (pick(0, 3) == 0)
                                       written.field = 2;
                                   const Layout layout = resolve(written);
                                   require(parseLayout(layoutText(layout)).layout == layout, layoutText(layout));
                                   require(parseFields(fieldsOf(layout)).layout == layout, layoutText(layout));
                                   const std::string entry = spellingsOf(layout, {})[1].text;
                                   require(parseLayout(entry).layout == layout, entry);
                                   const std::string fault =
                                       faithlessSpelling({layout, placeholderShape(layout, layout)});
                                   require(fault.empty(), fault);
                               }),
                 "");
    }

    void readsTheWindowsFields()
    {
        const LayoutFields fields{"dp=2, tp=4", "(tp, None)", "all"};
        QVERIFY(fieldsOf(parseFields(fields).layout) == fields);
        QCOMPARE(layoutText(parseFields({"dp=2, tp=4", "P('tp')", ""}, 2).layout), "dp=2, tp=4 (tp, None)");
        QCOMPARE(layoutText(parseFields({"x=4 (x)", "(tp, None)", "2"}).layout), "x=4 (x)");
        QCOMPARE(layoutText(parseFields({"dp=", "x=4 (x)", "2"}).layout), "x=4 (x)");
        const auto place = [](const LayoutFields& broken) {
            const ParseError error = parseErrorOf([&] { parseFields(broken); });
            return error.field + " " + std::to_string(error.offset);
        };
        QCOMPARE(place({"dp=", "(dp)", ""}), "mesh 3");
        QCOMPARE(place({"", "(dp)", ""}), "mesh 0");
        QCOMPARE(place({"dp=2", "(tp)", ""}), "split 1");
        QCOMPARE(place({"dp=2", "(dp)", "dp"}), "optimizer 0");
    }

    void readsTensorTypes()
    {
        for (const char* text : {"8,4", " 8 , 4, ", "8x4", "8 × 4", "[8, 4]", "(8, 4,)", "torch.Size([8, 4])"})
            QCOMPARE(tensorTypeText(parseTensorType(text)), "[8, 4]");
        QCOMPARE(tensorTypeText(parseTensorType("torch.BFloat16[8,4]")), "bf16[8, 4]");
        QCOMPARE(tensorTypeText(parseTensorType("bf16")), "bf16");
        QCOMPARE(tensorTypeText(parseTensorType("[]")), "[]");
        QVERIFY(parseTensorType("") == TensorType());
        QCOMPARE(errorOf([] { parseTensorType("8,0"); }).code, "shape-invalid");
        QCOMPARE(errorOf([] { parseTensorType("1,024"); }).code, "text-invalid");
        QCOMPARE(errorOf([] { parseTensorType("f33[8]"); }).code, "dtype-unknown");
        QCOMPARE(errorOf([] { parseTensorType("4294967296,4294967296"); }).code, "size-overflow");
    }
};

QTEST_APPLESS_MAIN(NotationTest)
#include "notation_test.moc"
