#include "core/base/text.h"
#include "ui/pages/convert/conversion_summary.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/field.h"
#include "ui/widgets/panel.h"

#include <QPushButton>

namespace shardscope {
namespace {

/// Source against target: what changes, what each target rank reads, and which files it needs.
class ConvertPage : public Page {
public:
    explicit ConvertPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override;

private:
    QWidget* makeTargetRow();
    void compare();
    void showDigest(SharedDigest digest);
    void showFailure(const Finding& finding);
    void showVerdict();
    void showGroup(Index group);
    void showSubject();
    void showRank();
    void select(const ParameterChange& change);
    void animate(const ParameterChange& change);

    Field* m_target;
    ElidedLabel* m_verdict;
    QLabel* m_guess;
    RowsView* m_groups;
    RowsView* m_members;
    Canvas* m_reads;
    Panel* m_groupsPanel;
    Panel* m_membersPanel;
    Panel* m_readsPanel;
    Inspector* m_inspector;
    QGridLayout* m_grid;
    SharedDigest m_digest;
    std::optional<Finding> m_failure;
    std::optional<DType> m_assumed;
    Index m_group = -1;
};

ConvertPage::ConvertPage(Document& document)
    : Page(document)
    , m_target(new Field("Target, or what if", "a path, merged, or dp=2,tp=8,pp=1"))
    , m_verdict(new ElidedLabel(Font::Strong, "", Qt::AlignRight))
    , m_guess(plainLabel({}, Font::Label, "warning"))
    , m_groups(new RowsView("Changes", document.jobs()))
    , m_members(new RowsView("Parameters of the change", document.jobs()))
    , m_reads(new Canvas("What target ranks read"))
    , m_groupsPanel(new Panel("Changes", m_groups))
    , m_membersPanel(new Panel("Parameters", m_members))
    , m_readsPanel(new Panel("Reads", m_reads))
    , m_inspector(new Inspector)
    , m_grid(new QGridLayout(this))
{
    m_guess->setObjectName("Guess");
    m_guess->setWordWrap(true);
    m_guess->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_membersPanel->setNote("double-click to animate");
    m_grid->setContentsMargins(12, 10, 10, 10);
    m_grid->setSpacing(10);
    m_grid->addWidget(makeTargetRow(), 0, 0, 1, 2);
    m_grid->addWidget(m_groupsPanel, 1, 0, 1, 2);
    m_grid->addWidget(m_membersPanel, 2, 0);
    m_grid->addWidget(m_readsPanel, 2, 1);
    m_grid->addWidget(m_inspector, 0, 2, 3, 1);
    for (Panel* panel : {m_groupsPanel, m_membersPanel, m_readsPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    const auto member = [this](Index row) -> const ParameterChange& { return *m_digest->groups[m_group].members[row]; };
    connect(m_groups, &RowsView::picked, this, [this](Index row) {
        showGroup(row);
        select(m_digest->groups[row].example());
    });
    connect(m_groups, &RowsView::opened, this, [this](Index row) { animate(m_digest->groups[row].example()); });
    connect(m_members, &RowsView::picked, this, [=, this](Index row) { select(member(row)); });
    connect(m_members, &RowsView::opened, this, [=, this](Index row) { animate(member(row)); });
    connect(m_reads, &Canvas::picked, &document, &Document::selectRank);
    connect(&document, &Document::rankSought, m_reads,
            [this, &document] { m_reads->reveal(document.viewpoint().rank, false); });
}

QWidget* ConvertPage::makeTargetRow()
{
    auto* compare = new QPushButton("Compare");
    auto* merged = new QPushButton("Whole tensors");
    merged->setToolTip("One device that holds all of every tensor: merged");
    const auto apply = [this] { document().openTarget(m_target->edit()->text().trimmed().toStdString()); };
    connect(m_target->edit(), &QLineEdit::returnPressed, this, apply);
    connect(compare, &QPushButton::clicked, this, apply);
    connect(merged, &QPushButton::clicked, this, [this] { document().openTarget("merged"); });
    m_verdict->setObjectName("Verdict");
    m_verdict->setFixedHeight(30);
    m_verdict->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

    auto* row = new QWidget;
    auto* grid = new QGridLayout(row);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->addWidget(m_target, 0, 0);
    int column = 0;
    for (QPushButton* button : {compare, merged}) {
        button->setObjectName(button->text());
        button->setFixedHeight(30);
        grid->addWidget(button, 0, ++column, Qt::AlignBottom);
    }
    grid->addWidget(m_verdict, 0, 3, Qt::AlignBottom);
    grid->addWidget(m_guess, 1, 0, 1, 4);
    grid->setColumnStretch(0, 3);
    grid->setColumnStretch(3, 2);
    return row;
}

void ConvertPage::refresh(Document::Changes changes)
{
    if (std::exchange(m_assumed, document().sources().dtype) != document().sources().dtype
        || changes.testFlag(Document::ModelChanged)) {
        compare();
    } else if (m_digest) {
        if (changes.testFlag(Document::SubjectChanged))
            showSubject();
        if (changes.testFlag(Document::RankChanged))
            showRank();
    }
    showVerdict();
}

void ConvertPage::compare()
{
    const auto source = document().source();
    const auto target = document().target();
    m_target->setText(target ? target->path.string() : "");
    m_target->edit()->end(false);
    m_guess->setVisible(target && !target->guess.empty());
    m_guess->setText(target ? shown(target->guess) : QString());
    if (!source || !target) {
        document().jobs().drop("convert");
        showFailure(source ? Finding{.code = "target-missing",
                                     .message = "there is no target to compare with",
                                     .remedy = "Open the target's strategy, or type degrees such as dp=2,tp=8,pp=1 "
                                               "above to see what they would do."}
                           : Finding{.code = "source-missing",
                                     .message = "no strategy is open",
                                     .remedy = "Open a source and a target, or pick one of the Examples, to see what a "
                                               "conversion changes and which files it needs."});
        return;
    }
    const auto work = [this, source, target, assumed = m_assumed](const Progress& progress) -> Jobs::Outcome {
        return [this, digest = makeLarge<ConversionDigest>(source, target, assumed, progress)] { showDigest(digest); };
    };
    document().jobs().run("convert", this, work, [this](const Finding& finding) { showFailure(finding); });
}

void ConvertPage::showDigest(SharedDigest digest)
{
    m_digest = std::move(digest);
    m_group = -1;
    const bool compared = m_digest != nullptr;
    for (QWidget* part : std::array<QWidget*, 3>{m_groupsPanel, m_membersPanel, m_inspector})
        part->setVisible(compared);
    for (const auto& [column, stretch] : {std::pair(0, compared ? 32 : 0), {1, 45}, {2, compared ? 23 : 0}})
        m_grid->setColumnStretch(column, stretch);
    m_grid->removeWidget(m_readsPanel);
    m_grid->addWidget(m_readsPanel, 2, compared ? 1 : 0, 1, compared ? 1 : 2);
    m_grid->setRowStretch(1, compared ? 42 : 0);
    m_grid->setRowStretch(2, 58);
    m_groups->setRows(compared ? groupRows(m_digest) : Rows());
    m_members->setRows({});
    m_readsPanel->setTitle(compared ? "Reads" : "Conversion");
    m_readsPanel->setNote(compared ? m_digest->reads->note() : QString());
    document().jobs().drop("needs");
    if (!compared)
        return;
    m_failure.reset();
    m_groupsPanel->setNote(m_digest->summary);
    m_reads->setPicture(m_digest->reads);
    m_reads->fit();
    showGroup(0);
    showSubject();
    showRank();
}

void ConvertPage::showFailure(const Finding& finding)
{
    showDigest(nullptr);
    m_failure = finding;
    m_reads->setMessage(sentenceOf(finding));
}

void ConvertPage::showVerdict()
{
    const auto errors = std::ranges::count(document().findings(), Severity::Error, &Finding::severity);
    const auto warnings = std::ranges::count(document().findings(), Severity::Warning, &Finding::severity);
    const std::string trouble = errors > 0 ? countText(errors, "error") : countText(warnings, "warning");
    // Every finished check lists something that it could not look at.
    const bool checked = document().target() && !document().notChecked().empty();
    m_verdict->setText(!checked ? "" : errors + warnings > 0 ? shown(trouble + ": see Problems") : "✓ No errors found");
    setTone(m_verdict, errors > 0 ? "error" : warnings > 0 ? "warning" : "good");
}

void ConvertPage::showGroup(Index group)
{
    m_groups->select(group);
    if (std::exchange(m_group, group) != group)
        m_members->setRows(memberRows(m_digest, group));
}

void ConvertPage::showSubject()
{
    const auto place = m_digest->find(document().subject().name);
    if (place)
        showGroup(place->first);
    m_members->select(place ? std::optional(place->second) : std::nullopt);
}

void ConvertPage::showRank()
{
    // A rank that only the source has stands for the target's rank in its place, in the selected parameter's stage.
    Rank rank = document().viewpoint().rank;
    if (const Strategy& target = *m_digest->target; rank >= target.devices()) {
        const Parameter* parameter = target.find(document().subject().name);
        rank = (parameter != nullptr ? parameter->stages.front().stage * target.devicesPerStage : 0)
               + rank % target.devicesPerStage;
    }
    m_reads->setSelected(rank);
    document().jobs().run("needs", this, [this, digest = m_digest, rank](const Progress&) -> Jobs::Outcome {
        const RankNeeds needs = needsOf(*digest, rank);
        return [this, digest, rank, facts = needs.facts, picture = digest->reads->marking(needs.asked)] {
            const Strategy& target = *digest->target;
            m_reads->setPicture(picture);
            m_inspector->setFacts(QString("Target rank %1").arg(rank),
                                  target.stages > 1 ? QString("stage %1").arg(rank / target.devicesPerStage) : "",
                                  facts);
        };
    });
}

void ConvertPage::select(const ParameterChange& change)
{
    // The document keeps the rank among the source's holders, but here it is a rank of the target.
    const Index devices = m_digest->target->devicesPerStage;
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
    if (!m_digest)
        return {.title = "Conversion", .failure = m_failure};
    const Strategy& target = *m_digest->target;
    return {.title = shortName(m_digest->source->path) + "  →  " + shortName(target.path),
            .subtitle = target.guess.empty() ? shown(m_digest->comparison.measure.caveat()) : shown(target.guess),
            .parts = {{"Changes", m_digest->summary, {0, 0, 0.62, 1}, painterOf(m_groups->rows())},
                      {"Reads", m_readsPanel->note(), {0.62, 0, 0.38, 1}, m_reads->painter()}}};
}

std::optional<Table> ConvertPage::table() const
{
    return m_digest ? std::optional(tableOf(changeRows(m_digest))) : std::nullopt;
}

const bool registered =
    registerPage({.order = 40, .name = "convert", .title = "Convert", .make = [](Document& document) -> Page* {
                      return new ConvertPage(document);
                  }});

} // namespace
} // namespace shardscope
