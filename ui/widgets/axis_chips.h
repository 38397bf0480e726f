#pragma once

#include "core/layout/mesh.h"
#include "ui/widgets/canvas.h"

#include <QToolButton>

namespace shardscope {

/// A button for each axis of a mesh. The user drags one onto a tensor's edge in the canvas, or clicks first the one and
/// then the other.
class AxisChips : public QWidget {
    Q_OBJECT

public:
    explicit AxisChips(Canvas* canvas);

    void setMesh(const Mesh& mesh);

signals:
    void placed(shardscope::SubAxis axis, shardscope::Index edge);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void pickUp(QToolButton* chip);
    void drop(Index edge);

    Canvas* m_canvas;
    Mesh m_mesh;
    QList<QToolButton*> m_chips;
    QToolButton* m_held = nullptr;
};

} // namespace shardscope
