#pragma once

#include "ui/document/document.h"
#include "ui/pictures/training/drawn_step.h"
#include "ui/pictures/training/fit_picture.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

/// The other degrees that a step's devices could have, as a plot of memory against time or as a table. Choosing one
/// makes it the document's job.
class FitPanel : public Panel {
public:
    explicit FitPanel(Document& document);

    /// It looks for other degrees, unless the step is one of those that it lists.
    void showStep(std::shared_ptr<const DrawnStep> step);
    /// Follows the document's choice of the plot or the table.
    void showView();

    const Table& rows() const { return m_table->rows(); }
    Drawing drawing() const;

private:
    bool showsTable() const;
    void showCandidates();
    void adopt(Index index);

    Document& m_document;
    Canvas* m_plot = new Canvas("Memory against time");
    TableView* m_table;
    Segments* m_views = new Segments({"Plot", "Table"});
    std::shared_ptr<const DrawnStep> m_step;
    std::shared_ptr<const std::vector<Candidate>> m_candidates = std::make_shared<const std::vector<Candidate>>();
    /// The request that the user has chosen here. The list stays as it is while that is shown.
    std::optional<TrainingRequest> m_adopted;
};

} // namespace shardscope
