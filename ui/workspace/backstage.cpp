#include "ui/workspace/backstage.h"

#include <QScopeGuard>
#include <QThread>

namespace shardscope {

void loadAndWait(Workspace& workspace, const std::function<void()>& load, const Progress& progress)
{
    Document& document = workspace.document();
    std::optional<Finding> failure;
    QMetaObject::Connection listening;
    const auto stopListening = qScopeGuard([&] { onGuiThread([&] { QObject::disconnect(listening); }); });
    onGuiThread([&] {
        listening = QObject::connect(&document, &Document::failed,
                                     [&](const Finding& finding) { failure = failure.value_or(finding); });
    });
    if (QThread::currentThread() == workspace.thread()) {
        load();
        document.jobs().wait();
    } else {
        onGuiThread(load);
        for (bool busy = true; busy; QThread::msleep(busy ? 5 : 0)) {
            progress.report("Waiting for the page", 0, 0);
            onGuiThread([&] { busy = document.jobs().busy(); });
        }
    }
    if (failure)
        throw InputError(*failure);
}

FigureAt figuresOf(Workspace& workspace, const QStringList& panels)
{
    return [&workspace, panels](double time) {
        Figure figure;
        onGuiThread([&] { figure = workspace.figure(time, panels.isEmpty() ? std::nullopt : std::optional(panels)); });
        return figure;
    };
}

SlideFigures slidesOf(Workspace& workspace, const QStringList& panels, const Progress& progress)
{
    return [&workspace, panels, progress](Index slide) {
        try {
            loadAndWait(workspace, [&] { workspace.showSlide(slide); }, progress);
        } catch (InputError& error) {
            error.finding.message += " (slide " + std::to_string(slide + 1) + ')';
            throw;
        }
        return figuresOf(workspace, panels);
    };
}

} // namespace shardscope
