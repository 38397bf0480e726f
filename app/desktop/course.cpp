#include "app/console.h"
#include "app/desktop/drawing.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "ui/document/bundled.h"
#include "ui/export/web_lesson.h"
#include "ui/text.h"

#include <QBuffer>

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

const Option lessonsArgument{"LESSONS", "",
                             "A folder with your own lessons. The default is the course that comes with Shardscope"};

/// By name, as the Learn page lists them.
std::vector<Path> lessonsIn(const Path& folder)
{
    std::vector<Path> files;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        const Path& file = entry.path();
        if (lowerCase(file.extension().string()) == ".json" && isSceneFile(file))
            files.push_back(file);
    }
    std::ranges::sort(files,
                      [](const Path& left, const Path& right) { return naturalLess(left.string(), right.string()); });
    if (files.empty())
        throw fileError(folder, "file-unreadable", "is no folder with lessons",
                        "Give the folder that has their .json files.");
    return files;
}

/// No lesson may take the name of the index.
QString pageNameOf(const Path& lesson)
{
    const QString stem = qtPath(lesson.stem());
    return (stem.compare("index", Qt::CaseInsensitive) == 0 ? "index-lesson" : stem) + ".html";
}

QByteArray coverOf(const Scene& scene, const SlideFigures& figures, const Theme& theme)
{
    const Index cover = std::ranges::max_element(scene.slides, {}, &Slide::isCover) - scene.slides.begin();
    const FigureAt figureAt = figures(cover);
    Figure figure = styled(figureAt, {.mainOnly = true, .bare = true})(endOf(scene.slides[cover], figureAt(0)));
    figure.error.reset();
    QImage image(700, 400, QImage::Format_RGB32);
    QPainter painter(&image);
    paintFigure(painter, figure, image.size(), theme, {560, 320});
    painter.end();
    QBuffer png;
    image.save(&png, "PNG");
    return png.data();
}

ExitStatus runCourse(const Arguments& arguments)
{
    const Path folder = arguments.required(outputOption);
    const Theme& theme = themeArgument(arguments);
    const auto application = startQt(false);
    applyThemeToFigures(theme);
    const std::vector<Path> files = lessonsIn(arguments.text(lessonsArgument).value_or(bundledPath("lessons")));
    // A lesson that cannot be read stops the export before anything is written.
    std::vector<Scene> scenes;
    std::ranges::transform(files, std::back_inserter(scenes), [](const Path& file) { return readScene(file); });
    if (std::error_code reason; !std::filesystem::create_directories(folder, reason) && reason)
        throw fileError(folder, "file-unwritable", "cannot be made: " + reason.message());

    const Progress progress = terminalProgress();
    std::vector<Finding> findings;
    QList<CourseEntry> entries;
    for (std::size_t at = 0; at < files.size(); ++at) {
        progress.report("Drawing the lessons", static_cast<double>(at), static_cast<double>(files.size()));
        const Scene& scene = scenes[at];
        Workspace workspace{std::string(textPage)};
        workspace.lesson().reset(scene);
        const SlideFigures figures = slidesOf(workspace, {}, {});
        const WebLinks links{"index.html", at + 1 < files.size() ? pageNameOf(files[at + 1]) : QString()};
        for (Finding finding :
             writeHandout(folder / corePath(pageNameOf(files[at])), scene, figures, {}, {}, theme, {}, links)) {
            finding.file = files[at].string();
            findings.push_back(finding);
        }
        entries.append({pageNameOf(files[at]), scene.title.empty() ? qtPath(files[at].stem()) : shown(scene.title),
                        shown(scene.summary), shown(scene.track), coverOf(scene, figures, theme)});
    }
    AtomicFile index(folder / "index.html");
    index.append(courseIndex(entries, theme).toStdString());
    index.commit();
    reportFindings(findings);
    if (arguments.has(jsonOption)) {
        beginAnswer().members({{"file", (folder / "index.html").string()}, {"lessons", files.size()}});
        endAnswer(findings);
    } else {
        printLine(fmt::format("Wrote {}. Open {} in a browser.", countText(std::ssize(files), "lesson"),
                              (folder / "index.html").string()));
    }
    return statusOf(findings);
}

const bool courseRegistered =
    registerCommand({"course",
                     "Write all lessons as a folder of web pages with an index",
                     {lessonsArgument, {"-o,--output", "DIR", "The folder to write"}, themeOption, jsonOption},
                     runCourse});

} // namespace
} // namespace shardscope
