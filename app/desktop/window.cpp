#include "app/console.h"
#include "app/desktop/drawing.h"
#include "core/report/model_text.h"
#include "ui/document/bundled.h"
#include "ui/export/figure_files.h"
#include "ui/text.h"
#include "ui/window/last_visit.h"
#include "ui/window/main_window.h"

#include <sys/wait.h>
#include <unistd.h>

namespace shardscope {
namespace {

/// Qt aborts where it cannot reach the display, so a child process tries first.
bool hasDisplay()
{
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY")
        && qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        return false;
    const pid_t child = ::fork();
    if (child == 0) {
        qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString&) {
            if (type == QtFatalMsg)
                ::_exit(1);
        });
        const auto application = startQt(true);
        ::_exit(0);
    }
    int status = 0;
    return child < 0 || (::waitpid(child, &status, 0) == child && status == 0);
}

ExitStatus describeWithoutDisplay(const std::optional<Sources>& asked)
{
    printMessage("There is no display, so the window cannot open. Here is a summary and a picture instead.");
    const auto application = startQt(false);
    applyTheme(lightTheme());
    Workspace workspace;
    const Document& document = workspace.document();
    loadAndWait(workspace, [&] { workspace.open(asked ? *asked : exampleModels().front().sources); });
    if (!asked)
        loadAndWait(workspace, [&] { workspace.document().showPage("overview"); });
    for (const auto& model : {document.source(), document.target()}) {
        if (model)
            printLine(shortName(model->path).toStdString() + ": " + summaryText(*model));
    }
    const Path picture = asked ? "shardscope.png" : "shardscope-example.png";
    document.inputs().refuseOverwriting(picture);
    writeFigure(picture, [&](double time) { return workspace.figure(time); }, 0, {1600, 900}, lightTheme());
    printLine("Wrote " + std::filesystem::absolute(picture).string());
    printLine("The subcommands need no display: shardscope --help");
    return Fine;
}

ExitStatus runWindow(const Arguments& arguments)
{
    std::optional<Sources> asked;
    if (arguments.has(pathOption) || arguments.has(weightsOption) || arguments.has(stepOption)
        || arguments.has(configOption))
        asked = sourcesArgument(arguments);
    if (!hasDisplay())
        return describeWithoutDisplay(asked);
    const auto application = startQt(true);
    MainWindow window(asked ? visitsFor(*asked) : storedVisits());
    window.show();
    QApplication::exec();
    return Fine;
}

const bool windowRegistered = registerCommand({
    .options = withSourceOptions(
        {described(pathOption,
                   "A strategy file or folder, a configuration, weights, a scene, a graph or a compiler dump"),
         targetArgument}),
    .run = runWindow,
});

} // namespace
} // namespace shardscope
