#pragma once

#include "ui/workspace/workspace.h"

namespace shardscope {

/// The current page's figure, as on a slide. The arrow keys go back and on, and a click selects a device.
class SlideView : public QWidget {
public:
    explicit SlideView(Workspace& workspace);

    /// Opens one on the whole screen, in large type.
    static void present(Workspace& workspace, QWidget* window);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QSizeF sheet() const;
    /// Through the steps of a slide that plays, and then to the next slide.
    void advance(int direction);

    Workspace& m_workspace;
    Figure m_figure;
    /// While it runs, the last figure stays, so that a half-made slide does not flash by.
    QTimer m_patience;
    /// Moves the line that shows how long the slide still waits.
    QTimer m_countdown;
};

} // namespace shardscope
