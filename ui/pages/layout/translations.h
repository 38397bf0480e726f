#pragma once

#include "core/notation/notation.h"

#include <QWidget>

namespace shardscope {

/// A layout in every notation, two to a line. A click copies one.
class Translations : public QWidget {
public:
    Translations();

    void setSpellings(const std::vector<Spelling>& spellings);

private:
    class Line;

    QList<Line*> m_lines;
};

} // namespace shardscope
