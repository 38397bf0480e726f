#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "ui/export/figure.h"

#include <QImage>

namespace shardscope {

namespace limits {
inline constexpr int smallestPictureSide = 64;
inline constexpr int pictureSide = 8192;
} // namespace limits

/// The figure at a time of the plan.
using FigureAt = std::function<Figure(double time)>;

/// How an exported picture differs from the page's figure.
struct PictureStyle {
    /// The other panels are left out.
    bool mainOnly = false;
    bool bare = false;
    /// An earlier moment to show as well.
    std::optional<double> before;
};

FigureAt styled(const FigureAt& figureAt, const PictureStyle& style);

/// "png", "svg", "pdf" or "gif", by the suffix in any letter case; empty for another.
std::string pictureFormatOf(const Path& path);

QImage figureImage(const Figure& figure, const QSize& size, const Theme& theme);
QByteArray svgOf(const Figure& figure, const QSize& size, const Theme& theme, const QSizeF& sheet = usualSheet);
QByteArray pdfOf(const QString& title, Index pages, const std::function<Figure(Index)>& figureOn, const QSize& size,
                 const Theme& theme);

/// Writes the format that the suffix names, atomically. A GIF plays the whole plan; the others show `time`.
/// Equal input gives equal bytes. Throws InputError.
void writeFigure(const Path& path, const FigureAt& figureAt, double time, const QSize& size, const Theme& theme,
                 const Progress& progress = {});

} // namespace shardscope
