#include "ui/widgets/canvas.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QApplication>
#include <QMouseEvent>
#include <QStyle>
#include <QToolButton>
#include <QToolTip>

#include <QAccessibleWidget>
#include <cmath>

namespace shardscope {
namespace {

void paintMessage(QPainter& painter, const QString& message, const View& view)
{
    const double side = std::max(12.0, (view.frame.width() - 520) / 2);
    drawWrapped(painter, view.frame.adjusted(side, 0, -side, 0), Qt::AlignCenter, message, Font::Body,
                view.theme->muted);
}

/// The description is made only when a screen reader asks for it.
class AccessibleCanvas : public QAccessibleWidget {
public:
    explicit AccessibleCanvas(Canvas* canvas)
        : QAccessibleWidget(canvas, QAccessible::Graphic)
    {
    }

    QString text(QAccessible::Text kind) const override
    {
        return kind == QAccessible::Description ? static_cast<Canvas*>(widget())->description()
                                                : QAccessibleWidget::text(kind);
    }

    static QAccessibleInterface* make(const QString&, QObject* object)
    {
        auto* canvas = qobject_cast<Canvas*>(object);
        return canvas != nullptr ? new AccessibleCanvas(canvas) : nullptr;
    }
};

} // namespace

Canvas::Canvas(const QString& name)
    : m_fit(new QToolButton(this))
{
    QAccessible::installFactory(AccessibleCanvas::make);
    setObjectName(name);
    setAccessibleName(name);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(120, 70);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_fit->setText("Fit");
    m_fit->setCheckable(true);
    m_fit->setCursor(Qt::ArrowCursor);
    m_fit->setFocusPolicy(Qt::NoFocus);
    m_fit->hide();
    connect(m_fit, &QToolButton::clicked, this, &Canvas::fit);
}

void Canvas::setPicture(std::shared_ptr<const Picture> picture)
{
    m_picture = std::move(picture);
    m_message.clear();
    announce();
    setViewport(m_view.zoom, m_view.centre);
}

void Canvas::setMessage(const QString& message)
{
    m_picture.reset();
    m_message = message;
    announce();
    fit();
}

View Canvas::view() const
{
    View view = m_view;
    view.frame = QRectF(rect()).adjusted(2, 2, -2, -2);
    view.theme = &currentTheme();
    return view;
}

void Canvas::setSelected(std::optional<Index> item)
{
    if (std::exchange(m_view.selected, item) != item) {
        update();
        announce();
    }
}

QString Canvas::description() const
{
    return m_picture ? m_picture->describeSelection(view()).join(". ") : m_message;
}

void Canvas::announce()
{
    if (QAccessible::isActive() && hasFocus()) {
        QAccessibleEvent event(this, QAccessible::DescriptionChanged);
        QAccessible::updateAccessibility(&event);
    }
}

void Canvas::setHovered(std::optional<Index> item)
{
    if (std::exchange(m_view.hovered, item) != item)
        update();
}

void Canvas::setTime(double time)
{
    if (std::exchange(m_view.time, time) != time)
        update();
}

void Canvas::setDevicesPerHost(Index devices)
{
    m_view.devicesPerHost = devices;
    update();
}

void Canvas::setViewport(double zoom, const QPointF& centre)
{
    m_view.zoom = std::clamp(zoom, 1.0, m_picture ? std::max(1.0, m_picture->deepestZoom(view())) : 1.0);
    m_view.centre = {std::clamp(centre.x(), 0.0, 1.0), std::clamp(centre.y(), 0.0, 1.0)};
    m_fit->setChecked(true);
    m_fit->setVisible(m_view.zoom > 1);
    update();
    emit moved();
}

void Canvas::offerEdges(bool offered)
{
    m_offersEdges = offered;
    m_aimedEdge.reset();
    update();
}

std::optional<Index> Canvas::aimAt(const QPointF& point)
{
    m_aimedEdge.reset();
    if (m_picture) {
        for (const TensorEdge& edge : m_picture->edges(view())) {
            if (edge.box.contains(point) || (!m_aimedEdge && edge.box.adjusted(-8, -8, 8, 8).contains(point)))
                m_aimedEdge = edge.id;
        }
    }
    update();
    return m_aimedEdge;
}

void Canvas::fit()
{
    setViewport(1, {0.5, 0.5});
}

void Canvas::zoomBy(double factor)
{
    if (!m_picture)
        return;
    const QRectF area = m_picture->placement(view()).area;
    const auto selected = m_view.selected ? m_picture->locate(*m_view.selected, view()) : std::nullopt;
    const QPointF fixed = selected && area.contains(selected->center()) ? selected->center() : area.center();
    pin(unitAt(fixed), fixed, m_view.zoom * factor);
}

void Canvas::reveal(Index item, bool enlarge)
{
    const auto box = m_picture ? m_picture->locate(item, view()) : std::nullopt;
    if (!box)
        return;
    const QRectF area = m_picture->placement(view()).area;
    const double side = std::max(1e-6, std::min(box->width(), box->height()));
    const double factor = enlarge && side < 30 ? std::min(100.0, area.height() / 3) / side : 1;
    if (factor > 1 || !area.contains(box->center()))
        pin(unitAt(box->center()), area.center(), m_view.zoom * factor);
}

Drawing Canvas::drawing() const
{
    if (!m_picture)
        return {[message = m_message](QPainter& painter, const View& view) { paintMessage(painter, message, view); }};
    const auto within = [own = m_view](const View& given) {
        View view = own;
        view.frame = given.frame;
        view.theme = given.theme;
        view.time = given.time;
        view.hovered.reset();
        return view;
    };
    return {
        [picture = m_picture, within](QPainter& painter, const View& view) { picture->paint(painter, within(view)); },
        [picture = m_picture, within](const QPointF& point, const View& view) {
            return picture->hitTest(point, within(view));
        },
        [canvas = const_cast<Canvas*>(this)](const Hit& hit) {
            if (hit.time)
                emit canvas->scrubbed(*hit.time);
            else if (hit.item)
                emit canvas->picked(*hit.item);
        },
        [picture = m_picture, within](const View& view) { return picture->showsNumbers(within(view)); }};
}

QPointF Canvas::unitAt(const QPointF& point) const
{
    const QRectF content = m_picture->placement(view()).content;
    return {(point.x() - content.left()) / std::max(1.0, content.width()),
            (point.y() - content.top()) / std::max(1.0, content.height())};
}

void Canvas::pin(const QPointF& unit, const QPointF& point, double zoom)
{
    setViewport(zoom, m_view.centre);
    const auto [area, content] = m_picture->placement(view());
    const QPointF offset = area.center() - point;
    setViewport(
        zoom,
        unit + QPointF(offset.x() / std::max(1.0, content.width()), offset.y() / std::max(1.0, content.height())));
}

Hit Canvas::hitAt(const QPointF& point) const
{
    return m_picture ? m_picture->hitTest(point, view()) : Hit();
}

void Canvas::hover(const Hit& hit, const QPoint& global)
{
    if (hit.item != m_view.hovered) {
        setHovered(hit.item);
        emit hovered(hit.item);
    }
    QToolTip::showText(global, hit.lines.isEmpty() ? QString() : literalTooltip(hit.lines), this);
}

void Canvas::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), currentTheme().panel);
    if (m_picture)
        m_picture->paint(painter, view());
    else
        paintMessage(painter, m_message, view());
    if (m_picture && m_offersEdges) {
        for (const TensorEdge& edge : m_picture->edges(view())) {
            QColor fill = currentTheme().accent;
            fill.setAlpha(edge.id == m_aimedEdge ? 90 : 24);
            drawRounded(painter, edge.box.adjusted(1, 1, -1, -1), 4, fill,
                        QPen(currentTheme().accent, 1, Qt::DashLine));
        }
    }
    if (hasFocus() && m_focusByKey)
        drawRounded(painter, QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, Qt::NoBrush,
                    QPen(currentTheme().accent));
}

