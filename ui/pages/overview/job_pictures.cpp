#include "ui/pages/overview/job_pictures.h"
#include "core/base/text.h"
#include "ui/pictures/memory_picture.h"
#include "ui/pictures/overview/cluster_picture.h"
#include "ui/pictures/overview/model_picture.h"
#include "ui/text.h"
#include <QBoxLayout>
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {

namespace {

QString withoutDevicesText(const ShardedModel& model)
{
    if (model.provenance.listsSlices())
        return "No mesh is known for these files. The Files page draws what each file holds.";
    return "These tensors are whole. To lay them out on devices, press Ctrl+D and type degrees such as dp=2,tp=4.";
}

QString memoryTitleOf(const ModelSummary& summary)
{
    if (!summary.use.measure.inBytes())
        return "Tensors on one device";
    return summary.model->provenance.knowsDevices() ? "Memory of one device" : "Memory if one device held everything";
}

} // namespace

JobPictures::JobPictures(Document& document)
    : m_document(document)
{
    m_axes->setToolTip("Mark the selected rank's group along this axis");
    m_perHost->setRange(1, 1024);
    m_perHost->setSuffix(" per host");
    m_capacity->setDecimals(0);
    m_capacity->setRange(1, 99999);
    m_capacity->setPrefix("of ");
    m_capacity->setSuffix(" GiB");
    for (const auto& [box, name] : {std::pair<QAbstractSpinBox*, const char*>(m_perHost, "Devices per host"),
                                    {m_capacity, "Capacity of a device"}}) {
        box->setObjectName(name);
        box->setAccessibleName(name);
        box->setToolTip(name);
        box->setFont(fontOf(Font::Label));
        box->setKeyboardTracking(false);
        box->setFixedSize(box == m_perHost ? 84 : 86, 24);
    }
    m_clusterPanel->addTool(m_perHost);
    m_clusterPanel->addTool(m_axes);
    m_memoryPanel->addTool(m_capacity);
    m_memory->setFocusPolicy(Qt::NoFocus);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(10);
    auto* upper = new QHBoxLayout;
    upper->addWidget(m_modelPanel, 52);
    upper->addWidget(m_clusterPanel, 48);
    rows->addLayout(upper, 1);
    rows->addWidget(m_memoryPanel);
    for (Panel* panel : {m_modelPanel, m_clusterPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);

    const auto selectWeight = [this](Index item) {
        const Parameter& parameter = m_summary->model->parameters[item];
        // The selection keeps its place within the stage.
        const Stages& stages = m_summary->model->stages;
        const Rank rank = m_document.viewpoint().rank;
        m_document.selectParameter(parameter.name, m_summary->model.get());
        if (parameter.inStage(stages.stageOf(m_document.viewpoint().rank)) == nullptr)
            m_document.selectRank(stages.firstRank(parameter.stages.front().stage) + rank % stages.devicesEach);
    };
    connect(m_model, &Canvas::picked, this, selectWeight);
    connect(m_model, &Canvas::activated, this, [this, selectWeight](Index item) {
        selectWeight(item);
        m_document.showPage("layout");
    });
    for (Canvas* canvas : {m_cluster, m_memory})
        connect(canvas, &Canvas::picked, &document, &Document::selectRank);
    connect(m_cluster, &Canvas::activated, &document, &Document::goToRank);
    connect(&document, &Document::rankSought, m_cluster, [this] { m_cluster->reveal(m_document.viewpoint().rank); });
    connect(m_axes, &Segments::chosen, this,
            [this] { m_document.choose("the axis", [&](Viewpoint& viewpoint) { viewpoint.mark = markedAxis(); }); });
    connect(m_perHost, &QSpinBox::valueChanged, this, &JobPictures::applyCluster);
    connect(m_capacity, &QDoubleSpinBox::valueChanged, this, &JobPictures::applyCluster);
}

void JobPictures::applyCluster()
{
    m_document.choose("the cluster", [&](Viewpoint& viewpoint) {
        viewpoint.cluster.devicesPerHost = m_perHost->value();
        viewpoint.cluster.memory = m_capacity->value();
    });
}

void JobPictures::showSummary(std::shared_ptr<const ModelSummary> summary)
{
    m_summary = std::move(summary);
    QStringList names;
    for (const JobAxis& axis : m_summary->axes)
        names << shown(axis.name);
    m_axes->setChoices(names);
    m_axes->setVisible(names.size() > 1);
    m_clusterPanel->setVisible(m_summary->model->provenance.knowsDevices());
    m_capacity->setVisible(m_summary->use.measure.inBytes());
    m_memoryPanel->setNote(shown(fmt::format("{}", fmt::join(m_summary->use.caveats, " "))));
    m_memoryPanel->setTitle(memoryTitleOf(*m_summary));
    m_cluster->fit();
    showSelection();
}

void JobPictures::showCluster(const Parameter* weight)
{
    const Stages& stages = m_summary->model->stages;
    const bool coversStage =
        weight != nullptr && weight->isValid() && weight->stages.front().layout->mesh().size() == stages.devicesEach;
    const Layout tiles =
        coversStage ? weight->stages.front().layout->tiles() : Layout(Mesh::unnamed(Shape{stages.devicesEach}), {});
    if (m_summary->model->provenance.knowsDevices())
        m_cluster->setPicture(
            std::make_shared<ClusterPicture>(stages, m_summary->axes, std::max(0, m_axes->current()), tiles));
    else
        m_cluster->setMessage(withoutDevicesText(*m_summary->model));
}

void JobPictures::showSelection()
{
    const ShardedModel& model = *m_summary->model;
    const Viewpoint& viewpoint = m_document.viewpoint();
    const Rank rank = viewpoint.rank % model.devices();
    auto marked = std::ranges::find(m_summary->axes, viewpoint.mark, &JobAxis::name);
    if (marked == m_summary->axes.end())
        marked = std::ranges::find(m_summary->axes, dataAxisName(model), &JobAxis::name);
    if (!m_summary->axes.empty())
        m_axes->setCurrent(marked == m_summary->axes.end() ? 0 : static_cast<int>(marked - m_summary->axes.begin()));
    const Parameter* named = model.find(m_document.shownTensor().name);
    const Parameter* weight = named != nullptr ? model.weightOf(*named) : nullptr;
    if (weight == nullptr)
        weight = m_summary->telling;
    showCluster(weight);
    m_model->setPicture(std::make_shared<ModelPicture>(m_summary->outline, rank, m_document.shownTensor().name));
    m_model->setSelected(weight != nullptr ? std::optional(weight - model.parameters.data()) : std::nullopt);
    const bool lacksFiles = model.checkpoint && !model.checkpoint->unreadable.empty();
    const char* stores = lacksFiles ? "should store. Files are missing" : "stores";
    m_modelPanel->setNote(
        model.provenance.knowsDevices()
            ? QString("solid: what rank %1 %2").arg(rank).arg(model.provenance.listsSlices() ? stores : "computes with")
            : withoutDevicesText(model));

    const QSignalBlocker quietHosts(m_perHost);
    const QSignalBlocker quietCapacity(m_capacity);
    m_perHost->setValue(static_cast<int>(viewpoint.cluster.devicesPerHost));
    m_capacity->setValue(viewpoint.cluster.memory);
    m_cluster->setDevicesPerHost(viewpoint.cluster.devicesPerHost);
    m_clusterPanel->setNote(shown(countText(ceilDiv(model.devices(), viewpoint.cluster.devicesPerHost), "host")));
    const auto memory = std::make_shared<MemoryPicture>(model, m_summary->use, viewpoint.cluster.memory * (1 << 30));
    m_memory->setFixedHeight(memory->bestHeight());
    m_memory->setPicture(memory);
    for (Canvas* canvas : {m_cluster, m_memory})
        canvas->setSelected(rank);
}

std::string JobPictures::markedAxis() const
{
    return m_summary && !m_summary->axes.empty() ? m_summary->axes[m_axes->current()].name : "";
}

QList<Figure::Part> JobPictures::parts() const
{
    const double upper = 1 - (m_memory->height() + 58) / 580.0;
    const QString group = m_summary->axes.empty() ? "" : ", with one " + shown(markedAxis()) + " group marked";
    const bool hasDevices = m_summary->model->provenance.knowsDevices();
    const QRectF cluster = hasDevices ? QRectF(0.52, 0, 0.48, upper) : QRectF();
    return {{"model",
             "Model",
             hasDevices ? m_modelPanel->note() : "",
             {0, 0, 1 - cluster.width(), upper},
             m_model->drawing()},
            {"cluster", "Cluster", hasDevices ? m_clusterPanel->note() + group : "", cluster, m_cluster->drawing()},
            {"memory",
             m_memoryPanel->title(),
             shown(m_summary->use.measure.caveat()),
             {0, upper, 1, 1 - upper},
             m_memory->drawing()}};
}

} // namespace shardscope
