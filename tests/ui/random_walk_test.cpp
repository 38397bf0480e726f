#include "core/notation/notation.h"
#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/text.h"

#include <QtWidgets>

#include <array>
#include <random>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const QStringList layouts{"dp=2, tp=4 (tp, None)",
                          "dp=2, tp=4 (dp, tp)",
                          "x=6 (None, x)",
                          "x=3, y=2 ((y, x), None)",
                          "x=1 (None, None)",
                          "x=2 ()",
                          "a=2, b=2, c=2 (a, b, c)",
                          "a=16, b=64 (b, a)",
                          "dp=4 [Shard(0)]",
                          "dp=2, tp=2 [Partial(), _StridedShard(1, split_factor=2)]",
                          "{devices=[2,2]3,1,6,0}",
                          "x=2, y=4 P('y')",
                          "dev_matrix=[2,2,2] tensor_map=[0,1] opt_shard_size=2",
                          "dev_matrix=[2] tensor_map=[0,-1] param_split_shape=[6,2]",
                          "dev_matrix=[4] tensor_map=[0,-1] field=2"};
const QStringList tensors{"",          "bf16[8, 8]", "[24, 24]", "f32[8192, 4096]",   "[5, 3]",
                          "[4, 4, 4]", "[]",         "[16]",     "[8, 8] -> [4, 16]", "[2147483648, 2147483648]"};
const QStringList others{"",    "dp=2, tp=4", "tp=8",      "(tp, None)", "(None, (dp, tp))", "all",
                         "2",   "0",          "-1",        "merged",     "dp=1,tp=2,pp=2",   "weight",
                         "(((", "x=99999999", "<b>&%1</b>"};

QStringList& complaints()
{
    static QStringList all;
    return all;
}

void collectWarning(QtMsgType type, const QMessageLogContext&, const QString& message)
{
    // Without a display, the platform reports what it cannot do with windows.
    static QMutex threads;
    const QMutexLocker lock(&threads);
    if (type != QtDebugMsg && type != QtInfoMsg && !message.startsWith("This plugin does not support"))
        complaints() << message;
}

/// Someone who tries everything, in no order, and does not always wait for the result.
class Walker {
public:
    explicit Walker(unsigned seed)
        : m_random(seed)
    {
        restoreFiles();
        QObject::connect(&m_driver.window().subjects(), &QStackedWidget::currentChanged, &m_doorman,
                         [this] { watchFailures(); });
        watchFailures();
        QObject::connect(&m_doorman, &QTimer::timeout, [this] { answerDialog(); });
        m_doorman.start(5);
    }

    /// Returns what it did, for the report.
    QString step()
    {
        constexpr std::array actions{&Walker::useMenu,  &Walker::useMenu,    &Walker::changePage, &Walker::useButton,
                                     &Walker::edit,     &Walker::edit,       &Walker::edit,       &Walker::useMouse,
                                     &Walker::useMouse, &Walker::useMouse,   &Walker::pressKeys,  &Walker::pressKeys,
                                     &Walker::open,     &Walker::changeFile, &Walker::resize};
        const QString done = (this->*oneOf(actions))();
        if (below(3) > 0)
            m_driver.settle();
        QCoreApplication::processEvents();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        return done;
    }

    /// Whatever is on screen can be saved, and what is saved can be read.
    Finding errorInScene()
    {
        return errorOf([&] { parseScene(sceneText(m_driver.workspace().capture()())); });
    }

private:
    void watchFailures()
    {
        QObject::connect(&m_driver.document(), &Document::failed, [](const Finding& finding) {
            if (finding.code == "internal-error")
                complaints() << shown(finding.message);
        });
    }

    int below(qsizetype count) { return static_cast<int>(m_random() % count); }

    template <typename List>
    typename List::value_type oneOf(const List& list)
    {
        return list[below(std::ssize(list))];
    }

    /// One of those that can be used now, or null.
    template <typename Widget>
    Widget* anyWidget()
    {
        QList<Widget*> all = m_driver.window().findChildren<Widget*>();
        all.removeIf([](const Widget* widget) { return !widget->isVisible() || !widget->isEnabled(); });
        return all.isEmpty() ? nullptr : oneOf(all);
    }

