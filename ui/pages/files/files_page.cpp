#include "core/base/text.h"
#include "core/model/names.h"
#include "core/report/files_report.h"
#include "core/report/model_text.h"
#include "core/scene/file_map_json.h"
#include "ui/pages/page.h"
#include "ui/pictures/files/files_picture.h"
#include "ui/pictures/files/stored_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/table_view.h"

#include <QPushButton>

namespace shardscope {
namespace {

/// What each file holds, and where one tensor is stored. It needs no mesh.
class FilesPage : public Page {
public:
    explicit FilesPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override { return m_map ? std::optional(fileMapTable(m_map)) : std::nullopt; }
    std::optional<Index> rankCount() const override { return std::nullopt; }
    std::function<std::string()> savedState() const override;
    void restoreState(const std::string& state) override;

private:
    void arrange();
    void mapFiles();
    void showMap(std::shared_ptr<const FileMap> map, const std::string& tensor);
    void select(Index tensor);
    void chooseKind(Index kind);
    void showTensor(Index tensor);
    void showParts(const std::shared_ptr<const StoredParts>& stored, std::shared_ptr<const Picture> picture);
    void openNarrowWeights();

    ElidedLabel* m_headline = new ElidedLabel(Font::Headline);
    ElidedLabel* m_details = new ElidedLabel(Font::Label, "muted");
    Segments* m_kinds = new Segments({"Weights"});
    Canvas* m_files = new Canvas("Files");
    Canvas* m_parts = new Canvas("Stored tensor");
    TableView* m_list = new TableView("Stored slices", document().jobs());
    QPushButton* m_rescue = new QPushButton("Convert the 16-bit weights…");
    Panel* m_filesPanel = new Panel("Files", m_files);
    Panel* m_partsPanel = new Panel("Tensor", m_parts);
    Panel* m_listPanel = new Panel("Stored slices", m_list);

