#pragma once

#include "tests/support/support.h"
#include "ui/widgets/canvas.h"
#include "ui/window/main_window.h"

#include <QLabel>

namespace shardscope::test {

/// The real window at 1280×720, with settings of its own, used as a person would. Each call waits for the work it
/// starts.
class Driver {
public:
    /// It starts in the Sandbox.
    Driver();
    /// Closes the window, and starts it again with the same settings.
    void restart();

    MainWindow& window() { return *m_window; }
    Workspace& workspace() { return m_window->workspace(); }
    Document& document() { return workspace().document(); }
    const Scratch& scratch() const { return m_scratch; }

    /// By object name, on the current page or else in the current tab, or else in the window. Throws if there is none.
    template <typename Widget>
    Widget& find(const QString& name)
    {
        Widget* found = workspace().currentPage().findChild<Widget*>(name);
        found = found != nullptr ? found : m_window->subject().findChild<Widget*>(name);
        for (Widget* other : m_window->findChildren<Widget*>(name)) {
            if (found == nullptr && !m_window->subjects().findChildren<Widget*>(name).contains(other))
                found = other;
        }
        if (found == nullptr)
            throw std::runtime_error("nothing is called " + name.toStdString());
        return *found;
    }

    void settle();
    void open(const Sources& sources);
    /// A menu's action, by its text without & and ….
    void trigger(const QString& action);
    /// Replaces the text of a line edit, key by key.
    void type(const QString& field, const QString& text);
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void click(const QString& button);
    /// Clicks where the canvas draws the item.
    void pick(const QString& canvas, Index item);

    QString label(const QString& name) { return find<QLabel>(name).text(); }
    QString field(const QString& name) { return find<QLineEdit>(name).text(); }
    /// All that the current page's inspector says.
    QString facts();
    /// The message bar's text, or nothing while it is hidden.
    QString message();

private:
    void start(const Visits& visits);
    Scratch m_scratch;
    std::unique_ptr<MainWindow> m_window;
};

} // namespace shardscope::test
