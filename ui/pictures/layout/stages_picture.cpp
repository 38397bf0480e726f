#include "ui/pictures/layout/stages_picture.h"

#include "core/base/text.h"
#include "ui/pictures/layout/fault_picture.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

void paintStageCell(QPainter& painter, const QRectF& box, const QString& text, bool lost, const Theme& theme)
{
    if (lost)
        paintFaultyBox(painter, box, theme);
    else
        drawRounded(painter, box, 5, theme.accentFill, QPen(theme.border));
    if (box.height() >= 14)
        drawLabel(painter, box, Qt::AlignHCenter, text, lost ? Font::Strong : Font::Body,
                  lost ? theme.error : theme.text);
}

} // namespace

void paintStageFiles(QPainter& painter, std::span<const StageFiles> stages, const View& view)
{
    const Theme& theme = *view.theme;
    constexpr double names = 104;
    constexpr double heading = 26;
    const bool hasWeights = std::ranges::any_of(stages, [](const StageFiles& stage) { return stage.savedRanks > 0; });
    // Without the weights, nothing says how many stages follow.
    const bool lostAtEnd = std::ranges::count(stages, 0, &StageFiles::entries) == 0;
    const auto rows = static_cast<double>(stages.size() + (lostAtEnd ? 1 : 0));
    const double pitch = std::min(110.0, (view.frame.height() - heading) / rows);
    const double width = (view.frame.width() - names) / (hasWeights ? 2 : 1);
    const double top = view.frame.center().y() - (pitch * rows - heading) / 2;
    const auto cell = [&](double row, int column) {
        return QRectF(view.frame.left() + names + column * width, top + row * pitch, width - 8, pitch * 0.92);
    };
    const auto name = [&](double row, const QString& title, const QString& ranks) {
        const QRectF line(view.frame.left() + 4, cell(row, 0).center().y() - (pitch >= 38 ? 17 : 8), names - 8, 17);
        drawLabel(painter, line, Qt::AlignLeft, pitch >= 15 ? title : "", Font::Strong, theme.text);
        drawLabel(painter, line.translated(0, 17), Qt::AlignLeft, pitch >= 38 ? ranks : "", Font::Label, theme.muted);
    };
    for (int column = 0; column < (hasWeights ? 2 : 1); ++column)
        drawLabel(painter, {cell(0, column).left(), top - heading, width - 8, 20}, Qt::AlignHCenter,
                  column == 0 ? "In the strategy" : "In the weights", Font::Strong, theme.text);
    for (double row = 0; const StageFiles& stage : stages) {
        name(row, QString("Stage %1").arg(stage.stage),
             stage.ranks.length() > 1 ? QString("ranks %1-%2").arg(stage.ranks.begin).arg(stage.ranks.end - 1)
                                      : QString("rank %1").arg(stage.ranks.begin));
        paintStageCell(painter, cell(row, 0), stage.entries == 0 ? "lost" : shown(countText(stage.entries, "tensor")),
                       stage.entries == 0, theme);
        if (hasWeights)
            paintStageCell(painter, cell(row, 1),
                           stage.savedRanks == 0 ? "no files"
                                                 : "files of " + shown(countText(stage.savedRanks, "rank")),
                           stage.savedRanks == 0, theme);
        ++row;
    }
    if (lostAtEnd) {
        name(rows - 1, "Other stages", {});
        paintStageCell(painter, cell(rows - 1, 0), "not in this file", true, theme);
    }
}

} // namespace shardscope