    static QString nameOf(const QWidget* widget)
    {
        return QString("%1 \"%2\"").arg(widget->metaObject()->className(), widget->accessibleName());
    }

    Path file(std::string_view name) const { return m_driver.scratch().path(name); }

    void restoreFiles()
    {
        for (const char* name : {"llama/train.json", "llama/infer.json", "broken/strategy.json"})
            m_driver.scratch().write(name, readText(sourcePath("resources/examples") / name));
    }

    /// Files are only ever chosen in the scratch folder.
    void answerDialog()
    {
        if (QWidget* popup = QApplication::activePopupWidget())
            popup->close();
        auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
        if (dialog == nullptr || dialog->inherits("QProgressDialog"))
            return;
        if (auto* question = qobject_cast<QMessageBox*>(dialog); question && question->button(QMessageBox::Discard))
            return question->button(QMessageBox::Discard)->click();
        if (auto* input = qobject_cast<QInputDialog*>(dialog)) {
            input->setTextValue("dp=2,tp=2,pp=2");
            return input->accept();
        }
        auto* chooser = qobject_cast<QFileDialog*>(dialog);
        if (!chooser || chooser->acceptMode() != QFileDialog::AcceptSave || chooser->defaultSuffix() == "gif")
            return dialog->reject();
        const Path path = file("saved." + chooser->defaultSuffix().toStdString());
        std::filesystem::remove(path);
        chooser->findChild<QLineEdit*>("fileNameEdit")->setText(qtPath(path));
        dialog->accept();
    }

    QString useMenu()
    {
        QList<QAction*> actions;
        for (const QMenu* menu : m_driver.window().findChildren<QMenu*>())
            actions += menu->actions();

        actions.removeIf(
            [](const QAction* action) { return action->objectName().isEmpty() || action->objectName() == "Quit"; });
        QAction* action = oneOf(actions);
        const QString name = action->objectName();
        action->trigger();
        if (auto* presentation = m_driver.window().findChild<QWidget*>("Presentation")) {
            for (int key = 0; key < 3; ++key) {
                QTest::keyClick(presentation,
                                oneOf(std::array{Qt::Key_Right, Qt::Key_Left, Qt::Key_Down, Qt::Key_Space}));
                m_driver.settle();
            }
            presentation->close();
        }
        answerDialog();
        return "menu " + name;
    }

    QString changePage()
    {
        const PageKind kind = oneOf(pageKinds());
        m_driver.document().showPage(kind.name);
        return "page " + kind.title;
    }

    QString useButton()
    {
        auto* button = anyWidget<QAbstractButton>();
        const QString name = nameOf(button) + button->text();
        button->click();
        return "click " + name;
    }

    QString edit()
    {
        auto* field = anyWidget<QLineEdit>();
        if (field == nullptr)
            return "no field";
        const QString name = field->objectName();
        const bool wantsLayout = name == "From" || name == "To" || name == "Split";
        const QString text = oneOf(below(5) == 0      ? others
                                   : name == "Tensor" ? tensors
                                   : wantsLayout      ? layouts
                                                      : others);
        field->setFocus();
        field->selectAll();
        field->insert(text);
        if (below(2) == 0)
            QTest::keyClick(field, Qt::Key_Return);
        return QString("type \"%1\" into %2").arg(text, name);
    }

    QString useMouse()
    {
        const QPoint spot(below(m_driver.window().width()), below(m_driver.window().height()));
        const QPointer<QWidget> widget = m_driver.window().childAt(spot);
        if (!widget || widget->inherits("QMenuBar"))
            return "no widget";
        const QPoint at = widget->mapFrom(&m_driver.window(), spot);
        const QPoint to = at + QPoint(below(200) - 100, below(200) - 100);
        const int gesture = below(5);
        const QString name = QString("gesture %1 on %2").arg(gesture).arg(nameOf(widget));
        const auto move = [&](Qt::MouseButtons held) {
            QMouseEvent event(QEvent::MouseMove, to, widget->mapToGlobal(to), Qt::NoButton, held, {});
            QApplication::sendEvent(widget, &event);
        };
        if (gesture == 0) {
            QWheelEvent wheel(at, widget->mapToGlobal(at), {}, {0, 120 * (below(21) - 8)}, {}, {}, Qt::NoScrollPhase,
                              false);
            QApplication::sendEvent(widget, &wheel);
        } else if (gesture == 1) {
            move({});
        } else if (gesture == 2) {
            QTest::mouseDClick(widget, Qt::LeftButton, {}, at);
        } else {
            QTest::mousePress(widget, Qt::LeftButton, {}, at);
            if (widget && gesture == 3)
                move(Qt::LeftButton);
            if (widget)
                QTest::mouseRelease(widget, Qt::LeftButton, {}, gesture == 3 ? to : at);
        }
        return name;
    }

