#include "core/base/natural_order.h"
#include "core/layout/explain.h"
#include "core/model/names.h"
#include "core/notation/notation.h"
#include "core/report/folding.h"
#include "tests/support/support.h"

#include <set>

using namespace shardscope;

namespace {

ShardedModel modelOf(const std::vector<std::pair<std::string, std::string>>& splits)
{
    ShardedModel model{.stages = {.devicesEach = 2}};
    for (const auto& [name, split] : splits)
        model.parameters.push_back(
            {.name = name, .stages = {{.layout = std::make_shared<Layout>(parseLayout("x=2 " + split).layout)}}});
    std::ranges::sort(model.parameters, naturalLess, &Parameter::name);
    assignRoles(model);
    return model;
}

/// Groups only: the single parameters under a folded row are left out.
std::string outline(const std::vector<FoldNode>& nodes, std::size_t parent = 0)
{
    std::string text;
    for (const std::size_t child : nodes[parent].children) {
        const FoldNode& node = nodes[child];
        text += (text.empty() ? "" : ", ") + node.label + (node.count > 0 ? " ×" + std::to_string(node.count) : "");
        text += node.parameter ? "" : " [" + outline(nodes, child) + "]";
    }
    return text;
}

} // namespace

class FoldingTest : public QObject {
    Q_OBJECT

private slots:
    void foldsLayersAndCopies()
    {
        std::vector<std::pair<std::string, std::string>> splits{{"head.weight", "(x)"}, {"adam_m.head.weight", "(x)"}};
        for (int layer = 0; layer < 12; ++layer) {
            splits.emplace_back("net.layers." + std::to_string(layer) + ".w1", "(x)");
            splits.emplace_back("net.layers." + std::to_string(layer) + ".w2", layer == 0 ? "(None)" : "(x)");
        }
        const ShardedModel model = modelOf(splits);
        QCOMPARE(outline(foldParameters(model)),
                 "head.weight, net.layers.{0…11} ×12 [w1, w2 (0), w2 (1…11) ×11], adam_m.* ×1 [head.weight]");
        QCOMPARE(outline(foldParameters(model, "W1 .7.")), "net.layers.7.w1");
    }

    void everyParameterHasARowOfItsOwn()
    {
        const ShardedModel model = modelOf({{"a", "(x)"},
                                            {"a.0", "(x)"},
                                            {"a.00", "(x)"},
                                            {"a.1.b", "(x)"},
                                            {"", "(x)"},
                                            {"..", "(x)"},
                                            {"7", "(x)"}});
        std::set<std::size_t> leaves;
        for (const FoldNode& node : foldParameters(model)) {
            if (node.children.empty())
                leaves.insert(node.parameter.value());
        }
        QCOMPARE(leaves.size(), 7);
    }

    void gathersAnOverlongListIntoRuns()
    {
        std::vector<std::pair<std::string, std::string>> splits(2500);
        for (std::size_t index = 0; index < splits.size(); ++index)
            splits[index] = {"w" + std::to_string(index), "(x)"};
        const std::vector<FoldNode> nodes = foldParameters(modelOf(splits));
        std::string runs;
        std::size_t next = 0;
        for (const std::size_t run : nodes[0].children) {
            runs += nodes[run].label + std::to_string(nodes[run].count) + ' ';
            for (const std::size_t row : nodes[run].children) {
                QCOMPARE(nodes[row].parameter, next++);
                QCOMPARE(nodes[nodes[row].parent].children[nodes[row].row], row);
            }
        }
        QCOMPARE(runs, "w0 …1000 w1000 …1000 w2000 …500 ");
    }

    void explainsASliceWithItsFigures()
    {
        const Layout layout = parseLayout("dp=2, tp=4 (tp, None) opt_shard_size=2").layout;
        QCOMPARE(explainSlice({layout, {8192, 4096}}, true, 5),
                 (std::vector<std::string>{
                     "Rank 5 is in row 1, column 1 of the mesh (dp=1, tp=1).",
                     "Dim 0 is cut 4 ways by tp. This rank has piece 1: rows 2048:4096.",
                     "That piece is cut 2 ways by the optimizer, over dp. This rank has piece 1: rows 3072:4096.",
                     "Dim 1 is not cut."}));
        const Sharding fractions(layout, layout.smallestShape());
        QCOMPARE(sliceText(fractions.regionAt(5), fractions.shape(), false), "[block 3 of 8, whole]");
    }
};

QTEST_APPLESS_MAIN(FoldingTest)
#include "folding_test.moc"
