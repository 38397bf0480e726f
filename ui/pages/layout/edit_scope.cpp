#include "ui/pages/layout/edit_scope.h"

#include "core/model/names.h"

#include <QHBoxLayout>

namespace shardscope {

ScopeChoice::ScopeChoice(Document& document)
    : m_document(document)
{
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(14);
    for (QCheckBox* box : {m_state, m_layers}) {
        box->setObjectName(box->text());
        row->addWidget(box);
    }
    row->addStretch(1);
    m_state->setChecked(true);
}

void ScopeChoice::offerFor(const ShardedModel& model, const Parameter& parameter)
{
    // State sorts apart from the weights, so only a scan finds it. A huge model is taken to have some.
    constexpr std::size_t mostScanned = 20'000;
    m_state->setVisible(parameter.role == Role::Weight
                        && (model.parameters.size() > mostScanned || tensorsInScope(model, parameter, {}).size() > 1));
    m_layers->setVisible(layerOfName(parameter.name).has_value());
}

void ScopeChoice::apply(ModelSide side, const std::string& name, const EntryEdit& edit)
{
    const ShardedModel& model = *m_document.model(side);
    const Parameter* parameter = model.find(name);
    if (parameter == nullptr)
        return;
    Edits edits;
    for (const Parameter* each : tensorsInScope(model, *parameter, {m_state->isChecked(), m_layers->isChecked()}))
        edits[each->name] = edit.shape ? edit : editOf(*each, edit.written);
    m_document.editStrategy(side, edits);
}

} // namespace shardscope
