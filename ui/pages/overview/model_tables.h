#pragma once

#include "ui/document/document.h"
#include "ui/export/figure.h"
#include "ui/pages/overview/model_summary.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

/// The Overview page's second view: key figures, and all entries.
class ModelTables : public QWidget {
public:
    explicit ModelTables(Document& document);

    void showSummary(std::shared_ptr<const ModelSummary> summary);
    void showSelection();
    QList<Figure::Part> parts() const;
    const Table& rows() const { return m_rows->rows(); }

private:
    void showListing();
    void pickRow(Index row);

    Document& m_document;
    Segments* m_listings = new Segments({"Tensors", "Operators", "Groups"});
    Canvas* m_figures = new Canvas("Key figures");
    TableView* m_rows = new TableView("Entries", m_document.jobs());
    Panel* m_head = new Panel("Model", m_figures);
    Panel* m_rowsPanel = new Panel("Entries", m_rows);
    std::shared_ptr<const ModelSummary> m_summary;
};

} // namespace shardscope
