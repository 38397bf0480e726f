#include "core/base/text.h"
#include "core/report/diff_report.h"
#include "core/report/finding_text.h"
#include "core/report/needs_report.h"
#include "core/targets/targets.h"
#include "ui/document/bundled.h"
#include "ui/pages/convert/convert_dialog.h"
#include "ui/pages/page.h"
#include "ui/pages/side_by_side.h"
#include "ui/pictures/convert/reads_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/field.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/table_view.h"

#include <QApplication>
#include <QMenu>
#include <QPushButton>

namespace shardscope {
namespace {

/// Source against target: what changes, what each target rank reads, and which files it needs.
class ConvertPage : public Page {
public:
    explicit ConvertPage(Document& document);
    ~ConvertPage() override;

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Index> rankCount() const override
    {
        return document().target() ? std::optional(document().target()->devices()) : std::nullopt;
    }
    std::optional<Table> table() const override;

private:
    QWidget* makeTargetRow();
    void compare();
    void showReport(std::shared_ptr<const ConversionReport> report, std::shared_ptr<const ReadsPicture> reads);
    void showFailure(const Finding& finding);
    void showVerdict();
    /// While the field has the focus, it has the whole path.
    void showTargetName();
    void showTensor();
    void showRank();
    void select(const ParameterChange& change);
    void animate(const ParameterChange& change);

