#include "ui/window/last_visit.h"

#include "core/checkpoint/checkpoint.h"
#include "ui/document/bundled.h"
#include "ui/text.h"

#include <QSettings>

#include <fmt/ranges.h>

namespace shardscope {
namespace {

/// The view alone, without the model that its files will bring again.
Slide viewToResume(Workspace& workspace)
{
    Document& document = workspace.document();
    Slide view{
        .viewpoint = document.viewpoint(), .time = document.player().time(), .shownTensor = document.shownTensor()};
    if (!std::exchange(view.shownTensor->edited, false) && !document.sources().source.empty()
        && document.source()->find(view.shownTensor->name) != nullptr)
        view.parameter = view.shownTensor->name;
    if (view.isText())
        view.viewpoint.page = "learn";
    return view;
}

} // namespace

QStringList storedSources(const Sources& sources)
{
    QStringList stored;
    for (const Path& path : {sources.source, Path(sources.target), sources.weights, sources.config})
        stored << qtPath(lastingName(path));
    return stored << shown(fmt::format("{}", fmt::join(sources.step, "_")));
}

Sources sourcesFrom(const QStringList& stored)
{
    return {.source = corePath(stored.value(0)),
            .target = corePath(stored.value(1)).string(),
            .weights = corePath(stored.value(2)),
            .step = parseTrainingStep(stored.value(4).toStdString()),
            .config = corePath(stored.value(3))};
}

void rememberVisit(Workspace& workspace)
{
    const Lesson& lesson = workspace.lesson();
    const bool inScene = !lesson.path().empty() && workspace.slideOnScreen() != nullptr;
    const bool onClaimed = workspace.currentKind().claims != nullptr && !workspace.claimedPath().empty();
    QSettings settings;
    Sources sources = workspace.document().sources();
    if (inScene)
        sources = {lesson.path()};
    else if (onClaimed)
        sources = {workspace.claimedPath()};
    settings.setValue("last/files", storedSources(sources));
    settings.setValue("last/slide", inScene ? static_cast<int>(lesson.index()) : 0);
    settings.setValue("last/view",
                      inScene ? QString() : QString::fromStdString(sceneText({.slides = {viewToResume(workspace)}})));
}

void resumeVisit(Workspace& workspace)
{
    const QSettings settings;
    const auto resume = [&workspace, slide = settings.value("last/slide").toInt(),
                         view = settings.value("last/view").toString().toStdString()] {
        try {
            if (view.empty())
                workspace.showSlide(slide);
            else
                workspace.showView(parseScene(view).slides.front());
        } catch (InputError& error) {
            error.finding.message = "the last view cannot be shown again: " + error.finding.message;
            emit workspace.document().failed(error.finding);
        }
    };
    if (const Sources files = sourcesFrom(settings.value("last/files").toStringList()); files.source.empty())
        resume();
    else
        workspace.open(files, resume);
}

} // namespace shardscope
