#include "ui/widgets/axis_chips.h"

#include "ui/text.h"

#include <QHBoxLayout>
#include <QMouseEvent>

namespace shardscope {

AxisChips::AxisChips(Canvas* canvas)
    : m_canvas(canvas)
{
    constexpr int mostChips = 6;
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(3);
    while (m_chips.size() < mostChips) {
        auto* chip = m_chips.emplace_back(new QToolButton);
        chip->setProperty("tone", "axis");
        chip->setFont(fontOf(Font::Label));
        chip->setCheckable(true);
        chip->setCursor(Qt::OpenHandCursor);
        chip->setToolTip("Drag this mesh axis onto an edge of a tensor, or click the axis and then the edge.\nDo that "
                         "again to take the split off.");
        chip->installEventFilter(this);
        connect(chip, &QToolButton::clicked, this, [this, chip] { pickUp(m_held == chip ? nullptr : chip); });
        row->addWidget(chip);
    }
    row->addStretch();
    connect(canvas, &Canvas::edgeClicked, this, &AxisChips::drop);
    setMesh({});
}

void AxisChips::setMesh(const Mesh& mesh)
{
    m_mesh = mesh;
    pickUp(nullptr);
    for (qsizetype axis = 0; axis < m_chips.size(); ++axis) {
        const bool exists = axis < std::ssize(mesh.axes()) && mesh.axes()[axis].size > 1;
        const QString name = exists ? shown(mesh.axes()[axis].name) : QString();
        m_chips[axis]->setObjectName("Axis " + name);
        m_chips[axis]->setText(fontMetrics().elidedText(name, Qt::ElideRight, 60).replace('&', "&&"));
        m_chips[axis]->setVisible(exists);
    }
}

void AxisChips::pickUp(QToolButton* chip)
{
    m_held = chip;
    for (QToolButton* each : m_chips)
        each->setChecked(each == chip);
    m_canvas->offerEdges(chip != nullptr);
}

void AxisChips::drop(Index edge)
{
    const SubAxis axis = m_mesh.subAxis(m_chips.indexOf(m_held));
    pickUp(nullptr);
    emit placed(axis, edge);
}

bool AxisChips::eventFilter(QObject* watched, QEvent* event)
{
    auto* chip = static_cast<QToolButton*>(watched);
    const bool moved = event->type() == QEvent::MouseMove;
    if (!moved && event->type() != QEvent::MouseButtonRelease)
        return false;
    const QPointF point = static_cast<QMouseEvent*>(event)->position();
    if (chip->rect().contains(point.toPoint())
        || (moved && static_cast<QMouseEvent*>(event)->buttons() == Qt::NoButton))
        return false;
    pickUp(chip);
    chip->setCursor(moved ? Qt::ClosedHandCursor : Qt::OpenHandCursor);
    const auto edge = m_canvas->aimAt(m_canvas->mapFromGlobal(chip->mapToGlobal(point)));
    if (!moved)
        edge ? drop(*edge) : pickUp(nullptr);
    return false;
}

} // namespace shardscope
