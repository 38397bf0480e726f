#include "ui/window/problems_panel.h"

#include "core/base/text.h"
#include "core/repair/gaps.h"
#include "core/report/finding_text.h"
#include "ui/document/bundled.h"
#include "ui/pictures/finding_rows.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QStyledItemDelegate>

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <algorithm>

namespace shardscope {
namespace {

constexpr int mostListed = 200;
enum Part { MessageRole = Qt::AccessibleDescriptionRole, RemedyRole = Qt::UserRole, SeverityRole };

class FindingDelegate : public QStyledItemDelegate {
public:
    explicit FindingDelegate(QListWidget* list)
        : QStyledItemDelegate(list)
        , m_list(list)
    {
    }

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex& index) const override
    {
        // Measured as if the scroll bar were there, so that its coming changes nothing.
        return {10, qCeil(rowAt(index).height(rowWidth()))};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (option.state.testFlag(QStyle::State_Selected))
            drawRounded(*painter, option.rect.adjusted(1, 1, -1, -1), 5, currentTheme().accentFill);
        rowAt(index).paint(*painter, option.rect.topLeft(), rowWidth(), currentTheme());
    }

private:
    static FindingRow rowAt(const QModelIndex& index)
    {
        const QVariant severity = index.data(SeverityRole);
        return {severity.isValid() ? static_cast<Severity>(severity.toInt()) : Severity::Note, index.data().toString(),
                index.data(MessageRole).toString(), index.data(RemedyRole).toString()};
    }

    double rowWidth() const { return std::max(84, m_list->width() - 14); }

    QListWidget* m_list;
};

} // namespace

ProblemsChip::ProblemsChip(Document& document)
    : m_document(document)
{
    setObjectName("chip");
    setAccessibleName("Problem count");
    setToolTip("Show or hide the problems (Ctrl+J)");
    setFont(fontOf(Font::LabelStrong));
    setFixedHeight(20);
}

void ProblemsChip::setOpen(bool open)
{
    const std::vector<Finding>& findings = m_document.findings();
    const QString count = shown(problemCount(findings));
    const QString notes = findings.empty() ? "" : ", " + shown(countText(std::ssize(findings), "note"));
    const QString withoutProblems = (m_document.checked() ? "✓ No errors" : "Problems") + notes;
    setText((count.isEmpty() ? withoutProblems : count) + (open ? "  ▾" : "  ▴"));
    if (count.isEmpty())
        setTone(this, m_document.checked() ? "good" : "");
    else
        setTone(this, hasErrors(findings) ? "error" : "warning");
}

ProblemsPanel::ProblemsPanel(Document& document)
    : m_document(document)
    , m_list(new QListWidget)
{
    m_list->setObjectName("Problems");
    m_list->setAccessibleName("Problems");
    m_list->setItemDelegate(new FindingDelegate(m_list));
    m_list->setResizeMode(QListView::Adjust);
    m_list->setWordWrap(true);
    m_list->setLayoutMode(QListView::Batched); // wrapping hundreds of messages at once would stall
    m_list->setBatchSize(20);
    m_list->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* copy = new QAction("Copy the remedy", m_list);
    copy->setShortcut(QKeySequence::Copy);
    copy->setShortcutContext(Qt::WidgetShortcut);
    connect(copy, &QAction::triggered, this,
            [this] { QApplication::clipboard()->setText(m_list->currentIndex().data(RemedyRole).toString()); });
    m_list->addAction(copy);
    m_list->setContextMenuPolicy(Qt::ActionsContextMenu);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 6, 6, 2);
    column->addWidget(m_list);
    setMinimumHeight(70);
    for (const auto chosen : {&QListWidget::clicked, &QListWidget::activated})
        connect(m_list, chosen, this, [this](const QModelIndex& index) { showFinding(index.row()); });
    connect(&document, &Document::changed, this, [this](Document::Changes changes) {
        if (changes.testFlag(Document::FindingsChanged))
            list();
    });
    list();
}

