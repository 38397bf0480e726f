#pragma once

#include "ui/workspace/workspace.h"

#include <QFrame>
#include <QLabel>

namespace shardscope {

/// A message across the top of the pages, which stays until it is dismissed or something opens.
class MessageBar : public QFrame {
public:
    MessageBar();

    void showFinding(const Finding& finding);

private:
    QLabel* m_text;
};

/// The page's status or a summary of the model, and the progress of long work with a way to cancel it.
QWidget* makeStatusLine(Workspace& workspace);

} // namespace shardscope
