#include "ui/window/file_actions.h"

#include "ui/document/bundled.h"
#include "ui/export/csv.h"
#include "ui/export/figure_files.h"
#include "ui/text.h"
#include "ui/widgets/modal_work.h"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>
#include <QSettings>
#include <QThread>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

constexpr int mostRecent = 10;
constexpr QSize slideSize(1920, 1080);
constexpr QSize animationSize(1200, 675);

QString lastFolder()
{
    return QSettings().value("folder").toString();
}

/// A target can be a word such as "merged" as well as a path.
QString rememberable(const Path& path)
{
    const QFileInfo file(qtPath(path));
    return file.exists() ? file.absoluteFilePath() : qtPath(path);
}

/// Until the jobs are done, a page shows what it showed before.
void awaitPages(const Jobs& jobs, const Progress& progress)
{
    for (bool busy = true; busy; QThread::msleep(busy ? 20 : 0)) {
        progress.report("Waiting for the page", 0, 0);
        onGuiThread([&] { busy = jobs.busy(); });
    }
}

} // namespace

FileActions::FileActions(Workspace& workspace, QWidget* window)
    : QObject(window)
    , m_workspace(workspace)
    , m_document(workspace.document())
    , m_window(window)
{
    connect(&workspace, &Workspace::opened, this, &FileActions::remember);
    connect(&m_document, &Document::openRequested, this, [this](const Path& path) { open({path}); });
}

void FileActions::open(const Sources& sources)
{
    if (mayDiscard())
        m_workspace.open(sources);
}

void FileActions::openAs(Role role, const Path& path)
{
    if (role == Role::Source)
        open({path});
    else if (role == Role::Target)
        m_document.openTarget(path.string());
    else if (role == Role::Weights)
        m_document.attachWeights(path);
    else
        m_document.attachConfiguration(path);
}

void FileActions::browse(Role role, bool folder)
{
    const QString title =
        QStringList{"Open", "Open target", "Attach weights", "Attach configuration"}[static_cast<int>(role)];
    const QString path =
        folder ? QFileDialog::getExistingDirectory(m_window, title, lastFolder())
               : QFileDialog::getOpenFileName(
                     m_window, title, lastFolder(),
                     "Models, scenes and graphs (*.ckpt *.json *.yaml *.yml *.safetensors *.pb *.ir);;All files (*)");
    if (path.isEmpty())
        return;
    QSettings().setValue("folder", QFileInfo(path).path());
    openAs(role, corePath(path));
}

void FileActions::askForDegrees()
{
    const QString degrees = QInputDialog::getText(
        m_window, "What if", "Lay out the model for these degrees (dp, tp, pp, ep, cp, op):", QLineEdit::Normal,
        m_document.target() && !m_document.target()->guess.empty() ? QString::fromStdString(m_document.sources().target)
                                                                   : "dp=2,tp=4,pp=1");
    if (!degrees.isEmpty())
        m_document.openTarget(degrees.toStdString());
}

void FileActions::askForStep()
{
    const Checkpoint* saved = m_document.source() ? m_document.source()->checkpoint.get() : nullptr;
    QStringList steps{"Newest"};
    for (const TrainingStep& step : saved != nullptr ? saved->steps : std::vector<TrainingStep>())
        steps.insert(1, shown(fmt::format("{}", fmt::join(step, "_"))));
    bool accepted = false;
    const QString text =
        QInputDialog::getItem(m_window, "Training step",
                              "Read the weights of this step, such as 100, or 2_100 with its epoch:", steps, 0, true,
                              &accepted)
            .trimmed();
    const TrainingStep step = parseTrainingStep(text.toStdString());
    if (accepted && step.empty() && text != steps.front())
        emit m_document.failed({.code = "step-not-found",
                                .message = fmt::format("\"{}\" is not a step", text.toStdString()),
                                .remedy = "Type a number."});
    else if (accepted)
        m_document.selectStep(step);
}

void FileActions::remember(const Sources& sources)
{
    const bool bundled = isBundled(sources.source);
    m_scenePath = m_workspace.scene().slides.size() == 1 && m_workspace.scene().title.empty() && !bundled
                      ? sources.source
                      : Path();
    if (bundled)
        return;
    const QStringList entry{rememberable(sources.source), rememberable(sources.target), rememberable(sources.weights),
                            rememberable(sources.config)};
    QVariantList recent = QSettings().value("recent").toList();
    recent.removeIf([&](const QVariant& other) { return other.toStringList().value(0) == entry[0]; });
    recent.prepend(entry);
    QSettings().setValue("recent", recent.mid(0, mostRecent));
}

