#include "tests/support/support.h"

#include <QImageReader>
#include <QXmlStreamReader>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Words = std::vector<std::string>;

Run render(Words words, const Path& output)
{
    words.insert(words.begin(), {"render", "-o", output.string()});
    return runProgram(words);
}

const Words gather{"--from", "x=2 (x, None)", "--to", "x=2 (None, None)", "--shape", "4,4", "--size", "400x300"};

QString qt(const Path& path)
{
    return QString::fromStdString(path.string());
}

} // namespace

class RenderTest : public QObject {
    Q_OBJECT

private slots:
    void theSameInputGivesTheSameFile()
    {
        const Scratch scratch;
        for (const std::string suffix : {".png", ".svg", ".PDF", ".gif"}) {
            for (const std::string name : {"图", "again"})
                QCOMPARE(render(gather, scratch.path(name + suffix)).messages, "");
            QVERIFY2(readText(scratch.path("图" + suffix)) == readText(scratch.path("again" + suffix)), suffix.c_str());
        }
        QCOMPARE(QImage(qt(scratch.path("图.png"))).size(), QSize(400, 300));
        QVERIFY(readText(scratch.path("图.PDF")).starts_with("%PDF"));
        QVERIFY(readText(scratch.path("图.PDF")).find("/Subtype /Image") == std::string::npos);
        QVERIFY(QImageReader(qt(scratch.path("图.gif"))).imageCount() > 20);
    }

    void productsAndRingsComeInEveryFormat()
    {
        const Scratch scratch;
        const std::vector<std::string> product{R"("<b>&"[I, J_x] * B[J_x, K])", "--mesh", "x=2", "--page", "multiply"};
        const std::vector<std::string> ring{"--from",    "x=2 (None) partial=x", "--to",  "(None)", "--shape", "4",
                                            "--planner", "collective",           "--hops"};
        for (const std::string suffix : {".png", ".svg", ".pdf", ".gif", ".csv"}) {
            for (const auto& [name, arguments] : {std::pair("product", product), {"ring", ring}})
                QCOMPARE(render(arguments, scratch.path(name + suffix)).status, 0);
        }
        QVERIFY(readText(scratch.path("product.svg")).find("&lt;b&gt;&amp;") != std::string::npos);
        QVERIFY(readText(scratch.path("product.csv")).find("All-reduce C") != std::string::npos);
        QVERIFY(readText(scratch.path("ring.svg")).find("Hop 2") != std::string::npos);
        for (const char* name : {"product.gif", "ring.gif"})
            QVERIFY(QImageReader(qt(scratch.path(name))).imageCount() > 20);
    }

    void svgIsVectorsAndKeepsMarkupAsText()
    {
        const Scratch scratch;
        const Path strategy = scratch.write(
            "s.json", R"({"current_stage": 1, "parallel_layout_item": {"</title><script>&": {"dev_matrix": [16, 16],
            "tensor_map": [0, 1], "tensor_shape": [64, 64], "field": 0, "opt_weight_shard_size": 0, "opt_weight_shard_step": 0}}})");
        QCOMPARE(
            render({strategy.string(), "merged", "--param", "</title><script>&", "--time", "9"}, scratch.path("a.svg"))
                .status,
            0);
        QXmlStreamReader xml(QByteArray::fromStdString(readText(scratch.path("a.svg"))));
        QStringList texts;
        while (!xml.atEnd()) {
            xml.readNext();
            QVERIFY(xml.name() != u"script" && xml.name() != u"image");
            texts << xml.text().toString();
        }
        QVERIFY2(!xml.hasError(), qPrintable(xml.errorString()));
        QCOMPARE(texts.count("</title><script>&"), 2);
    }

    void writesAPagesTable()
    {
        const Scratch scratch;
        QCOMPARE(render({"--layout", "x=2 (None, x)", "--shape", "4,4"}, scratch.path("a.csv")).status, 0);
        QVERIFY(readText(scratch.path("a.csv")).ends_with("1,0,x=1,1,\"[0:4, 2:4]\",8 elements\r\n"));
    }

    void drawsAWrongPlanAndSaysSo()
    {
        const Scratch scratch;
        const Run run =
            render({sourcePath("resources/examples/broken/strategy.json").string(), "merged", "--param", "head.weight"},
                   scratch.path("a.png"));
        QCOMPARE(run.status, 1);
        QVERIFY(!QImage(qt(scratch.path("a.png"))).isNull());
    }

    void refusesWithoutLeavingAFile()
    {
        const Scratch scratch;
        const Path output = scratch.path("a.png");
        QCOMPARE(render({"--layout", "x=2 (x)", "--size", "100000x100000"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)", "--page", "other"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)"}, scratch.path("a.bmp")).status, 2);
        QCOMPARE(render({"--layout", "x=2 (y)"}, output).status, 1);
        QCOMPARE(render({scratch.path("none").string()}, output).status, 1);
        QCOMPARE(render({"--layout", "x=2 (x)"}, scratch.path("none/a.png")).status, 1);
        QVERIFY(std::filesystem::is_empty(scratch.path()));
    }

    void withNoDisplayTheWindowBecomesASummary()
    {
        const Scratch scratch;
        const Run run = runProgram({}, scratch.path());
        QCOMPARE(run.status, 0);
        QVERIFY(run.messages.starts_with("There is no display"));
        QVERIFY(run.output.starts_with("llama/train.json: 8 devices (dp 2 × tp 4), 117 tensors"));
        QCOMPARE(QImage(qt(scratch.path("shardscope-example.png"))).size(), QSize(1600, 900));
    }
};

QTEST_GUILESS_MAIN(RenderTest)
#include "render_test.moc"
