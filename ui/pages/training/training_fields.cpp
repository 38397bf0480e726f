#include "ui/pages/training/training_fields.h"

#include "core/report/training_report.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QMenu>
#include <QPushButton>
#include <QWidgetAction>

namespace shardscope {
namespace {

/// The choice after ZeRO 3.
constexpr int ownSharding = 4;

/// None for an empty field. Throws InputError.
std::optional<Index> numberIn(const Field& field)
{
    bool isNumber = false;
    const QString text = field.edit()->text().trimmed();
    const Index number = text.toLongLong(&isNumber);
    if (!text.isEmpty() && (!isNumber || number < 1))
        throw InputError("step-invalid",
                         field.edit()->objectName().toStdString() + " must be a whole number from 1 up");
    return isNumber ? std::optional(number) : std::nullopt;
}

} // namespace

TrainingFields::TrainingFields(Document& document)
    : m_document(document)
{
    for (const Preset& preset : presets())
        m_model->addItem(shown(preset.title));
    m_model->addItem("A number of parameters");
    m_model->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_model->setMinimumContentsLength(10);
    m_model->setMaxVisibleItems(20);
    for (const std::string_view title : scheduleTitles)
        m_schedule->addItem(shown(title));
    for (const auto& [box, name] : {std::pair(m_model, "Model"), {m_schedule, "Schedule"}}) {
        box->setObjectName(name);
        box->setAccessibleName(name);
        box->setFixedHeight(30);
    }
    m_zero->setFixedHeight(30);
    addControl(labelled("Model", m_model), 12);
    m_parameters = addField("Parameters", "7.5B", 7);
    m_degrees = addField("Degrees", "dp=1, tp=1, pp=1", 18);
    m_degrees->setToolTip("Such as dp=2, tp=8, pp=4. Add ep and cp where they apply");
    addControl(labelled("ZeRO", m_zero));
    m_counts = {{addField("Micro-batches", {}, 7), &TrainingRequest::microBatches},
                {addField("Sequence", {}, 7), &TrainingRequest::sequence},
                {new Field("Sequences in a micro-batch", {}), &TrainingRequest::microBatchSize},
                {new Field("Chunks of each stage", {}), &TrainingRequest::chunks}};
    addControl(labelled("Schedule", m_schedule));
    m_memory = addField("Device memory", "64 GiB", 8);
    addControl(makeMore());

    connect(m_model, &QComboBox::activated, this, &TrainingFields::chooseModel);
    connect(m_zero, &Segments::chosen, this, [this](int index) {
        change("the ZeRO stage", [&](TrainingRequest& request) {
            request.zero = index == ownSharding ? std::nullopt : std::optional<Index>(index);
        });
    });
    connect(m_schedule, &QComboBox::activated, this, [this](int index) {
        change("the schedule", [&](TrainingRequest& request) {
            request.schedule = static_cast<ScheduleKind>(index);
            request.chunks = Schedule{*request.schedule}.interleaves() ? request.chunks : std::nullopt;
        });
        refresh();
    });
}

QWidget* TrainingFields::makeMore()
{
    auto* form = new QWidget;
    auto* column = new QVBoxLayout(form);
    for (Field* field : {m_counts[2].field, m_counts[3].field, m_perHost}) {
        column->addWidget(field);
        connect(field->edit(), &QLineEdit::textEdited, this, [this, field] { commit(field); });
    }
    for (QCheckBox* box : {m_sequenceParallel, m_recompute, m_plain}) {
        box->setObjectName(box->text());
        column->addWidget(box);
    }
    connect(m_sequenceParallel, &QCheckBox::clicked, this, [this](bool on) {
        change("sequence parallelism", [=](TrainingRequest& request) { request.sequenceParallel = on; });
    });
    connect(m_recompute, &QCheckBox::clicked, this,
            [this](bool on) { change("recomputation", [=](TrainingRequest& request) { request.recompute = on; }); });
    connect(m_plain, &QCheckBox::clicked, this,
            [this](bool on) { change("the kernels", [=](TrainingRequest& request) { request.plainKernels = on; }); });
    auto* more = new QPushButton("More");
    more->setFixedHeight(30);
    setTone(more, "menu");
    more->setMenu(new QMenu(more));
    auto* action = new QWidgetAction(more);
    action->setDefaultWidget(form);
    more->menu()->addAction(action);
    return more;
}

void TrainingFields::chooseModel(int index)
{
    change("the model", [&](TrainingRequest& request) {
        if (index < std::ssize(presets()))
            request = presets()[index].example;
        else
            request = {.model = index == std::ssize(presets()) ? "7.5B" : ""};
    });
    refresh();
}

void TrainingFields::change(const QString& what, const std::function<void(TrainingRequest&)>& edit, bool typed)
{
    m_edited = nullptr;
    m_committing = true;
    m_document.choose(what, [&](Viewpoint& viewpoint) { edit(viewpoint.training); }, typed);
    m_committing = false;
}

void TrainingFields::commit(Field* edited)
{
    m_edited = edited;
    try {
        Viewpoint viewpoint = m_document.viewpoint();
        // An empty name would stand for the open model.
        if (const QString count = m_parameters->edit()->text().trimmed(); edited == m_parameters && !count.isEmpty())
            viewpoint.training.model = count.toStdString();
        viewpoint.training.degrees = m_degrees->text();
        for (const auto& [field, member] : m_counts)
            viewpoint.training.*member = numberIn(*field);
        // The text is rounded, so it is read only if the user wrote it.
        if (edited == m_memory)
            viewpoint.cluster.memory = parseBytes(m_memory->text()) / Cluster::gibibyte;
        viewpoint.cluster.devicesPerHost =
            std::min(limits::devices, numberIn(*m_perHost).value_or(Cluster().devicesPerHost));
        showNote({});
        m_committing = true;
        m_document.choose(
            "the " + edited->edit()->objectName().toLower(), [&](Viewpoint& shown) { shown = viewpoint; }, true);
        m_committing = false;
    } catch (const InputError& error) {
        showFailure(error.finding);
    }
}

void TrainingFields::refresh()
{
    if (m_committing)
        return;
    const Viewpoint& viewpoint = m_document.viewpoint();
    const TrainingRequest& request = viewpoint.training;
    const Preset* preset = findPreset(request.model);
    const int ofCount = static_cast<int>(presets().size());
    m_model->removeItem(ofCount + 1);
    if (m_document.source() || request.model.empty())
        m_model->addItem("The open model");
    const int other = request.model.empty() ? ofCount + 1 : ofCount;
    m_model->setCurrentIndex(preset != nullptr ? static_cast<int>(preset - presets().data()) : other);
    m_parameters->setVisible(m_model->currentIndex() == ofCount);
    m_parameters->setText(request.model);
    m_degrees->setText(request.degrees);
    for (const auto& [field, member] : m_counts)
        field->setText(request.*member ? std::to_string(*(request.*member)) : "");
    m_memory->setText(roundedBytes(viewpoint.cluster.memory * Cluster::gibibyte));
    m_perHost->setText(std::to_string(viewpoint.cluster.devicesPerHost));
    m_plain->setChecked(request.plainKernels);
    m_edited = nullptr;
}

void TrainingFields::showSetup(const TrainedModel& model, const Setup& setup)
{
    const bool isRun = model.run != nullptr;
    if (std::exchange(m_offersOwn, isRun) != isRun)
        m_zero->setChoices(isRun ? QStringList{"0", "1", "2", "3", "Its own"} : QStringList{"0", "1", "2", "3"});
    m_zero->setCurrent(static_cast<int>(setup.zero.value_or(ownSharding)));
    m_schedule->setCurrentIndex(static_cast<int>(setup.schedule.kind));
    m_sequenceParallel->setChecked(setup.sequenceParallel);
    m_recompute->setChecked(setup.recompute);
    m_degrees->edit()->setPlaceholderText(shown(degreesText(setup.degrees)));
    for (qsizetype at = 0;
         const Index value : {setup.schedule.microBatches, setup.sequence, setup.microBatchSize, setup.schedule.chunks})
        m_counts[at++].field->edit()->setPlaceholderText(QString::number(value));
    showNote(shown(assumptionsText(model, m_document.viewpoint().training, setup)));
}

void TrainingFields::showFailure(const Finding& finding, const QString& shownInstead)
{
    showError(sentenceOf(finding) + (shownInstead.isEmpty() ? "" : " The pictures still show " + shownInstead + '.'),
              m_edited);
}

} // namespace shardscope
