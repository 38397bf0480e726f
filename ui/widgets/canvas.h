#pragma once

#include "ui/pictures/picture.h"

#include <QWidget>

class QToolButton;

namespace shardscope {

/// Shows a picture. The wheel zooms, dragging pans, a click or an arrow key picks, and hovering names what is there.
class Canvas : public QWidget {
    Q_OBJECT

public:
    /// `name` is for screen readers and tests.
    explicit Canvas(const QString& name);

    /// Zoom and pan stay as they are; call fit() when the picture is of something else.
    void setPicture(std::shared_ptr<const Picture> picture);
    /// Shown in place of a picture: why there is none, and what to do.
    void setMessage(const QString& message);
    const std::shared_ptr<const Picture>& picture() const { return m_picture; }
    const QString& message() const { return m_message; }

    View view() const;
    void setSelected(std::optional<Index> item);
    void setHovered(std::optional<Index> item);
    void setTime(double time);
    void setDevicesPerHost(Index devices);
    void setViewport(double zoom, const QPointF& centre);

    /// While the tensors' edges are offered, they are marked, and a click on one is reported.
    void offerEdges(bool offered);
    /// Highlights the edge at this point, and returns it.
    std::optional<Index> aimAt(const QPointF& point);

    void fit();
    void zoomBy(double factor);
    /// Pans to the item, and with `enlarge` zooms until it can be read.
    void reveal(Index item, bool enlarge = true);

    Drawing drawing() const;
    /// The message, or what is selected.
    QString description() const;

signals:
    void picked(shardscope::Index item);
    void activated(shardscope::Index item);
    void hovered(std::optional<shardscope::Index> item);
    void scrubbed(double time);
    /// The zoom or the pan has changed.
    void moved();
    void edgeClicked(shardscope::Index edge);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Drag { None, Undecided, Pan, Scrub };

    void announce();
    Hit hitAt(const QPointF& point) const;
    /// The content's own coordinates, from 0 to 1, at a point of the widget.
    QPointF unitAt(const QPointF& point) const;
    /// Zooms, with that spot of the content at that point of the widget.
    void pin(const QPointF& unit, const QPointF& point, double zoom);
    void hover(const Hit& hit, const QPoint& global);

    std::shared_ptr<const Picture> m_picture;
    QString m_message;
    View m_view;
    QToolButton* m_fit;
    Drag m_drag = Drag::None;
    QPointF m_pressed;
    QPointF m_grabbed;
    bool m_focusByKey = false;
    bool m_offersEdges = false;
    std::optional<Index> m_aimedEdge;
};

} // namespace shardscope
