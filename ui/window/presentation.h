#pragma once

#include "ui/window/workspace.h"

namespace shardscope {

/// The current page's figure on the whole screen, in large type. Arrow keys walk through steps and slides.
class Presentation : public QWidget {
public:
    Presentation(Workspace& workspace, QWidget* parent);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    void advance(int direction);

    Workspace& m_workspace;
};

} // namespace shardscope
