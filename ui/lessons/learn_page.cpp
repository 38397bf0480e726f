#include "ui/document/bundled.h"
#include "ui/lessons/study_record.h"
#include "ui/lessons/thumbnails.h"
#include "ui/pictures/painting.h"
#include "ui/widgets/labels.h"

#include <QAbstractButton>
#include <QGridLayout>
#include <QKeyEvent>
#include <QScrollArea>

namespace shardscope {
namespace {

constexpr int mostRows = 8;
constexpr int ownLessonsInRow = 4;

struct Track {
    QString title;
    /// Places in lessons().
    std::vector<std::size_t> lessons;

    int columns() const { return static_cast<int>(ceilDiv(std::ssize(lessons), mostRows)); }
    int rows() const { return static_cast<int>(ceilDiv(std::ssize(lessons), columns())); }
};

std::vector<Track> tracks()
{
    std::vector<Track> all;
    for (std::size_t lesson = 0; lesson < lessons().size(); ++lesson) {
        const auto known = std::ranges::find(all, lessons()[lesson].track, &Track::title);
        (known != all.end() ? *known : all.emplace_back(lessons()[lesson].track)).lessons.push_back(lesson);
    }
    return all;
}

/// Lessons are numbered through the whole course. The user's own have no place in it.
void paintLessonWords(QPainter& painter, const QRectF& room, const Example& example, std::optional<std::size_t> lesson,
                      const Theme& theme)
{
    const double summary = wrappedHeight(example.summary, Font::Label, room.width());
    const bool fits = summary + 22 <= room.height();
    const QRectF line(room.left(), room.center().y() - (fits ? summary + 21 : 20) / 2, room.width(), 20);
    const QString number = lesson ? QString("%1  ").arg(*lesson + 1) : QString();
    drawLabel(painter, line, Qt::AlignLeft, number, Font::Title, theme.accent);
    drawLabel(painter, line.adjusted(textWidth(number, Font::Title), 0, 0, 0), Qt::AlignLeft, example.title,
              Font::Title, theme.text);
    drawWrapped(painter, line.translated(0, 22), Qt::AlignLeft, fits ? example.summary : "", Font::Label, theme.muted);
}

class LessonCard : public QAbstractButton {
public:
    LessonCard(Example example, std::optional<std::size_t> lesson)
        : m_example(std::move(example))
        , m_lesson(lesson)
    {
        setObjectName(m_example.title);
        setAccessibleName(objectName());
        setAttribute(Qt::WA_Hover);
        setCursor(Qt::PointingHandCursor);
        setMinimumSize(290, 60);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    }

    void followProgress()
    {
        m_progress = progressOf(m_example.sources.source);
        QString state = QString("You have reached slide %1 of %2.").arg(m_progress.reached).arg(m_progress.slides);
        if (m_progress.isDone())
            state = "You have finished it.";
        setToolTip(m_progress.reached > 0 ? state : QString());
        setAccessibleDescription(m_example.summary + ' ' + toolTip());
        update();
    }

    void setThumbnail(const Figure& figure)
    {
        m_figure = figure;
        m_drawnIn = nullptr;
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        const Theme& theme = currentTheme();
        QPainter painter(this);
        drawRounded(painter, QRectF(rect()).adjusted(1, 1, -1, -1), 8, theme.panel,
                    QPen(underMouse() || hasFocus() ? theme.accent : theme.border, hasFocus() ? 2 : 1));
        const double cover = m_lesson ? std::max(60.0, std::min(width() * 0.4, width() - 275.0)) : 2;
        const QRectF box = fitted(QRectF(6, 4, cover, height() - 8), 1.75).toRect();
        // Drawn large and then shrunk, which keeps thin lines and small type smooth.
        const QSize pixels = (box.size() * devicePixelRatio()).toSize();
        if (m_figure && (std::exchange(m_drawnIn, &theme) != &theme || m_image.size() != pixels)) {
            QImage large(840, 480, QImage::Format_RGB32);
            QPainter onLarge(&large);
            paintFigure(onLarge, *m_figure, large.size(), theme, {560, 320});
            onLarge.end();
            m_image = large.scaled(pixels, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
        }
        painter.drawImage(box, m_image);
        paintLessonWords(painter, {QPointF(box.right() + 8, 2), QPointF(width() - 8, height() - 2)}, m_example,
                         m_lesson, theme);
        if (m_progress.reached > 0) {
            const double share =
                static_cast<double>(m_progress.reached) / static_cast<double>(std::max<Index>(1, m_progress.slides));
            drawRounded(painter, {8, height() - 5.0, (width() - 16) * share, 3}, 1.5,
                        m_progress.isDone() ? theme.good : theme.accent);
        }
        if (m_progress.isDone())
            drawLabel(painter, {0, 3, width() - 8.0, 16}, Qt::AlignRight, "✓", Font::Strong, theme.good);
    }

    void keyPressEvent(QKeyEvent* event) override
    {
        if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
            click();
        else
            QAbstractButton::keyPressEvent(event);
    }

private:
    Example m_example;
    std::optional<std::size_t> m_lesson;
    LessonProgress m_progress;
    std::optional<Figure> m_figure;
    QImage m_image;
    const Theme* m_drawnIn = nullptr;
};

/// The course: its tracks side by side, with a card for each lesson.
class LearnPage : public Page {
public:
    explicit LearnPage(Document& document)
        : Page(document)
    {
        auto* course = new QWidget;
        course->setMaximumSize(1700, 900);
        auto* column = new QVBoxLayout(course);
        auto* row = new QHBoxLayout;
        column->setContentsMargins(6, 2, 6, 2);
        column->addLayout(row, 1);
        column->addWidget(m_ownTitle);
        column->addLayout(m_own);
        m_own->setSpacing(6);
        row->setSpacing(22);
        m_cards.resize(lessons().size());
        for (const Track& track : tracks())
            row->addLayout(makeTrack(track), track.columns());
        auto* content = new QWidget;
        content->setObjectName("pages");
        (new QHBoxLayout(content))->addWidget(course);
        auto* scroller = new QScrollArea;
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidget(content);
        scroller->setWidgetResizable(true);
        auto* outer = new QVBoxLayout(this);
        outer->setContentsMargins({});
        outer->addWidget(scroller);
        setFocusProxy(m_cards.front());
        connect(&m_thumbnails, &Thumbnails::drawn, this,
                [this](std::size_t lesson, const Figure& figure) { m_cards[lesson]->setThumbnail(figure); });
    }