    Field* m_target;
    QPushButton* m_convert = new QPushButton("Convert…");
    QPushButton* m_verify = new QPushButton("Verify…");
    QLabel* m_verdict;
    QLabel* m_guess;
    TableView* m_groups;
    Canvas* m_reads;
    Panel* m_groupsPanel;
    SideBySide* m_sides;
    Panel* m_readsPanel;
    Inspector* m_inspector;
    QGridLayout* m_grid;
    std::shared_ptr<const ConversionReport> m_report;
    std::shared_ptr<const ReadsPicture> m_readsPicture;
    std::optional<Finding> m_failure;
    std::optional<DType> m_assumed;
};

ConvertPage::ConvertPage(Document& document)
    : Page(document)
    , m_target(new Field("Target, or what if", "a path, hf, or dp=2,tp=8,pp=1"))
    , m_verdict(plainLabel({}, Font::Strong))
    , m_guess(plainLabel({}, Font::Label, "warning"))
    , m_groups(new TableView("Changes", document.jobs()))
    , m_reads(new Canvas("What target ranks read"))
    , m_groupsPanel(new Panel("Changes", m_groups))
    , m_sides(new SideBySide(document))
    , m_readsPanel(new Panel("Reads", m_reads))
    , m_inspector(new Inspector)
    , m_grid(gridBeside(m_inspector))
{
    m_guess->setObjectName("Guess");
    m_guess->setWordWrap(true);
    m_guess->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_groups->setToolTip("Click a change to see one of its tensors. Double-click it to watch that tensor move.");
    m_grid->addWidget(makeTargetRow(), 0, 0, 1, 2);
    m_grid->addWidget(m_groupsPanel, 1, 0, 1, 2);
    m_grid->addWidget(m_sides, 2, 0);
    m_grid->addWidget(m_readsPanel, 2, 1);
    for (Panel* panel : std::initializer_list<Panel*>{m_groupsPanel, m_sides, m_readsPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    connect(m_groups, &TableView::picked, this, [this](Index row) { select(m_report->groups[row].example()); });
    connect(m_groups, &TableView::opened, this, [this](Index row) { animate(m_report->groups[row].example()); });
    connect(m_reads, &Canvas::picked, &document, &Document::selectRank);
    connect(&document, &Document::rankSought, m_reads,
            [this, &document] { m_reads->reveal(document.viewpoint().rank, false); });
}

ConvertPage::~ConvertPage()
{
    // The focus moves while QWidget is destroyed, and this object is gone by then.
    qApp->disconnect(this);
}

QWidget* ConvertPage::makeTargetRow()
{
    auto* compare = new QPushButton("Compare");
    auto* merged = new QPushButton("Choose");
    merged->setToolTip("Choose a target that has every tensor whole");
    setTone(merged, "menu");
    merged->setMenu(new QMenu(merged));
    for (const WholeTarget& whole : wholeTargets)
        merged->menu()->addAction(shown(whole.title), this,
                                  [this, &whole] { document().openTarget(std::string(whole.word)); });
    const auto apply = [this] {
        const QString text = m_target->edit()->text().trimmed();
        const bool isShortName = document().target() && text == shortName(document().target()->path);
        document().openTarget(isShortName ? document().target()->path.string() : resolved(corePath(text)).string());
    };
    connect(qApp, &QApplication::focusChanged, this, [this](const QWidget* left, const QWidget* entered) {
        if ((left == m_target->edit() || entered == m_target->edit()) && !m_target->edit()->isModified())
            showTargetName();
    });
    connect(m_target->edit(), &QLineEdit::returnPressed, this, apply);
    connect(compare, &QPushButton::clicked, this, apply);
    m_convert->setToolTip("Write the source's weights as the target holds them (Ctrl+K)");
    m_verify->setToolTip("Compare converted weights with the source, bit for bit");
    connect(m_convert, &QPushButton::clicked, this,
            [this] { openWeightsDialog(WeightsTask::Convert, document(), this); });
    connect(m_verify, &QPushButton::clicked, this,
            [this] { openWeightsDialog(WeightsTask::Verify, document(), this); });
    m_verdict->setObjectName("Verdict");
    m_verdict->setFixedHeight(30);
    m_verdict->setIndent(6);

    auto* row = new QWidget;
    auto* grid = new QGridLayout(row);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->addWidget(m_target, 0, 0);
    int column = 0;
    for (QPushButton* button : {merged, compare, m_convert, m_verify}) {
        button->setObjectName(button->text());
        button->setFixedHeight(30);
        grid->addWidget(button, 0, ++column, Qt::AlignBottom);
    }
    grid->addWidget(m_verdict, 0, 5, Qt::AlignBottom);
    grid->addWidget(m_guess, 1, 0, 1, 6);
    grid->setColumnStretch(0, 3);
    return row;
}

void ConvertPage::refresh(Document::Changes changes)
{
    if (std::exchange(m_assumed, document().sources().dtype) != document().sources().dtype
        || changes.testFlag(Document::PairChanged)) {
        compare();
    } else if (m_report) {
        if (changes.testFlag(Document::TensorChanged))
            showTensor();
        if (changes.testFlag(Document::RankChanged))
            showRank();
    }
    showVerdict();
}

void ConvertPage::showTargetName()
{
    const ShardedModel* target = document().target().get();
    if (target == nullptr || target->files.empty())
        m_target->setText(target != nullptr ? target->path.string() : "");
    else
        m_target->setText(m_target->edit()->hasFocus() ? lastingName(target->path).string()
                                                       : shortName(target->path).toStdString());
    m_target->edit()->setModified(false);
}

void ConvertPage::compare()
{
    const auto source = document().source();
    const auto target = document().target();
    showTargetName();
    for (QPushButton* button : {m_convert, m_verify})
        button->setEnabled(source && target);
    m_guess->setVisible(target && target->provenance.isByRules());
    m_guess->setText(target && target->provenance.isByRules() ? shown(target->provenance.note) : QString());
    if (!source || !target) {
        document().jobs().drop(Lane::Diff);
        showFailure(source
                        ? Finding{.code = "target-missing",
                                  .message = "there is no target yet",
                                  .remedy = "Type one above: hf for a Hugging Face folder, merged for whole tensors, "
                                            "degrees such as dp=2,tp=8,pp=1, or the path of a strategy."}
                        : Finding{.code = "source-missing",
                                  .message = "no strategy is open",
                                  .remedy = "Open a source and a target, or pick one of the Examples, to see what a "
                                            "conversion changes and which files it needs."});
        return;
    }
    if (document().pairError())
        return showFailure(*document().pairError());
    if (!document().pair())
        return document().jobs().drop(Lane::Diff);
    const auto work = [pair = document().pair(), assumed = m_assumed](const Progress& progress) {
        const auto report = makeLarge<ConversionReport>(pair, assumed);
        const auto reads = std::make_shared<const ReadsPicture>(
            pair->comparison, report->measure, readMatrix(pair->comparison, report->measure, 128, progress));
        return std::pair(report, reads);
    };
    document().jobs().run(
        Lane::Diff, this, work, [this](const auto& made) { showReport(made.first, made.second); },
        [this](const Finding& finding) { showFailure(finding); });
}

void ConvertPage::showReport(std::shared_ptr<const ConversionReport> report, std::shared_ptr<const ReadsPicture> reads)
{
    m_report = std::move(report);
    m_readsPicture = std::move(reads);
    const bool compared = m_report != nullptr;
    setInspectorUseful(compared);
    m_groupsPanel->setVisible(compared);
    m_sides->setVisible(compared);
    setHueMeaning(compared ? "a colour per slice" : "");
    for (const auto& [column, stretch] : {std::pair(0, compared ? 58 : 0), {1, 42}})
        m_grid->setColumnStretch(column, stretch);
    m_grid->removeWidget(m_readsPanel);
    m_grid->addWidget(m_readsPanel, 2, compared ? 1 : 0, 1, compared ? 1 : 2);
    m_grid->setRowStretch(1, compared ? 42 : 0);
    m_grid->setRowStretch(2, 58);
    m_groups->setTable(compared ? changeGroupTable(m_report) : Table());
    m_readsPanel->setTitle(compared ? "Reads" : "Conversion");
    m_readsPanel->setNote(compared ? m_readsPicture->note() : QString());
    document().jobs().drop(Lane::Needs);
    if (!compared)
        return;
    m_failure.reset();
    m_groupsPanel->setNote(shown(m_report->summary));
    m_reads->setPicture(m_readsPicture);
    m_reads->fit();
    showTensor();
    showRank();
}

void ConvertPage::showFailure(const Finding& finding)
{
    showReport(nullptr, nullptr);
    m_failure = finding;
    m_reads->setMessage(sentenceOf(finding));
}

void ConvertPage::showVerdict()
{
    const QString problems = shown(problemCount(document().findings()));
    const bool checked = document().target() && document().checked();
    const QString verdict = problems.isEmpty() ? "✓ No errors found" : problems;
    const char* tone = problems.isEmpty() ? "good" : "warning";
    m_verdict->setText(checked ? verdict : "");
    setTone(m_verdict, hasErrors(document().findings()) ? "error" : tone);
}

void ConvertPage::showTensor()
{
    const auto place = m_report->find(document().shownTensor().name);
    m_groups->select(place ? std::optional(place->first) : std::nullopt);
    m_sides->showTensor();
}

void ConvertPage::showRank()
{
    // A rank that only the source has stands for the target's rank in its place, in the selected parameter's stage.
    Rank rank = document().viewpoint().rank;
    if (const ShardedModel& target = *m_report->pair->target; rank >= target.devices()) {
        const Parameter* parameter = target.find(document().shownTensor().name);
        rank = (parameter != nullptr ? target.stages.firstRank(parameter->stages.front().stage) : 0)
               + rank % target.stages.devicesEach;
    }
    m_reads->setSelected(rank);
    m_sides->showRank(rank);
    const auto work = [report = m_report, reads = m_readsPicture, rank](const Progress&) {
        NeedsReport needs(*report->pair, report->measure);
        Facts facts = needs.facts(rank);
        return std::pair(std::move(facts), reads->marking(needs.asked(rank).value_or(std::vector<Rank>())));
    };
    document().jobs().run(Lane::Needs, this, work, [this](const auto& made) {
        const auto& [facts, picture] = made;
        m_reads->setPicture(picture);
        m_inspector->setFacts(facts);
    });
}

void ConvertPage::select(const ParameterChange& change)
{
    // The document keeps the rank among the source's holders, but here it is a rank of the target.
    const Index devices = m_report->pair->target->stages.devicesEach;
    const Rank rank = document().viewpoint().rank;
    document().selectParameter(change.parameter().name);
    document().selectRank(change.to != nullptr ? change.targetStage * devices + rank % devices : rank);
}

void ConvertPage::animate(const ParameterChange& change)
{
    select(change);
    document().showPage(change.pair() ? "redistribute" : "layout");
    if (change.pair())
        document().player().play();
}

Figure ConvertPage::figure(double) const
{
    if (!m_report)
        return {.title = "Conversion", .failure = m_failure};
    const ShardedModel& target = *m_report->pair->target;
    return {.title = shortName(m_report->pair->source->path) + "  →  " + shortName(target.path),
            .subtitle = shown(target.provenance.isByRules() ? target.provenance.note : m_report->measure.caveat()),
            .parts = {{"changes", "Changes", shown(m_report->summary), {0, 0, 0.62, 1}, drawingOf(m_groups->rows())},
                      {"reads", "Reads", m_readsPanel->note(), {0.62, 0, 0.38, 1}, m_reads->drawing()},
                      {"sides", m_sides->title(), {}, {}, m_sides->drawing()}},
            .main = "reads"};
}

std::optional<Table> ConvertPage::table() const
{
    return m_report ? std::optional(changeTable(m_report->pair)) : std::nullopt;
}

const bool convertRegistered =
    registerPage({.order = 40,
                  .name = "convert",
                  .title = "Convert",
                  .make = [](Document& document) -> Page* { return new ConvertPage(document); },
                  .appliesTo = [](const Document& document) { return document.source() != nullptr; }});

} // namespace
} // namespace shardscope
