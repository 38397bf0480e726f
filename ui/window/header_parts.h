#pragma once

#include "core/model/sharded_model.h"
#include "ui/window/subjects.h"
#include <QTabBar>
#include <QToolButton>

namespace shardscope {

/// A tab for each open subject, with a button that closes it.
class SubjectTabs : public QTabBar {
public:
    explicit SubjectTabs(Subjects& subjects);

protected:
    QSize tabSizeHint(int index) const override;
    QSize minimumTabSizeHint(int index) const override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void follow();

    Subjects& m_subjects;
};

/// A tab for each page that applies to the current subject.
class PageTabs : public QTabBar {
public:
    explicit PageTabs(Subjects& subjects);

private:
    void follow();

    Subjects& m_subjects;
    std::vector<std::string> m_pages;
};

/// Names the source or the target, and opens a menu. The name gives way in a narrow window.
class FileButton : public QToolButton {
public:
    FileButton(const QString& role, QMenu* menu);

    /// `typed` is what the user wrote for a guessed model. `hint` stands in if there is no model.
    void showModel(const ShardedModel* model, const QString& typed, const QString& hint);

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitName();

    QString m_name;
};

/// A button with only an icon.
QToolButton* iconButton(QAction* action, const QString& icon);

} // namespace shardscope
