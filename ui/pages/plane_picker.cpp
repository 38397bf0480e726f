#include "ui/pages/plane_picker.h"

#include "ui/text.h"
#include "ui/theme.h"

#include <QMenu>

namespace shardscope {

PlanePicker::PlanePicker(Document& document)
    : m_document(document)
{
    setObjectName("Plane");
    setAccessibleName("Dimensions on the plane");
    setToolTip(accessibleName());
    setFont(fontOf(Font::Label));
    setPopupMode(InstantPopup);
    setMenu(new QMenu(this));
    connect(menu(), &QMenu::aboutToShow, this, &PlanePicker::fillMenu);
    hide();
}

void PlanePicker::setPlane(const TensorPlane* plane)
{
    m_tensorRank = plane != nullptr ? std::ssize(plane->shape()) : 0;
    setVisible(m_tensorRank > 2);
    if (m_tensorRank <= 2)
        return;
    m_dims = {static_cast<Index>(*plane->rowDim()), static_cast<Index>(*plane->columnDim())};
    m_names = plane->names();
    setText(m_names.empty()
                ? QString("dims %1 × %2 ▾").arg(m_dims[0]).arg(m_dims[1])
                : shown(dimText(m_names, m_dims[0]) + " × " + dimText(m_names, m_dims[1])).left(30).replace('&', "&&")
                      + " ▾");
}

void PlanePicker::fillMenu()
{
    menu()->clear();
    for (const std::size_t side : {0, 1}) {
        menu()->addSeparator();
        for (Index dim = 0; dim < m_tensorRank; ++dim) {
            QAction* action = menu()->addAction(
                (ownNameOf(m_names, dim).empty() ? QString("Dim %1").arg(dim) : shown(m_names[dim]).replace('&', "&&"))
                    + (side == 0 ? " down" : " across"),
                this, [this, side, dim] {
                    PlaneDims dims = m_dims;
                    dims[1 - side] = dims[1 - side] == dim ? dims[side] : dims[1 - side];
                    dims[side] = dim;
                    m_document.choose("the dimensions", [&](Viewpoint& viewpoint) { viewpoint.plane = dims; });
                });
            action->setCheckable(true);
            action->setChecked(m_dims[side] == dim);
        }
    }
}

} // namespace shardscope