void Canvas::resizeEvent(QResizeEvent*)
{
    m_fit->setGeometry(QStyle::alignedRect(Qt::LeftToRight, Qt::AlignRight | Qt::AlignBottom, m_fit->sizeHint(),
                                           rect().adjusted(0, 0, -4, -4)));
}

void Canvas::wheelEvent(QWheelEvent* event)
{
    if (m_picture)
        pin(unitAt(event->position()), event->position(),
            m_view.zoom * std::pow(1.25, event->angleDelta().y() / 120.0));
}

void Canvas::mousePressEvent(QMouseEvent* event)
{
    if (!m_picture)
        return;
    m_pressed = event->position();
    if (const auto edge = m_offersEdges ? aimAt(m_pressed) : std::nullopt) {
        emit edgeClicked(*edge);
        return;
    }
    m_grabbed = unitAt(m_pressed);
    const auto time = hitAt(m_pressed).time;
    m_drag = time ? Drag::Scrub : Drag::Undecided;
    if (time)
        emit scrubbed(*time);
}

void Canvas::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF point = event->position();
    if (m_drag == Drag::Undecided && (point - m_pressed).manhattanLength() >= QApplication::startDragDistance()) {
        m_drag = Drag::Pan;
        setCursor(Qt::ClosedHandCursor);
    }
    if (m_offersEdges)
        aimAt(point);
    const Hit hit = hitAt(point);
    if (m_drag == Drag::Pan && m_picture)
        pin(m_grabbed, point, m_view.zoom);
    else if (m_drag == Drag::Scrub && hit.time)
        emit scrubbed(*hit.time);
    hover(m_drag == Drag::None ? hit : Hit(), event->globalPosition().toPoint());
}

void Canvas::mouseReleaseEvent(QMouseEvent* event)
{
    unsetCursor();
    const auto item =
        std::exchange(m_drag, Drag::None) == Drag::Undecided ? hitAt(event->position()).item : std::nullopt;
    if (item)
        emit picked(*item);
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const auto item = hitAt(event->position()).item)
        emit activated(*item);
}

void Canvas::leaveEvent(QEvent*)
{
    hover({}, {});
}

void Canvas::focusInEvent(QFocusEvent* event)
{
    m_focusByKey = event->reason() == Qt::TabFocusReason || event->reason() == Qt::BacktabFocusReason;
    update();
}

void Canvas::keyPressEvent(QKeyEvent* event)
{
    static const QHash<int, QPoint> arrows{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const QPoint direction = arrows.value(event->key());
    if (m_picture && !direction.isNull() && event->modifiers().testFlag(Qt::ShiftModifier)) {
        const QPointF middle = m_picture->placement(view()).area.center();
        pin(unitAt(middle + 80 * QPointF(direction)), middle, m_view.zoom);
    } else if (const auto item =
                   m_picture && !direction.isNull() ? m_picture->neighbour(direction, view()) : std::nullopt) {
        emit picked(*item);
        reveal(*item, false);
    } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && m_view.selected) {
        emit activated(*m_view.selected);
    } else {
        event->ignore();
    }
}

} // namespace shardscope
