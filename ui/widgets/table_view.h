#pragma once

#include "core/layout/layout.h"
#include "ui/document/jobs.h"
#include "ui/export/csv.h"
#include "ui/pictures/picture.h"

#include <QTableView>

namespace shardscope {

/// A table whose cells are made on demand, on any thread, so its functions hold their own data.
struct Rows {
    struct Column {
        std::string title;
        /// Its share of the width, against the other columns'.
        int weight = 1;
        std::function<std::string(Index row)> text;
        /// Where given, the column sorts by this and is set flush right.
        std::function<double(Index row)> number;
        /// Drawn as a glyph before the text, unless null.
        std::function<const Layout*(Index row)> layout;
    };

    Index count = 0;
    std::vector<Column> columns;
    /// Why a row is faulty, or nothing. Such a row has the colour of errors.
    std::function<std::string(Index row)> fault;
};

Table tableOf(const Rows& rows);

/// Paints as many of the rows as fit, for a Figure.
std::function<void(QPainter&, const View&)> painterOf(const Rows& rows);

/// Shows rows, and sorts them off the GUI thread. Its signals and functions count rows in their unsorted order.
class RowsView : public QTableView {
    Q_OBJECT

public:
    RowsView(const QString& name, Jobs& jobs);

    void setRows(Rows rows);
    const Rows& rows() const;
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
