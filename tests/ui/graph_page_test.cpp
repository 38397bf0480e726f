#include "core/report/graph_facts.h"
#include "core/scene/saved_graph.h"
#include "tests/ui/support/driver.h"
#include "ui/pages/graph/collectives_table.h"
#include "ui/pages/graph/graph_view.h"
#include "ui/pages/graph/scope_list.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QHeaderView>
#include <QTimer>

#include <algorithm>
#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Kind = Outline::Node::Kind;
using ItemKind = GraphPicture::Item::Kind;

class GraphDriver : public Driver {
public:
    explicit GraphDriver(const Path& path = {})
    {
        if (path.empty())
            document().showPage("graph");
        else
            open({path});
        settle();
    }

    ScopeList& list() { return find<ScopeList>("Collectives by scope"); }
    GraphView& view() { return find<GraphView>("Operator graph"); }
    CollectivesTable& table() { return find<CollectivesTable>("Collectives table"); }
    const GraphPicture& picture() { return dynamic_cast<const GraphPicture&>(*view().picture()); }
    const Outline& outline() { return picture().outline(); }

    Index count(Kind kind) { return std::ranges::count(outline().nodes, kind, &Outline::Node::kind); }
    Index first(Kind kind)
    {
        return std::ranges::find(outline().nodes, kind, &Outline::Node::kind) - outline().nodes.begin();
    }

    /// "blocks.0…2 head"
    QString closedCells()
    {
        QStringList titles;
        for (const Outline::Node& node : outline().nodes) {
            if (node.kind == Kind::Cell)
                titles << cellTitle(node, false).c_str();
        }
        return titles.join(' ');
    }

    void pickItem(ItemKind kind, std::size_t index)
    {
        view().fit();
        pick("Operator graph", picture().numberOf({kind, index}));
    }

    void enter(const QString& field, const QString& text)
    {
        type(field, text);
        QTest::keyClick(&find<QLineEdit>(field), Qt::Key_Return);
        settle();
    }

    QString cell(int row, int column) { return table().model()->index(row, column).data().toString().trimmed(); }

    void pickRow(const QString& primitive, const QString& pass, const QString& place)
    {
        int row = 0;
        while (row < table().model()->rowCount()
               && (cell(row, CollectivesTable::Primitive) != primitive || cell(row, CollectivesTable::Pass) != pass
                   || !cell(row, CollectivesTable::Place).contains(place)))
            ++row;
        table().selectRow(row);
        settle();
    }
};

bool overlap(const GraphGeometry::Box& a, const GraphGeometry::Box& b)
{
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/// What is wrong with the drawing of a graph that has every cell open.
std::string flawInArrangement(const Graph& graph)
{
    OutlineView view{.gradients = true};
    for (const GraphOperator& node : graph.operators)
        view.reveal(node.scope);
    const Analysis analysis = analyse(graph);
    const Outline outline = outlineOf(graph, analysis, view);
    const GraphGeometry drawn = arrange(outline, std::vector<GraphGeometry::Box>(outline.nodes.size(), {0, 0, 100, 40}),
                                        std::vector<double>(outline.frames.size(), 50));
    for (std::size_t node = 0; node < outline.nodes.size(); ++node) {
        for (std::size_t other = 0; other < node; ++other) {
            if (overlap(drawn.nodes[node], drawn.nodes[other]))
                return "two nodes overlap";
        }
        std::set<std::size_t> around{0};
        for (std::size_t frame = outline.nodes[node].frame; frame != 0; frame = outline.frames[frame].parent)
            around.insert(frame);
        for (std::size_t frame = 0; frame < outline.frames.size(); ++frame) {
            if (overlap(drawn.nodes[node], drawn.frames[frame]) != around.contains(frame))
                return "a node is in the wrong frame";
        }
    }
    return std::ranges::count(outline.nodeOfCollective, std::optional<std::size_t>()) == 0 ? ""
                                                                                           : "a collective has no node";
}

const Path blocks = sourcePath("resources/graphs/blocks/rank_5");

} // namespace

