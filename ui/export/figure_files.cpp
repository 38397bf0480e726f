#include "ui/export/figure_files.h"

#include "core/base/text.h"
#include "ui/export/gif.h"
#include "ui/export/panels.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QPicture>
#include <QSvgGenerator>

namespace shardscope {
namespace {

/// Charts are played back from a QPicture, which scales itself on a device of another resolution.
int recordingResolution()
{
    return QPicture().logicalDpiX();
}

QByteArray pngOf(const Figure& figure, const QSize& size, const Theme& theme)
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    figureImage(figure, size, theme).save(&buffer, "PNG");
    return buffer.data();
}

std::string animation(const FigureAt& figureAt, const QSize& size, const Theme& theme, const Progress& progress)
{
    constexpr int framesPerStep = 30;
    const int frames = figureAt(0).steps * framesPerStep + 1;
    const auto image = [&](int frame) {
        return figureImage(figureAt(static_cast<double>(frame) / framesPerStep), size, theme);
    };
    // In hundredths of a second, with a rest after each step for reading its sentence.
    const auto delay = [&](int frame) {
        if (frame + 1 == frames)
            return 220;
        return frame % framesPerStep == 0 ? 90 : 5;
    };
    return encodeGif(frames, image, delay, progress);
}

} // namespace

FigureAt styled(const FigureAt& figureAt, const PictureStyle& style)
{
    return [=](double time) {
        const auto chosenAt = [&](double moment) {
            Figure figure = figureAt(moment);
            if (const Figure::Part* main = style.mainOnly ? figure.part(figure.main) : nullptr) {
                Figure::Part alone = *main;
                alone.place = {0, 0, 1, 1};
                figure.parts = {alone};
            }
            figure.bare = style.bare;
            return figure;
        };
        return style.before ? beforeAndAfter(chosenAt(*style.before), chosenAt(time)) : chosenAt(time);
    };
}

std::string pictureFormatOf(const Path& path)
{
    const std::string suffix = lowerCase(path.extension().string());
    return suffix == ".png" || suffix == ".svg" || suffix == ".pdf" || suffix == ".gif" ? suffix.substr(1) : "";
}

QImage figureImage(const Figure& figure, const QSize& size, const Theme& theme)
{
    // With an alpha channel text is smoothed in grey, which does not depend on the screen.
    QImage image(size, QImage::Format_ARGB32_Premultiplied);
    if (image.isNull())
        throw std::bad_alloc();
    QPainter painter(&image);
    paintFigure(painter, figure, size, theme);
    painter.end();
    return std::move(image).convertToFormat(QImage::Format_RGB32);
}

QByteArray svgOf(const Figure& figure, const QSize& size, const Theme& theme, const QSizeF& sheet)
{
    QBuffer buffer;
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(recordingResolution());
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    svg.setTitle(figure.title.toHtmlEscaped()); // Qt 6.4 writes these as they are
    svg.setDescription(figure.subtitle.toHtmlEscaped());
    QPainter painter(&svg);
    paintFigure(painter, figure, size, theme, sheet);
    painter.end();
    // Viewers that lack the fonts then choose one of the same kind, and Arial is no wider than Inter.
    return buffer.buffer()
        .replace("font-family=\"Inter\"", "font-family=\"Inter, Arial, sans-serif\"")
        .replace("font-family=\"JetBrains Mono\"", "font-family=\"JetBrains Mono, monospace\"");
}

QByteArray pdfOf(const QString& title, Index pages, const std::function<Figure(Index)>& figureOn, const QSize& size,
                 const Theme& theme)
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    {
        QPdfWriter pdf(&buffer);
        pdf.setResolution(recordingResolution());
        pdf.setPageSize(
            QPageSize(QSizeF(size) * 72 / recordingResolution(), QPageSize::Point, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        pdf.setTitle(title);
        pdf.setCreator("Shardscope");
        QPainter painter(&pdf);
        for (Index page = 0; page < pages; ++page) {
            if (page > 0)
                pdf.newPage();
            paintFigure(painter, figureOn(page), size, theme);
        }
    }
    // Qt stamps the time of writing. Blanks of the same length keep the file's offsets.
    QByteArray& bytes = buffer.buffer();
    if (const qsizetype stamp = bytes.indexOf("/CreationDate ("); stamp >= 0) {
        const qsizetype length = bytes.indexOf(')', stamp) + 1 - stamp;
        bytes.replace(stamp, length, QByteArray(length, ' '));
    }
    return bytes;
}

void writeFigure(const Path& path, const FigureAt& figureAt, double time, const QSize& size, const Theme& theme,
                 const Progress& progress)
{
    const std::string format = pictureFormatOf(path);
    if (format.empty())
        throw fileError(path, "format-unknown", "has no suffix of a picture format", "Use .png, .svg, .pdf or .gif.");
    AtomicFile file(path);
    const Figure figure = figureAt(time);
    if (format == "gif")
        file.append(animation(figureAt, size, theme, progress));
    else if (format == "svg")
        file.append(svgOf(figure, size, theme).toStdString());
    else if (format == "pdf")
        file.append(pdfOf(figure.title, 1, [&](Index) -> const Figure& { return figure; }, size, theme).toStdString());
    else
        file.append(pngOf(figure, size, theme).toStdString());
    progress.report("Writing", 1, 1);
    file.commit();
}

} // namespace shardscope
