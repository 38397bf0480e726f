#include "tests/ui/support/driver.h"

#include "ui/text.h"
#include "ui/widgets/inspector.h"

#include <QAction>
#include <QApplication>
#include <QSettings>

namespace shardscope::test {

Driver::Driver()
{
    QCoreApplication::setOrganizationName("shardscope");
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, qtPath(m_scratch.path("settings")));
    start({{{SubjectKind::Sandbox}}});
}

void Driver::restart()
{
    m_window->close();
    m_window.reset();
    start(storedVisits());
}

void Driver::start(const Visits& visits)
{
    m_window = std::make_unique<MainWindow>(visits);
    m_window->resize(1280, 720);
    m_window->show();
    m_window->activateWindow();
    if (!QTest::qWaitForWindowActive(m_window.get()))
        throw std::runtime_error("the window did not open");
    settle();
}

void Driver::settle()
{
    document().jobs().wait();
    QCoreApplication::processEvents();
    document().jobs().wait();
    QCoreApplication::processEvents();
}

void Driver::open(const Sources& sources)
{
    m_window->subjects().open(sources);
    settle();
}

void Driver::trigger(const QString& action)
{
    find<QAction>(action).trigger();
    settle();
}

void Driver::type(const QString& field, const QString& text)
{
    auto& edit = find<QLineEdit>(field);
    edit.setFocus();
    edit.selectAll();
    if (text.isEmpty())
        QTest::keyClick(&edit, Qt::Key_Delete);
    QTest::keyClicks(&edit, text);
    settle();
}

void Driver::press(Qt::Key key, Qt::KeyboardModifiers modifiers)
{
    QTest::keyClick(QApplication::focusWidget() != nullptr ? QApplication::focusWidget() : m_window.get(), key,
                    modifiers);
    settle();
}

void Driver::click(const QString& button)
{
    QTest::mouseClick(&find<QAbstractButton>(button), Qt::LeftButton);
    settle();
}

void Driver::pick(const QString& canvas, Index item)
{
    auto& shown = find<Canvas>(canvas);
    shown.setFocus();
    QTest::mouseClick(&shown, Qt::LeftButton, {},
                      shown.picture()->locate(item, shown.view()).value().center().toPoint());
    settle();
}

QString Driver::facts()
{
    for (const QFrame* frame : workspace().currentPage().findChildren<QFrame*>()) {
        if (const auto* inspector = dynamic_cast<const Inspector*>(frame))
            return inspector->text();
    }
    return {};
}

QString Driver::message()
{
    return find<QLabel>("Message").isVisible() ? label("Message") : QString();
}

} // namespace shardscope::test
