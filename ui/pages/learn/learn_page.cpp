#include "ui/document/bundled.h"
#include "ui/pages/page.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QAbstractButton>
#include <QGridLayout>
#include <QKeyEvent>
#include <QScrollArea>

namespace shardscope {
namespace {

constexpr int cardHeight = 96;

void paintCard(QPainter& painter, const QRectF& box, const Example& example, bool lit, const Theme& theme)
{
    drawRounded(painter, box.adjusted(0.5, 0.5, -0.5, -0.5), 8, theme.panel, QPen(lit ? theme.accent : theme.border));
    const QRectF glyph(box.left() + 14, box.center().y() - 24, 48, 48);
    if (example.layout)
        paintSplitGlyph(painter, glyph, *example.layout);
    else
        QIcon(":/icon.svg").paint(&painter, glyph.toRect());
    const QRectF text = box.adjusted(76, 0, -12, 0);
    const double height = 22 + wrappedHeight(example.summary, Font::Label, text.width());
    const double top = std::max(box.top() + 4, box.center().y() - height / 2);
    drawLabel(painter, {text.left(), top, text.width(), 20}, Qt::AlignLeft, example.title, Font::Title, theme.text);
    drawWrapped(painter, {text.left(), top + 23, text.width(), height}, Qt::AlignLeft, example.summary, Font::Label,
                theme.muted);
}

class ExampleCard : public QAbstractButton {
public:
    explicit ExampleCard(Example example)
        : m_example(std::move(example))
    {
        setObjectName(m_example.title);
        setAccessibleName(m_example.title);
        setAccessibleDescription(m_example.summary);
        setAttribute(Qt::WA_Hover);
        setCursor(Qt::PointingHandCursor);
        setMinimumSize(240, cardHeight);
        setMaximumHeight(cardHeight * 3 / 2);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        paintCard(painter, rect(), m_example, underMouse() || hasFocus(), currentTheme());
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
};

/// The welcome page: what the program is for, and a card per lesson.
class LearnPage : public Page {
public:
    explicit LearnPage(Document& document)
        : Page(document)
    {
        auto* content = new QWidget;
        content->setObjectName("pages");
        auto* column = new QWidget;
        column->setMaximumSize(1500, 760);
        auto* grid = new QGridLayout(column);
        grid->setContentsMargins(24, 14, 24, 14);
        grid->setSpacing(12);
        QLabel* intro = plainLabel(
            "Open a MindSpore strategy file, a run's folder or a PyTorch checkpoint (Ctrl+O, or drop it here), type a "
            "layout on the Layout page, "
            "or take a short lesson. In a lesson, Page Down goes on and F5 presents it.",
            Font::Body, "muted");
        intro->setWordWrap(true);
        grid->addWidget(plainLabel(welcome, Font::Headline), 0, 0, 1, columns);
        grid->addWidget(intro, 1, 0, 1, columns);
        int index = 0;
        for (const Example& lesson : lessons()) {
            auto* card = new ExampleCard(lesson);
            connect(card, &ExampleCard::clicked, &document,
                    [&document, path = lesson.sources.source] { emit document.openRequested(path); });
            grid->addWidget(card, 2 + index / columns, index % columns);
            grid->setRowStretch(2 + index++ / columns, 100);
        }
        grid->setRowStretch(grid->rowCount(), 1);
        auto* centred = new QHBoxLayout(content);
        centred->addWidget(column);
        auto* scroller = new QScrollArea;
        scroller->setAccessibleName("Lessons");
        scroller->setWidget(content);
        scroller->setWidgetResizable(true);
        auto* outer = new QVBoxLayout(this);
        outer->setContentsMargins({});
        outer->addWidget(scroller);
    }

    std::optional<Index> rankCount() const override { return std::nullopt; }

    void refresh(Document::Changes) override {}

    Figure figure(double) const override
    {
        const auto paint = [](QPainter& painter, const View& view) {
            const Index rows = ceilDiv(std::ssize(lessons()), columns);
            const QSizeF cell(view.frame.width() / columns,
                              view.frame.height() / static_cast<double>(std::max<Index>(1, rows)));
            for (int index = 0; index < std::ssize(lessons()); ++index) {
                const auto [row, column] = std::div(index, columns);
                const QRectF box(view.frame.topLeft() + QPointF(cell.width() * column, cell.height() * row), cell);
                paintCard(painter, box.adjusted(5, 5, -5, -5), lessons()[index], false, *view.theme);
            }
        };
        return {.title = welcome, .parts = {{.paint = paint}}};
    }

private:
    static constexpr int columns = 3;
    static constexpr const char* welcome = "See who holds what, and what moves when that changes";
};

const bool learnRegistered = registerPage({.order = 200,
                                           .name = "learn",
                                           .title = "Learn",
                                           .make = [](Document& document) -> Page* { return new LearnPage(document); },
                                           .hasSidebar = false});

} // namespace
} // namespace shardscope
