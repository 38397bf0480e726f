#include "ui/pages/side_by_side.h"

#include "ui/pictures/layout/pair_picture.h"
#include "ui/text.h"

namespace shardscope {

SideBySide::SideBySide(Document& document)
    : Panel(QString())
    , m_document(document)
{
    body()->addWidget(m_canvas, 1);
    connect(m_canvas, &Canvas::picked, &document, &Document::selectRank);
}

void SideBySide::showTensor()
{
    const ShownTensor& tensor = m_document.shownTensor();
    setTitle(tensor.name.empty() ? "Tensor" : shown(tensor.name));
    const auto work = [tensor, plane = m_document.viewpoint().plane](const Progress&) {
        return std::make_shared<const PairPicture>(tensor, plane);
    };
    m_document.jobs().run(Lane::Own, this, work, [this](const auto& picture) { m_canvas->setPicture(picture); });
}

} // namespace shardscope
