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
        view.viewpoint.page = "layout";
    return view;
}

Visit visitAt(const QSettings& settings)
{
    Visit visit{.files = resolved(sourcesFrom(settings.value("files").toStringList())),
                .slide = settings.value("slide").toInt(),
                .view = settings.value("view").toString().toStdString()};
    if (visit.files.source.empty())
        visit.kind = static_cast<SubjectKind>(std::clamp(settings.value("kind").toInt(), 1, 3));
    else if (isCourseLesson(visit.files.source))
        visit.kind = SubjectKind::Learn;
    return visit;
}

} // namespace

QStringList storedSources(const Sources& sources)
{
    QStringList stored;
    for (const Path& path : {sources.source, Path(sources.target), sources.weights, sources.config})
        stored << qtPath(lastingName(path));
    return stored << shown(fmt::format("{}", fmt::join(sources.step, "_"))) << qtPath(lastingName(sources.family))
                  << (sources.devices ? QString::number(*sources.devices) : QString())
                  << QString::fromStdString(sources.stripPrefix);
}

Sources sourcesFrom(const QStringList& stored)
{
    return {.source = corePath(stored.value(0)),
            .target = corePath(stored.value(1)).string(),
            .weights = corePath(stored.value(2)),
            .step = parseTrainingStep(stored.value(4).toStdString()),
            .config = corePath(stored.value(3)),
            .devices =
                stored.value(6).toLongLong() > 0 ? std::optional<Index>(stored.value(6).toLongLong()) : std::nullopt,
            .stripPrefix = stored.value(7).toStdString(),
            .family = corePath(stored.value(5))};
}

Visit visitOf(Workspace& workspace, SubjectKind kind)
{
    const Lesson& lesson = workspace.lesson();
    if (kind == SubjectKind::Welcome || workspace.currentKind().name == "learn")
        return {kind};
    if (!lesson.path().empty() && lesson.slide() != nullptr)
        return {kind, {lesson.path()}, static_cast<int>(lesson.index())};
    Sources files = workspace.document().sources();
    if (files.source.empty())
        files.source = workspace.claimedPath();
    return {kind, files, 0, sceneText({.slides = {viewToResume(workspace)}})};
}

void resume(Workspace& workspace, const Visit& visit)
{
    const auto showPlace = [&workspace, visit] {
        try {
            if (!visit.view.empty())
                workspace.showView(parseScene(visit.view).slides.front());
            else if (visit.slide > 0)
                workspace.showSlide(visit.slide);
        } catch (InputError& error) {
            error.finding.message = "the last view cannot be shown again: " + error.finding.message;
            emit workspace.document().failed(error.finding);
        }
    };
    if (visit.files.source.empty())
        showPlace();
    else
        workspace.open(visit.files, showPlace);
}

void storeVisits(const Visits& visits)
{
    QSettings settings;
    settings.remove("last");
    settings.setValue("last/current", visits.current);
    settings.beginWriteArray("last/tabs");
    for (int place = 0; const Visit& visit : visits.tabs) {
        settings.setArrayIndex(place++);
        settings.setValue("kind", static_cast<int>(visit.kind));
        settings.setValue("files", storedSources(visit.files));
        settings.setValue("slide", visit.slide);
        settings.setValue("view", QString::fromStdString(visit.view));
    }
    settings.endArray();
}

Visits visitsFor(const Sources& files)
{
    const Sources found = resolved(files);
    if (isCourseLesson(found.source))
        return {{{SubjectKind::Sandbox}, {SubjectKind::Learn, found}}, 1};
    return {{{SubjectKind::Files, found}, {SubjectKind::Sandbox}, {SubjectKind::Learn}}};
}

Visits storedVisits()
{
    QSettings settings;
    settings.beginGroup("last");
    // Release 0.2 had no tabs.
    if (settings.contains("files")) {
        const Visit visit = visitAt(settings);
        Visits visits = visit.files.source.empty() ? Visits{{visit, {SubjectKind::Learn}}} : visitsFor(visit.files);
        visits.tabs[visits.current] = visit;
        return visits;
    }
    Visits visits{.current = settings.value("current").toInt()};
    const int count = settings.beginReadArray("tabs");
    for (int place = 0; place < count; ++place) {
        settings.setArrayIndex(place);
        visits.tabs.push_back(visitAt(settings));
    }
    settings.endArray();
    return visits;
}

} // namespace shardscope
