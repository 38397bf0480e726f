#pragma once

#include "core/base/sizes.h"
#include "ui/theme.h"

#include <QPainter>

#include <functional>
#include <optional>

namespace shardscope {

/// Everything that a picture depends on besides its data.
struct View {
    QRectF frame;
    const Theme* theme = &lightTheme();
    /// 1 fits the frame. Text keeps its size at any zoom; detail grows instead.
    double zoom = 1;
    /// The point of the content in the middle of the frame, from 0 to 1 each way.
    QPointF centre{0.5, 0.5};
    /// What Hit::item names: a rank in pictures of devices.
    std::optional<Index> selected;
    std::optional<Index> hovered;
    /// In steps of the plan.
    double time = 0;
    /// 0 outlines no hosts.
    Index devicesPerHost = 0;
    /// What is painted on top later. Numbers there are left out, so that none is half hidden.
    std::vector<QRectF> covered;
};

struct Hit {
    std::optional<Index> item;
    /// Plain text, for a tooltip.
    QStringList lines;
    /// Where dragging sets the time instead of panning.
    std::optional<double> time;
};

/// What a widget shows now, to be painted into another frame.
struct Drawing {
    /// Called on any thread.
    std::function<void(QPainter&, const View&)> paint;
    /// These two are empty if it does not answer the mouse. `click` does what a click on the widget would do.
    std::function<Hit(const QPointF&, const View&)> hitTest;
    std::function<void(const Hit&)> click;
    /// Empty if it never does.
    std::function<bool(const View&)> showsNumbers;
};

/// A side of a tensor, on which a mesh axis can be dropped.
struct TensorEdge {
    Index id = 0;
    QRectF box;
};

/// Where a picture's content lies: `area` is the part of the frame that labels leave, `content` may reach beyond it.
struct Placement {
    QRectF area;
    QRectF content;
};

/// Zooms and pans content that has `size` when it fits. It is centred while smaller than the area, and covers it
/// otherwise.
Placement place(const QRectF& area, const QSizeF& size, const View& view);

/// Geometry and painting with no widget, shared by the screen, exports and tests. A picture never changes, so it can
/// be built on any thread.
class Picture {
public:
    virtual ~Picture() = default;

    virtual void paint(QPainter& painter, const View& view) const = 0;
    virtual Hit hitTest(const QPointF& point, const View& view) const = 0;

    virtual Placement placement(const View& view) const { return {view.frame, view.frame}; }
    virtual double deepestZoom(const View&) const { return 1; }
    virtual std::vector<TensorEdge> edges(const View&) const { return {}; }
    /// Where an item is drawn.
    virtual std::optional<QRectF> locate(Index, const View&) const { return std::nullopt; }
    /// For a screen reader. By default, it is the tooltip of the selected item.
    virtual QStringList describeSelection(const View& view) const;
    /// Whether its cells are large enough to have their numbers.
    virtual bool showsNumbers(const View&) const { return false; }
    /// The item that an arrow key leads to from the selected one.
    virtual std::optional<Index> neighbour(const QPoint&, const View&) const { return std::nullopt; }
};

} // namespace shardscope
