#pragma once

#include "ui/window/subject.h"

#include <QStackedWidget>

namespace shardscope {

/// The open tabs. It decides in which of them a file or a page is shown, and there is always one.
class Subjects : public QStackedWidget {
    Q_OBJECT

public:
    /// Without a tab to bring back, it starts on Welcome.
    Subjects(LessonButtons buttons, Visits visits);

    Subject& at(int place) const { return *static_cast<Subject*>(widget(place)); }
    Subject& current() const { return at(currentIndex()); }
    void show(Subject& subject);
    /// Goes to the first tab of this kind, and makes one if need be.
    Subject& show(SubjectKind kind);

    /// In a new tab, unless a tab has these files already or a lesson is being written.
    void open(const Sources& asked);
    /// In the current tab if it applies there, and otherwise in the last tab where it does.
    void showPage(const PageKind& kind);

    /// Asks first if that would lose unsaved work.
    void close(Subject& subject);
    /// Asks about the unsaved work of each tab.
    bool mayCloseAll();
    Visits visits() const;

signals:
    /// The tabs, or anything that the header shows of one.
    void changed();

private:
    Subject& add(const Visit& visit, int place);
    void remove(Subject& subject);
    Subject* find(SubjectKind kind) const;
    void showView(const Slide& view);
    void closeWelcome();

    LessonButtons m_buttons;
    /// The current one comes first, and then the one before it.
    QList<Subject*> m_byUse;
};

} // namespace shardscope
