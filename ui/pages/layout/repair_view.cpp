#include "ui/pages/layout/repair_view.h"

#include "core/repair/gaps.h"
#include "ui/pictures/layout/fault_picture.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QPushButton>

namespace shardscope {
namespace {

constexpr std::size_t mostFixCards = 12;

class LayoutThumbnail : public QWidget {
public:
    explicit LayoutThumbnail(std::optional<Layout> layout)
        : m_layout(std::move(layout))
    {
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        if (m_layout)
            paintSplitGlyph(painter, rect(), *m_layout);
        else
            paintFaultyBox(painter, QRectF(rect()).adjusted(1, 1, -1, -1), currentTheme());
    }

private:
    std::optional<Layout> m_layout;
};

} // namespace

QWidget* layoutThumbnail(const std::optional<Layout>& layout, int side)
{
    auto* thumbnail = new LayoutThumbnail(layout);
    thumbnail->setFixedSize(side, side);
    return thumbnail;
}

QVBoxLayout* freshColumn(QScrollArea& area)
{
    // A button in the old column may be what has led here.
    if (QWidget* old = area.takeWidget())
        old->deleteLater();
    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins(0, 0, 2, 0);
    column->setSpacing(6);
    column->setAlignment(Qt::AlignTop);
    area.setWidget(content);
    area.setWidgetResizable(true);
    area.setFrameShape(QFrame::NoFrame);
    area.setFocusPolicy(Qt::NoFocus);
    area.setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area.viewport()->setAutoFillBackground(false);
    content->setAutoFillBackground(false);
    return column;
}

RepairView::RepairView(Document& document)
    : m_document(document)
    , m_scope(new ScopeChoice(document))
{
    setObjectName("Repair");
    m_message->setObjectName("Fault message");
    m_advice->setObjectName("Advice");
    m_fixesPanel->body()->setSpacing(6);
    m_fixesPanel->body()->addWidget(m_message);
    m_fixesPanel->body()->addWidget(m_cards, 1);
    m_fixesPanel->body()->addWidget(m_scope);
    m_fixesPanel->body()->addWidget(m_advice);
    for (QLabel* label : {m_message, m_advice}) {
        label->setWordWrap(true);
        label->setIndent(4);
    }
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(10);
    for (Panel* panel : {m_picturePanel, m_fixesPanel}) {
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
        row->addWidget(panel, 1);
    }
}

void RepairView::showDiagnosis(ModelSide side, std::shared_ptr<const Diagnosis> diagnosis,
                               std::shared_ptr<const Picture> fault)
{
    m_side = side;
    m_fixes.clear();
    m_diagnosis = std::move(diagnosis);
    m_fault = std::move(fault);
    Finding named = m_diagnosis->fault;
    if (!isGap(named))
        named.file.clear();
    static_cast<QHBoxLayout*>(layout())->setStretch(0, m_diagnosis->fixes.empty() ? 2 : 1);
    m_message->setText(m_diagnosis->weight ? "This state does not lie where its weight lies."
                                           : sentenceOf(named, false).left(400));
    const Parameter* parameter =
        m_diagnosis->stages.empty() ? m_document.model(side)->find(m_diagnosis->parameter.name) : nullptr;
    m_advice->setText(shown(m_diagnosis->advice));
    m_advice->setVisible(parameter != nullptr);
    m_scope->setVisible(parameter != nullptr);
    m_fixesPanel->setTitle(parameter != nullptr ? "Ways to fix it" : "The cure lies in the job");
    m_fixesPanel->setNote(m_diagnosis->fixes.empty() ? "" : "Point at one to see it");
    if (parameter != nullptr)
        m_scope->offerFor(*m_document.model(side), *parameter);
    QVBoxLayout* column = freshColumn(*m_cards);
    for (const Fix& fix : m_diagnosis->fixes | std::views::take(mostFixCards))
        column->addWidget(cardFor(fix));
    const auto hidden = std::ssize(m_diagnosis->fixes) - static_cast<Index>(mostFixCards);
    QLabel* last =
        parameter != nullptr
            ? plainLabel((hidden > 0 ? QString("%1 more fit. ").arg(hidden) : "") + "You can also type a split above.",
                         Font::Label, "muted")
            : plainLabel(m_advice->text(), Font::Body);
    last->setWordWrap(true);
    last->setIndent(4);
    column->addWidget(last);
    preview(nullptr);
}

QWidget* RepairView::cardFor(const Fix& fix)
{
    auto* card = new QFrame;
    card->setObjectName("fix");
    auto* words = new QVBoxLayout;
    words->setSpacing(1);
    for (QLabel* label :
         {plainLabel(shown(fix.title), Font::Strong), plainLabel(shown(fix.detail), Font::Label, "muted")}) {
        label->setWordWrap(true);
        words->addWidget(label);
    }
    auto* row = new QHBoxLayout(card);
    row->setContentsMargins(10, 6, 10, 6);
    row->setSpacing(12);
    row->addWidget(layoutThumbnail(fix.layout, 44));
    row->addLayout(words, 1);
    m_fixes[card] = &fix;
    card->installEventFilter(this);
    if (!fix.edit)
        return card;
    auto* apply = new QPushButton("Apply");
    apply->setObjectName("Apply: " + shown(fix.title));
    apply->setAccessibleName(apply->objectName());
    connect(apply, &QPushButton::clicked, this,
            [this, tensor = fix.tensor, edit = *fix.edit] { m_scope->apply(m_side, tensor, edit); });
    m_fixes[apply] = &fix;
    apply->installEventFilter(this);
    row->addWidget(apply);
    return card;
}

bool RepairView::eventFilter(QObject* watched, QEvent* event)
{
    const auto found = m_fixes.find(watched);
    if (found == m_fixes.end())
        return false;
    // The pointer is still on the card when it leaves the card's button.
    const bool isButton = qobject_cast<QPushButton*>(watched) != nullptr;
    if (event->type() == (isButton ? QEvent::FocusIn : QEvent::Enter))
        preview(found->second);
    else if (event->type() == (isButton ? QEvent::FocusOut : QEvent::Leave))
        preview(nullptr);
    return false;
}

void RepairView::preview(const Fix* fix)
{
    const Parameter& parameter = m_diagnosis->parameter;
    if (fix == nullptr) {
        m_document.jobs().drop(Lane::Own, this);
        m_picturePanel->setTitle(m_diagnosis->stages.empty() ? shown(parameter.name) : "Pipeline stages");
        const QString shape =
            m_diagnosis->shape ? shown(tensorTypeText({parameter.tensor.dtype, m_diagnosis->shape})) : "shape unknown";
        m_picturePanel->setNote(m_diagnosis->stages.empty() ? shape : "");
        return m_canvas->setPicture(m_fault);
    }
    const auto work = [fix = *fix, parameter, stages = m_document.model(m_side)->stages](const Progress&) {
        return pictureOfFix(fix, parameter, stages);
    };
    m_document.jobs().run(Lane::Own, this, work, [this, tensor = shown(fix->tensor)](const auto& picture) {
        m_picturePanel->setTitle(tensor);
        m_picturePanel->setNote("with this fix");
        m_canvas->setPicture(picture);
        m_canvas->fit();
    });
}

Drawing RepairView::drawing() const
{
    return {[fault = m_fault](QPainter& painter, const View& view) { fault->paint(painter, view); }};
}

} // namespace shardscope
