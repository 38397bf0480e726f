#include "ui/export/figure_files.h"

#include "core/base/text.h"
#include "ui/export/gif.h"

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

void paintOn(QPaintDevice& device, const Figure& figure, const QSize& size, const Theme& theme)
{
    QPainter painter(&device);
    paintFigure(painter, figure, size, theme);
}

void writeSvg(QBuffer& buffer, const Figure& figure, const QSize& size, const Theme& theme)
{
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(recordingResolution());
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    svg.setTitle(figure.title.toHtmlEscaped()); // Qt 6.4 writes these as they are
    svg.setDescription(figure.subtitle.toHtmlEscaped());
    paintOn(svg, figure, size, theme);
    // Viewers that lack the fonts then choose one of the same kind.
    buffer.buffer().replace("font-family=\"Inter\"", "font-family=\"Inter, sans-serif\"");
    buffer.buffer().replace("font-family=\"JetBrains Mono\"", "font-family=\"JetBrains Mono, monospace\"");
}

void writePdf(QBuffer& buffer, const Figure& figure, const QSize& size, const Theme& theme)
{
    {
        QPdfWriter pdf(&buffer);
        pdf.setResolution(recordingResolution());
        pdf.setPageSize(
            QPageSize(QSizeF(size) * 72 / recordingResolution(), QPageSize::Point, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        pdf.setTitle(figure.title);
        pdf.setCreator("Shardscope");
        paintOn(pdf, figure, size, theme);
    }
    // Qt stamps the time of writing. Blanks of the same length keep the file's offsets.
    QByteArray& bytes = buffer.buffer();
    if (const qsizetype stamp = bytes.indexOf("/CreationDate ("); stamp >= 0) {
        const qsizetype length = bytes.indexOf(')', stamp) + 1 - stamp;
        bytes.replace(stamp, length, QByteArray(length, ' '));
    }
}

std::string animation(const FigureAt& figureAt, const QSize& size, const Theme& theme, const Progress& progress)
{
    constexpr int framesPerStep = 30;
    const int frames = figureAt(0).steps * framesPerStep + 1;
    const auto image = [&](int frame) {
        return figureImage(figureAt(static_cast<double>(frame) / framesPerStep), size, theme);
    };
    // In hundredths of a second, with a rest after each step for reading its sentence.
    const auto delay = [&](int frame) { return frame + 1 == frames ? 220 : frame % framesPerStep == 0 ? 90 : 5; };
    return encodeGif(frames, image, delay, progress);
}

} // namespace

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

void writeFigure(const Path& path, const FigureAt& figureAt, double time, const QSize& size, const Theme& theme,
                 const Progress& progress)
{
    const std::string format = pictureFormatOf(path);
    if (format.empty())
        throw fileError(path, "format-unknown", "has no suffix of a picture format", "Use .png, .svg, .pdf or .gif.");
    AtomicFile file(path);
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (format == "gif")
        file.append(animation(figureAt, size, theme, progress));
    else if (format == "svg")
        writeSvg(buffer, figureAt(time), size, theme);
    else if (format == "pdf")
        writePdf(buffer, figureAt(time), size, theme);
    else
        figureImage(figureAt(time), size, theme).save(&buffer, "PNG");
    file.append({buffer.data().constData(), static_cast<std::size_t>(buffer.data().size())});
    progress.report("Writing", 1, 1);
    file.commit();
}

} // namespace shardscope
