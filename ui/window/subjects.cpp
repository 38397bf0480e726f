#include "ui/window/subjects.h"

#include "ui/document/bundled.h"

namespace shardscope {

Subjects::Subjects(LessonButtons buttons, Visits visits)
    : m_buttons(std::move(buttons))
{
    if (visits.tabs.empty())
        visits.tabs = {{SubjectKind::Welcome}, {SubjectKind::Sandbox}, {SubjectKind::Learn}};
    for (const Visit& visit : visits.tabs)
        add(visit, count());
    show(at(std::clamp(visits.current, 0, count() - 1)));
}

Subject& Subjects::add(const Visit& visit, int place)
{
    auto* subject = new Subject(visit, m_buttons);
    insertWidget(place, subject);
    m_byUse.append(subject);
    connect(subject, &Subject::changed, this, &Subjects::changed);
    connect(subject, &Subject::closeRequested, this, [this, subject] { close(*subject); });
    connect(subject, &Subject::notOpened, this, [this, subject](const std::optional<Finding>& failure) {
        remove(*subject);
        if (failure)
            current().showMessage(*failure);
    });
    connect(&subject->document(), &Document::openRequested, this, &Subjects::open);
    connect(&subject->document(), &Document::viewRequested, this, &Subjects::showView);
    connect(&subject->workspace(), &Workspace::opened, this, &Subjects::closeWelcome);
    return *subject;
}

void Subjects::remove(Subject& subject)
{
    if (!m_byUse.removeOne(&subject))
        return;
    if (m_byUse.isEmpty())
        add({SubjectKind::Welcome}, 0);
    subject.disconnect(this);
    show(*m_byUse.front());
    removeWidget(&subject);
    subject.document().jobs().cancelAll();
    // One of its own buttons may have asked for this.
    subject.deleteLater();
    emit changed();
}

Subject* Subjects::find(SubjectKind kind) const
{
    const auto found = std::ranges::find(m_byUse, kind, &Subject::kind);
    return found == m_byUse.end() ? nullptr : *found;
}

void Subjects::show(Subject& subject)
{
    if (Player& player = current().document().player(); &current() != &subject)
        player.seek(player.time());
    m_byUse.move(m_byUse.indexOf(&subject), 0);
    setCurrentWidget(&subject);
    subject.begin();
}

Subject& Subjects::show(SubjectKind kind)
{
    Subject* subject = find(kind);
    if (subject == nullptr)
        subject = &add({kind}, kind == SubjectKind::Welcome ? 0 : count());
    show(*subject);
    return *subject;
}

void Subjects::open(const Sources& asked)
{
    const Sources sources = resolved(asked);
    if (isCourseLesson(sources.source))
        return show(SubjectKind::Learn).files().open(sources);
    if (Workspace& workspace = current().workspace(); workspace.isWriting() && !isSceneFile(sources.source))
        return current().files().open(sources);
    const auto holder = std::ranges::find_if(m_byUse, [&](const Subject* subject) {
        std::error_code absent;
        return std::filesystem::equivalent(subject->path(), sources.source, absent);
    });
    if (holder == m_byUse.end()) {
        int place = 0;
        while (place < count() && (at(place).kind() == SubjectKind::Files || at(place).kind() == SubjectKind::Welcome))
            ++place;
        return show(add({.files = sources}, place));
    }
    Subject& subject = **holder;
    show(subject);
    // Asking for the same run again is no reason to lose its edits.
    if (!subject.files().hasUnsavedWork() || sources != Sources{sources.source} || !subject.document().source())
        subject.files().open(sources);
}

void Subjects::showPage(const PageKind& kind)
{
    if (kind.name == "learn")
        return show(SubjectKind::Learn).showPage(kind.name);
    const auto applies = [&](const Subject* subject) {
        if (subject == &current() && subject->offers(kind))
            return true;
        const bool isOpen = subject->kind() == SubjectKind::Sandbox || (subject->kind() == SubjectKind::Files)
                            || (subject == &current() && subject->workspace().scene().isLesson());
        return isOpen && subject->workspace().hasContentFor(kind);
    };
    if (const auto found = std::ranges::find_if(m_byUse, applies); found != m_byUse.end())
        show(**found);
    else
        show(SubjectKind::Sandbox);
    current().showPage(kind.name);
}

void Subjects::showView(const Slide& view)
{
    if (view.viewpoint.page == "learn")
        show(SubjectKind::Learn).showPage(view.viewpoint.page);
    else
        show(SubjectKind::Sandbox).workspace().showView(view);
    closeWelcome();
}

void Subjects::closeWelcome()
{
    if (Subject* welcome = find(SubjectKind::Welcome); welcome != nullptr && welcome != &current())
        remove(*welcome);
}

void Subjects::close(Subject& subject)
{
    if (subject.files().hasUnsavedWork())
        show(subject);
    if (count() == 1 && subject.kind() == SubjectKind::Welcome)
        window()->close();
    else if (subject.files().mayDiscard())
        remove(subject);
}

bool Subjects::mayCloseAll()
{
    return std::ranges::all_of(QList(m_byUse), [this](Subject* subject) {
        if (subject->files().hasUnsavedWork())
            show(*subject);
        return subject->files().mayDiscard();
    });
}

Visits Subjects::visits() const
{
    Visits visits{.current = currentIndex()};
    for (int place = 0; place < count(); ++place) {
        const Visit visit = at(place).visit();
        // A lesson that was never saved has no file to come back to.
        if (visit.kind != SubjectKind::Files || !visit.files.source.empty())
            visits.tabs.push_back(visit);
        else if (place < currentIndex())
            --visits.current;
    }
    return visits;
}

} // namespace shardscope
