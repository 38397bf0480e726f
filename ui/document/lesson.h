#pragma once

#include "core/scene/scene.h"
#include "ui/document/file_watch.h"

#include <QUndoStack>

namespace shardscope {

/// The open scene, the place in it, and the edits of its slides. It has no slides while no scene is open.
class Lesson : public QObject {
    Q_OBJECT

public:
    explicit Lesson(QUndoStack& history);

    const Scene& scene() const { return *m_scene; }
    Index index() const { return m_index; }
    /// Null if there are no slides.
    const Slide* slide() const { return m_scene->slides.empty() ? nullptr : &m_scene->slides[m_index]; }
    /// Empty until the scene is saved.
    const Path& path() const { return m_path; }
    bool isModified() const { return m_scene != m_saved; }
    /// Whether the newest edit is one of the slides.
    bool madeLastEdit() const;

    void reset(Scene scene = {});
    /// The scene is now as in this file, which had this stamp.
    void setFile(const Path& path, const FileStamp& stamp);
    void setIndex(Index index);

    // These can be undone. Successive edits of one text are undone as one.

    /// After the current slide. The first slide starts a lesson. Throws InputError if there would be too many.
    void insert(const Slide& slide);
    void remove();
    void moveTo(Index index);
    void rename(const std::string& title);
    /// `what` names the edit in the Undo menu.
    void editSlide(const QString& what, const std::function<void(Slide&)>& change, bool typed = false);

signals:
    void changed();
    /// Undo or Redo has changed the slides, so the screen may be out of date.
    void restored();
    void fileChanged();

private:
    class Edit;

    void push(const QString& what, Scene scene, Index index, bool typed = false);

    QUndoStack& m_history;
    std::shared_ptr<const Scene> m_scene = std::make_shared<Scene>();
    std::shared_ptr<const Scene> m_saved = m_scene;
    Index m_index = 0;
    Path m_path;
    FileWatch m_watch;
};

} // namespace shardscope
