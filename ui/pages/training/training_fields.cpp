#include "ui/pages/training/training_fields.h"

#include "core/report/training_report.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QMenu>
#include <QPushButton>
#include <QRegularExpression>
#include <QWidgetAction>

namespace shardscope {
namespace {

/// The choice after ZeRO 3.
constexpr int ownSharding = 4;

enum RecomputationChoice : std::uint8_t { RecomputeNothing, RecomputeSelectively, RecomputeAll };

/// None for an empty field. Throws InputError.
std::optional<Index> numberIn(const Field& field, Index least = 1)
{
    bool isNumber = false;
    const QString text = field.edit()->text().trimmed();
    const Index number = text.toLongLong(&isNumber);
    if (!text.isEmpty() && (!isNumber || number < least))
        throw InputError("step-invalid", field.edit()->objectName().toStdString() + " must be a whole number from "
                                             + std::to_string(least) + " up");
    return isNumber ? std::optional(number) : std::nullopt;
}

/// Throws InputError.
double rateIn(const Field& field, double Cluster::* member)
{
    bool isNumber = false;
    const double rate = field.edit()->text().trimmed().toDouble(&isNumber);
    const double least = std::ranges::find(clusterRates, member, &ClusterRate::member)->least;
    if (!isNumber || !(rate >= least && rate <= 1e9))
        throw InputError(
            "step-invalid",
            QString("\"%1\" must be a number from %2 up").arg(field.edit()->objectName()).arg(least).toStdString());
    return rate;
}

} // namespace

TrainingFields::TrainingFields(Document& document, Subject subject)
    : m_document(document)
{
    fillChoices();
    m_zero->setFixedHeight(30);
    addControl(labelled("Model", m_model), 15);
    m_parameters = addField("Parameters", "7.5B", 7);
    addSteppers();
    addControl(labelled("ZeRO", m_zero));
    allowBreak();
    const bool ofLayer = subject == Subject::Layer;
    m_counts = {
        {ofLayer ? new Field("Micro-batches", {}) : addField("Micro-batches", {}, 7), &TrainingRequest::microBatches},
        {addField("Sequence", {}, 7), &TrainingRequest::sequence},
        {new Field("Sequences in a micro-batch", {}), &TrainingRequest::microBatchSize},
        {new Field("Chunks of each stage", {}), &TrainingRequest::chunks},
        {new Field("Pieces of a sequence", {}), &TrainingRequest::sequencePieces},
        {new Field("Recomputed layers of a stage", {}), &TrainingRequest::recomputedLayers},
        {new Field("Rank of LoRA", {}), &TrainingRequest::lora}};
    m_sequenceParallel->setObjectName(m_sequenceParallel->text());
    if (ofLayer) {
        m_sequenceParallel->setFixedHeight(30);
        addControl(labelled("", m_sequenceParallel));
        addControl(labelled("Recompute", m_recomputation), 10);
    } else {
        addControl(labelled("Trainer", m_trainer), 11);
    }
    addControl(labelled("Device", m_device), 11);
    m_memory = ofLayer ? new Field("Memory", "64 GiB") : addField("Memory", "64 GiB", 8);
    addControl(makeMore(subject));
    wire();
}

void TrainingFields::fillChoices()
{
    for (const Preset& preset : presets())
        m_model->addItem(shown(preset.title));
    m_model->addItem("A number of parameters");
    m_model->setMaxVisibleItems(20);
    for (const std::string_view title : scheduleTitles)
        m_schedule->addItem(shown(title));
    m_trainer->addItem("Unknown");
    for (const Habits& habits : trainerHabits())
        m_trainer->addItem(shown(habits.title));
    m_trainer->setToolTip("Trainers differ in what they keep. For an unknown one, the upper figure covers them all");
    for (const Device& device : knownDevices())
        m_device->addItem(shown(device.title));
    m_device->setPlaceholderText("Own rates");
    m_device->setToolTip("To type your own rates, open More");
    m_recomputation->addItems({"Nothing", "Selectively", "Every layer"});
    m_recomputation->setPlaceholderText("Some layers or parts");
    for (const auto& [box, name] : {std::pair(m_model, "Model"),
                                    {m_schedule, "Schedule"},
                                    {m_trainer, "Trainer"},
                                    {m_device, "Device"},
                                    {m_recomputation, "Recompute"}}) {
        box->setObjectName(name);
        box->setAccessibleName(name);
        box->setFixedHeight(box == m_schedule ? 26 : 30);
        box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        box->setMinimumContentsLength(box == m_schedule ? 7 : 4);
    }
}

void TrainingFields::addSteppers()
{
    for (const auto& [name, member] : {std::pair("dp", &Degrees::dp),
                                       {"cp", &Degrees::cp},
                                       {"tp", &Degrees::tp},
                                       {"pp", &Degrees::pp},
                                       {"ep", &Degrees::ep}}) {
        auto* stepper = new Stepper(name, limits::devices);
        m_steppers.append({stepper, member});
        addControl(labelled(name, stepper), member == &Degrees::dp ? 6 : 5);
        connect(stepper, &QSpinBox::valueChanged, this,
                [this, stepper](int degree) { stepDegree(stepper->objectName(), degree); });
    }
}

QWidget* TrainingFields::makeMore(Subject subject)
{
    m_degrees->setToolTip("Such as dp=2, tp=8, pp=4. Here you can also give etp, and replicas for HSDP");
    m_rates = {{new Field("Products, TFLOP/s", {}), &Cluster::compute},
               {new Field("Memory, GB/s", {}), &Cluster::memorySpeed},
               {new Field("Within a host, GB/s", {}), &Cluster::hostSpeed},
               {new Field("Between hosts, GB/s", {}), &Cluster::networkSpeed},
               {new Field("Latency, µs", {}), &Cluster::latency}};
    auto* form = new QWidget;
    auto* grid = new QGridLayout(form);
    const auto add = [&](Field* field, int row, int column, int columns = 1) {
        grid->addWidget(field, row, column, 1, columns);
        connect(field->edit(), &QLineEdit::textEdited, this, [this, field] { commit(field); });
    };
    add(m_degrees, 0, 0, 2);
    for (int at = 0; at < 4; ++at)
        add(m_counts[at < 3 ? at + 2 : 6].field, 1 + at / 2, at % 2);
    auto* boxes = new QVBoxLayout;
    if (subject == Subject::Layer) {
        add(m_counts[0].field, 3, 0);
        add(m_memory, 6, 3);
        grid->addWidget(labelled("Schedule", m_schedule), 6, 0);
        grid->addWidget(labelled("Trainer", m_trainer), 6, 1);
    } else {
        grid->addWidget(labelled("Recompute", m_recomputation), 3, 0);
        boxes->addWidget(m_sequenceParallel);
    }
    add(m_counts[5].field, 3, 1);
    for (QCheckBox* box : {m_plain, m_ends}) {
        box->setObjectName(box->text());
        boxes->addWidget(box);
    }
    grid->addLayout(boxes, 4, 0, 2, 2);
    grid->setColumnMinimumWidth(2, 12);
    add(m_perHost, 0, 3);
    for (int row = 1; const Rate& rate : m_rates)
        add(rate.field, row++, 3);

    auto* more = new QPushButton("More");
    more->setFixedHeight(30);
    setTone(more, "menu");
    more->setMenu(new QMenu(more));
    auto* action = new QWidgetAction(more);
    action->setDefaultWidget(form);
    more->menu()->addAction(action);
    return more;
}

void TrainingFields::wire()
{
    connect(m_model, &QComboBox::activated, this, &TrainingFields::chooseModel);
    connect(m_device, &QComboBox::activated, this, &TrainingFields::chooseDevice);
    connect(m_recomputation, &QComboBox::activated, this, &TrainingFields::chooseRecomputation);
    connect(m_zero, &Segments::chosen, this, [this](int index) {
        change("the ZeRO stage", [&](TrainingRequest& request) {
            request.zero = index == ownSharding ? std::nullopt : std::optional<Index>(index);
        });
    });
    connect(m_trainer, &QComboBox::activated, this, [this](int index) {
        change("the trainer",
               [&](TrainingRequest& request) { request.trainer = index > 0 ? trainerHabits()[index - 1].name : ""; });
    });
    connect(m_schedule, &QComboBox::activated, this, [this](int index) {
        change("the schedule", [&](TrainingRequest& request) {
            request.schedule = static_cast<ScheduleKind>(index);
            request.chunks = Schedule{*request.schedule}.interleaves() ? request.chunks : std::nullopt;
        });
        refresh();
    });
    connect(m_sequenceParallel, &QCheckBox::clicked, this, [this](bool on) {
        change("sequence parallelism", [=](TrainingRequest& request) { request.sequenceParallel = on; });
    });
    connect(m_ends, &QCheckBox::clicked, this,
            [this](bool on) { change("the stages", [=](TrainingRequest& request) { request.endsAreLayers = on; }); });
    connect(m_plain, &QCheckBox::clicked, this,
            [this](bool on) { change("the kernels", [=](TrainingRequest& request) { request.plainKernels = on; }); });
}

void TrainingFields::stepDegree(const QString& name, int degree)
{
    QString text;
    for (const auto& [stepper, member] : m_steppers) {
        const bool isNamed =
            stepper->objectName() == name
            || m_degrees->edit()->text().contains(QRegularExpression("\\b" + stepper->objectName() + "\\b"));
        if (stepper->value() > 1 || isNamed || (member != &Degrees::cp && member != &Degrees::ep))
            text += QString("%1%2=%3")
                        .arg(text.isEmpty() ? "" : ", ", stepper->objectName())
                        .arg(stepper->objectName() == name ? degree : stepper->value());
    }
    // What has no stepper stays as it was typed.
    static const QRegularExpression others(R"(\b(etp|replicas|interleave|vpp)\s*=\s*\d+)",
                                           QRegularExpression::CaseInsensitiveOption);
    for (const QRegularExpressionMatch& match : others.globalMatch(m_degrees->edit()->text()))
        text += ", " + match.captured();
    change("the degrees", [&](TrainingRequest& request) { request.degrees = text.toStdString(); });
    refresh();
}

void TrainingFields::chooseDevice(int index)
{
    m_document.choose("the device", [&](Viewpoint& viewpoint) {
        viewpoint.cluster = knownDevices()[index].cluster;
        viewpoint.cluster.memory = std::min(viewpoint.cluster.memory, m_memoryLimit.value_or(viewpoint.cluster.memory));
    });
}

void TrainingFields::chooseRecomputation(int index)
{
    change("recomputation", [=](TrainingRequest& request) {
        request.recompute = index == RecomputeAll;
        request.selectiveRecompute = index == RecomputeSelectively;
        request.recomputedLayers.reset();
    });
    refresh();
}

void TrainingFields::chooseModel(int index)
{
    change("the model", [&](TrainingRequest& request) {
        const std::string trainer = request.trainer;
        if (index < std::ssize(presets()))
            request = presets()[index].example;
        else
            request = {.model = index == std::ssize(presets()) ? "7.5B" : ""};
        request.trainer = request.model.empty() ? "" : trainer;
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
            viewpoint.training.*member = numberIn(
                *field, member == &TrainingRequest::lora || member == &TrainingRequest::recomputedLayers ? 0 : 1);
        for (const auto& [field, member] : m_rates) {
            if (field == edited)
                viewpoint.cluster.*member = rateIn(*field, member);
        }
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
        showDevice();
    } catch (const InputError& error) {
        showFailure(error.finding);
    }
}

void TrainingFields::showDevice()
{
    const Device* device = deviceOf(m_document.viewpoint().cluster);
    m_device->setCurrentIndex(device != nullptr ? static_cast<int>(device - knownDevices().data()) : -1);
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
    for (const auto& [field, member] : m_rates)
        field->setText(QString::number(viewpoint.cluster.*member).toStdString());
    showDevice();
    m_plain->setChecked(request.plainKernels);
    m_ends->setChecked(request.endsAreLayers.value_or(false));
    m_edited = nullptr;
}

void TrainingFields::showSetup(const TrainedModel& model, const Setup& setup)
{
    const bool isRun = model.run && setup.followsJob;
    if (std::exchange(m_offersOwn, isRun) != isRun)
        m_zero->setChoices(isRun ? QStringList{"0", "1", "2", "3", "Its own"} : QStringList{"0", "1", "2", "3"});
    m_zero->setCurrent(static_cast<int>(setup.zero.value_or(ownSharding)));
    m_schedule->setCurrentIndex(static_cast<int>(setup.schedule.kind));
    m_sequenceParallel->setChecked(setup.sequenceParallel);
    const Habits* trainer = setup.followsJob ? findHabits("mindformers") : setup.habits;
    m_trainer->setCurrentIndex(trainer == &paperHabits() ? 0 : static_cast<int>(trainer - trainerHabits().data()) + 1);
    const RecomputationChoice partial = setup.selective ? RecomputeSelectively : RecomputeNothing;
    const bool isOther = setup.recompute ? !setup.recomputation.layers.empty() : !setup.recomputation.parts.empty();
    const int recomputation = setup.recompute ? RecomputeAll : partial;
    m_recomputation->setCurrentIndex(isOther ? -1 : recomputation);
    m_memoryLimit =
        model.job.memoryLimit ? std::optional(real(*model.job.memoryLimit) / Cluster::gibibyte) : std::nullopt;
    for (const auto& [stepper, member] : m_steppers) {
        const QSignalBlocker quiet(stepper);
        stepper->setValue(static_cast<int>(setup.degrees.*member));
        if (member == &Degrees::tp)
            stepper->setWhole(model[model[Setting::KvHeads] > 0 ? Setting::KvHeads : Setting::Heads]);
        if (member == &Degrees::ep) {
            stepper->setWhole(model[Setting::Experts]);
            stepper->parentWidget()->setVisible(model.hasExperts || setup.degrees.ep > 1);
        }
    }
    m_degrees->edit()->setPlaceholderText(shown(degreesText(model, setup)));
    for (qsizetype at = 0;
         const Index value :
         {setup.schedule.microBatches, setup.sequence, setup.microBatchSize, setup.schedule.chunks,
          setup.schedule.pieces, setup.recomputedLayers(0, ceilDiv(std::ssize(model.layers), setup.degrees.pp)),
          setup.adapters ? setup.adapters->rank : 0})
        m_counts[at++].field->edit()->setPlaceholderText(QString::number(value));
    showNote(shown(assumptionsText(model, m_document.viewpoint().training, setup)));
}

void TrainingFields::showFailure(const Finding& finding, const QString& shownInstead)
{
    showError(sentenceOf(finding) + (shownInstead.isEmpty() ? "" : " The pictures still show " + shownInstead + '.'),
              m_edited);
}

} // namespace shardscope
