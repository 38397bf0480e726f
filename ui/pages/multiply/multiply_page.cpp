#include "core/base/text.h"
#include "core/plan/ring.h"
#include "core/report/product_report.h"
#include "ui/pages/multiply/product_fields.h"
#include "ui/pages/page.h"
#include "ui/pages/transport.h"
#include "ui/pictures/multiply/lanes_picture.h"
#include "ui/pictures/multiply/product_picture.h"
#include "ui/pictures/multiply/sum_picture.h"
#include "ui/text.h"
#include "ui/widgets/axis_chips.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

#include <QPushButton>

#include <fmt/format.h>

namespace shardscope {
namespace {

/// A sharded product: the whole, one cell's sum, and what each rank does step by step.
class MultiplyPage : public Page {
public:
    explicit MultiplyPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override
    {
        return m_product ? std::optional(productTable(m_product->plans())) : std::nullopt;
    }
    std::optional<Index> rankCount() const override
    {
        return m_product ? std::optional(mesh().ranks().back() + 1) : std::nullopt;
    }

private:
    const Mesh& mesh() const { return m_product->chain().products.front().mesh(); }
    void arrange();
    void wire();
    void plan();
    void showProduct(const std::shared_ptr<const DrawnProduct>& product);
    void showFailure(const Finding& finding);
    /// Shows the switch if the cheapest plan receives less than the textbook's.
    void compare();
    void selectCell(std::optional<Index> cell);
    void showTime();
    QString cellTitle(double time) const;
    /// The step at this time, if it can be played around a ring.
    std::optional<PlanRequest> ringAt(double time) const;
    void watchHops();

