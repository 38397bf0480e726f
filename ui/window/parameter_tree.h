#pragma once

#include "core/report/folding.h"
#include "ui/document/document.h"

#include <QAbstractItemModel>
#include <QTreeView>

namespace shardscope {

class ParameterModel : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    void reset(std::shared_ptr<const ShardedModel> model, std::shared_ptr<const std::vector<FoldNode>> nodes);
    const FoldNode& nodeAt(const QModelIndex& index) const { return (*m_nodes)[index.internalId()]; }
    /// Null for a group.
    const Parameter* parameterAt(const QModelIndex& index) const;
    /// The outermost row that shows this parameter.
    QModelIndex indexOf(std::string_view name) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& index) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& = {}) const override { return 1; }
    QVariant data(const QModelIndex& index, int role) const override;

private:
    QModelIndex indexOfNode(std::size_t node) const;

    std::shared_ptr<const ShardedModel> m_model;
    std::shared_ptr<const std::vector<FoldNode>> m_nodes = std::make_shared<std::vector<FoldNode>>(1);
};

/// The model's parameters, folded, each with a glyph of its split. The current row is the document's subject.
class ParameterTree : public QTreeView {
public:
    explicit ParameterTree(Document& document);

    void setFilter(const QString& filter);
    /// Takes the focus, and shows the first parameter listed unless the subject is among them.
    void enter();

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void keyPressEvent(QKeyEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void refold();
    void mark();
    RowMark markAt(const QModelIndex& index) const;
    void expandGroups(const QModelIndex& parent, int& budget);
    void followTensor();

    Document& m_document;
    ParameterModel* m_model;
    /// The model whose rows are shown, and those rows.
    std::pair<std::shared_ptr<const ShardedModel>, std::shared_ptr<const std::vector<FoldNode>>> m_folded;
    /// Null until the rows are marked.
    std::shared_ptr<const std::vector<RowMark>> m_marks;
    QString m_filter;
    bool m_following = false;
};

} // namespace shardscope
