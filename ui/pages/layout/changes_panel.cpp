#include "ui/pages/layout/changes_panel.h"

#include "core/base/text.h"
#include "core/model/names.h"
#include "core/repair/editing.h"
#include "ui/pages/layout/repair_view.h"
#include "ui/text.h"

#include <QPushButton>

namespace shardscope {
namespace {

constexpr int changeRowHeight = 30;

std::optional<Layout> layoutBefore(const EntryChange& change)
{
    try {
        return change.written && change.fault.empty() ? std::optional(resolve(*change.written)) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

} // namespace

ChangesPanel::ChangesPanel(Document& document)
    : Panel("Changes")
    , m_document(document)
{
    auto* save = new QPushButton("Save strategy as…");
    save->setObjectName("Save strategy");
    connect(save, &QPushButton::clicked, &document, &Document::strategySaveRequested);
    addTool(save);
    setNote("Saving writes a new file. The file that you opened never changes.");
    body()->addWidget(m_rows);
    hide();
}

void ChangesPanel::showChangesOf(ModelSide side)
{
    const std::shared_ptr<const ShardedModel>& model = m_document.model(side);
    setVisible(model && !model->changes.empty());
    if (isHidden() || m_listed.lock() == model)
        return;
    m_listed = model;
    // Like layers with the same change share a row.
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
    for (const auto& [name, change] : model->changes)
        groups[{patternOf(name), changeText(*model, *model->find(name))}].push_back(name);
    constexpr int mostRows = 100;
    QVBoxLayout* column = freshColumn(*m_rows);
    column->setSpacing(0);
    for (const auto& [kind, names] : groups | std::views::take(mostRows))
        column->addWidget(rowFor(side, names));
    if (groups.size() > mostRows)
        column->addWidget(plainLabel(QString("and %1 more").arg(groups.size() - mostRows), Font::Label, "muted"));
    m_rows->setFixedHeight(changeRowHeight * std::min(column->count(), 3));
    setTitle(shown(countText(std::ssize(model->changes), "change"))
             + (side == ModelSide::Target ? " to the target" : ""));
}

QWidget* ChangesPanel::rowFor(ModelSide side, const std::vector<std::string>& names)
{
    const ShardedModel& model = *m_document.model(side);
    const Parameter& parameter = *model.find(names.front());
    const std::shared_ptr<const Layout>& now = parameter.stages.front().layout;
    const QString name = names.size() == 1 ? shown(parameter.name)
                                           : shown(patternOf(parameter.name)) + QString("  ×%1").arg(names.size());
    auto* title = new ElidedLabel(Font::Strong);
    title->setText(name);
    auto* change = new ElidedLabel(Font::MonoSmall, "muted");
    change->setText(shown(changeText(model, parameter)));
    change->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* undo = new QPushButton("Undo");
    undo->setObjectName("Undo: " + name);
    undo->setAccessibleName(undo->objectName());
    undo->setFixedHeight(changeRowHeight - 2);
    connect(undo, &QPushButton::clicked, this, [this, side, names] { m_document.takeBack(side, names); });

    auto* widget = new QWidget;
    widget->setFixedHeight(changeRowHeight);
    auto* row = new QHBoxLayout(widget);
    row->setContentsMargins(4, 0, 2, 0);
    row->setSpacing(8);
    row->addWidget(layoutThumbnail(layoutBefore(model.changes.at(parameter.name)), 24));
    row->addWidget(plainLabel("→", Font::Label, "muted"));
    row->addWidget(layoutThumbnail(now ? std::optional(*now) : std::nullopt, 24));
    row->addWidget(title);
    row->addWidget(change, 1);
    row->addWidget(undo);
    return widget;
}

} // namespace shardscope
