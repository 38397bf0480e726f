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

// moc cannot read a raw string with an escaped quote, so the quotes are written by number.
constexpr const char* markupLesson = R"json({"shardscope_scene": 1, "title": "</title>@pieces@", "slides": [
    {"caption": "<img src=x>\nSecond line"},
    {"page": "redistribute", "tensor": "[4]", "layout": "x=2 (x)", "target": "x=2 (None)", "play": true},
    {"page": "multiply", "product": "\u0022</script>\u0022[I, J] * B[J, K]", "mesh": "x=2"}]})json";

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

    void aWrongResultStandsBesideTheRightOne()
    {
        const Scratch scratch;
        const Words head{"bundled:lessons/18-broken-file.json", "--slide", "6"};
        QCOMPARE(render(head, scratch.path("a.svg")).status, 0);
        // MindSpore swaps the two axes of a 2 × 2 grid, so the ranks off its diagonal are misplaced.
        const QString svg = QString::fromStdString(readText(scratch.path("a.svg")));
        for (int rank = 0; rank < 8; ++rank) {
            QCOMPARE(svg.count(QString("from rank %1").arg(rank)), 2);
            QCOMPARE(svg.contains(QString("wrong: from rank %1").arg(rank)), rank % 4 == 1 || rank % 4 == 2);
        }
    }

    void allSlidesMakeOneFile()
    {
        const Scratch scratch;
        const Path lesson = scratch.write("课.json", markupLesson);
        for (const char* name : {"a.pdf", "b.pdf", "a.HTML", "b.html"})
            QCOMPARE(render({lesson.string(), "--all-slides"}, scratch.path(name)).messages, "");
        QVERIFY(readText(scratch.path("a.pdf")) == readText(scratch.path("b.pdf")));
        QVERIFY(readText(scratch.path("a.pdf")).find("/Count 3") != std::string::npos);
        const QString html = QString::fromStdString(readText(scratch.path("a.HTML")));
        QCOMPARE(html.toStdString(), readText(scratch.path("b.html")));
        QVERIFY(html.contains("<p>&lt;img src=x&gt;\nSecond line</p>") && html.contains("&lt;/title&gt;@pieces@"));
        QVERIFY(html.count("</script>") == 2 && !html.contains("http:") && !html.contains("https:"));
        QList<qsizetype> frames;
        for (const QString& section : html.split("<section ").mid(1))
            frames << section.section('"', 5, 5).split(';', Qt::SkipEmptyParts).size();
        QVERIFY(frames.size() == 3 && frames[0] == 0 && frames[1] > 20 && frames[2] == 1);
    }

    void aLessonOfTheFirstReleaseIsHandedOut()
    {
        const Scratch scratch;
        const Run run = render({dataPath("release-0.1/lesson.json").string(), "--all-slides"}, scratch.path("a.pdf"));
        QCOMPARE(run.messages, "");
        QVERIFY(readText(scratch.path("a.pdf")).find("/Count 5") != std::string::npos);
    }

    void aFaultySlideIsNamed()
    {
        const Scratch scratch;
        for (const auto& [keys, words] :
             {std::pair(R"("panels": ["device"])", "slide 2: there is no panel called \"device\""),
              {R"("mark": "tp")", "slide 2: the page has nothing called \"tp\""},
              {R"("expect": "size-indivisible")", "slide 2: the slide expects"},
              {R"("open": "gone.json")", "(slide 2)"}}) {
            const Path lesson =
                scratch.write("a.json", R"json({"shardscope_scene": 1, "slides": [{"layout": "x=2 (x)"}, {)json"
                                            + std::string(keys) + "}]}");
            const Run run = render({lesson.string(), "--all-slides"}, scratch.path("a.html"));
            QVERIFY2(run.status == 1 && run.messages.find(words) != std::string::npos, run.messages.c_str());
        }
    }

    void aPictureComesAloneOrAsBeforeAndAfter()
    {
        const Scratch scratch;
        const auto svgWith = [&](const Words& more) {
            Words words = gather;
            words.insert(words.end(), more.begin(), more.end());
            return render(words, scratch.path("a.svg")).status == 0
                       ? qt(readText(scratch.path("a.svg"))).section("<defs>", 1)
                       : QString();
        };
        const QString bare = svgWith({"--bare"});
        QVERIFY(bare.count(">rank 1<") == 1 && !bare.contains("Redistribution") && !bare.contains("the target"));
        // Element 15 starts on one rank, and ends on both.
        const QString both = svgWith({"--before-after"});
        QVERIFY(both.contains(">Before<") && both.contains(">After<") && both.count(">15<") == 3);
        const QString stack = svgWith({"--panel", "Steps"});
        QVERIFY(stack.contains("All-gather") && !stack.contains(">15<"));
    }

    void oneChangeIsAWebPageOrAScene()
    {
        const Scratch scratch;
        const Words change{"--from", "x=4 (x, None)", "--to", "x=4 (None, x)", "--planner", "collective"};
        for (const char* name : {"a.html", "a.json", "a.svg"})
            QCOMPARE(render(change, scratch.path(name)).status, 0);
        const QString page = qt(readText(scratch.path("a.html")));
        QCOMPARE(page.count("<section"), 1);
        QVERIFY(page.section("<section", 1).section('>', 0, 0).count(';') > 10);
        QCOMPARE(render({scratch.path("a.json").string()}, scratch.path("b.svg")).status, 0);
        QCOMPARE(readText(scratch.path("b.svg")), readText(scratch.path("a.svg")));
    }

    void refusesWithoutLeavingAFile()
    {
        const Scratch scratch;
        const Path output = scratch.path("a.png");
        QCOMPARE(render({"--layout", "x=2 (x)", "--size", "100000x100000"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)", "--page", "other"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)"}, scratch.path("a.bmp")).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)", "--panel", "other"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)", "--before-after"}, output).status, 2);
        QCOMPARE(render({"--layout", "x=2 (x)", "--all-slides"}, scratch.path("a.pdf")).status, 2);
        QCOMPARE(render({"bundled:lessons/04-ring.json", "--all-slides"}, output).status, 2);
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
