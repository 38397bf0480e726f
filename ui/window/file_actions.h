#pragma once

#include "ui/window/workspace.h"

class QMenu;

namespace shardscope {

/// Opening, saving and exporting, with the dialogs that go with them.
class FileActions : public QObject {
    Q_OBJECT

public:
    enum class Role { Source, Target, Weights, Configuration };

    FileActions(Workspace& workspace, QWidget* window);

    /// Asks first if that would lose unsaved work.
    void open(const Sources& sources);
    void openAs(Role role, const Path& path);
    void browse(Role role, bool folder);
    void askForDegrees();
    void askForStep();
    void fillRecentMenu(QMenu* menu);

    /// Whether there is no unsaved work, or the user has saved it or let it go.
    bool mayDiscard();
    bool saveScene(bool askForName);
    bool saveSceneTo(const Path& path);

    void exportPicture(bool animation);
    void exportPictureTo(const Path& path);
    void copyPicture();
    void exportTable();

signals:
    /// Something went well, and shows nothing else for it.
    void done(const QString& message);

private:
    void remember(const Sources& sources);
    /// Empty if the user cancels.
    Path askWhereToSave(const QString& title, const QString& name, const QStringList& filters);
    /// Runs it, and reports what it throws as the document's failure.
    bool attempt(const std::function<void()>& action);

    Workspace& m_workspace;
    Document& m_document;
    QWidget* m_window;
    Path m_scenePath;
};

} // namespace shardscope