class GraphPageTest : public QObject {
    Q_OBJECT

private slots:
    void startsWithAnExample()
    {
        GraphDriver driver;
        const QAbstractItemModelTester tester(driver.table().model());
        QCOMPARE(driver.count(Kind::Communication), 3);
        QVERIFY2(driver.facts().contains("m=2, k=2, n=4") && driver.facts().contains("ranks 0, 4"),
                 qPrintable(driver.facts()));
        QVERIFY(driver.find<Canvas>("Operands").description().contains("z: (k, n), holds [32, 32]"));
        driver.click("Mesh");
        driver.pick("Operator mesh", 6);
        QVERIFY(driver.facts().contains("ranks 2, 6") && driver.facts().contains("ranks 4, 5, 6, 7"));
        QCOMPARE(driver.cell(0, CollectivesTable::Group), "4, 5, 6, 7");
        driver.table().horizontalHeader()->setSortIndicator(CollectivesTable::Received, Qt::AscendingOrder);
        driver.settle();
        QCOMPARE(driver.cell(0, CollectivesTable::Received), "1 KiB");
        driver.click("Gradients");
        QCOMPARE(driver.count(Kind::Communication), 5);
        QVERIFY(driver.window().minimumSizeHint().width() <= 1280 && driver.window().minimumSizeHint().height() <= 720);
    }

    void editsAStrategyWithUndo()
    {
        GraphDriver driver;
        driver.enter("Strategy", "((2,1),(1,8))");
        QCOMPARE(driver.count(Kind::Communication), 2);
        driver.enter("Strategy", "((2,4),(2,4))");
        QVERIFY(driver.facts().contains("must be cut alike") && driver.count(Kind::Operator) == 2);
        driver.enter("Strategy", "((2,4");
        QVERIFY(driver.label("Strategy note").contains("character 6"));
        QCOMPARE(driver.document().undoStack().count(), 2);
        driver.document().undoStack().setIndex(0);
        driver.settle();
        QCOMPARE(driver.field("Strategy"), "((2, 2), (2, 4))");
        QCOMPARE(driver.count(Kind::Communication), 3);

        driver.enter("Devices", "32");
        QVERIFY(driver.facts().contains("repeat=2"));
    }

    void appliesARankedStrategyWithOneClick()
    {
        GraphDriver driver;
        auto& chart = driver.find<BarChart>("Valid strategies");
        QVERIFY(std::ranges::is_sorted(chart.data().series[0].values));
        QCOMPARE(chart.data().categories[chart.highlighted()], "(2,2)(2,4)");
        const int bars = static_cast<int>(chart.data().categories.size());
        const int current = chart.height() * (2 * chart.highlighted() + 1) / (2 * bars);
        QVERIFY(chart.parentWidget()->rect().contains(chart.mapToParent(QPoint(1, current))));
        const QString cheapest = chart.data().categories[0];
        QTest::mouseClick(chart.findChild<QWidget*>(), Qt::LeftButton, {}, {chart.width() / 2, 10});
        driver.settle();
        QCOMPARE(briefStrategy(parseShardStrategy(driver.field("Strategy").toStdString())), cheapest);
        QCOMPARE(chart.highlighted(), 0);
    }

    void playsAnEdge()
    {
        GraphDriver driver;
        const auto& links = driver.outline().links;
        const auto edge =
            std::ranges::find_if(links, [&](const Outline::Link& link) { return link.port == Port{1, 0}; });
        driver.pickItem(ItemKind::Link, edge - links.begin());
        QCOMPARE(driver.document().viewpoint().page, std::string("redistribute"));
        const Plan plan = makePlan(requestFor(driver.document().shownTensor(), driver.document().viewpoint()));
        QCOMPARE(regionText(*plan.source.regionOf(6)), std::string("[0:32, 32:48]"));
        QCOMPARE(regionText(*plan.target.regionOf(6)), std::string("[0:32, 32:64]"));
        QVERIFY(driver.document().viewpoint().form.inGraph);
    }

