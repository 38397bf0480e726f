#pragma once

#include "core/report/model_outline.h"
#include "ui/pictures/overview/block_card.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// The model's blocks by stage, with what one rank holds of each, and one block opened beside them.
/// Items are indexes of parameters.
class ModelPicture : public Picture {
public:
    /// It opens the block of the tensor `name`, if the rank's stage has that tensor. The outline must have a block.
    ModelPicture(std::shared_ptr<const ModelOutline> outline, Rank rank, std::string_view name);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    QStringList describeSelection(const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    /// The place of the stack of blocks.
    struct Stack {
        QRectF cells;
        std::vector<double> tops;
        std::vector<double> bottoms;
        double labelsLeft = 0;
    };

    Stack stackIn(const QRectF& frame) const;
    QRectF cardIn(const QRectF& frame) const;
    void paintStack(QPainter& painter, const Stack& stack, const View& view) const;
    void paintBlockRow(QPainter& painter, const ModelOutline::Block& block, const QRectF& row,
                       const Theme& theme) const;
    void paintStackLabels(QPainter& painter, const Stack& stack, const View& view) const;

    std::shared_ptr<const ModelOutline> m_outline;
    Rank m_rank;
    std::size_t m_block;
    BlockCard m_card;
};

} // namespace shardscope