void FileActions::fillRecentMenu(QMenu* menu)
{
    menu->clear();
    menu->setToolTipsVisible(true);
    for (const QVariant& stored : QSettings().value("recent").toList()) {
        const QStringList entry = stored.toStringList();
        const Sources sources{.source = corePath(entry.value(0)),
                              .target = corePath(entry.value(1)).string(),
                              .weights = corePath(entry.value(2)),
                              .config = corePath(entry.value(3))};
        QString name = shortName(sources.source) + (sources.target.empty() ? "" : "  →  " + shortName(sources.target));
        menu->addAction(name.replace('&', "&&"), this, [this, sources] { open(sources); })
            ->setToolTip(literalTooltip({entry.value(0)}));
    }
    if (menu->isEmpty())
        menu->addAction("Nothing yet")->setEnabled(false);
}

bool FileActions::mayDiscard()
{
    if (m_document.undoStack().isClean())
        return true;
    const auto answer =
        QMessageBox::question(m_window, "Unsaved changes", "Save your edits as a scene first?",
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
    return answer == QMessageBox::Save ? saveScene(false) : answer == QMessageBox::Discard;
}

Path FileActions::askWhereToSave(const QString& title, const QString& name, const QStringList& filters)
{
    QFileDialog dialog(m_window, title, lastFolder());
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters(filters);
    const auto takeSuffix = [&](const QString& filter) { dialog.setDefaultSuffix(filter.section("*.", 1).chopped(1)); };
    connect(&dialog, &QFileDialog::filterSelected, this, takeSuffix);
    takeSuffix(filters.front());
    dialog.selectFile(name);
    if (dialog.exec() != QDialog::Accepted)
        return {};
    QSettings().setValue("folder", dialog.directory().path());
    return corePath(dialog.selectedFiles().front());
}

bool FileActions::attempt(const std::function<void()>& action)
{
    try {
        action();
        return true;
    } catch (const Cancelled&) {
        emit done("Cancelled");
    } catch (const std::exception& error) {
        emit m_document.failed(findingOf(error));
    }
    return false;
}

bool FileActions::saveScene(bool askForName)
{
    const Path path =
        askForName || m_scenePath.empty() ? askWhereToSave("Save scene", "scene", {"Scenes (*.json)"}) : m_scenePath;
    return !path.empty() && saveSceneTo(path);
}

bool FileActions::saveSceneTo(const Path& path)
{
    return attempt([&] {
        runModally(m_window,
                   [&, inputs = m_document.inputs(), scene = m_workspace.capture()](const Progress& progress) {
                       inputs.refuseOverwriting(path);
                       shardscope::saveScene(path, scene(), progress);
                   });
        m_document.undoStack().setClean();
        remember({path});
        m_scenePath = path;
        emit done("Saved " + shortName(path));
    });
}

void FileActions::exportPicture(bool animation)
{
    if (animation)
        m_workspace.showPageThatPlays();
    const QStringList filters = animation
                                    ? QStringList{"Animated GIF (*.gif)"}
                                    : QStringList{"PNG image (*.png)", "SVG drawing (*.svg)", "PDF document (*.pdf)"};
    if (const Path path = askWhereToSave("Export", shown(m_workspace.currentKind().name), filters); !path.empty())
        exportPictureTo(path);
}

void FileActions::exportPictureTo(const Path& path)
{
    const auto figureAt = [this](double time) {
        Figure figure;
        onGuiThread([&] { figure = m_workspace.figure(time); });
        return figure;
    };
    const double time = m_document.player().time();
    const Theme& theme = currentTheme();
    attempt([&] {
        runModally(m_window, [&, inputs = m_document.inputs()](const Progress& progress) {
            inputs.refuseOverwriting(path);
            awaitPages(m_document.jobs(), progress);
            writeFigure(path, figureAt, time, pictureFormatOf(path) == "gif" ? animationSize : slideSize, theme,
                        progress);
        });
        emit done("Exported " + shortName(path));
    });
}

void FileActions::copyPicture()
{
    const Figure figure = m_workspace.figure(m_document.player().time());
    const Theme& theme = currentTheme();
    attempt([&] {
        QImage image;
        runModally(m_window, [&](const Progress&) { image = figureImage(figure, slideSize, theme); });
        QGuiApplication::clipboard()->setImage(image);
        emit done("Copied the picture");
    });
}

void FileActions::exportTable()
{
    const auto table = m_workspace.currentPage().table();
    if (!table) {
        emit done("This page has no table");
        return;
    }
    const Path path = askWhereToSave("Export table", shown(m_workspace.currentKind().name), {"CSV table (*.csv)"});
    if (path.empty())
        return;
    m_document.jobs().run("export " + qtPath(path), this,
                          [this, path, table, inputs = m_document.inputs()](const Progress& progress) -> Jobs::Outcome {
                              inputs.refuseOverwriting(path);
                              writeCsv(path, *table, progress);
                              return [this, path] { emit done("Exported " + shortName(path)); };
                          });
}

} // namespace shardscope
