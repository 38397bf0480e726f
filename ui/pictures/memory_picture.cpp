#include "ui/pictures/memory_picture.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"
#include <algorithm>
#include <array>

namespace shardscope {
namespace {

constexpr Index mostMemoryRows = 4;
constexpr double memoryFooter = 17;

struct RoleLook {
    Role role;
    const char* name;
    const char* brief;
};

constexpr std::array roleLooks{RoleLook{Role::Weight, "weights", "weights"},
                               RoleLook{Role::Gradient, "gradients", "gradients"},
                               RoleLook{Role::OptimizerState, "optimizer state", "state"}};

} // namespace

QColor roleColour(Role role, const Theme& theme)
{
    // In the order of Role.
    constexpr std::array paleness{0.16, 0.76, 0.42};
    return mix(mix(theme.text, theme.accent, 0.25), theme.panel, paleness.at(static_cast<std::size_t>(role)));
}

MemoryPicture::MemoryPicture(const ShardedModel& model, const MemoryUse& use, double capacity)
    : m_measure(use.measure)
    , m_devices(model.devices())
    , m_ranksPerRow(model.stages.devicesEach * ceilDiv(model.stages.count, mostMemoryRows))
    , m_rows(memoryRows(model, use, m_ranksPerRow))
    , m_fullest(use.fullest())
    , m_capacity(use.measure.inBytes() ? capacity : 0)
{
    if (model.stages.count == 1)
        m_rows.front().label = model.provenance.knowsDevices() ? "a device" : "the model";
}

int MemoryPicture::bestHeight() const
{
    return static_cast<int>(m_rows.size()) * (m_rows.size() > 2 ? 21 : 27) + static_cast<int>(memoryFooter) + 4;
}

double MemoryPicture::scaleEnd() const
{
    // The fullest bar leaves room for its total.
    return std::max({m_capacity, 1.35 * m_fullest, 1e-9});
}

QRectF MemoryPicture::barOf(std::size_t row, const View& view) const
{
    const double label = textWidth(shown(m_rows.back().label), Font::LabelStrong) + 14;
    const double pitch = std::min(44.0, (view.frame.height() - memoryFooter) / static_cast<double>(m_rows.size()));
    return {view.frame.left() + label, view.frame.top() + pitch * static_cast<double>(row),
            view.frame.width() - label - 4, pitch - 3};
}

void MemoryPicture::paintBar(QPainter& painter, const RoleAmounts& amounts, const QRectF& bar, const Theme& theme) const
{
    const auto text = [&](double amount) { return shown(m_measure.text(amount)); };
    drawRounded(painter, bar, 3, theme.card);
    double left = bar.left();
    QStringList unlabelled;
    for (const RoleLook& look : roleLooks) {
        const QRectF part(left, bar.top(), std::max(1.0, bar.width() * amounts[look.role] / scaleEnd()), bar.height());
        if (amounts[look.role] == 0)
            continue;
        const QColor fill = roleColour(look.role, theme);
        painter.fillRect(part.adjusted(0, 0, part.width() > 3 ? -1 : 0, 0), fill);
        const QString amount = text(amounts[look.role]);
        const QString label = firstThatFits({look.name + ("  " + amount), look.brief + ("  " + amount), amount},
                                            Font::Label, part.width() - 12);
        drawLabel(painter, part.adjusted(8, 0, 0, 0), Qt::AlignLeft, label, Font::Label, inkOn(fill));
        if (label.isEmpty())
            unlabelled << look.brief + (' ' + amount);
        left = part.right();
    }
    const bool fits = m_capacity == 0 || amounts.total() <= m_capacity;
    const QString total = text(amounts.total()) + " in all";
    const double limit = bar.left() + bar.width() * m_capacity / scaleEnd();
    const double start =
        fits && m_capacity > 0 && limit < bar.right() && left + textWidth(total, Font::LabelStrong) + 12 > limit ? limit
                                                                                                                 : left;
    QRectF rest(start + 8, bar.top(), bar.right() - start - 16, bar.height());
    drawLabel(painter, rest, Qt::AlignLeft, total, Font::LabelStrong, fits ? theme.text : theme.error);
    rest.setLeft(rest.left() + textWidth(total, Font::LabelStrong) + 8);
    const QString small =
        unlabelled.isEmpty() ? "" : firstThatFits({'(' + unlabelled.join(", ") + ')'}, Font::Label, rest.width() - 100);
    drawLabel(painter, rest, Qt::AlignLeft, small, Font::Label, theme.muted);
    const QString use =
        amounts[Role::Gradient] == 0 && amounts[Role::OptimizerState] > 0 ? "gradients and activations" : "activations";
    const bool onlyWeights = amounts.total() == amounts[Role::Weight];
    const QString gap = text(std::abs(m_capacity - amounts.total()));
    if (m_capacity > 0)
        drawLabel(painter, rest, Qt::AlignRight,
                  firstThatFits(fits
                                    ? QStringList{gap + (onlyWeights ? " left beside the weights" : " left for " + use),
                                                  gap + " left"}
                                    : QStringList{gap + " too much"},
                                Font::Label, rest.width() - textWidth(small, Font::Label) - 8),
                  Font::Label, fits ? theme.muted : theme.error);
}

void MemoryPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        const QRectF bar = barOf(row, view);
        const bool own = view.selected && static_cast<std::size_t>(*view.selected / m_ranksPerRow) == row;
        drawLabel(painter, {view.frame.left(), bar.top(), bar.left() - view.frame.left(), bar.height()}, Qt::AlignLeft,
                  shown(m_rows[row].label), own ? Font::LabelStrong : Font::Label, own ? theme.text : theme.muted);
        paintBar(painter, m_rows[row].amounts, bar, theme);
    }
    const QRectF last = barOf(m_rows.size() - 1, view);
    QRectF footer(last.left(), last.bottom() + 3, last.width(), memoryFooter - 2);
    for (const RoleLook& look : roleLooks) {
        if (std::ranges::none_of(m_rows, [&](const MemoryRow& row) { return row.amounts[look.role] > 0; }))
            continue;
        painter.fillRect(QRectF(footer.left(), footer.top() + 3, 9, 9), roleColour(look.role, theme));
        drawLabel(painter, footer.adjusted(13, 0, 0, 0), Qt::AlignLeft, look.name, Font::Small, theme.muted);
        footer.setLeft(footer.left() + textWidth(look.name, Font::Small) + 26);
    }
    if (m_capacity == 0)
        return;
    const double limit = last.left() + last.width() * m_capacity / scaleEnd();
    const QString label = "capacity " + shown(m_measure.text(m_capacity));
    drawLine(painter, {limit, view.frame.top() - 1, limit, last.bottom() + 3}, QPen(theme.text, 1.5, Qt::DashLine));
    footer.setRight(std::clamp(limit + textWidth(label, Font::Small) / 2,
                               std::min(footer.right(), footer.left() + textWidth(label, Font::Small)),
                               footer.right()));
    drawLabel(painter, footer, Qt::AlignRight, label, Font::Small, theme.text);
}

std::optional<QRectF> MemoryPicture::locate(Index rank, const View& view) const
{
    return rank < m_devices ? std::optional(barOf(rank / m_ranksPerRow, view)) : std::nullopt;
}

Hit MemoryPicture::hitTest(const QPointF& point, const View& view) const
{
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        if (point.y() > barOf(row, view).bottom() + 2)
            continue;
        Hit hit{.item = static_cast<Index>(row) * m_ranksPerRow + view.selected.value_or(0) % m_ranksPerRow,
                .lines = {shown(m_rows[row].label)}};
        hit.item = std::min(*hit.item, m_devices - 1);
        for (const RoleLook& look : roleLooks)
            hit.lines << look.name + (": " + shown(m_measure.text(m_rows[row].amounts[look.role])));
        return hit;
    }
    return {};
}

} // namespace shardscope
