#pragma once

#include "ui/document/document.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"

namespace shardscope {

/// The shown tensor in the source and in the target.
class SideBySide : public Panel {
public:
    explicit SideBySide(Document& document);

    void showTensor();
    void showRank(Rank rank) { m_canvas->setSelected(rank); }
    Drawing drawing() const { return m_canvas->drawing(); }

private:
    Document& m_document;
    Canvas* m_canvas = new Canvas("Source and target");
};

} // namespace shardscope
