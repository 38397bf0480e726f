#include "ui/window/file_actions.h"

#include "core/repair/repair.h"
#include "core/repair/saved_strategy.h"
#include "ui/document/bundled.h"
#include "ui/document/history.h"
#include "ui/export/csv.h"
#include "ui/export/figure_files.h"
#include "ui/text.h"
#include "ui/widgets/modal_work.h"
#include "ui/window/last_visit.h"
#include "ui/workspace/backstage.h"
#include "ui/workspace/slide_edits.h"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>
#include <QSettings>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

constexpr int mostRecent = 10;
constexpr QSize slideSize(1920, 1080);
constexpr QSize animationSize(1200, 675);

QStringList stillFilters()
{
    return {"PNG image (*.png)", "SVG drawing (*.svg)", "PDF document (*.pdf)"};
}

QString lastFolder()
{
    return QSettings().value("folder").toString();
}

} // namespace

FileActions::FileActions(Workspace& workspace, QWidget* window)
    : QObject(window)
    , m_workspace(workspace)
    , m_document(workspace.document())
    , m_window(window)
{
    connect(&workspace, &Workspace::opened, this, &FileActions::remember);
    connect(&workspace, &Workspace::nextLessonReached, this, [this](const Path& path) { open({path}); });
    connect(&m_document, &Document::strategySaveRequested, this, [this] { saveStrategy(); });
    connect(&m_document, &Document::browseRequested, this, [this](bool folder) { browse(Role::Source, folder); });
}

void FileActions::open(const Sources& sources)
{
    // A lesson that is being written stays open beside a model, so only edits after its last slide can be lost.
    const bool losesNothing = m_workspace.isWriting() && m_workspace.scene().isLesson()
                              && (lastWork(m_document.undoStack()) == nullptr || m_workspace.lesson().madeLastEdit())
                              && !isSceneFile(resolved(sources.source));
    if (losesNothing || mayDiscard())
        m_workspace.open(sources);
}

void FileActions::openAs(Role role, const Path& path)
{
    if (role == Role::Source || (role == Role::Configuration && !m_document.source()))
        emit m_document.openRequested({path});
    else if (role == Role::Target)
        openTarget(path.string());
    else if (role == Role::Weights)
        m_document.attachWeights(path);
    else
        m_document.attachConfiguration(path);
}

void FileActions::openTarget(const std::string& target)
{
    m_document.openTarget(target, [this] {
        const PageKind& kind = m_workspace.currentKind();
        m_document.changeViewpoint([&](Viewpoint& viewpoint) {
            viewpoint.showsTraining = false;
            if (kind.name == "overview")
                viewpoint.showsTarget = true;
            else if (!kind.hasSidebar)
                viewpoint.page = "convert";
        });
    });
}

void FileActions::browse(Role role, bool folder)
{
    const QString title =
        QStringList{"Open", "Open target", "Attach weights", "Attach configuration"}[static_cast<int>(role)];
    const QString path = folder ? QFileDialog::getExistingDirectory(m_window, title, lastFolder())
                                : QFileDialog::getOpenFileName(m_window, title, lastFolder(),
                                                               "Models, scenes and graphs (*.ckpt *.json *.yaml *.yml "
                                                               "*.safetensors *.pb *.ir *.txt *.hlo);;All files (*)");
    if (path.isEmpty())
        return;
    QSettings().setValue("folder", QFileInfo(path).path());
    openAs(role, corePath(path));
}

void FileActions::askForDegrees()
{
    const QString degrees = QInputDialog::getText(
        m_window, "What if", "Lay out the model for these degrees (dp, tp, pp, ep, cp, op):", QLineEdit::Normal,
        m_document.target() && m_document.target()->provenance.isByRules()
            ? QString::fromStdString(m_document.sources().target)
            : "dp=2,tp=4,pp=1");
    if (!degrees.isEmpty())
        openTarget(degrees.toStdString());
}

