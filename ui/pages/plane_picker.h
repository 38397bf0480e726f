#pragma once

#include "ui/document/document.h"
#include "ui/pictures/tensor_plane.h"

#include <QToolButton>

namespace shardscope {

/// Chooses which two dimensions lie on the plane. It shows only for tensors that have more.
class PlanePicker : public QToolButton {
public:
    explicit PlanePicker(Document& document);

    void setPlane(const TensorPlane* plane);

private:
    void fillMenu();

    Document& m_document;
    Index m_tensorRank = 0;
    PlaneDims m_dims{};
    DimNames m_names;
};

} // namespace shardscope