    QString pressKeys()
    {
        constexpr std::array keys{Qt::Key_Left,   Qt::Key_Right,  Qt::Key_Up,     Qt::Key_Down,     Qt::Key_Home,
                                  Qt::Key_End,    Qt::Key_Space,  Qt::Key_Return, Qt::Key_PageDown, Qt::Key_PageUp,
                                  Qt::Key_Escape, Qt::Key_Delete, Qt::Key_2};
        QList<QWidget*> all = m_driver.window().findChildren<QWidget*>();
        all.removeIf(
            [](const QWidget* widget) { return !widget->isVisible() || !(widget->focusPolicy() & Qt::TabFocus); });
        const QPointer<QWidget> widget = oneOf(all);
        QString done = "keys in " + nameOf(widget);
        widget->setFocus();
        for (int count = 1 + below(3); widget && count > 0; --count) {
            const Qt::Key key = oneOf(keys);
            QTest::keyClick(widget, key, below(4) == 0 ? Qt::ShiftModifier : Qt::NoModifier);
            done += ' ' + QKeySequence(key).toString();
        }
        return done;
    }

    QString open()
    {
        std::vector<Sources> choices{{file("llama/train.json"), file("llama/infer.json").string()},
                                     {file("llama/infer.json")},
                                     {file("broken/strategy.json"), "merged"},
                                     {file("saved.json")},
                                     oneOf(lessons()).sources,
                                     oneOf(exampleModels()).sources};
        if (!exampleGraphs().empty())
            choices.push_back(oneOf(exampleGraphs()).sources);
        const Sources sources = oneOf(choices);
        m_driver.window().subjects().open(sources);
        return "open " + qtPath(sources.source.filename());
    }

    QString changeFile()
    {
        const std::string name = oneOf(std::array{"llama/train.json", "llama/infer.json", "broken/strategy.json"});
        const int change = below(4);
        restoreFiles();
        if (change == 0)
            std::filesystem::remove(file(name));
        else if (change == 1)
            m_driver.scratch().write(name, readText(file(name)).substr(0, below(2000)));
        else if (change == 2)
            m_driver.scratch().write(name, readText(file("broken/strategy.json")));
        // The watcher would do this a moment later.
        m_driver.document().reload();
        return QString("change %1 to %2").arg(change).arg(shown(name));
    }

    QString resize()
    {
        m_driver.window().resize(oneOf(std::array{QSize(1280, 720), QSize(1500, 760), QSize(300, 200)}));
        return "resize";
    }

    std::mt19937 m_random;
    Driver m_driver;
    QTimer m_doorman;
};

} // namespace

class RandomWalkTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs); }

    /// For a longer search, set SHARDSCOPE_WALK_SEED to other seeds; the steps are then printed as they are taken.
    void endsWithNoWarning()
    {
        const bool searching = qEnvironmentVariableIsSet("SHARDSCOPE_WALK_SEED");
        Walker walker(searching ? qEnvironmentVariableIntValue("SHARDSCOPE_WALK_SEED") : 1);
        const auto restore =
            qScopeGuard([usual = qInstallMessageHandler(collectWarning)] { qInstallMessageHandler(usual); });
        QStringList done;
        for (int step = 0; step < 300; ++step) {
            done << walker.step();
            if (searching)
                std::fprintf(stderr, "%d %s\n", step, qPrintable(done.back()));
            if (const Finding trouble = walker.errorInScene(); trouble.code != "no error")
                complaints() << "the scene does not reopen: " + shown(trouble.message);
            QVERIFY2(complaints().isEmpty(), qPrintable(complaints().join('\n') + "\nafter: "
                                                        + done.last(std::min<qsizetype>(6, done.size())).join("; ")));
        }
    }
};

QTEST_MAIN(RandomWalkTest)
#include "random_walk_test.moc"
