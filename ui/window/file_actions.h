#pragma once

#include "ui/export/figure_files.h"
#include "ui/workspace/workspace.h"

class QMenu;

namespace shardscope {

/// Opening, saving and exporting, with the dialogs that go with them.
class FileActions : public QObject {
    Q_OBJECT

public:
    enum class Role { Source, Target, Weights, Configuration };

    FileActions(Workspace& workspace, QWidget* window);

    /// In this workspace. Asks first if that would lose unsaved work.
    void open(const Sources& sources);
    void openAs(Role role, const Path& path);
    /// Shows the new target too, on Convert if the current page cannot.
    void openTarget(const std::string& target);
    void browse(Role role, bool folder);
    void askForDegrees();
    void askForStep();
    void fillRecentMenu(QMenu* menu);

    bool hasUnsavedWork() const;
    /// Whether there is no unsaved work, or the user has saved it or let it go.
    bool mayDiscard();
    /// Saves the side that the Layout page shows.
    bool saveStrategy();
    bool saveStrategyTo(ModelSide side, const Path& path);
    bool saveScene(bool askForName);
    bool saveSceneTo(const Path& path);

    /// With a panel's name, only that picture, without words or frames.
    void exportPicture(const QString& panel = {});
    void exportAnimation();
    /// The start beside the current moment, or beside the end while the animation stands at its start.
    void exportBeforeAndAfter();
    void exportPictureTo(const Path& path, const PictureStyle& style = {}, const QStringList& panels = {});
    void exportSlides();
    void exportSlidesTo(const Path& path);
    void copyPicture();
    void exportTable();

signals:
    /// Something went well, and shows nothing else for it.
    void done(const QString& message);

private:
    bool saveStrategy(ModelSide side);
    /// Whether the side has changes that no saved strategy has.
    bool hasUnsavedChanges(ModelSide side) const;
    void remember(const Sources& sources);
    /// Empty if the user cancels.
    Path askWhereToSave(const QString& title, const QString& name, const QStringList& filters);
    /// Runs it, and reports what it throws as the document's failure.
    bool attempt(const std::function<void()>& action);

    Workspace& m_workspace;
    Document& m_document;
    QWidget* m_window;
    /// The files that strategies were saved to. Only these may be replaced, and only if they are not open.
    std::set<Path> m_savedStrategies;
    std::map<ModelSide, std::weak_ptr<const ShardedModel>> m_savedModels;
};

} // namespace shardscope
