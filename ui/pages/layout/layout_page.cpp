#include "core/base/text.h"
#include "core/model/saved_values.h"
#include "core/report/rank_report.h"
#include "ui/pages/page.h"
#include "ui/pages/plane_picker.h"
#include "ui/pages/tensor_fields.h"
#include "ui/pictures/layout/heat_map.h"
#include "ui/pictures/layout/mesh_picture.h"
#include "ui/pictures/layout/tensor_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

#include "core/model/held_units.h"
#include "core/repair/gaps.h"
#include "core/report/files_report.h"
#include "ui/pages/layout/changes_panel.h"
#include "ui/pages/layout/repair_view.h"
#include "ui/pages/layout/translations.h"
#include "ui/pages/side_by_side.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/files/stored_picture.h"
#include "ui/pictures/layout/fault_picture.h"
#include "ui/widgets/axis_chips.h"

#include <QPushButton>

namespace shardscope {
namespace {

/// A check of a conversion names the tensors of both sides. This leaves out what it says of the other side's files.
std::vector<Finding> findingsAbout(const ShardedModel& model, const ShardedModel* other, std::vector<Finding> findings)
{
    const auto isOwnFile = [](const ShardedModel& side, const Path& file) {
        return file == side.path || (side.checkpoint && file == side.checkpoint->path)
               || std::ranges::count(side.files, file) > 0;
    };
    std::erase_if(findings, [&](const Finding& finding) {
        // A scene keeps only the last parts of its paths, and only the source's findings.
        const bool ofScene = model.origin == Origin::Scene && (!other || !isOwnFile(*other, finding.file));
        return !ofScene && !isOwnFile(model, finding.file);
    });
    return findings;
}

/// The stored slices of a tensor whose layout would mislead: it has lost slices, or it is cut although no mesh is
/// known.
std::shared_ptr<const StoredParts> partsAgainstLayout(const ShardedModel& model, const std::string& name)
{
    const Parameter* parameter = model.find(name);
    if (!model.checkpoint || !model.provenance.listsSlices() || parameter == nullptr || !parameter->isValid())
        return nullptr;
    auto stored = std::make_shared<const StoredParts>(storedPartsOf(model, name));
    const bool looksWhole = parameter->stages.front().layout->sliceCount() == 1;
    const bool isCut = std::ranges::any_of(
        stored->parts, [&](const StoredPart& part) { return part.blocks != stored->parts.front().blocks; });
    return stored->isPlaced && (stored->hasFlaw() || (looksWhole && isCut)) ? stored : nullptr;
}

/// Who holds what: the tensor's partition beside the devices, linked by hover and selection.
class LayoutPage : public Page {
public:
    explicit LayoutPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override;

private:
    const Side& side() const;
    ModelSide modelSide() const
    {
        return &side() == &document().shownTensor().target ? ModelSide::Target : ModelSide::Source;
    }
    /// The model of the side that is shown, or null.
    const ShardedModel* model() const { return document().model(modelSide()).get(); }
    /// The shown tensor in that model, if its entry can be edited.
    const Parameter* editable() const
    {
        return model() && canBeEdited(*model()) ? model()->find(document().shownTensor().name) : nullptr;
    }
    bool showsBoth() const
    {
        return document().viewpoint().showsBoth && !document().viewpoint().showsTarget
               && document().shownTensor().target != Side();
    }
    void showPanels();
    TensorType tensorType() const;
    void translate();
    void draw();
    void showTensor(const std::shared_ptr<const LaidOutTensor>& tensor);
    void showStored(const StoredParts& stored, std::shared_ptr<const Picture> picture);
    void drawValues();
    void showFailure(const Finding& finding);
    void showRank();
    void diagnose();
    void diagnoseGap();
    void awaitDiagnosis(const std::function<std::optional<Diagnosis>()>& find);
    void showDiagnosis(std::shared_ptr<const Diagnosis> diagnosis, std::shared_ptr<const Picture> fault);
    QWidget* makeApplyBar();
    void applyTypedLayout();

