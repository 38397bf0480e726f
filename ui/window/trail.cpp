#include "ui/window/trail.h"

namespace shardscope {

Trail::Trail(Subjects& subjects)
    : QObject(&subjects)
    , m_subjects(subjects)
{
    m_settled.setSingleShot(true);
    connect(&m_settled, &QTimer::timeout, this, &Trail::note);
    connect(&subjects, &Subjects::changed, this, [this] { m_settled.start(0); });
    note();
}

bool Trail::Place::isOpen(const Subjects& subjects) const
{
    if (!subject || subjects.indexOf(subject) < 0)
        return false;
    const bool needsLesson = page == textPage || (subject->kind() == SubjectKind::Learn && page != "learn");
    return !needsLesson || subject->workspace().scene().isLesson();
}

void Trail::note()
{
    constexpr qsizetype mostPlaces = 100;
    Subject& subject = m_subjects.current();
    const Document& document = subject.document();
    const Place place{&subject, subject.showsSlide() ? std::string(textPage) : document.viewpoint().page,
                      document.shownTensor(), document.viewpoint().rank};
    if (m_current >= 0 && m_places[m_current].isAt(place)) {
        m_places[m_current] = place;
    } else if (place.isOpen(m_subjects)) {
        m_places.resize(m_current + 1);
        m_places.append(place);
        if (m_places.size() > mostPlaces)
            m_places.removeFirst();
        m_current = m_places.size() - 1;
    }
    emit changed();
}

std::optional<qsizetype> Trail::placeTowards(int direction) const
{
    for (qsizetype at = m_current + direction; at >= 0 && at < m_places.size(); at += direction) {
        if (m_places[at].isOpen(m_subjects) && !m_places[at].isAt(m_places[m_current]))
            return at;
    }
    return std::nullopt;
}

void Trail::go(int direction)
{
    note();
    const std::optional<qsizetype> wanted = placeTowards(direction);
    if (!wanted)
        return;
    m_current = *wanted;
    const Place place = m_places[m_current];
    Document& document = place.subject->document();
    m_subjects.show(*place.subject);
    place.subject->showPage(place.page);
    // Edits of the same tensor stay. A lesson's slide has its own tensor.
    if (place.tensor.name == document.shownTensor().name || place.subject->workspace().scene().isLesson())
        return;
    if (document.source() && document.source()->find(place.tensor.name) != nullptr && !place.tensor.edited)
        document.selectParameter(place.tensor.name);
    else
        document.show(place.tensor);
    document.selectRank(place.rank);
}

} // namespace shardscope
