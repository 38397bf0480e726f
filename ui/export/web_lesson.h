#pragma once

#include "ui/export/figure_files.h"

#include <QHash>

namespace shardscope {

/// The names of other pages in a lesson's folder. They may be empty.
struct WebLinks {
    QString index;
    QString next;
};

struct CourseEntry {
    QString page;
    QString title;
    QString summary;
    QString track;
    /// As PNG.
    QByteArray cover;
};

/// The page that lists a folder's lessons, by track.
QByteArray courseIndex(const QList<CourseEntry>& entries, const Theme& theme);

/// A lesson as one web page that needs no other file. Titles and captions are text, and pictures are SVG frames.
class WebLesson {
public:
    WebLesson(QString title, const Theme& theme);

    /// The slide waits for `seconds`, and then plays from `begin` to `end`. Throws InputError if the page gets too
    /// large.
    void addSlide(const FigureAt& figureAt, double begin, double end, double seconds, const Progress& progress);
    QByteArray html(const WebLinks& links) const;

private:
    /// The frame as a list of the numbers of its pieces.
    QByteArray addFrame(Figure figure);
    QByteArray numberOf(const QByteArray& piece);

    QString m_title;
    const Theme* m_theme;
    QByteArray m_sections;
    /// Most of a frame is as in the one before, so each piece of SVG is stored once, on a line of its own.
    QByteArray m_pieces;
    QHash<QByteArray, qsizetype> m_numbers;
};

} // namespace shardscope
