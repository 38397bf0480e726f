#include "tests/bench/window_bench.h"

#include "tests/ui/support/driver.h"

#include <QtWidgets>

#include <benchmark/benchmark.h>

namespace shardscope {
namespace {

/// Goes through what a user does with an open file. Each action's counter is the longest that the GUI thread left
/// events waiting during it and the jobs that it started, in seconds.
class Tour {
public:
    explicit Tour(benchmark::State& state)
        : m_state(state)
    {
        m_driver.window().resize(1600, 900);
        m_driver.settle();
        m_pulse.setTimerType(Qt::PreciseTimer);
        m_pulse.callOnTimeout([this] { beat(); });
        m_pulse.start(1);
        QObject::connect(&m_driver.document(), &Document::failed,
                         [&state](const Finding& finding) { state.SetLabel(finding.message); });
    }

    void run(const Sources& sources)
    {
        time("open", [&] { m_driver.workspace().open(sources); });
        const bool graph = !m_driver.document().source();
        for (const PageKind& kind : pageKinds()) {
            if (kind.hasTab && kind.name != "learn" && graph == (kind.name == "graph"))
                usePage(kind);
        }
        graph ? editGraph() : useSidebar();
        for (const char* action : {"Dark", "Light", "Copy picture"})
            time(action, [&] { m_driver.find<QAction>(action).trigger(); }, 300);
        time("reload", [&] { m_driver.document().reload(); });
        const Path scene = m_driver.scratch().path("scene.json");
        time("save the scene", [&] { files().saveSceneTo(scene); });
        time("open the scene", [&] { m_driver.workspace().open({scene}); });
        if (!graph)
            typeLayouts();
        time("close", [&] { m_driver.document().setModel(nullptr, nullptr); });
    }

private:
    FileActions& files() { return m_driver.window().files(); }

    void beat() { m_longest = std::max(m_longest, 1e-3 * static_cast<double>(m_clock.restart())); }

    void time(const std::string& name, const std::function<void()>& action, int linger = 30)
    {
        m_longest = 0;
        m_clock.start();
        action();
        do {
            QEventLoop loop;
            QTimer::singleShot(linger, &loop, &QEventLoop::quit);
            loop.exec();
        } while (m_driver.document().jobs().busy());
        beat();
        benchmark::Counter& counter = m_state.counters["stall " + name];
        counter = std::max<double>(counter, m_longest);
    }

    template <typename Widget>
    QList<Widget*> visible()
    {
        QList<Widget*> all = m_driver.workspace().currentPage().findChildren<Widget*>();
        all.removeIf([](const Widget* widget) { return !widget->isVisible(); });
        return all;
    }

    void usePage(const PageKind& kind)
    {
        Document& document = m_driver.document();
        const std::string page = kind.name + ": ";
        time(page + "show", [&] { document.showPage(kind.name); });
        time(page + "select a rank", [&] { document.selectRank(document.viewpoint().rank + 1); });
        if (kind.name == "redistribute") {
            document.player().setSpeed(4);
            time(page + "play", [&] { document.player().play(); }, 3000);
            document.player().seek(1.5);
        }
        for (const char* format : {"png", "svg"})
            time(page + "export", [&] { files().exportPictureTo(m_driver.scratch().path(kind.name + '.' + format)); });
        for (Canvas* canvas : visible<Canvas>()) {
            time(page + "click", [&] { QTest::mouseClick(canvas, Qt::LeftButton); });
            for (int step = 0; step < 12; ++step)
                time(page + "zoom", [&] { canvas->zoomBy(1.6); }, 1);
            canvas->fit();
        }
        for (QTableView* table : visible<QTableView>()) {
            time(page + "sort", [&] { table->horizontalHeader()->setSortIndicator(0, Qt::DescendingOrder); });
            time(page + "go to the last row", [&] { QTest::keyClick(table, Qt::Key_End, Qt::ControlModifier); });
        }
    }

    void useSidebar()
    {
        auto& tree = m_driver.find<QTreeView>("Parameters");
        time("expand a row", [&] { tree.expand(tree.currentIndex()); });
        time("go to the last parameter", [&] { QTest::keyClick(&tree, Qt::Key_End); });
        for (const char* filter : {"1", ""})
            time("filter", [&] { m_driver.find<QLineEdit>("Filter").setText(filter); });
        auto& problems = m_driver.find<QListWidget>("Problems");
        time("show a problem", [&] { QTest::mouseClick(problems.viewport(), Qt::LeftButton, {}, {30, 10}); });
    }

    void typeLayouts()
    {
        const auto type = [&](const char* field, const char* text) {
            time(std::string("type ") + text, [&] {
                m_driver.find<QLineEdit>(field).selectAll();
                m_driver.find<QLineEdit>(field).insert(text);
            });
        };
        for (const char* layout : {"x=1048576 (x, None)", "{devices=[1024,1024]<=[1024,1024]T(1,0)}",
                                   "x=1000, y=1000 [Shard(0), Partial()]"}) {
            time("layout: show", [&] { m_driver.document().showPage("layout"); });
            type("Tensor", "bf16[1048576, 1048576]");
            type("Split", layout);
            time("redistribute: show", [&] { m_driver.document().showPage("redistribute"); });
            time("redistribute: seek", [&] { m_driver.document().player().seek(0.6); });
        }
    }

    void editGraph()
    {
        time("graph: search", [&] { QTest::keyClick(&m_driver.find<QLineEdit>("Search"), '7'); });
        for (const char* button : {"Gradients", "AlltoAll"})
            time(std::string("graph: ") + button, [&] { m_driver.find<QAbstractButton>(button).click(); });
        time("graph: undo", [&] { m_driver.document().undoStack().undo(); });
    }

    benchmark::State& m_state;
    test::Driver m_driver;
    QTimer m_pulse;
    QElapsedTimer m_clock;
    double m_longest = 0;
};

} // namespace

void registerStalls(const Sources& sources)
{
    benchmark::RegisterBenchmark("stalls", [sources](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state)
            Tour(state).run(sources);
    })->Iterations(1);
}

} // namespace shardscope
