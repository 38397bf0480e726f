#include "ui/export/handout.h"

#include "core/base/text.h"
#include "ui/export/panels.h"
#include "ui/export/web_lesson.h"
#include "ui/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

/// Paper does not move, so a slide that plays shows where it starts and where it ends.
Figure stillOf(const Slide& slide, const FigureAt& figureAt)
{
    Figure start = figureAt(slide.time);
    const double end = endOf(slide, start);
    if (end <= slide.time)
        return start;
    if (start.still == Figure::Still::EndShowsAll)
        return figureAt(end);
    return beforeAndAfter(start, figureAt(end));
}

} // namespace

std::string handoutFormatOf(const Path& path)
{
    const std::string suffix = lowerCase(path.extension().string());
    if (suffix == ".pdf")
        return "pdf";
    if (suffix == ".html" || suffix == ".htm")
        return "html";
    return "";
}

double endOf(const Slide& slide, const Figure& figure)
{
    const double last = figure.steps;
    return std::min(slide.plays ? slide.until.value_or(last) : slide.time, last);
}

std::optional<Finding> surpriseIn(const Slide& slide, const Figure& figure)
{
    if (figure.trouble())
        return figure.trouble()->code == slide.expected ? std::nullopt : figure.trouble();
    if (!slide.isText() && !slide.viewpoint.mark.empty() && slide.viewpoint.mark != figure.mark)
        return Finding{.code = "scene-invalid",
                       .message = fmt::format("the page has nothing called \"{}\" to mark", slide.viewpoint.mark),
                       .remedy = "Correct or remove the slide's \"mark\" key."};
    if (slide.expected.empty())
        return std::nullopt;
    return Finding{.code = "scene-invalid",
                   .message = fmt::format("the slide expects the error \"{}\", but shows no error", slide.expected),
                   .remedy = "Remove its \"expect\" key."};
}

std::vector<Finding> writeHandout(const Path& path, const Scene& scene, const SlideFigures& figures,
                                  const PictureStyle& style, const QSize& size, const Theme& theme,
                                  const Progress& progress, const WebLinks& links)
{
    const std::string format = handoutFormatOf(path);
    if (format.empty())
        throw fileError(path, "format-unknown", "has no suffix of a format for all slides", "Use .pdf or .html.");
    AtomicFile file(path);
    const Index count = std::ssize(scene.slides);
    std::vector<Finding> findings;
    const auto ready = [&](Index index) {
        progress.report("Drawing the slides", index, count);
        const Slide& slide = scene.slides[index];
        FigureAt figureAt = styled(figures(index), style);
        if (std::optional<Finding> surprise = surpriseIn(slide, figureAt(slide.time))) {
            surprise->message = fmt::format("slide {}: {}", index + 1, surprise->message);
            findings.push_back(*surprise);
        }
        return figureAt;
    };
    if (format == "pdf") {
        const auto pageOf = [&](Index index) { return stillOf(scene.slides[index], ready(index)); };
        file.append(pdfOf(shown(scene.title), count, pageOf, size, theme).toStdString());
    } else {
        WebLesson page(shown(scene.title), theme);
        for (Index index = 0; index < count; ++index) {
            const Slide& slide = scene.slides[index];
            const FigureAt figureAt = ready(index);
            page.addSlide(figureAt, slide.time, endOf(slide, figureAt(slide.time)), slide.readingSeconds(), progress);
        }
        file.append(page.html(links).toStdString());
    }
    progress.report("Writing", 1, 1);
    file.commit();
    return findings;
}

} // namespace shardscope
