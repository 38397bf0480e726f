#pragma once

#include "ui/window/subjects.h"

#include <QPointer>

namespace shardscope {

/// The pages that the user has been on, in all tabs, for Back and Forward.
class Trail : public QObject {
    Q_OBJECT

public:
    explicit Trail(Subjects& subjects);

    /// `direction` is -1 for Back and 1 for Forward.
    bool leads(int direction) const { return placeTowards(direction).has_value(); }
    void go(int direction);

signals:
    void changed();

private:
    struct Place {
        QPointer<Subject> subject;
        /// The text page stands for whichever slide is shown.
        std::string page;
        /// As they were when the user left.
        ShownTensor tensor;
        Rank rank = 0;

        bool isOpen(const Subjects& subjects) const;
        bool isAt(const Place& other) const { return subject == other.subject && page == other.page; }
    };

    void note();
    std::optional<qsizetype> placeTowards(int direction) const;

    Subjects& m_subjects;
    QList<Place> m_places;
    qsizetype m_current = -1;
    /// A jump changes the tab, the page and the tensor one by one, and only its end is a place.
    QTimer m_settled;
};

} // namespace shardscope
