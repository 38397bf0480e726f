#pragma once

#include "core/product/product_values.h"
#include "ui/pictures/coloured_tensor.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// One pass of a chain of products, with all that its pictures share. They show two products at a time.
/// An item is a cell of a result, and View::selected is the cell that is explained.
class DrawnProduct {
public:
    /// Beat 0 is at time 0, and beat n ends at time n.
    struct Beat {
        std::size_t product = 0;
        /// None for the slices that a pair of products starts with.
        std::optional<ProductStep> step;
    };
    struct Cell {
        std::size_t product = 0;
        std::vector<Index> element;
    };
    /// One tensor of one product, after so many steps of its plan.
    struct Stage {
        std::size_t product = 0;
        Product::Role role = Product::Left;
        std::size_t state = 0;
    };

    DrawnProduct(ProductChain chain, bool backward, bool cheapest, const Progress& progress = {});

    const ProductChain& chain() const { return m_chain; }
    bool backward() const { return m_backward; }
    const std::vector<ProductPlan>& plans() const { return m_plans; }
    /// Null if the tensors are too large for numbers.
    const ProductRun* runOf(std::size_t product) const { return m_runs.empty() ? nullptr : &m_runs[product]; }

    const std::vector<Beat>& beats() const { return m_beats; }
    std::size_t beatAt(double time) const;
    /// The products that are shown at this time.
    Range pairAt(double time) const;
    QString nameOf(const Beat& beat) const;
    QString sentenceAt(double time) const;

    /// The selected cell if its product is shown, and otherwise one that the first rank works on.
    Cell cellFor(const View& view) const;
    std::optional<Index> itemOf(const Cell& cell) const;

    const Operand& operand(const Stage& stage) const { return m_plans[stage.product].product.tensors[stage.role]; }
    bool isTransposed(const Stage& stage) const { return m_plans[stage.product].product.isTransposed(stage.role); }
    /// With a T if it is drawn transposed.
    QString nameOf(const Stage& stage) const;
    /// Whether the product's left operand is already drawn, as the result of the product before.
    bool continuesChain(std::size_t product) const;
    /// The number in a cell of cellsOf().
    double valueAt(const Stage& stage, std::optional<Rank> rank, Index facet, Index row, Index column) const;
    const Sharding& shardingAt(const Stage& stage) const
    {
        return m_plans[stage.product].plans[stage.role].stateAfter(stage.state);
    }
    Terms termsOf(const Stage& stage, Rank rank) const;
    /// The whole tensor, in the colours of where its data starts. Its plane has no numbers.
    const ColouredTensor& blocksOf(const Stage& stage) const
    {
        return m_tensors[stage.product * 3 + stage.role].blocks;
    }
    /// The cells of one rank's block, or without a rank those of the whole tensor. Only if there are numbers.
    const TensorPlane& cellsOf(const Stage& stage, bool ofRank) const;
    QColor colourOf(const Stage& stage, Rank rank) const;

    /// With `asCells`, the box is that of cellsOf(). Otherwise it is that of the whole tensor, of which the rank's part
    /// is filled in. What the cell needs is marked.
    void paintTensor(QPainter& painter, const QRectF& box, const Stage& stage, std::optional<Rank> rank, bool asCells,
                     const View& view) const;
    /// The cell of a result that paintTensor() puts at this point.
    std::optional<Cell> cellUnder(const QPointF& point, const QRectF& box, const Stage& stage, std::optional<Rank> rank,
                                  bool asCells) const;

private:
    struct Tensor {
        ColouredTensor blocks;
        /// That of the whole, and then that of a rank's block in each state.
        std::vector<TensorPlane> cells;
    };

    Region regionOf(const Stage& stage, std::optional<Rank> rank) const;
    std::optional<Region> markedIn(const Stage& stage, const View& view) const;
    void paintCells(QPainter& painter, const QRectF& box, const Stage& stage, std::optional<Rank> rank,
                    const View& view) const;

    ProductChain m_chain;
    bool m_backward;
    std::vector<ProductPlan> m_plans;
    std::vector<ProductRun> m_runs;
    std::vector<Beat> m_beats;
    std::vector<Tensor> m_tensors;
};

} // namespace shardscope
