#include "ui/document/bundled.h"
#include "ui/pages/page.h"
#include "ui/pictures/layout/mesh_picture.h"
#include "ui/pictures/layout/tensor_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/labels.h"

#include <QLineEdit>
#include <QPushButton>

namespace shardscope {
namespace {

constexpr const char* purpose = "Shardscope shows how a model is split over many devices, and what moves between them.";
constexpr const char* exampleLayout = "x=2, y=4 P('x', 'y')";

std::shared_ptr<const LaidOutTensor> sampleOf(const char* layout, const char* tensor)
{
    const Layout parsed = parseLayout(layout).layout;
    return std::make_shared<LaidOutTensor>(std::vector{parsed}, 1, parsed.mesh().size(), parseTensorType(tensor),
                                           std::nullopt);
}

QLabel* wrappedLabel(const QString& text, Font font, const char* tone)
{
    QLabel* label = plainLabel(text, font, tone);
    label->setWordWrap(true);
    label->setAlignment(Qt::AlignTop);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

/// The first start: what the program is for, and three ways in.
class WelcomePage : public Page {
public:
    explicit WelcomePage(Document& document);

    void refresh(Document::Changes) override {}
    Figure figure(double) const override { return {.title = purpose}; }
    std::optional<Index> rankCount() const override { return std::nullopt; }

private:
    /// Returns the grid for its controls.
    QGridLayout* addWay(const QString& title, const QString& text, std::shared_ptr<const Picture> picture);
    QPushButton* button(const QString& text, const std::function<void()>& run);
    void drawPasted();

    QHBoxLayout* m_ways = new QHBoxLayout;
    QLineEdit* m_pasted = new QLineEdit;
    QLabel* m_mistake = wrappedLabel({}, Font::Body, "error");
};

WelcomePage::WelcomePage(Document& document)
    : Page(document)
{
    QGridLayout* learn =
        addWay("Learn", "A course of short lessons, from one matrix on two devices to a whole training job.",
               std::make_shared<MeshPicture>(sampleOf("x=2 (x, None)", "[4, 4]")));
    QPushButton* start =
        button("Start the first lesson", [&document] { emit document.openRequested(lessons().front().sources); });
    start->setDefault(true);
    setFocusProxy(start);
    learn->addWidget(start, 0, 0);
    learn->addWidget(
        button("See all lessons", [&document] { emit document.viewRequested({.viewpoint = {.page = "learn"}}); }), 1,
        0);

    QGridLayout* open = addWay("Open your own run",
                               "See, check and convert a MindSpore run, a PyTorch checkpoint or a Hugging Face model.",
                               std::make_shared<MeshPicture>(sampleOf("dp=4, tp=8 (tp, None)", "[1024, 1024]")));
    open->addWidget(button("Open a folder…", [&document] { emit document.browseRequested(true); }), 0, 0);
    open->addWidget(button("Open a file…", [&document] { emit document.browseRequested(false); }), 0, 1);
    open->addWidget(
        button("Try an example", [&document] { emit document.openRequested(exampleModels().front().sources); }), 1, 0,
        1, 2);

    QGridLayout* paste =
        addWay("Paste a layout", "Draw a layout from MindSpore, JAX, XLA or PyTorch. A line from a log works too.",
               std::make_shared<TensorPicture>(sampleOf(exampleLayout, "[4, 8]")));
    m_pasted->setObjectName("Layout to draw");
    m_pasted->setAccessibleName(m_pasted->objectName());
    m_pasted->setFont(fontOf(Font::Mono));
    m_pasted->setPlaceholderText(exampleLayout);
    m_pasted->setMaxLength(1 << 24);
    connect(m_pasted, &QLineEdit::returnPressed, this, &WelcomePage::drawPasted);
    connect(m_pasted, &QLineEdit::textEdited, m_mistake, &QLabel::clear);
    paste->addWidget(m_pasted, 0, 0);
    paste->addWidget(button("Draw it", [this] { drawPasted(); }), 1, 0);

    QLabel* sentence = wrappedLabel(purpose, Font::Headline, "");
    m_mistake->setObjectName("Paste error");
    for (QLabel* label : {sentence, m_mistake})
        label->setAlignment(Qt::AlignCenter);
    auto* content = new QWidget;
    content->setMaximumSize(1240, 600);
    auto* column = new QVBoxLayout(content);
    column->setSpacing(14);
    column->addWidget(sentence, 2);
    column->addLayout(m_ways, 9);
    column->addWidget(m_mistake, 1);
    m_ways->setSpacing(16);
    auto* centred = new QHBoxLayout(this);
    centred->setContentsMargins(24, 0, 24, 0);
    centred->addWidget(content);
}

QGridLayout* WelcomePage::addWay(const QString& title, const QString& text, std::shared_ptr<const Picture> picture)
{
    auto* canvas = new Canvas(title + " picture");
    canvas->setPicture(std::move(picture));
    canvas->setEnabled(false);
    canvas->setFocusPolicy(Qt::NoFocus);
    auto* card = new QFrame;
    card->setObjectName("panel");
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* column = new QVBoxLayout(card);
    column->setContentsMargins(18, 14, 18, 16);
    column->setSpacing(8);
    column->addWidget(canvas, 1);
    column->addWidget(plainLabel(title, Font::Headline));
    column->addWidget(wrappedLabel(text, Font::Body, "muted"));
    auto* controls = new QGridLayout;
    column->addLayout(controls);
    m_ways->addWidget(card, 1);
    return controls;
}

QPushButton* WelcomePage::button(const QString& text, const std::function<void()>& run)
{
    auto* made = new QPushButton(text);
    made->setObjectName(QString(text).remove("…"));
    made->setAutoDefault(true);
    connect(made, &QPushButton::clicked, this, run);
    return made;
}

void WelcomePage::drawPasted()
{
    const std::string text = m_pasted->text().trimmed().isEmpty() ? exampleLayout : m_pasted->text().toStdString();
    try {
        const ParsedLayout parsed = parseLayout(text);
        emit document().viewRequested(
            {.viewpoint = {.page = parsed.target ? "redistribute" : "layout", .rank = parsed.layout.mesh().rankAt(0)},
             .shownTensor = ShownTensor{.tensor = parsed.tensor,
                                        .source = Side().replacedBy(parsed, text),
                                        .target = parsed.target ? Side::of(*parsed.target) : Side(),
                                        .notes = parsed.notes}});
    } catch (const InputError& error) {
        m_mistake->setText(sentenceOf(error.finding).left(400));
    }
}

const bool welcomeRegistered =
    registerPage({.order = 220,
                  .name = "welcome",
                  .title = "Welcome",
                  .make = [](Document& document) -> Page* { return new WelcomePage(document); },
                  .hasSidebar = false,
                  .hasTab = false});

} // namespace

} // namespace shardscope
