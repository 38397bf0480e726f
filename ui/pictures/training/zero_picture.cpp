#include "ui/pictures/training/zero_picture.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

constexpr double phasesHeight = 30;

std::size_t phaseIndexAt(double time)
{
    return static_cast<std::size_t>(std::clamp(std::ceil(time), 0.0, static_cast<double>(ZeroPicture::duration)));
}

QRectF phaseBox(std::size_t index, const QRectF& frame)
{
    const double pitch = frame.width() / zeroPhaseNames.size();
    return {frame.left() + pitch * static_cast<double>(index), frame.top(), pitch - 3, phasesHeight - 6};
}

double zeroNoteHeight(const QRectF& frame)
{
    return wrappedHeight(shown(mindSporeZeroText), Font::Small, frame.width()) + 4;
}

} // namespace

ZeroPicture::ZeroPicture(std::shared_ptr<const DrawnStep> step, bool alone)
    : m_step(std::move(step))
    , m_alone(alone)
{
}

Index ZeroPicture::replicas() const
{
    return m_step->estimate.shards.dense;
}

Index ZeroPicture::devicesDrawn() const
{
    return replicas() == 1 ? 4 : std::min<Index>(replicas(), 4);
}

QString ZeroPicture::note() const
{
    if (replicas() == 1)
        return QString("as if dp were %1").arg(devicesDrawn());
    return replicas() > devicesDrawn() ? QString("%1 devices stand for %2").arg(devicesDrawn()).arg(replicas()) : "";
}

const ZeroPhase& ZeroPicture::phaseAt(Index stage, double time)
{
    return zeroPhases()[stage][phaseIndexAt(time)];
}

std::optional<QRectF> ZeroPicture::locate(Index item, const View& view) const
{
    const QRectF room = view.frame.adjusted(0, phasesHeight, 0, m_alone ? 0 : -zeroNoteHeight(view.frame));
    if (m_alone && item % stageCount != ownStage())
        return QRectF();
    if (m_alone)
        return item < stageCount ? room : QRectF(room.right() - 197, room.bottom() - 31, 190, 23);
    const double pitch = (room.width() + 6) / stageCount;
    const QRectF column(room.left() + pitch * static_cast<double>(item % stageCount), room.top(), pitch - 6,
                        room.height());
    return item < stageCount ? column : QRectF(column.left() + 7, column.bottom() - 29, column.width() - 14, 23);
}

void ZeroPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    for (std::size_t index = 0; index < zeroPhaseNames.size(); ++index) {
        const bool current = index == phaseIndexAt(view.time);
        drawRounded(painter, phaseBox(index, view.frame), 5,
                    current ? theme.accent : mix(theme.card, theme.border, 0.5));
        drawLabel(painter, phaseBox(index, view.frame), Qt::AlignHCenter, shown(zeroPhaseNames[index]),
                  Font::LabelStrong, current ? theme.panel : theme.text);
    }
    if (m_alone)
        return paintColumn(painter, ownStage(), view);
    for (Index stage = 0; stage < stageCount; ++stage)
        paintColumn(painter, stage, view);
    drawWrapped(painter, view.frame.adjusted(0, view.frame.height() - zeroNoteHeight(view.frame) + 5, 0, 0),
                Qt::AlignLeft, shown(mindSporeZeroText), Font::Small, theme.muted);
}

RoleAmounts ZeroPicture::bytesAt(Index stage) const
{
    const Setup& setup = m_step->estimate.setup;
    RoleAmounts bytes = bytesPerParameter(*m_step->model, setup, *setup.habits, stage);
    for (const Role role : {Role::Weight, Role::Gradient, Role::OptimizerState})
        bytes[role] = setup.adapters ? adapterBytes(role) : bytes[role];
    return bytes;
}