void FileActions::askForStep()
{
    const Checkpoint* saved = m_document.source() ? m_document.source()->checkpoint.get() : nullptr;
    QStringList steps{"Newest"};
    if (saved != nullptr) {
        for (const TrainingStep& step : saved->steps)
            steps.insert(1, shown(fmt::format("{}", fmt::join(step, "_"))));
    }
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
    if (isBundled(sources.source))
        return;
    const QStringList entry = storedSources(sources);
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
        const Sources sources = sourcesFrom(entry);
        QString name = shortName(sources.source) + (sources.target.empty() ? "" : "  →  " + shortName(sources.target));
        menu->addAction(name.replace('&', "&&"), this, [this, sources] { emit m_document.openRequested(sources); })
            ->setToolTip(literalTooltip({entry.value(0)}));
    }
    if (menu->isEmpty())
        menu->addAction("Nothing yet")->setEnabled(false);
}

bool FileActions::hasUnsavedWork() const
{
    return shardscope::hasUnsavedWork(m_document.undoStack()) || m_workspace.lesson().isModified();
}

bool FileActions::mayDiscard()
{
    if (!hasUnsavedWork())
        return true;
    const std::array sides{ModelSide::Source, ModelSide::Target};
    const auto isUnsaved = [this](ModelSide side) { return hasUnsavedChanges(side); };
    if (!m_workspace.lesson().isModified() && std::ranges::any_of(sides, isUnsaved)) {
        const auto answer =
            QMessageBox::question(m_window, "Unsaved changes", "Save the changed strategy first?",
                                  QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
        if (answer != QMessageBox::Save)
            return answer == QMessageBox::Discard;
        return std::ranges::all_of(sides, [&](ModelSide side) { return !isUnsaved(side) || saveStrategy(side); });
    }
    const auto answer = QMessageBox::question(
        m_window, "Unsaved changes",
        m_workspace.scene().isLesson() ? "Save the lesson first?" : "Save your edits as a scene first?",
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

bool FileActions::hasUnsavedChanges(ModelSide side) const
{
    const std::shared_ptr<const ShardedModel>& model = m_document.model(side);
    return model && !model->changes.empty()
           && (!m_savedModels.contains(side) || m_savedModels.at(side).lock() != model);
}

bool FileActions::saveStrategy()
{
    const bool ofTarget = m_document.target() && showsTarget(m_document.shownTensor(), m_document.viewpoint());
    return saveStrategy(ofTarget ? ModelSide::Target : ModelSide::Source);
}

bool FileActions::saveStrategy(ModelSide side)
{
    if (!m_document.model(side)) {
        emit done("No strategy is open");
        return false;
    }
    const Path path = askWhereToSave(side == ModelSide::Source ? "Save strategy as" : "Save the target's strategy as",
                                     "repaired", {"Strategy as JSON (*.json)", "Strategy as protobuf (*.ckpt)"});
    return !path.empty() && saveStrategyTo(side, path);
}

bool FileActions::saveStrategyTo(ModelSide side, const Path& path)
{
    // The newest edit may still be on its way into the model.
    m_document.jobs().wait();
    return attempt([&] {
        const std::shared_ptr<const ShardedModel> model = m_document.model(side);
        requireEditable(*model);
        if (!m_document.sources().stripPrefix.empty())
            throw InputError("strategy-unwritable",
                             "the tensors' names have lost a prefix, so the saved strategy would not fit the weights",
                             "Open the strategy without --strip-prefix.");
        runModally(m_window, [&, inputs = m_document.inputs()](const Progress&) {
            if (!m_savedStrategies.contains(path))
                inputs.refuseOverwriting(path);
            for (const auto& open : {inputs.source, inputs.target}) {
                if (open)
                    refuseOverwriting(path, open->files);
            }
            shardscope::saveStrategy(*model, path);
        });
        m_savedStrategies.insert(path);
        m_savedModels[side] = model;
        if (!hasUnsavedChanges(ModelSide::Source) && !hasUnsavedChanges(ModelSide::Target)
            && !m_document.hasUnsavedEdits())
            m_document.undoStack().setClean();
        emit done("Saved " + shortName(path));
    });
}

bool FileActions::saveScene(bool askForName)
{
    if (!placeLooseEdits(m_workspace))
        return false;
    const Path& own = m_workspace.lesson().path();
    const QString what = m_workspace.scene().isLesson() ? "lesson" : "scene";
    const Path path = askForName || own.empty() || isBundled(own)
                          ? askWhereToSave("Save " + what, what, {"Scenes and lessons (*.json)"})
                          : own;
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
        m_workspace.lesson().setFile(path, stampOf(path));
        emit done("Saved " + shortName(path));
    });
}

void FileActions::exportPicture(const QString& panel)
{
    const QString name = panel.isEmpty() ? shown(m_workspace.currentKind().name) : panel;
    if (const Path path = askWhereToSave("Export", name, stillFilters()); !path.empty())
        exportPictureTo(path, {.bare = !panel.isEmpty()}, panel.isEmpty() ? QStringList() : QStringList{panel});
}

void FileActions::exportAnimation()
{
    m_workspace.showPageThatPlays();
    if (const Path path = askWhereToSave("Export", shown(m_workspace.currentKind().name), {"Animated GIF (*.gif)"});
        !path.empty())
        exportPictureTo(path);
}

void FileActions::exportBeforeAndAfter()
{
    m_workspace.showPageThatPlays();
    const Slide* slide = m_workspace.slideOnScreen();
    if (const Path path = askWhereToSave("Export", "before-and-after", stillFilters()); !path.empty())
        exportPictureTo(path, {.mainOnly = true, .before = slide != nullptr && slide->plays ? slide->time : 0});
}

void FileActions::exportPictureTo(const Path& path, const PictureStyle& style, const QStringList& panels)
{
    const double now = m_document.player().time();
    const Theme& theme = currentTheme();
    attempt([&] {
        runModally(m_window, [&, inputs = m_document.inputs()](const Progress& progress) {
            inputs.refuseOverwriting(path);
            loadAndWait(m_workspace, [] {}, progress);
            const FigureAt figureAt = styled(figuresOf(m_workspace, panels), style);
            writeFigure(path, figureAt, style.before >= now ? figureAt(now).steps : now,
                        pictureFormatOf(path) == "gif" ? animationSize : slideSize, theme, progress);
        });
        emit done("Exported " + shortName(path));
    });
}

void FileActions::exportSlides()
{
    if (const Path path = askWhereToSave("Export all slides", "lesson",
                                         {"PDF document (*.pdf)", "Web page with animations (*.html)"});
        !path.empty())
        exportSlidesTo(path);
}

void FileActions::exportSlidesTo(const Path& path)
{
    // Its own workspace leaves the screen as it is.
    Workspace backstage{std::string(textPage)};
    const Theme& theme = currentTheme();
    attempt([&] {
        std::vector<Finding> findings;
        runModally(
            m_window, [&, inputs = m_document.inputs(), capture = m_workspace.capture()](const Progress& progress) {
                inputs.refuseOverwriting(path);
                const Scene scene = capture();
                onGuiThread([&] { backstage.lesson().reset(scene); });
                findings = writeHandout(path, scene, slidesOf(backstage, {}, progress), {}, slideSize, theme, progress);
            });
        emit done("Exported " + shortName(path));
        if (!findings.empty())
            emit m_document.failed(findings.front());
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
    attempt([&] {
        runModally(m_window, [&, inputs = m_document.inputs()](const Progress& progress) {
            inputs.refuseOverwriting(path);
            writeCsv(path, *table, progress);
        });
        emit done("Exported " + shortName(path));
    });
}

} // namespace shardscope