void ProblemsPanel::list()
{
    m_list->clear();
    const auto add = [&](const QString& title, const QString& message) {
        auto* item = new QListWidgetItem(title, m_list);
        item->setData(MessageRole, message);
        return item;
    };
    const std::vector<Finding>& findings = m_document.findings();
    for (const Finding& finding : std::span(findings).first(std::min<std::size_t>(mostListed, findings.size()))) {

        QListWidgetItem* item = add(titleOf(finding), sentenceOf(finding, false));
        item->setData(RemedyRole, withoutTemporaryFolder(shown(finding.remedy)));
        item->setData(SeverityRole, static_cast<int>(finding.severity));
        QStringList lines{shown(nameOf(finding.severity)) + ": " + shown(finding.code), shown(finding.file)};
        for (const std::string& name :
             std::span(finding.parameters).first(std::min<std::size_t>(12, finding.parameters.size())))
            lines << shown(name);
        lines.removeAll({});
        item->setToolTip(literalTooltip(lines));
    }
    if (findings.size() > mostListed)
        add(QString("%1 more").arg(findings.size() - mostListed), "Run \"shardscope check\" to list them all.");

    QStringList unchecked;
    for (const std::string& sentence : m_document.notChecked())
        unchecked << shown(sentence);
    if (!unchecked.isEmpty())
        add(QString("Not checked: %1 %2").arg(unchecked.size()).arg(m_notCheckedOpen ? "▾" : "▸"),
            m_notCheckedOpen ? unchecked.join('\n') : "")
            ->setData(SeverityRole, static_cast<int>(Severity::Note));
    if (m_list->count() == 0)
        add("Nothing was found while reading.", {});
}

void ProblemsPanel::showGap(const Finding& finding)
{
    const std::vector<std::string>& names = finding.parameters;
    auto next = std::ranges::find(names, m_document.shownTensor().name);
    next = next == names.end() || next + 1 == names.end() ? names.begin() : next + 1;
    ShownTensor tensor{.name = next == names.end() ? "" : *next};
    const bool ofTarget = m_document.target() && finding.file == m_document.target()->path;
    (ofTarget ? tensor.target : tensor.source).error = finding;
    m_document.show(std::move(tensor));
    m_document.changeViewpoint([&](Viewpoint& viewpoint) {
        viewpoint.page = "layout";
        viewpoint.showsTarget = ofTarget;
        viewpoint.showsBoth = false;
    });
}

void ProblemsPanel::showFinding(int row)
{
    if (row == m_list->count() - 1 && !m_document.notChecked().empty()) {
        m_notCheckedOpen = !m_notCheckedOpen;
        list();
        return m_list->setCurrentRow(row);
    }
    if (row >= std::min<Index>(mostListed, std::ssize(m_document.findings())) || !m_document.source())
        return;
    const auto findings = m_document.sharedFindings();
    const std::string& code = (*findings)[row].code;
    const std::vector<std::string>& names = (*findings)[row].parameters;
    if (isGap((*findings)[row]))
        return showGap((*findings)[row]);
    // Each click goes on to the next of the finding's parameters.
    const auto listed = [&, target = m_document.target()](const std::string& name) {
        return m_document.source()->find(name) != nullptr || (target && target->find(name) != nullptr);
    };
    const auto firstFrom = [&](auto name) {
        constexpr std::ptrdiff_t mostTried = 10'000;
        const auto end = name + std::min(mostTried, names.end() - name);
        name = std::find_if(name, end, listed);
        return name == end ? names.end() : name;
    };
    auto next = std::ranges::find(names, m_document.shownTensor().name);
    next = next == names.end() ? next : firstFrom(next + 1);
    next = next == names.end() ? firstFrom(names.begin()) : next;
    if (next == names.end())
        return;
    m_document.selectParameter(*next);

    // A finding about the conversion is seen where that plays.
    bool inPlan = false;
    try {
        PlanRequest request = requestFor(m_document.shownTensor(), m_document.viewpoint().rank, Planner::MindSpore);
        request.costed = false;
        inPlan = makePlan(request).error.value_or(Finding()).code == code;
    } catch (const InputError& error) {
        inPlan = error.finding.code == code && !m_document.shownTensor().source.layouts.empty();
    }
    m_document.changeViewpoint([&](Viewpoint& viewpoint) {
        viewpoint.page = inPlan ? "redistribute" : "layout";
        viewpoint.planner = inPlan ? Planner::MindSpore : viewpoint.planner;
        viewpoint.showsBoth = false;
        viewpoint.showsTarget = m_document.source()->find(m_document.shownTensor().name) == nullptr;
    });
}

} // namespace shardscope