    LayoutFieldsRow* m_fields;
    Segments* m_sides;
    PlanePicker* m_plane;
    QToolButton* m_values;
    QToolButton* m_notations = new QToolButton;
    Canvas* m_partition;
    Canvas* m_devices;
    Panel* m_tensorPanel;
    Panel* m_devicesPanel;
    SideBySide* m_both = new SideBySide(document());
    Inspector* m_inspector;
    Translations* m_translations = new Translations;
    AxisChips* m_axes = new AxisChips(m_partition);
    RepairView* m_repair = new RepairView(document());
    ChangesPanel* m_changes = new ChangesPanel(document());
    ScopeChoice* m_scope = new ScopeChoice(document());
    QWidget* m_applyBar = makeApplyBar();
    /// Null unless the shown tensor is faulty.
    std::shared_ptr<const Diagnosis> m_diagnosis;
    std::shared_ptr<const LaidOutTensor> m_tensor;
    std::optional<Finding> m_failure;
    /// The stored slices are drawn instead of a layout.
    bool m_showsStored = false;
    std::vector<Bands> m_bands;
    QString m_valueScale;
    std::pair<bool, std::optional<PlaneDims>> m_drawnFor;
};

LayoutPage::LayoutPage(Document& document)
    : Page(document)
    , m_fields(new LayoutFieldsRow(document))
    , m_sides(new Segments({"Source", "Target", "Both"}))
    , m_plane(new PlanePicker(document))
    , m_values(new QToolButton)
    , m_partition(new Canvas("Tensor partition"))
    , m_devices(new Canvas("Device mesh"))
    , m_tensorPanel(new Panel("Tensor", m_partition))
    , m_devicesPanel(new Panel("Devices", m_devices))
    , m_inspector(new Inspector)
{
    m_values->setObjectName("Values");
    m_values->setText("Values");
    m_values->setToolTip("Show the weights' real values under the partition");
    m_values->setFont(fontOf(Font::Label));
    m_values->setCheckable(true);
    connect(m_values, &QToolButton::toggled, this, &LayoutPage::draw);
    m_notations->setObjectName("Notations");
    m_notations->setText("Notations");
    m_notations->setToolTip("Show this layout as each framework writes it");
    m_notations->setFont(fontOf(Font::Label));
    m_notations->setCheckable(true);
    connect(m_notations, &QToolButton::toggled, m_translations, &QWidget::setVisible);
    m_devicesPanel->addTool(m_notations);
    m_axes->setFixedHeight(30);
    m_fields->addControl(labelled("Drag to an edge", m_axes));
    m_tensorPanel->addTool(m_values);
    m_tensorPanel->addTool(m_plane);
    m_fields->addControl(m_sides);
    m_sides->setFixedHeight(30);

    QGridLayout* grid = gridBeside(m_inspector);
    grid->addWidget(m_fields, 0, 0);
    grid->addWidget(m_applyBar, 1, 0);
    grid->addWidget(m_translations, 2, 0);
    auto* pictures = new QHBoxLayout;
    pictures->setSpacing(10);
    pictures->addWidget(m_tensorPanel, 34);
    pictures->addWidget(m_devicesPanel, 43);
    pictures->addWidget(m_repair, 1);
    pictures->addWidget(m_both, 1);
    m_both->hide();
    grid->addLayout(pictures, 3, 0);
    grid->addWidget(m_changes, 4, 0);
    m_translations->hide();
    m_repair->hide();
    grid->setRowStretch(3, 1);
    for (Panel* panel : {m_tensorPanel, m_devicesPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);

    for (const auto& [canvas, other] : {std::pair(m_partition, m_devices), {m_devices, m_partition}}) {
        connect(canvas, &Canvas::hovered, other, &Canvas::setHovered);
        connect(canvas, &Canvas::picked, &document, &Document::selectRank);
        connect(canvas, &Canvas::activated, &document, &Document::goToRank);
        connect(&document, &Document::rankSought, canvas,
                [canvas = canvas, &document] { canvas->reveal(document.viewpoint().rank); });
    }
    connect(m_axes, &AxisChips::placed, this, [this](SubAxis axis, Index dim) {
        try {
            m_fields->enter(m_tensor->around({}).owners().layout().startingAt(0).toggled(axis, dim));
        } catch (const InputError& error) {
            emit this->document().failed(error.finding);
        }
    });
    connect(m_sides, &Segments::chosen, this, [this, &document](int index) {
        document.changeViewpoint([&](Viewpoint& viewpoint) {
            viewpoint.showsTarget = index == 1;
            viewpoint.showsBoth = index == 2;
        });
        // The picture that had the focus may be hidden now.
        if (!m_sides->isAncestorOf(window()->focusWidget()))
            takeFocus();
    });
}

QWidget* LayoutPage::makeApplyBar()
{
    auto* apply = new QPushButton("Apply to the strategy");
    apply->setObjectName(apply->text());
    connect(apply, &QPushButton::clicked, this, &LayoutPage::applyTypedLayout);
    auto* bar = new QWidget;
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins({});
    row->setSpacing(14);
    row->addWidget(apply);
    row->addWidget(m_scope, 1);
    row->addWidget(plainLabel("Not applied yet", Font::Label, "warning"));
    bar->hide();
    return bar;
}

void LayoutPage::applyTypedLayout()
{
    try {
        const Parameter& parameter = *editable();
        EntryEdit edit = editOf(*model(), parameter, side().layouts.front().startingAt(0));
        if (const std::optional<Shape> shape = tensorType().shape; shape && shape != parameter.tensor.shape)
            edit.shape = shape;
        m_scope->apply(modelSide(), parameter.name, edit);
    } catch (const InputError& error) {
        emit document().failed(error.finding);
    }
}

void LayoutPage::diagnose()
{
    const bool edited = document().shownTensor().edited;
    const Parameter* parameter = editable();
    m_changes->showChangesOf(modelSide());
    m_applyBar->setVisible(parameter != nullptr && edited && !side().layouts.empty());
    if (!m_applyBar->isHidden())
        m_scope->offerFor(*model(), *parameter);
    const bool ofGap = model() != nullptr && side().error && isGap(*side().error);
    m_fields->setVisible(!ofGap);
    if (ofGap)
        return diagnoseGap();
    if (parameter == nullptr || edited || (parameter->isValid() && document().findings().empty())) {
        document().jobs().drop(Lane::Diagnosis);
        return showDiagnosis(nullptr, nullptr);
    }
    awaitDiagnosis([model = document().model(modelSide()), findings = document().sharedFindings(), parameter,
                    other = modelSide() == ModelSide::Source ? document().target() : document().source()] {
        const std::vector<Finding> own = findingsAbout(*model, other.get(), *findings);
        return Diagnoser(*model, own).diagnose(*parameter);
    });
}

void LayoutPage::diagnoseGap()
{
    awaitDiagnosis([model = document().model(modelSide()), finding = *side().error,
                    name = document().shownTensor().name] { return shardscope::diagnoseGap(*model, finding, name); });
}

void LayoutPage::awaitDiagnosis(const std::function<std::optional<Diagnosis>()>& find)
{
    const auto work = [model = document().model(modelSide()), find](const Progress&) {
        std::optional<Diagnosis> found = find();
        const auto diagnosis = found ? std::make_shared<const Diagnosis>(std::move(*found)) : nullptr;
        return std::pair(diagnosis, diagnosis ? std::make_shared<const FaultPicture>(diagnosis, *model) : nullptr);
    };
    document().jobs().run(Lane::Diagnosis, this, work, [this, diagnosed = model()](const auto& made) {
        // A hidden page is not refreshed, so its model may have gone meanwhile.
        if (diagnosed == model())
            showDiagnosis(made.first, made.second);
    });
}

void LayoutPage::showDiagnosis(std::shared_ptr<const Diagnosis> diagnosis, std::shared_ptr<const Picture> fault)
{
    m_diagnosis = std::move(diagnosis);
    if (m_diagnosis)
        m_repair->showDiagnosis(modelSide(), m_diagnosis, std::move(fault));
    showPanels();
}

void LayoutPage::showPanels()
{
    const bool plain = !m_diagnosis && !showsBoth();
    m_translations->setVisible(plain && m_notations->isChecked());
    for (Panel* panel : {m_tensorPanel, m_devicesPanel})
        panel->setVisible(plain);
    setInspectorUseful(plain);
    m_repair->setVisible(m_diagnosis && !showsBoth());
    m_both->setVisible(showsBoth());
    m_axes->parentWidget()->setVisible(plain);
}

const Side& LayoutPage::side() const
{
    const ShownTensor& shownTensor = document().shownTensor();
    return showsTarget(shownTensor, document().viewpoint()) ? shownTensor.target : shownTensor.source;
}

TensorType LayoutPage::tensorType() const
{
    const ShownTensor& shownTensor = document().shownTensor();
    return &side() == &shownTensor.target && shownTensor.toShape
               ? TensorType{shownTensor.tensor.dtype, shownTensor.toShape}
               : shownTensor.tensor;
}

void LayoutPage::translate()
{
    const bool foreign = model() != nullptr && model()->provenance.listsSlices();
    const auto work = [layout = side().layouts.front(), type = tensorType(), foreign](const Progress&) {
        return spellingsFor(layout, type, foreign);
    };
    const auto done = [this](const auto& spellings) { m_translations->setSpellings(spellings); };
    document().jobs().run(Lane::Translations, this, work, done,
                          [this](const Finding&) { m_translations->setSpellings({}); });
}

void LayoutPage::refresh(Document::Changes changes)
{
    const std::pair wanted(showsTarget(document().shownTensor(), document().viewpoint()), document().viewpoint().plane);
    const bool otherSide = wanted.first != m_drawnFor.first;
    if (otherSide || changes.testAnyFlags(Document::TensorChanged | Document::ModelChanged | Document::FindingsChanged))
        diagnose();
    if (std::exchange(m_drawnFor, wanted) != wanted
        || changes.testAnyFlags(Document::TensorChanged | Document::ModelChanged)) {
        m_sides->setVisible(document().shownTensor().target != Side());
        if (otherSide || changes.testFlag(Document::TensorChanged))
            m_fields->refresh();
        draw();
    } else if (changes.testFlag(Document::RankChanged)) {
        showRank();
    }
    const int side = wanted.first ? 1 : 0;
    m_sides->setCurrent(showsBoth() ? 2 : side);
    if (showsBoth() && changes.testAnyFlags(Document::TensorChanged | Document::ViewpointChanged))
        m_both->showTensor();
    showPanels();
}

void LayoutPage::draw()
{
    const auto& source = document().source();
    m_values->setVisible(source && source->checkpoint && source->find(document().shownTensor().name) != nullptr);
    m_valueScale.clear();
    document().jobs().drop(Lane::Values);
    if (side().layouts.empty()) {
        document().jobs().drop(Lane::Layout);
        document().jobs().drop(Lane::Translations);
        m_translations->setSpellings({});
        showFailure(side().error.value_or(Finding{.code = "layout-missing", .message = "there is no layout"}));
        return;
    }
    translate();
    const auto work =
        [side = side(), type = tensorType(), plane = document().viewpoint().plane, name = document().shownTensor().name,
         model = document().shownTensor().edited ? nullptr : document().model(modelSide())](const Progress&) {
            const auto stored = model ? partsAgainstLayout(*model, name) : nullptr;
            return std::tuple(stored, stored ? std::make_shared<const StoredPicture>(stored) : nullptr,
                              stored ? nullptr
                                     : std::make_shared<const LaidOutTensor>(side.layouts, side.stages,
                                                                             side.devicesPerStage, type, plane));
        };
    const auto done = [this](const auto& made) {
        const auto& [stored, picture, tensor] = made;
        if (stored)
            showStored(*stored, picture);
        else
            showTensor(tensor);
    };
    document().jobs().run(Lane::Layout, this, work, done, [this](const Finding& finding) { showFailure(finding); });
}

void LayoutPage::showStored(const StoredParts& stored, std::shared_ptr<const Picture> picture)
{
    showFailure({});
    m_failure.reset();
    m_showsStored = true;
    m_partition->setPicture(std::move(picture));
    m_partition->fit();
    m_devices->setMessage(QString(stored.hasFlaw() ? "The files do not hold this tensor as they should"
                                                   : "No mesh is known for this tensor")
                          + ", so its stored slices are drawn instead of devices. The Files page shows all files.");
    m_values->hide();
    showRank();
    m_tensorPanel->setNote(shown(partsSummary(stored)));
}

void LayoutPage::showTensor(const std::shared_ptr<const LaidOutTensor>& tensor)
{
    const bool sameMesh =
        m_tensor && m_tensor->around({}).owners().mesh().sizes() == tensor->around({}).owners().mesh().sizes();
    m_tensor = tensor;
    m_showsStored = false;
    m_failure.reset();
    const TensorPlane& plane = tensor->around({}).plane();
    m_bands = model() && plane.shapeKnown() ? bandsOf(*model(), document().shownTensor().name, plane.shape())
                                            : std::vector<Bands>();
    const auto devices = std::make_shared<MeshPicture>(tensor);
    m_devicesPanel->setNote(devices->note());
    m_devices->setPicture(devices);
    m_partition->setPicture(std::make_shared<TensorPicture>(tensor, m_bands));
    m_partition->fit();
    if (!sameMesh)
        m_devices->fit();
    m_plane->setPlane(&tensor->around({}).plane());
    m_axes->setMesh(tensor->around({}).owners().mesh());
    showRank();
    if (m_values->isChecked() && !m_values->isHidden())
        drawValues();
}

void LayoutPage::drawValues()
{
    const auto work = [tensor = m_tensor, source = document().source(),
                       name = document().shownTensor().name](const Progress& progress) {
        constexpr Index samples = 256;
        const TensorPlane& plane = tensor->around({}).plane();
        if (!plane.rowDim() || source->find(name)->tensor.shape != plane.shape())
            throw InputError("shape-differs",
                             "values can be shown only for a tensor that has its saved shape, and is not a scalar");
        return HeatMap(
            sampleValues(locateTensor(*source, name), *plane.rowDim(), plane.columnDim(), samples, samples, progress));
    };
    document().jobs().run(Lane::Values, this, work, [this, tensor = m_tensor](const HeatMap& heat) {
        m_valueScale = heat.scale;
        m_partition->setPicture(std::make_shared<TensorPicture>(tensor, m_bands, heat.image));
        showRank();
    });
}

void LayoutPage::showFailure(const Finding& finding)
{
    m_tensor.reset();
    m_showsStored = false;
    m_failure = finding;
    m_partition->setMessage("Nothing to draw. Correct the fields above, or pick another tensor.");
    m_devices->setMessage(sentenceOf(finding));
    m_devicesPanel->setNote({});
    m_plane->setPlane(nullptr);
    m_axes->setMesh({});
    showRank();
}

void LayoutPage::showRank()
{
    const Rank rank = document().viewpoint().rank;
    m_partition->setSelected(m_showsStored ? std::nullopt : std::optional(rank));
    m_devices->setSelected(rank);
    m_both->showRank(rank);
    const bool summed = m_tensor && !m_tensor->around(rank).owners().layout().partialAxes().empty();
    if (side().error && isGap(*side().error))
        setHueMeaning({});
    else
        setHueMeaning(summed ? "on the devices, a colour per term" : "a colour per slice");
    const QString slices =
        m_tensor ? shown(slicesText(m_tensor->around(rank).owners().layout(), m_tensor->holdingStages())) : QString();
    if (!m_showsStored)
        m_tensorPanel->setNote(slices);
    const bool numbered = m_tensor && m_tensor->around(rank).plane().numbered();
    if (!m_valueScale.isEmpty())
        setStatus("Values run from " + m_valueScale);
    else
        setStatus(numbered && !model() ? numbersText(m_tensor->around(rank).owners().layout()) : QString());
    m_inspector->setFacts(sliceFacts({.layouts = side().layouts,
                                      .stages = {side().stages, side().devicesPerStage},
                                      .error = side().error,
                                      .sharding = m_tensor ? &m_tensor->around(rank).owners() : nullptr,
                                      .amounts = m_tensor ? m_tensor->amounts() : Amounts(),
                                      .names = tensorType().names,
                                      .written = side().written,
                                      .notes = document().shownTensor().notes,
                                      .bands = m_bands,
                                      .model = model()},
                                     rank));
}

Figure LayoutPage::figure(double) const
{
    using Mark = Figure::Key::Mark;
    const ShownTensor& shownTensor = document().shownTensor();
    Figure figure{.title = shownTensor.name.empty() ? "Who holds what" : shown(shownTensor.name), .failure = m_failure};
    if (showsBoth())
        return {.title = figure.title,
                .parts = {{"sides", {}, {}, {0, 0, 1, 1}, m_both->drawing()}},
                .main = "sides",
                .legend = {{Mark::Blocks, "a colour per slice"}}};
    if (m_diagnosis && !m_tensor) {
        figure.error = std::exchange(figure.failure, std::nullopt);
        figure.parts = {{"fault", "The fault", {}, {0, 0, 1, 1}, m_repair->drawing()}};
        figure.main = "fault";
    }
    if (m_showsStored) {
        figure.parts = {{"tensor", "Stored slices", m_tensorPanel->note(), {0, 0, 1, 1}, m_partition->drawing()},
                        {"devices", "Devices", {}, {}, m_devices->drawing()}};
        figure.main = "tensor";
    }
    if (!m_tensor)
        return figure;
    const Rank rank = document().viewpoint().rank;
    const ColouredTensor& tensor = m_tensor->around(rank);
    const Layout& layout = tensor.owners().layout();
    const TensorType type = tensorType();
    figure.subtitle =
        (type.shape ? shown(tensorTypeText(type)) : "shape unknown") + "  on  " + shown(layoutText(layout));
    figure.parts = {{"tensor",
                     "Tensor",
                     m_valueScale.isEmpty() ? m_tensorPanel->note() : m_valueScale,
                     {0, 0, 0.34, 1},
                     m_partition->drawing()},
                    {"devices", "Devices", m_devicesPanel->note(), {0.34, 0, 0.66, 1}, m_devices->drawing()}};
    // A lesson's slide stays valid after the student has mended the fault.
    if (m_diagnosis)
        figure.parts.append({"fault", "The fault", {}, {}, m_repair->drawing()});
    else if (editable() != nullptr)
        figure.parts.append({"fault", "No fault", {}, {}, m_partition->drawing()});
    figure.main = "devices";
    figure.legend = {{Mark::Blocks, hueMeaning()}};
    if (const std::string held = heldUnitsText(m_bands, tensor.owners(), rank); !held.empty())
        figure.subtitle += ". " + shown(held);
    if (const auto holder = m_tensor->holder(rank))
        figure.legend.append(
            {Mark::Outline, QString("rank %1 holds %2")
                                .arg(rank)
                                .arg(shown(sliceText(tensor.owners().regionAt(holder->position),
                                                     tensor.owners().shape(), type.shape.has_value())))});
    if (layout.replicas() * m_tensor->holdingStages() > 1)
        figure.legend.append({Mark::Badge, "devices that hold the same slice", {}, "devices"});
    if (!layout.partialAxes().empty() && !tensor.plane().numbered())
        figure.legend.append({Mark::Stripes, layout.reduction() == "sum" ? "partial values, not yet added up"
                                                                         : "partial values, not yet combined"});
    if (tensor.plane().numbered())
        figure.legend.append({.mark = Mark::None, .text = numbersText(layout), .needsNumbers = true});
    return figure;
}

std::optional<Table> LayoutPage::table() const
{
    if (!m_tensor)
        return std::nullopt;
    auto ranks = std::make_shared<std::vector<Rank>>();
    for (const auto& [stage, tensor] : m_tensor->byStage())
        std::ranges::copy(tensor.owners().mesh().ranks(), std::back_inserter(*ranks));
    Table table{.count = std::ssize(*ranks)};
    const auto add = [&](const char* title, const auto& textOf) {
        table.columns.push_back({title, 1, [ranks, all = m_tensor, textOf](Index row) {
                                     const auto [tensor, position] = *all->holder((*ranks)[row]);
                                     return textOf(tensor->owners(), position);
                                 }});
    };
    const Amounts amounts = m_tensor->amounts();
    add("rank", [](const Sharding& owners, Position at) { return std::to_string(owners.mesh().rankAt(at)); });
    add("stage", [each = m_tensor->devicesPerStage()](const Sharding& owners, Position at) {
        return std::to_string(owners.mesh().rankAt(at) / each);
    });
    add("coordinates", [](const Sharding& owners, Position at) { return coordinatesText(owners.mesh(), at); });
    add("slice", [](const Sharding& owners, Position at) { return std::to_string(owners.layout().sliceAt(at)); });
    add("holds", [=](const Sharding& owners, Position at) {
        return sliceText(owners.regionAt(at), owners.shape(), amounts.shapeKnown);
    });
    add("size", [=](const Sharding& owners, Position at) { return amounts.text(elementsIn(owners.regionAt(at))); });
    return table;
}

const bool layoutRegistered =
    registerPage({.order = 100, .name = "layout", .title = "Layout", .make = [](Document& document) -> Page* {
                      return new LayoutPage(document);
                  }});

} // namespace
} // namespace shardscope
