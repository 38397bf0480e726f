#pragma once

#include "ui/document/document.h"
#include "ui/export/figure.h"
#include "ui/pages/overview/model_summary.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include <QDoubleSpinBox>
#include <QSpinBox>

namespace shardscope {

/// The Overview page's first view: the model by stage, the cluster by host, and the memory of one device.
class JobPictures : public QWidget {
public:
    explicit JobPictures(Document& document);

    /// The model must have a weight.
    void showSummary(std::shared_ptr<const ModelSummary> summary);
    void showSelection();
    /// Empty if the job has no axes.
    std::string markedAxis() const;
    QList<Figure::Part> parts() const;

private:
    /// `weight` may be null.
    void showCluster(const Parameter* weight);
    void applyCluster();

    Document& m_document;
    Canvas* m_model = new Canvas("Model by stage");
    Canvas* m_cluster = new Canvas("Cluster");
    Canvas* m_memory = new Canvas("Memory of one device");
    Panel* m_modelPanel = new Panel("Model", m_model);
    Panel* m_clusterPanel = new Panel("Cluster", m_cluster);
    Panel* m_memoryPanel = new Panel("Memory of one device", m_memory);
    Segments* m_axes = new Segments({});
    QSpinBox* m_perHost = new QSpinBox;
    QDoubleSpinBox* m_capacity = new QDoubleSpinBox;
    std::shared_ptr<const ModelSummary> m_summary;
};

} // namespace shardscope