    void savesAndReopens()
    {
        GraphDriver driver;
        driver.enter("Strategy", "((2,1),(1,8))");
        const Path saved = driver.scratch().path("mine.json");
        QTimer typist;
        typist.callOnTimeout([&] {
            auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
            if (dialog == nullptr)
                return;
            dialog->findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(saved.string()));
            static_cast<QDialog*>(dialog)->accept();
        });
        typist.start(10);
        driver.click("Save");
        typist.stop();
        QVERIFY(driver.document().undoStack().isClean());
        driver.open({blocks});
        driver.open({saved});
        driver.enter("Search", "SECOND");
        QCOMPARE(driver.field("Strategy"), "((2, 1), (1, 8))");
    }

    void foldsAndOpensBlocks()
    {
        GraphDriver driver(blocks);
        driver.click("Operators");
        QCOMPARE(driver.document().viewpoint().rank, 5);
        QCOMPARE(driver.closedCells(), "blocks.0…2");
        driver.pickItem(ItemKind::Handle, driver.first(Kind::Cell));
        QCOMPARE(driver.closedCells(), "blocks.1…2");
        driver.click("Fold");
        QCOMPARE(driver.closedCells(), "blocks.1 blocks.2");
        driver.click("Fold");
        driver.pickItem(ItemKind::Frame, driver.outline().frames.size() - 1);
        QCOMPARE(driver.closedCells(), "blocks.0…2");

        driver.type("Search", "1.gelu");
        QCOMPARE(driver.closedCells(), "blocks.0 blocks.2");
        QVERIFY(driver.facts().contains("self.activate(self.widen(x, self.up))"));
        driver.enter("Strategy", "((8,1),)");
        driver.view().setFocus();
        driver.press(Qt::Key_Backspace);
        QCOMPARE(driver.closedCells(), "blocks.0 blocks.1 blocks.2");
        driver.press(Qt::Key_Return);
        QCOMPARE(driver.closedCells(), "blocks.0 blocks.2");
    }

    void keepsADumpInAScene()
    {
        GraphDriver driver(blocks);
        driver.click("Operators");
        driver.type("Search", "1.gelu");
        const Path scene = driver.scratch().write("scene.json", sceneText(driver.workspace().capture()()));
        const QString facts = driver.facts();
        driver.open({sourcePath("resources/graphs/PReLU.json")});
        driver.open({scene});
        QCOMPARE(driver.closedCells(), "blocks.0 blocks.2");
        QCOMPARE(driver.facts(), facts);
        QCOMPARE(driver.table().model()->rowCount(), 18);
    }

    void opensADumpOnItsCollectivesAndASceneOnWhatItShowed()
    {
        GraphDriver driver(blocks);
        QVERIFY(driver.list().isVisible() && !driver.view().isVisible());
        QCOMPARE(driver.label("Graph headline"), "8 devices = dp 2 × tp 4 · rank 5 receives 147 KiB");
        Json scene = parseJson(sceneText(driver.workspace().capture()()));
        driver.click("Operators");
        driver.open({driver.scratch().write("new.json", jsonText(scene))});
        QVERIFY(driver.list().isVisible());
        scene["slides"][0]["pages"]["graph"].erase("page");
        driver.open({driver.scratch().write("old.json", jsonText(scene))});
        QVERIFY(driver.view().isVisible() && driver.find<QWidget>("Operands").parentWidget()->isVisible());
    }

    void aDamagedSceneOfADumpIsAnError()
    {
        GraphDriver driver(blocks);
        const Json scene = parseJson(sceneText(driver.workspace().capture()()));
        for (const char* key : {"/selected", "/compiled/0/pass"}) {
            Json state = scene["slides"][0]["pages"]["graph"];
            state[Json::json_pointer(key)] = 3;
            QCOMPARE(errorOf([&] { parseSavedGraph(jsonText(state), {}); }).code, std::string("json-wrong-type"));
        }
    }

    void leadsFromTheWasteOfAProgramToItsChange()
    {
        GraphDriver driver(sourcePath("resources/graphs/jax/bad-constraint.hlo.txt"));
        const QAbstractItemModelTester tester(driver.list().model());
        QVERIFY2(driver.facts().contains("keeps only 1/8"), qPrintable(driver.facts()));
        const QString change = driver.find<Canvas>("Change of layout").description();
        QVERIFY2(change.contains("56 MiB") && change.contains("7 MiB"), qPrintable(change));
        const QString facts = driver.facts();
        driver.open({driver.scratch().write("scene.json", sceneText(driver.workspace().capture()()))});
        QCOMPARE(driver.facts(), facts);
        driver.type("Search", "DOWN");
        QCOMPARE(driver.list().model()->rowCount(), 2);
        driver.enter("Mesh", "data=2, model=4");
        QVERIFY(driver.label("Graph headline").contains("data 2 × model 4"));
        driver.click("Play");
        const Plan plan = makePlan(requestFor(driver.document().shownTensor(), driver.document().viewpoint()));
        QCOMPARE(regionText(*plan.source.regionOf(6)), std::string("[4:8, 0:512, 2048:3072]"));
        QCOMPARE(regionText(*plan.target.regionOf(6)), std::string("[0:8, 384:448, 0:4096]"));
    }

    void opensAnArgumentOnTheLayoutPage()
    {
        GraphDriver driver(sourcePath("resources/graphs/jax/good-constraint.hlo.txt"));
        driver.click("Arguments");
        auto& arguments = driver.find<TableView>("Arguments table");
        arguments.selectRow(1);
        QTest::keyClick(&arguments, Qt::Key_Return);
        driver.settle();
        QCOMPARE(driver.document().viewpoint().page, std::string("layout"));
        QCOMPARE(driver.field("Split"), "(None, tp)");
    }

    void opensAFailedCompileAtItsFault()
    {
        GraphDriver driver(dataPath("dumps/broken"));
        QVERIFY2(driver.facts().contains("must be cut alike") && driver.facts().contains("record.py:"),
                 qPrintable(driver.facts()));
        driver.open({driver.scratch().write("cut.ir", "# IR entry: @main\nsubgraph @main() {\n")});
        QVERIFY(driver.message().contains("ine 2") && driver.count(Kind::Operator) > 0);
    }

    void leadsFromARowOfQwen3ToItsCause()
    {
        REQUIRE_SHARED();
        GraphDriver driver(sharedPath("samples/mindformers/qwen3/train/ir/rank_0"));
        driver.click("Operators");
        QVERIFY(driver.view().width() > 850 && driver.picture().scaleAt(driver.view().view()) >= 0.75);
        driver.click("Details");
        const QAbstractItemModelTester tester(driver.table().model());
        QVERIFY2(driver.closedCells().contains("layers.0…1") && driver.closedCells().contains("layers.2…3"),
                 qPrintable(driver.closedCells()));
        QVERIFY(driver.outline().nodes.size() < 40);
        for (const char* line : {"23 AllGather", "11 AllReduce", "20 ReduceScatter"})
            QVERIFY2(driver.facts().simplified().contains(line), qPrintable(driver.facts()));
        QVERIFY(driver.find<BarChart>("Bytes by layer").data().categories.contains("decoder.layers.1"));

        driver.pickRow("AllGather", "forward", "layers.1.self_attention.linear_qkv.Morph");
        QVERIFY2(driver.facts().contains("(tp, dp, None)") && driver.facts().contains("Collective"),
                 qPrintable(driver.facts()));
        QCOMPARE(driver.outline().nodes[*driver.view().view().selected].kind, Kind::Communication);
        driver.click("Play");
        QVERIFY(driver.document().shownTensor().tensor.shape == (Shape{4096, 4, 5120}));
    }

    void arrangesWithoutOverlap()
    {
        QCOMPARE(flawInArrangement(openGraph(blocks).graph), std::string());
        QCOMPARE(flawInArrangement(openGraph(sourcePath("resources/graphs/attention-block.json")).graph),
                 std::string());
    }

    void arrangesRealGraphsWithoutOverlap()
    {
        REQUIRE_SHARED();
        for (const char* folder : {"graphs/transformer", "graphs/transformer_pipeline", "mindformers/qwen3/train/ir"})
            QCOMPARE(flawInArrangement(openGraph(sharedPath("samples") / folder).graph), std::string());
    }
};

QTEST_MAIN(GraphPageTest)
#include "graph_page_test.moc"
