#pragma once

#include "ui/window/workspace.h"

#include <QFrame>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace shardscope {

/// A message across the top of the pages, which stays until it is dismissed or something opens.
class MessageBar : public QFrame {
public:
    MessageBar();

    void showFinding(const Finding& finding);

private:
    QLabel* m_text;
};

/// The caption, with the way back and on where it is a lesson's.
class CaptionBar : public QFrame {
public:
    explicit CaptionBar(Workspace& workspace);

    /// Turns the caption into a field until Enter is pressed or the focus leaves.
    void beginEditing();

private:
    void follow();

    Workspace& m_workspace;
    QLabel* m_title;
    QLabel* m_caption;
    QLineEdit* m_edit;
    QPushButton* m_back;
    QPushButton* m_next;
};

/// The page's status or a summary of the model, and the progress of long work with a way to cancel it.
QWidget* makeStatusLine(Workspace& workspace);

} // namespace shardscope