    /// The model that the map is of.
    std::weak_ptr<const ShardedModel> m_mapped;
    std::shared_ptr<const FileMap> m_map;
    /// Null unless the map is from a scene.
    std::shared_ptr<const SavedFiles> m_saved;
    /// Places in the map. They are -1 before anything is shown.
    Index m_kind = -1;
    Index m_tensor = -1;
};

FilesPage::FilesPage(Document& document)
    : Page(document)
{
    arrange();
    connect(m_kinds, &Segments::chosen, this, &FilesPage::chooseKind);
    connect(m_files, &Canvas::picked, this, &FilesPage::select);
    connect(m_parts, &Canvas::picked, this, [this](Index part) {
        m_parts->setSelected(part);
        m_list->select(part);
    });
    connect(m_list, &TableView::picked, m_parts, &Canvas::setSelected);
    connect(m_rescue, &QPushButton::clicked, this, &FilesPage::openNarrowWeights);
    showMap(nullptr, {});
}

void FilesPage::arrange()
{
    m_headline->setObjectName("Headline");
    m_rescue->setObjectName("Convert the 16-bit weights");
    m_rescue->setToolTip("The model file still has all weights, but with less precision than the lost f32 ones");
    auto* head = new QGridLayout;
    head->setContentsMargins(4, 0, 0, 0);
    head->setVerticalSpacing(0);
    head->addWidget(m_headline, 0, 0);
    head->addWidget(m_details, 1, 0);
    head->addWidget(m_rescue, 0, 1, 2, 1, Qt::AlignVCenter);
    head->addWidget(m_kinds, 0, 2, 2, 1, Qt::AlignVCenter);
    head->setColumnStretch(0, 1);
    for (Panel* panel : {m_filesPanel, m_partsPanel, m_listPanel})
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* side = new QVBoxLayout;
    side->addWidget(m_partsPanel, 3);
    side->addWidget(m_listPanel, 2);
    auto* panels = new QHBoxLayout;
    panels->setSpacing(10);
    panels->addWidget(m_filesPanel, 3);
    panels->addLayout(side, 2);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 10, 10);
    column->setSpacing(8);
    column->addLayout(head);
    column->addLayout(panels, 1);
}

void FilesPage::refresh(Document::Changes changes)
{
    if (m_mapped.lock() != document().source() || !document().source())
        mapFiles();
    else if (m_map && changes.testFlag(Document::TensorChanged) && !m_saved)
        showTensor(m_map->find(document().shownTensor().name).value_or(m_tensor));
}

void FilesPage::mapFiles()
{
    const std::shared_ptr<const ShardedModel>& model = document().source();
    m_mapped = model;
    m_saved.reset();
    showMap(nullptr, {});
    document().jobs().drop(Lane::Files);
    if (!model || !model->checkpoint)
        return;
    m_files->setMessage("Listing the slices…");
    const auto work = [model](const Progress& progress) { return makeLarge<FileMap>(fileMapOf(*model, progress)); };
    const auto done = [this](const auto& map) { showMap(map, document().shownTensor().name); };
    document().jobs().run(Lane::Files, this, work, done,
                          [this](const Finding& finding) { m_files->setMessage(sentenceOf(finding)); });
}

void FilesPage::showMap(std::shared_ptr<const FileMap> map, const std::string& tensor)
{
    const std::shared_ptr<const ShardedModel> model = m_mapped.lock();
    m_map = map && !map->tensors.empty() ? std::move(map) : nullptr;
    m_kind = m_tensor = -1;
    m_headline->setText(model ? shown(headlineText(*model, memoryUseOf(*model))) : "No checkpoint is open");
    m_kinds->setVisible(m_map && m_map->kinds.size() > 1);
    const Checkpoint* checkpoint = model ? model->checkpoint.get() : nullptr;
    m_rescue->setVisible(checkpoint != nullptr && !checkpoint->narrowWeights.empty()
                         && !checkpoint->unreadable.empty());
    setHueMeaning(m_map ? "a colour per rank or file" : "");
    setStatus(model ? shown(sourcesText(*model)) : "");
    if (!m_map) {
        document().jobs().drop(Lane::StoredTensor);
        m_details->clear();
        m_filesPanel->setNote({});
        m_files->setMessage("Open the folder that your trainer wrote, or add weights to a strategy. This page then "
                            "shows what each file holds.");
        return showParts(nullptr, nullptr);
    }
    QStringList kinds;
    std::ranges::transform(m_map->kinds, std::back_inserter(kinds), shown);
    m_kinds->setChoices(kinds);
    m_details->setText(shown(fileCountText(*m_map))
                       + (m_map->hasFlatRuns
                              ? ". Tensors are flattened and cut into runs, so a cut can fall in the middle of a row."
                              : "."));
    m_filesPanel->setNote("Each box is a slice of a tensor, as wide as its bytes.");
    showTensor(m_map->find(tensor).value_or(0));
}

void FilesPage::select(Index tensor)
{
    showTensor(tensor);
    if (const std::string& name = m_map->tensors[tensor].name; document().source() && document().source()->find(name))
        document().selectParameter(name);
}

/// It stays with the same weight, if that has state of this kind.
void FilesPage::chooseKind(Index kind)
{
    const std::string_view weight = weightNameOf(m_map->tensors[m_tensor].name);
    std::optional<Index> best;
    for (Index place = 0; place < std::ssize(m_map->tensors); ++place) {
        const FileMap::Tensor& tensor = m_map->tensors[place];
        if (tensor.kind == kind && (!best || weightNameOf(tensor.name) == weight))
            best = place;
    }
    if (best)
        select(*best);
}

void FilesPage::showTensor(Index tensor)
{
    if (std::exchange(m_tensor, tensor) == tensor)
        return;
    const FileMap::Tensor& listed = m_map->tensors[tensor];
    m_files->setSelected(tensor);
    m_kinds->setCurrent(static_cast<int>(listed.kind));
    if (std::exchange(m_kind, listed.kind) != listed.kind) {
        const auto work = [map = m_map, kind = m_kind](const Progress&) { return makeLarge<FilesPicture>(map, kind); };
        document().jobs().run(Lane::Files, this, work, [this](const auto& picture) {
            m_files->setPicture(picture);
            m_files->fit();
        });
    }
    const auto work = [model = m_mapped.lock(), saved = m_saved, name = listed.name](const Progress&) {
        std::shared_ptr<const StoredParts> stored;
        if (!saved && model)
            stored = std::make_shared<const StoredParts>(storedPartsOf(*model, name));
        else if (saved && saved->tensors.contains(name))
            stored = {saved, &saved->tensors.at(name)};
        return std::pair(stored, stored && stored->isPlaced ? std::make_shared<const StoredPicture>(stored) : nullptr);
    };
    document().jobs().run(Lane::StoredTensor, this, work,
                          [this](const auto& made) { showParts(made.first, made.second); });
}

void FilesPage::showParts(const std::shared_ptr<const StoredParts>& stored, std::shared_ptr<const Picture> picture)
{
    m_partsPanel->setTitle(m_map ? shown(m_map->tensors[m_tensor].name) : "Tensor");
    m_partsPanel->setNote(stored ? shown(tensorText(stored->tensor)) : "");
    m_listPanel->setNote(stored ? shown(partsSummary(*stored)) : "");
    m_list->setTable(stored ? partsTable(stored) : Table());
    m_parts->setSelected(std::nullopt);
    if (picture)
        m_parts->setPicture(std::move(picture));
    else if (stored)
        m_parts->setMessage("Nothing says where the slices of this tensor belong. Press Ctrl+J to see why.");
    else
        m_parts->setMessage(
            m_map ? "The scene does not keep the slices of this tensor. Open the checkpoint to see them." : "");
    m_parts->fit();
}

void FilesPage::openNarrowWeights()
{
    const ShardedModel& model = *document().source();
    Sources sources = document().sources();
    sources.source = model.checkpoint->narrowWeights;
    sources.target = model.configuration ? "hf" : "merged";
    sources.config = model.configuration ? model.configuration->path() : Path();
    sources.step.clear();
    emit document().openRequested(sources);
}

std::function<std::string()> FilesPage::savedState() const
{
    if (!m_map || !document().source() || m_mapped.lock() != document().source())
        return {};
    return [model = document().source(), map = m_map, saved = m_saved, name = m_map->tensors[m_tensor].name] {
        SavedFiles files = saved ? *saved : savedFilesOf(*model, *map, name);
        files.shown = name;
        return savedFilesText(files);
    };
}

void FilesPage::restoreState(const std::string& state)
{
    // Open files are newer than any scene of them.
    if (document().source() && document().source()->checkpoint)
        return;
    m_saved = std::make_shared<const SavedFiles>(parseSavedFiles(state));
    m_mapped = document().source();
    showMap({m_saved, &m_saved->map}, m_saved->shown);
}

Figure FilesPage::figure(double) const
{
    using Mark = Figure::Key::Mark;
    if (!m_map)
        return {.title = "Files",
                .failure = Finding{.code = "weights-not-found",
                                   .message = "no checkpoint is open",
                                   .remedy = "Open a checkpoint, or pass the weights with --weights."}};
    Figure figure{
        .title = m_headline->text(),
        .subtitle = m_details->text(),
        .parts = {{"files",
                   shown(m_map->kinds[m_kind]) + " in the files",
                   m_filesPanel->note(),
                   {0, 0, 0.62, 1},
                   m_files->drawing()},
                  {"tensor", m_partsPanel->title(), m_partsPanel->note(), {0.62, 0, 0.38, 1}, m_parts->drawing()},
                  {"slices", m_listPanel->title(), m_listPanel->note(), {}, drawingOf(m_list->rows())}},
        .main = "files",
        .legend = {{Mark::Blocks, hueMeaning()}, {Mark::Outline, "the tensor that is shown", {}, "files"}}};
    if (m_map->hasFlaw())
        figure.legend.append({Mark::Swatch, "missing, or stored twice", lightTheme().error});
    return figure;
}

const bool filesRegistered = registerPage(
    {.order = 11,
     .name = "files",
     .title = "Files",
     .make = [](Document& document) -> Page* { return new FilesPage(document); },
     .opensWithTree = false,
     .appliesTo = [](const Document& document) { return document.source() && document.source()->checkpoint; },
     .shortcut = "Ctrl+9"});

} // namespace
} // namespace shardscope