void ZeroPicture::paintColumn(QPainter& painter, Index stage, const View& view) const
{
    const Theme& theme = *view.theme;
    const StepEstimate& estimate = m_step->estimate;
    const QRectF column = *locate(stage, view);
    drawRounded(painter, column.adjusted(1, 1, -1, -1), 7, theme.panel,
                stage == view.selected && !m_alone ? QPen(theme.accent, 2)
                                                   : QPen(stage == view.hovered ? theme.muted : theme.border));
    // One device has nobody to share with, so the figures are then those of the devices that are drawn.
    const Index shares = replicas() == 1 ? devicesDrawn() : replicas();
    const StageEstimate& own = estimate.stages.front();
    const RoleAmounts perParameter = bytesAt(stage);
    const Index expertShares = replicas() == 1 ? shares : estimate.shards.experts;
    const double frozen = estimate.setup.adapters ? 2 * own.parameters() / real(stage == 3 ? shares : 1) : 0;
    const double bytes = frozen + own.denseTrained * zeroBytes(perParameter, stage, shares)
                         + own.expertTrained * zeroBytes(perParameter, stage, expertShares);
    const QRectF line(column.left() + 9, column.top() + 5, column.width() - 18, 20);
    drawLabel(painter, line, Qt::AlignLeft,
              m_alone && stage == 0 ? "Plain data parallelism" : QString("ZeRO %1").arg(stage), Font::Title,
              theme.text);
    drawLabel(painter, line, Qt::AlignRight, shown(roundedBytes(bytes)) + (m_alone ? " on each device" : ""),
              Font::Strong, theme.text);
    const QString formula = shown(zeroFormula(perParameter, stage, shares));
    drawLabel(painter, line.translated(0, 17).adjusted(0, 0, 6, 0), Qt::AlignLeft,
              firstThatFits(
                  {formula + (estimate.setup.adapters ? " for each parameter of the adapters" : " for each parameter"),
                   formula + " each", formula, shown(zeroTerms(perParameter, stage, shares))},
                  Font::Small, line.width() + 6),
              Font::Small, theme.muted);

    const ZeroPhase& now = phaseAt(stage, view.time);
    const QRectF button = *locate(stage + stageCount, view);
    const QRectF words = m_alone ? QRectF(line.left(), button.top() - 4, button.left() - line.left() - 8, 31)
                                 : QRectF(line.left(), button.top() - 50, line.width(), 49);
    const QRectF all(QPointF(column.left() + 7, column.top() + 44), QPointF(column.right() - 3, words.top() - 2));
    const auto count = static_cast<double>(devicesDrawn());
    QRectF box(all.topLeft(),
               m_alone ? QSizeF(all.width() / count, all.height()) : QSizeF(all.width(), all.height() / count));
    for (Index device = 0; device < devicesDrawn() && box.height() > 12; ++device) {
        paintDevice(painter, box.adjusted(0, 0, -4, -4), stage, device, view);
        box.translate(m_alone ? QPointF(box.width(), 0) : QPointF(0, box.height()));
    }
    const Font font = wrappedHeight(shown(now.sentence), Font::Label, words.width()) <= 52 ? Font::Label : Font::Small;
    drawWrapped(painter, words, Qt::AlignVCenter, shown(now.sentence), m_alone ? Font::Strong : font, theme.text);
    if (!now.collective)
        return drawLabel(painter, button, Qt::AlignHCenter, "no collective", Font::Small, theme.muted);
    drawRounded(painter, button, 5, theme.accentFill,
                QPen(stage + stageCount == view.hovered ? theme.accent : theme.accentFill));
    const QString name = shown(plainNameOf(*now.collective));
    drawLabel(painter, button, Qt::AlignHCenter,
              firstThatFits({name + (now.movesWeights ? " weights ›" : " gradients ›"), name + " ›"}, Font::LabelStrong,
                            button.width() - 6),
              Font::LabelStrong, theme.accent);
}