    std::optional<Index> rankCount() const override { return std::nullopt; }

    void refresh(Document::Changes) override {}

    Figure figure(double) const override
    {
        Figure figure{.title = "The course", .main = "track1"};
        const std::vector<Track> all = tracks();
        const double columns = std::accumulate(all.begin(), all.end(), 0,
                                               [](int sum, const Track& track) { return sum + track.columns(); });
        double left = 0;
        for (const Track& track : all) {
            const auto paint = [track](QPainter& painter, const View& view) {
                const QSizeF cell(view.frame.width() / track.columns(), view.frame.height() / track.rows());
                for (int place = 0; place < std::ssize(track.lessons); ++place) {
                    const auto [column, row] = std::div(place, track.rows());
                    const QRectF box(view.frame.topLeft() + QPointF(cell.width() * column, cell.height() * row), cell);
                    paintLessonWords(painter, box.adjusted(2, 0, -8, 0), lessons()[track.lessons[place]],
                                     track.lessons[place], *view.theme);
                }
            };
            figure.parts.append({QString("track%1").arg(figure.parts.size() + 1),
                                 track.title,
                                 {},
                                 {left, 0, track.columns() / columns, 1},
                                 {paint}});
            left = figure.parts.back().place.right();
        }
        return figure;
    }

protected:
    void showEvent(QShowEvent*) override
    {
        m_thumbnails.setWanted(true);
        listOwnLessons();
        for (LessonCard* card : m_cards)
            card->followProgress();
        const auto next = std::ranges::find_if(
            lessons(), [](const Example& lesson) { return !progressOf(lesson.sources.source).isDone(); });
        const auto place = next - lessons().begin();
        const QString advice = QString(place == 0 ? "Start with lesson %1." : "Go on with lesson %1.").arg(place + 1);
        setStatus((next == lessons().end() ? "You have finished the course." : advice)
                  + " In a lesson, Page Down goes on and F5 presents it on the whole screen.");
    }
    void hideEvent(QHideEvent*) override { m_thumbnails.setWanted(false); }

private:
    LessonCard* makeCard(const Example& example, std::optional<std::size_t> lesson)
    {
        auto* card = new LessonCard(example, lesson);
        connect(card, &LessonCard::clicked, this,
                [this, sources = example.sources] { emit document().openRequested(sources); });
        return card;
    }

    void listOwnLessons()
    {
        // The click on a card may still be running.
        for (LessonCard* card : std::exchange(m_ownCards, {})) {
            card->hide();
            card->deleteLater();
        }
        for (const Example& example : ownLessons()) {
            const auto [row, column] = std::div(static_cast<int>(m_ownCards.size()), ownLessonsInRow);
            LessonCard* card = m_ownCards.emplace_back(makeCard(example, std::nullopt));
            card->setFixedHeight(card->minimumHeight());
            card->followProgress();
            m_own->addWidget(card, row, column);
        }
        for (int column = 0; column < ownLessonsInRow; ++column)
            m_own->setColumnStretch(column, 1);
        m_ownTitle->setVisible(!m_ownCards.empty());
    }

    QGridLayout* makeTrack(const Track& track)
    {
        auto* grid = new QGridLayout;
        grid->setSpacing(6);
        grid->addWidget(plainLabel(track.title, Font::Headline), 0, 0, 1, track.columns());
        for (int place = 0; place < std::ssize(track.lessons); ++place) {
            const std::size_t lesson = track.lessons[place];
            m_cards[lesson] = makeCard(lessons()[lesson], lesson);
            grid->addWidget(m_cards[lesson], 1 + place % track.rows(), place / track.rows());
            grid->setRowStretch(1 + place % track.rows(), 1);
        }
        return grid;
    }

    std::vector<LessonCard*> m_cards;
    QLabel* m_ownTitle = plainLabel("Your lessons", Font::Headline);
    QGridLayout* m_own = new QGridLayout;
    std::vector<LessonCard*> m_ownCards;
    Thumbnails m_thumbnails;
};

const bool learnRegistered = registerPage({.order = 200,
                                           .name = "learn",
                                           .title = "Lessons",
                                           .make = [](Document& document) -> Page* { return new LearnPage(document); },
                                           .hasSidebar = false,
                                           .appliesTo = [](const Document&) { return false; }});

} // namespace

} // namespace shardscope
