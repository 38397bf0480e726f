#pragma once

#include "core/report/model_report.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// A few large figures side by side.
class KeyFigures : public Picture {
public:
    explicit KeyFigures(std::vector<KeyFigure> figures);

    const std::vector<KeyFigure>& figures() const { return m_figures; }

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    std::vector<KeyFigure> m_figures;
};

} // namespace shardscope
