#pragma once

#include "core/model/sharded_model.h"
#include <QTabBar>
#include <QToolButton>

namespace shardscope {

/// A tab for each page, with a line between the groups of pages.
class PageTabs : public QTabBar {
public:
    PageTabs();

protected:
    void paintEvent(QPaintEvent* event) override;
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

/// A button for an action that shows or hides a pane.
QToolButton* paneButton(QAction* action, const QString& icon);

} // namespace shardscope