void ZeroPicture::paintDevice(QPainter& painter, const QRectF& box, Index stage, Index device, const View& view) const
{
    const Theme& theme = *view.theme;
    const std::size_t index = phaseIndexAt(view.time);
    const double progress = phase(view.time - static_cast<double>(index) + 1, 0.15, 0.75);
    const ZeroPhase& before = zeroPhases()[stage][index == 0 ? 0 : index - 1];
    const ZeroPhase& after = zeroPhases()[stage][index];
    const Holding state = zeroShards(stage, Role::OptimizerState) ? Holding::Own : Holding::All;
    drawRounded(painter, box, 5, theme.card, QPen(theme.border));
    const double title = box.height() >= 58 ? 17 : 2;
    if (title > 2)
        drawLabel(painter, {box.left() + 6, box.top() + 1, box.width(), title}, Qt::AlignLeft,
                  QString("rank %1").arg(device), Font::LabelStrong, theme.text);
    const double pitch = (box.height() - title - 2) / 3;
    QRectF row(box.left() + 6, box.top() + title, box.width() - 12, pitch);
    const RoleAmounts bytes = bytesAt(stage);
    for (const auto& [name, role, from, to] : {std::tuple("weights", Role::Weight, before.weights, after.weights),
                                               {"gradients", Role::Gradient, before.gradients, after.gradients},
                                               {"state", Role::OptimizerState, state, state}}) {
        // A bar's area stands for its bytes: by its height where there is room, and otherwise by its length.
        row.setHeight(m_alone ? 3 * pitch * bytes[role] / bytes.total() : pitch);
        drawLabel(painter, row, Qt::AlignLeft, row.height() >= 10 ? name : "", Font::Small, theme.muted);
        QRectF bar = row.adjusted(pitch >= 10 ? 55 : 0, std::min(2.0, pitch / 8), 0, -std::min(2.0, pitch / 8));
        bar.setWidth(bar.width() * (m_alone ? 1 : bytes[role] / std::ranges::max(bytes.byRole)));
        paintHolding(painter, bar, progress < 1 ? from : to, device, theme);
        painter.setOpacity(progress < 1 && from != to ? progress : 0);
        painter.fillRect(bar.adjusted(-1, -1, 1, 1), theme.card);
        paintHolding(painter, bar, to, device, theme);
        painter.setOpacity(1);
        row.translate(0, row.height());
    }
}

void ZeroPicture::paintHolding(QPainter& painter, const QRectF& bar, Holding holding, Index device,
                               const Theme& theme) const
{
    const double width = bar.width() / static_cast<double>(devicesDrawn());
    for (Index share = 0; share < devicesDrawn(); ++share) {
        const QRectF box(bar.left() + width * static_cast<double>(share), bar.top(), width - std::min(1.5, width / 6),
                         bar.height());
        const bool own = share == device;
        const bool isRoom =
            holding == Holding::Room
            || (own ? holding == Holding::OwnRoom || holding == Holding::LayerTerms : holding == Holding::OwnInRoom);
        // One layer is a thin slice of the model.
        const bool isOneLayer = holding == Holding::LayerTerms || (holding == Holding::Borrowed && !own);
        const QRectF filled = isOneLayer ? box.adjusted(0, 0, 0, -box.height() * 0.75) : box;
        if (isRoom)
            drawRounded(painter, box.adjusted(0.5, 0.5, -0.5, -0.5), 0, theme.panel, QPen(hueColour(share)));
        if (isOneLayer || (!isRoom && (own || holding == Holding::All || holding == Holding::Terms)))
            painter.fillRect(filled, hueColour(share));
        if (holding == Holding::Terms || holding == Holding::LayerTerms)
            drawStripes(painter, filled);
    }
}

Hit ZeroPicture::hitTest(const QPointF& point, const View& view) const
{
    for (std::size_t index = 0; index < zeroPhaseNames.size(); ++index) {
        if (phaseBox(index, view.frame).contains(point))
            return {.time = static_cast<double>(index)};
    }
    for (Index stage = 0; stage < stageCount; ++stage) {
        if (phaseAt(stage, view.time).collective && locate(stage + stageCount, view)->contains(point))
            return {.item = stage + stageCount, .lines = {"Open this collective on the Redistribute page"}};
        if (locate(stage, view)->contains(point))
            return {.item = stage};
    }
    return {};
}

std::optional<Index> ZeroPicture::neighbour(const QPoint& direction, const View& view) const
{
    return std::clamp<Index>(view.selected.value_or(0) + direction.x(), 0, stageCount - 1);
}

} // namespace shardscope
