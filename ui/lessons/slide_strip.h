#pragma once

#include "ui/workspace/workspace.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

namespace shardscope {

/// The slides of the lesson in a row, with the controls to add, reorder, retitle and delete them.
class SlideStrip : public QFrame {
public:
    /// Each action gets a button.
    SlideStrip(Workspace& workspace, const QList<QAction*>& actions);

    void editTitle();

private:
    void follow();
    void fillPanelsMenu();

    Workspace& m_workspace;
    QListWidget* m_slides = new QListWidget;
    QLineEdit* m_lessonTitle = new QLineEdit;
    QLineEdit* m_slideTitle = new QLineEdit;
    QPushButton* m_panels = new QPushButton("Panels");
    QCheckBox* m_plays = new QCheckBox("Plays");
};

} // namespace shardscope
