#pragma once

#include "core/repair/diagnosis.h"
#include "ui/pages/layout/edit_scope.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"

#include <QScrollArea>

namespace shardscope {

/// A faulty tensor: the picture of its fault, beside the ways to fix it. Pointing at a fix shows it in the picture.
class RepairView : public QWidget {
public:
    explicit RepairView(Document& document);

    void showDiagnosis(ModelSide side, std::shared_ptr<const Diagnosis> diagnosis,
                       std::shared_ptr<const Picture> fault);
    /// Of the fault, whatever is pointed at.
    Drawing drawing() const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* cardFor(const Fix& fix);
    /// Null shows the fault again.
    void preview(const Fix* fix);

    Document& m_document;
    ModelSide m_side = ModelSide::Source;
    std::shared_ptr<const Diagnosis> m_diagnosis;
    std::shared_ptr<const Picture> m_fault;
    /// The cards and their buttons.
    std::map<const QObject*, const Fix*> m_fixes;
    Canvas* m_canvas = new Canvas("Fault");
    Panel* m_fixesPanel = new Panel(QString());
    Panel* m_picturePanel = new Panel("", m_canvas);
    QLabel* m_message = plainLabel("", Font::Strong, "error");
    QScrollArea* m_cards = new QScrollArea;
    ScopeChoice* m_scope;
    QLabel* m_advice = plainLabel("", Font::Label, "muted");
};

/// A layout as a small square. Without a layout, the square is marked as faulty.
QWidget* layoutThumbnail(const std::optional<Layout>& layout, int side);

/// Gives the area a new, empty column to scroll.
QVBoxLayout* freshColumn(QScrollArea& area);

} // namespace shardscope
