#pragma once

#include "core/repair/editing.h"
#include "ui/document/document.h"

#include <QCheckBox>

namespace shardscope {

/// Asks which other tensors an edit is for, and applies edits to those.
class ScopeChoice : public QWidget {
public:
    explicit ScopeChoice(Document& document);

    /// Offers only the choices that make a difference for this tensor.
    void offerFor(const ShardedModel& model, const Parameter& parameter);
    void apply(ModelSide side, const std::string& name, const EntryEdit& edit);

private:
    Document& m_document;
    QCheckBox* m_state = new QCheckBox("Also its optimizer state");
    QCheckBox* m_layers = new QCheckBox("Also all like layers");
};

} // namespace shardscope
