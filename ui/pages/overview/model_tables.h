#pragma once

#include "ui/charts/bar_chart.h"
#include "ui/document/document.h"
#include "ui/export/figure.h"
#include "ui/pages/overview/model_summary.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/table_view.h"
#include <QGridLayout>
#include <QLabel>

namespace shardscope {

/// The Overview page's second view: key figures, charts, and all entries.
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
    BarChart* m_memory = new BarChart("Memory per device");
    BarChart* m_meshes = new BarChart("Meshes in use");
    BarChart* m_replicated = new BarChart("What stays replicated");
    TableView* m_rows = new TableView("Entries", m_document.jobs());
    Panel* m_head = new Panel("Model", m_figures);
    Panel* m_memoryPanel = new Panel("Memory per device", m_memory);
    Panel* m_meshesPanel = new Panel("Meshes in use", m_meshes);
    Panel* m_replicatedPanel = new Panel("What stays replicated", m_replicated);
    Panel* m_rowsPanel = new Panel("Entries", m_rows);
    QLabel* m_nothingReplicated;
    QGridLayout* m_grid = new QGridLayout(this);
    std::shared_ptr<const ModelSummary> m_summary;
};

} // namespace shardscope