    ProductFields* m_fields = new ProductFields(document());
    Segments* m_pass = new Segments({"Forward", "Backward"});
    Canvas* m_whole = new Canvas("The whole product");
    Canvas* m_sum = new Canvas("One cell's sum");
    Canvas* m_lanes = new Canvas("Steps by rank");
    AxisChips* m_axes = new AxisChips(m_whole);
    Panel* m_wholePanel = new Panel("The whole product", m_whole);
    Panel* m_sumPanel = new Panel({}, m_sum);
    QLabel* m_sentence = plainLabel({}, Font::Strong);
    QPushButton* m_cheapest = new QPushButton;
    QPushButton* m_hops = new QPushButton("Hop by hop ›");
    std::shared_ptr<const DrawnProduct> m_product;
    std::shared_ptr<const ProductPicture> m_picture;
    std::optional<Finding> m_failure;
    std::optional<Viewpoint> m_plannedFor;
    std::optional<Index> m_cell;
    bool m_planning = false;
};

MultiplyPage::MultiplyPage(Document& document)
    : Page(document)
{
    arrange();
    wire();
}

void MultiplyPage::arrange()
{
    m_pass->setFixedHeight(30);
    m_fields->addControl(labelled("Pass", m_pass));
    m_wholePanel->addTool(m_axes);
    m_sentence->setObjectName("Sentence");
    m_sentence->setWordWrap(true);
    m_sentence->setFixedHeight(36);
    m_sentence->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_cheapest->setObjectName("Least traffic");
    m_cheapest->setToolTip("Leave the textbook's plan for the one in which the busiest device receives least");
    m_cheapest->setCheckable(true);
    m_hops->setObjectName("Watch hop by hop");
    m_hops->setToolTip("Watch this collective go around a ring, on the Redistribute page");
    auto* transport = new Transport(document().player());
    transport->setFixedWidth(230);
    auto* heading = new QHBoxLayout;
    heading->setSpacing(10);
    heading->addWidget(transport);
    heading->addWidget(m_sentence, 1);
    for (QPushButton* button : {m_cheapest, m_hops}) {
        heading->addWidget(button);
        button->hide();
    }
    auto* steps = new Panel(heading);
    steps->body()->addWidget(m_lanes, 1);

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(12, 10, 10, 10);
    grid->setSpacing(10);
    grid->addWidget(m_fields, 0, 0, 1, 2);
    grid->addWidget(m_wholePanel, 1, 0);
    grid->addWidget(m_sumPanel, 1, 1);
    grid->addWidget(steps, 2, 0, 1, 2);
    grid->setColumnStretch(0, 66);
    grid->setColumnStretch(1, 34);
    grid->setRowStretch(1, 40);
    grid->setRowStretch(2, 60);
    for (Panel* panel : {m_wholePanel, m_sumPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
}

void MultiplyPage::wire()
{
    setHueMeaning("a colour per slice, or per term of a sum");
    Document& all = document();
    const auto switchTo = [&all](const QString& what, bool Viewpoint::* option, bool on) {
        all.choose(what, [&](Viewpoint& viewpoint) { viewpoint.*option = on; });
    };
    connect(m_pass, &Segments::chosen, this,
            [=](int index) { switchTo("the pass", &Viewpoint::backward, index == 1); });
    connect(m_cheapest, &QPushButton::clicked, this,
            [=](bool on) { switchTo("the least traffic", &Viewpoint::cheapest, on); });
    connect(m_hops, &QPushButton::clicked, this, &MultiplyPage::watchHops);
    connect(m_axes, &AxisChips::placed, this,
            [this](SubAxis axis, Index edge) { m_fields->enter(m_picture->expressionWith(axis, edge)); });
    for (Canvas* canvas : {m_whole, m_lanes}) {
        connect(canvas, &Canvas::hovered, this, [this](std::optional<Index> item) {
            if (item >= 0)
                selectCell(item);
        });
        connect(canvas, &Canvas::picked, this, [this](Index item) {
            item >= 0 ? selectCell(item) : document().selectRank(LanesPicture::rankOfItem(item));
        });
    }
    connect(m_lanes, &Canvas::scrubbed, &all.player(), &Player::seek);
    connect(&all.player(), &Player::changed, this, &MultiplyPage::showTime);
}

void MultiplyPage::refresh(Document::Changes changes)
{
    const Viewpoint& now = document().viewpoint();
    const std::optional<Viewpoint> before = std::exchange(m_plannedFor, now);
    const bool otherProduct = !before || now.product != before->product;
    const bool otherPass = otherProduct || now.backward != before->backward;
    const bool otherPlan = otherPass || now.cheapest != before->cheapest;
    if (takePlayer() || otherPlan || changes.testFlag(Document::TensorChanged)) {
        document().player().expectPlan();
        // The page rests at the end, where all steps are in view.
        document().player().seek(limits::devices);
    }
    if (otherProduct)
        m_fields->refresh();
    m_pass->setCurrent(now.backward ? 1 : 0);
    m_cheapest->setChecked(now.cheapest);
    if (otherPlan)
        plan();
    else if (!m_planning)
        m_product ? showProduct(m_product) : setDuration(0);
    if (otherPass) {
        m_cell.reset();
        compare();
    }
}

void MultiplyPage::plan()
{
    m_planning = true;
    const auto work = [viewpoint = document().viewpoint()](const Progress& progress) {
        return std::make_shared<const DrawnProduct>(parseProduct(viewpoint.product), viewpoint.backward,
                                                    viewpoint.cheapest, progress);
    };
    document().jobs().run(
        Lane::Product, this, work, [this](const auto& product) { showProduct(product); },
        [this](const Finding& finding) { showFailure(finding); });
}

void MultiplyPage::compare()
{
    m_cheapest->hide();
    const auto work = [viewpoint = document().viewpoint()](const Progress& progress) {
        const ProductChain chain = parseProduct(viewpoint.product);
        const std::vector<Product> products = viewpoint.backward ? chain.backward() : chain.products;
        return std::pair(receivedIn(planProducts(products, false, progress)),
                         receivedIn(planProducts(products, true, progress)));
    };
    const auto done = [this](const auto& received) {
        const auto [usual, least] = received;
        m_cheapest->setText(
            shown(fmt::format("Least traffic: {} instead of {}", numberText(least), numberText(usual))));
        m_cheapest->setVisible(least < usual);
    };
    // The plan itself reports any error.
    document().jobs().run(Lane::CheapestProduct, this, work, done, [](const Finding&) {});
}

void MultiplyPage::showProduct(const std::shared_ptr<const DrawnProduct>& product)
{
    m_product = product;
    m_picture = std::make_shared<ProductPicture>(product);
    m_failure.reset();
    m_planning = false;
    m_whole->setPicture(m_picture);
    m_sum->setPicture(std::make_shared<SumPicture>(product));
    m_lanes->setPicture(std::make_shared<LanesPicture>(product, document().viewpoint().rank));
    m_axes->setMesh(product->backward() ? Mesh() : mesh());
    m_wholePanel->setNote(product->backward() || mesh().size() == 1
                              ? "Point at a cell of a result"
                              : "Drag an axis onto an edge, or point at a cell of a result");
    selectCell(m_cell);
    setDuration(static_cast<int>(product->beats().size()) - 1);
}

void MultiplyPage::showFailure(const Finding& finding)
{
    m_product.reset();
    m_failure = finding;
    m_planning = false;
    m_whole->setMessage(sentenceOf(finding));
    m_sum->setMessage({});
    m_lanes->setMessage("Correct the fields above, or pick an example.");
    m_axes->setMesh({});
    setDuration(0);
}

void MultiplyPage::selectCell(std::optional<Index> cell)
{
    m_cell = cell;
    for (Canvas* canvas : {m_whole, m_sum, m_lanes})
        canvas->setSelected(cell);
    showTime();
}

QString MultiplyPage::cellTitle(double time) const
{
    const auto [product, element] = m_product->cellFor({.selected = m_cell, .time = time});
    return shown(elementSentence(m_product->plans()[product].product, element));
}

std::optional<PlanRequest> MultiplyPage::ringAt(double time) const
{
    const auto& [product, step] = m_product->beats()[m_product->beatAt(time)];
    const Step* move = step ? m_product->plans()[product].stepOf(*step) : nullptr;
    return move && Ring::canRun(*move) ? std::optional(stepAlone(m_product->plans()[product], *step)) : std::nullopt;
}

void MultiplyPage::watchHops()
{
    const double time = document().player().time();
    const auto& [product, step] = m_product->beats()[m_product->beatAt(time)];
    const DrawnProduct::Stage before{product, step->role, *step->step};
    const ProductRun* run = m_product->runOf(product);
    playChange(*ringAt(time), m_product->operand(before).name, true,
               run != nullptr ? termValuesOf(run->states[before.role][before.state], m_product->shardingAt(before))
                              : TermValues());
}

void MultiplyPage::showTime()
{
    const double time = document().player().time();
    for (Canvas* canvas : {m_whole, m_sum, m_lanes})
        canvas->setTime(time);
    m_hops->setVisible(m_product && ringAt(time));
    m_sumPanel->setTitle(m_product ? cellTitle(time) : QString());
    m_sentence->setText(m_product ? m_product->sentenceAt(time) : QString());
    m_sentence->setToolTip(literalTooltip({m_sentence->text()}));
    if (!m_product)
        return setStatus({});
    if (!m_product->backward() || m_product->chain().products.size() == 1)
        m_wholePanel->setTitle(m_product->backward() ? "The two gradient products" : "The whole product");
    else
        m_wholePanel->setTitle(m_product->pairAt(time).begin == 0 ? "The gradients of the second product"
                                                                  : "The gradients of the first product");
    std::string status = fmt::format("Step {} of {} · {}.", m_product->beatAt(time) + 1, m_product->beats().size(),
                                     productVerdict(m_product->plans()));
    for (const std::string& note : productNotes(m_product->plans()))
        status += ' ' + note;
    setStatus(shown(status));
}

Figure MultiplyPage::figure(double time) const
{
    const Viewpoint& viewpoint = document().viewpoint();
    Figure figure{.title = viewpoint.backward ? "The gradients of a sharded product" : "A sharded product",
                  .time = time,
                  .failure = m_failure};
    if (!m_product)
        return figure;
    const Range pair = m_product->pairAt(time);
    QStringList products;
    for (Index product = pair.begin; product < pair.end; ++product)
        products << shown(m_product->plans()[product].product.text());
    figure.subtitle = products.join("    and    ") + "    on  " + shown(viewpoint.product.mesh);
    figure.steps = static_cast<int>(m_product->beats().size()) - 1;
    constexpr double top = 0.37;
    figure.parts = {{"product", {}, {}, {0, 0, 0.66, top}, m_whole->drawing()},
                    {"cell", cellTitle(time), {}, {0.66, 0, 0.34, top}, m_sum->drawing()},
                    {"ranks", m_product->sentenceAt(time), {}, {0, top, 1, 1 - top}, m_lanes->drawing()}};
    figure.main = "ranks";
    return figure;
}

const bool multiplyRegistered =
    registerPage({.order = 120,
                  .name = "multiply",
                  .title = "Multiply",
                  .make = [](Document& document) -> Page* { return new MultiplyPage(document); },
                  .hasSidebar = false,
                  .plays = true,
                  .appliesTo =
                      [](const Document& document) {
                          return !document.source() || document.viewpoint().product != Viewpoint().product;
                      }});

} // namespace
} // namespace shardscope
