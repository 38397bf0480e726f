#include "ui/document/lesson.h"
#include "ui/document/history.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

/// Slides share their models, so a command simply holds the scene before and after.
class Lesson::Edit : public QUndoCommand {
public:
    Edit(Lesson& lesson, const QString& what, Scene scene, Index index, bool typed)
        : QUndoCommand(what)
        , m_lesson(lesson)
        , m_before(lesson.m_scene, lesson.m_index)
        , m_after(std::make_shared<Scene>(std::move(scene)), index)
        , m_typed(typed)
    {
    }

    void undo() override { adopt(m_before); }
    void redo() override { adopt(m_after); }
    int id() const override { return m_typed ? 100 : -1; }

    bool mergeWith(const QUndoCommand* command) override
    {
        const auto* next = dynamic_cast<const Edit*>(command);
        if (next == nullptr || next->text() != text() || next->m_before != m_after)
            return false;
        m_after = next->m_after;
        return true;
    }

private:
    using State = std::pair<std::shared_ptr<const Scene>, Index>;

    void adopt(const State& state)
    {
        std::tie(m_lesson.m_scene, m_lesson.m_index) = state;
        emit m_lesson.changed();
        if (std::exchange(m_done, true))
            emit m_lesson.restored();
    }

    Lesson& m_lesson;
    State m_before;
    State m_after;
    bool m_typed;
    bool m_done = false;
};

Lesson::Lesson(QUndoStack& history)
    : m_history(history)
{
    connect(&m_watch, &FileWatch::changed, this, &Lesson::fileChanged);
}

bool Lesson::madeLastEdit() const
{
    return dynamic_cast<const Edit*>(lastWork(m_history)) != nullptr;
}

void Lesson::reset(Scene scene)
{
    m_scene = std::make_shared<Scene>(std::move(scene));
    m_index = 0;
    setFile({}, {});
}

void Lesson::setFile(const Path& path, const FileStamp& stamp)
{
    m_saved = m_scene;
    m_path = path;
    m_watch.watch(path.empty() ? FileWatch::Stamps() : FileWatch::Stamps{{path, stamp}});
    emit changed();
}

void Lesson::setIndex(Index index)
{
    m_index = index;
    emit changed();
}

void Lesson::push(const QString& what, Scene scene, Index index, bool typed)
{
    m_history.push(new Edit(*this, what, std::move(scene), index, typed));
}

void Lesson::insert(const Slide& slide)
{
    Scene scene = m_scene->isLesson() ? *m_scene : Scene{.title = "Untitled lesson"};
    if (std::ssize(scene.slides) >= limits::slides)
        throw InputError("limit-exceeded", fmt::format("a lesson can have at most {} slides", limits::slides),
                         "Go on in another lesson.");
    const Index index = scene.slides.empty() ? 0 : m_index + 1;
    scene.slides.insert(scene.slides.begin() + index, slide);
    push("adding a slide", std::move(scene), index);
}

void Lesson::remove()
{
    Scene scene = *m_scene;
    scene.slides.erase(scene.slides.begin() + m_index);
    const Index left = std::ssize(scene.slides);
    push("deleting a slide", left > 0 ? std::move(scene) : Scene(), std::max<Index>(0, std::min(m_index, left - 1)));
}

void Lesson::moveTo(Index index)
{
    if (index < 0 || index >= std::ssize(m_scene->slides) || index == m_index)
        return;
    Scene scene = *m_scene;
    scene.slides.erase(scene.slides.begin() + m_index);
    scene.slides.insert(scene.slides.begin() + index, m_scene->slides[m_index]);
    push("moving a slide", std::move(scene), index);
}

void Lesson::rename(const std::string& title)
{
    Scene scene = *m_scene;
    // One slide without a title would be a saved screen, and no lesson.
    scene.title = title.empty() ? "Untitled lesson" : title;
    push("renaming the lesson", std::move(scene), m_index, true);
}

void Lesson::editSlide(const QString& what, const std::function<void(Slide&)>& change, bool typed)
{
    Scene scene = *m_scene;
    change(scene.slides[m_index]);
    push(what, std::move(scene), m_index, typed);
}

} // namespace shardscope
