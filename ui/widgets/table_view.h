#pragma once

#include "core/report/table.h"
#include "ui/document/jobs.h"
#include "ui/pictures/picture.h"

#include <QTableView>

namespace shardscope {

/// Paints as many of the rows as fit, for a Figure.
Drawing drawingOf(const Table& rows);

/// Shows rows, and sorts them off the GUI thread. Its signals and functions count rows in their unsorted order.
class TableView : public QTableView {
    Q_OBJECT

public:
    TableView(const QString& name, Jobs& jobs);

    void setTable(Table rows);
    const Table& rows() const;
    /// Without a signal; none clears the selection.
    void select(std::optional<Index> row);

signals:
    /// By a click or an arrow key.
    void picked(shardscope::Index row);
    /// By a double click or Enter.
    void opened(shardscope::Index row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void focusInEvent(QFocusEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    class Model;

    void sortRows(bool showTop);
    void shareWidth();

    Jobs& m_jobs;
    Model* m_model;
    bool m_quiet = false;
};

} // namespace shardscope
