#pragma once

#include "ui/document/document.h"
#include "ui/widgets/panel.h"

#include <QScrollArea>

namespace shardscope {

/// The edited entries of one strategy. Each can be taken back. The panel is hidden while there are none.
class ChangesPanel : public Panel {
public:
    explicit ChangesPanel(Document& document);

    void showChangesOf(ModelSide side);

private:
    QWidget* rowFor(ModelSide side, const std::vector<std::string>& names);

    Document& m_document;
    std::weak_ptr<const ShardedModel> m_listed;
    QScrollArea* m_rows = new QScrollArea;
};

} // namespace shardscope
