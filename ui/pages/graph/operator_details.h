#pragma once

#include "ui/document/document.h"
#include "ui/export/figure.h"
#include "ui/pages/graph/collectives_table.h"
#include "ui/pages/graph/strategy_editor.h"
#include "ui/pictures/graph/operands_picture.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

#include <QListView>
#include <QSplitter>
#include <QStackedWidget>
#include <QStringListModel>

namespace shardscope {

/// Gives a splitter's two panels equal room, with a gap between them.
void shareEvenly(QSplitter& splitter);

/// The two panels beside an operator graph: pictures of the selection and of the traffic above, and lists below.
class OperatorDetails : public QSplitter {
    Q_OBJECT

public:
    explicit OperatorDetails(Document& document);

    /// Unless the graph `isNew`, only an edit has changed it.
    void showModel(std::shared_ptr<const GraphModel> model, bool isNew, bool hasSelection);
    void select(GraphSelection selection);
    /// These two bring the upper and the lower tab to the front that say most about the selection.
    void turnToSelection();
    void showTabOfSelection();
    void showRank();

    StrategyEditor& editor() const { return *m_editor; }
    const CollectiveRows& collectives() const { return m_table->collectives(); }
    Drawing tableDrawing() const { return drawingOf(m_table->rows()); }
    /// The graph's own panel, and the picture that is shown beside it.
    QList<Figure::Part> partsBeside(const Drawing& graph) const;

signals:
    /// Only for the user's own choice.
    void chosen(const shardscope::GraphSelection& selection);
    void opened();

private:
    enum UpperTab { OperandsTab, MeshTab, LayersTab, KindsTab };
    enum LowerTab { StrategiesTab, CollectivesTab, ProblemsTab };

    /// A panel that shows one of several widgets.
    struct Tabs {
        Tabs(const QStringList& names, const QList<QWidget*>& pages);
        void show(int index) const;

        Segments* segments;
        QStackedWidget* stack;
        shardscope::Panel* panel;
    };

    void connectControls();
    void selectEntry(std::size_t index);
    void showCollectives();
    void showChartNote();
    void markEntry();
    void showProblems();
    bool showsCompiled() const { return m_model->source->isCompiled() && m_origin->current() == 0; }

    Document& m_document;
    Canvas* m_operandRow = new Canvas("Operands");
    Canvas* m_mesh = new Canvas("Operator mesh");
    ElidedLabel* m_meshLegend = new ElidedLabel(Font::Label, "muted", Qt::AlignLeft, Qt::ElideLeft);
    BarChart* m_byLayer = new BarChart("Bytes by layer");
    BarChart* m_byKind = new BarChart("Bytes by kind");
    StrategyEditor* m_editor = new StrategyEditor(m_document.jobs());
    CollectivesTable* m_table = new CollectivesTable(m_document.jobs());
    Segments* m_origin = new Segments({"Compiled", "Derived"});
    QListView* m_problems = new QListView;
    QStringListModel* m_problemTexts = new QStringListModel(this);
    Tabs m_upper;
    Tabs m_lower;

    std::shared_ptr<const GraphModel> m_model;
    GraphSelection m_selection;
    std::shared_ptr<const OperandsPicture> m_operands;
    QString m_chartNote;
};

} // namespace shardscope
