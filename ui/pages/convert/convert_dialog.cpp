#include "ui/pages/convert/convert_dialog.h"
#include "core/base/text.h"
#include "core/pairing/convert_advice.h"
#include "core/report/convert_report.h"
#include "core/report/finding_text.h"
#include "core/report/model_text.h"
#include "ui/text.h"
#include "ui/widgets/field.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/modal_work.h"
#include "ui/widgets/segments.h"
#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QClipboard>
#include <QDialog>
#include <QDir>
#include <QFileDialog>
#include <QProcess>
#include <QPushButton>

#include <cmath>
#include <fmt/format.h>

namespace shardscope {
namespace {

class WeightsDialog : public QDialog {
public:
    WeightsDialog(WeightsTask task, Document& document, QWidget* parent);

private:
    bool converts() const { return m_task == WeightsTask::Convert; }
    QPushButton* makeButton(const QString& text, const std::function<void()>& action);
    ConvertOptions options() const;
    std::vector<std::string> command() const;
    void browse();
    /// Shows what the present settings would do.
    void prepare();
    void start();
    void report(Facts facts, const CheckResult& result);

    WeightsTask m_task;
    Document& m_document;
    /// The dialog keeps to the models that it was opened for, even if the document reloads.
    std::shared_ptr<const ShardedModel> m_source;
    std::shared_ptr<const ShardedModel> m_target;
    std::shared_ptr<const ConvertPlan> m_plan;
    Field* m_folder;
    Segments* m_format = new Segments({"safetensors", ".ckpt"});
    QStringList m_typeNames{"As saved", "bf16", "f16", "f32"};
    Segments* m_type = new Segments(m_typeNames);
    QCheckBox* m_weightsOnly = new QCheckBox("Weights only");
    /// It appears when only errors that can be allowed stand in the way.
    QCheckBox* m_allow = new QCheckBox;
    CodeSet m_offeredCodes;
    Field* m_exclude = new Field("Exclude", "patterns, such as lm_head.*");
    Field* m_alpha = new Field("LoRA alpha", "such as 16");
    Inspector* m_report = new Inspector;
    QPushButton* m_start;
    QPushButton* m_open;
};

WeightsDialog::WeightsDialog(WeightsTask task, Document& document, QWidget* parent)
    : QDialog(parent)
    , m_task(task)
    , m_document(document)
    , m_source(document.source())
    , m_target(document.target())
    , m_folder(new Field(converts() ? "Write to this new folder" : "The converted weights", "a folder"))
    , m_start(makeButton(converts() ? "Convert" : "Verify", [this] { start(); }))
    , m_open(makeButton("Open the output", [this] {
        emit m_document.openRequested({options().folder});
        close();
    }))
{
    setWindowTitle(m_start->text());
    setObjectName(m_start->text() + " dialog");
    setAttribute(Qt::WA_DeleteOnClose);
    m_report->setMaximumWidth(QWIDGETSIZE_MAX);
    m_weightsOnly->setToolTip("Leave out optimizer state, gradients and counters");
    m_weightsOnly->setFixedHeight(30);
    m_start->setDefault(true);
    if (converts())
        m_folder->setText(
            std::filesystem::absolute(freeOutputFolder(*m_source, m_target.get())).lexically_normal().string());

    auto* where = new QHBoxLayout;
    where->addWidget(m_folder, 1);
    where->addWidget(makeButton("Browse…", [this] { browse(); }), 0, Qt::AlignBottom);
    auto* how = new QHBoxLayout;
    how->setSpacing(12);
    QWidget* format = labelled("Format", m_format);
    how->addWidget(format);
    how->addWidget(labelled("Type of the weights", m_type));
    how->addWidget(m_alpha);
    how->addWidget(m_exclude, 1);
    how->addWidget(m_weightsOnly, 0, Qt::AlignBottom);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(makeButton(
        "Copy command", [this] { QApplication::clipboard()->setText(QString::fromStdString(shellLine(command()))); }));
    buttons->addStretch();
    for (QPushButton* button : {m_open, makeButton("Close", [this] { close(); }), m_start})
        buttons->addWidget(button);
    auto* column = new QVBoxLayout(this);
    column->setSpacing(10);
    column->addLayout(where);
    column->addLayout(how);
    column->addWidget(m_report, 1);
    column->addWidget(m_allow);
    column->addLayout(buttons);
    m_allow->setObjectName("Allow");
    m_allow->hide();
    format->setVisible(converts() && outputFormOf(*m_target) != OutputForm::HuggingFace);
    m_alpha->setVisible(converts() && hasAdapter(*m_target));
    resize(760, 520);

    for (Field* field : {m_folder, m_alpha, m_exclude})
        connect(field->edit(), &QLineEdit::textChanged, this, &WeightsDialog::prepare);
    for (Segments* choice : {m_format, m_type})
        connect(choice, &Segments::chosen, this, &WeightsDialog::prepare);
    for (QCheckBox* box : {m_weightsOnly, m_allow})
        connect(box, &QCheckBox::clicked, this, &WeightsDialog::prepare);
    m_folder->edit()->setFocus();
    prepare();
}

QPushButton* WeightsDialog::makeButton(const QString& text, const std::function<void()>& action)
{
    auto* button = new QPushButton(text);
    button->setObjectName(text);
    button->setAutoDefault(false);
    button->setFixedHeight(30);
    connect(button, &QPushButton::clicked, this, action);
    return button;
}

ConvertOptions WeightsDialog::options() const
{
    QString folder = m_folder->edit()->text().trimmed();
    if (folder.startsWith("~/"))
        folder.replace(0, 1, QDir::homePath());
    ConvertOptions chosen{.folder = corePath(folder),
                          .container = m_format->current() == 1 ? Container::Ckpt : Container::Safetensors,
                          .dtype = findDType(m_typeNames[m_type->current()].toStdString()),
                          .filter = {.weightsOnly = m_weightsOnly->isChecked()},
                          .allowed = m_allow->isChecked() ? m_offeredCodes : CodeSet()};
    if (const double alpha = m_alpha->edit()->text().toDouble(); alpha > 0 && std::isfinite(alpha))
        chosen.adapter.alpha = alpha;
    for (const QString& pattern : QProcess::splitCommand(m_exclude->edit()->text().replace(',', ' ')))
        chosen.filter.globs.push_back(pattern.toStdString());
    return chosen;
}

std::vector<std::string> WeightsDialog::command() const
{
    const ConvertOptions chosen = options();
    std::vector<std::string> words{"shardscope", converts() ? "convert" : "verify"};
    words.insert(words.end(), m_source->arguments.begin(), m_source->arguments.end());
    words.insert(words.end(),
                 {"--target", m_target->path.string(), converts() ? "-o" : "--target-weights", chosen.folder.string()});
    if (chosen.container == Container::Ckpt)
        words.insert(words.end(), {"--format", "ckpt"});
    if (chosen.dtype)
        words.insert(words.end(), {"--dtype", std::string(chosen.dtype->name)});
    if (chosen.adapter.alpha)
        words.insert(words.end(), {"--lora-alpha", fmt::to_string(*chosen.adapter.alpha)});
    if (chosen.filter.weightsOnly)
        words.emplace_back("--weights-only");
    for (const std::string& pattern : chosen.filter.globs)
        words.insert(words.end(), {"--exclude", pattern});
    for (const std::string& code : chosen.allowed)
        words.insert(words.end(), {"--allow", code});
    return words;
}

void WeightsDialog::browse()
{
    const QString folder =
        QFileDialog::getExistingDirectory(this, windowTitle(), qtPath(options().folder.parent_path()));
    // The file dialog offers only folders that exist. A conversion needs a new one, unless that folder is empty.
    if (!folder.isEmpty())
        m_folder->edit()->setText(converts() && !QDir(folder).isEmpty() ? folder + "/converted" : folder);
}

void WeightsDialog::report(Facts facts, const CheckResult& result)
{
    addResult(facts, result);
    m_report->setFacts(std::move(facts));
    if (!hasErrors(result.findings))
        return;
    // The user allows the errors that are shown, so a new error clears the box.
    m_offeredCodes = allowedCodesIn(result.findings);
    for (const Finding& finding : result.findings) {
        if (finding.severity == Severity::Error)
            m_offeredCodes.insert(finding.code);
    }
    m_allow->setChecked(false);
    m_allow->setText(QString::fromStdString("Go on, although the result may be wrong: "
                                            + someOf(std::vector(m_offeredCodes.begin(), m_offeredCodes.end()))));
    m_allow->setVisible(std::ranges::all_of(m_offeredCodes, canBeAllowed));
}

void WeightsDialog::prepare()
{
    m_plan.reset();
    m_open->hide();
    m_start->setEnabled(false);
    m_document.jobs().drop(Lane::ConvertPlan);
    Facts inputs{.title = converts() ? "Conversion" : "Verification"};
    inputs.value("Source", inputsText(*m_source)).value("Target", inputsText(*m_target));
    if (!m_source->checkpoint && !m_source->checkpointError)
        return report(inputs.warning("The source has no weights. Choose File ▸ Attach weights, and then try again."),
                      {});
    if (options().folder.empty())
        return report(inputs.paragraph(converts() ? "Type the name of a new folder above."
                                                  : "Choose the folder of converted weights above. Every value in it "
                                                    "will be compared with the source."),
                      {});
    if (!converts()) {
        m_start->setEnabled(true);
        return report(
            inputs.paragraph(
                "Every value in the folder will be compared with the source, bit for bit. No file is changed."),
            {});
    }
    const auto work = [source = m_source, target = m_target, chosen = options()](const Progress& progress) {
        return makeLarge<ConvertPlan>(planConversion(source, *target, chosen, progress));
    };
    const auto done = [this](const auto& plan) {
        m_plan = plan;
        m_start->setEnabled(!hasErrors(plan->result.findings));
        report(convertSummary(*plan), plan->result);
    };
    m_document.jobs().run(Lane::ConvertPlan, this, work, done,
                          [this, inputs](const Finding& finding) { report(inputs, {{finding}}); });
}

void WeightsDialog::start()
{
    const ConvertOptions chosen = options();
    std::string verdict;
    CheckResult result;
    try {
        runModally(this, [&](const Progress& progress) {
            if (converts()) {
                const ConvertOutcome outcome = runConversion(*m_plan, progress);
                verdict = convertVerdict(*m_plan, outcome);
                result = outcome.result;
                return;
            }
            ShardedModel target = *m_target;
            const Verification done =
                verifyOutput(*m_source, target, chosen.folder, {chosen.filter, chosen.dtype, chosen.allowed}, progress);
            verdict = verifyVerdict(done);
            result = done.result;
        });
    } catch (const Cancelled&) {
        return report(
            Facts{.title = "Cancelled"}.paragraph(converts() ? "Nothing was written." : "Nothing is verified."), {});
    } catch (const std::exception& error) {
        result.findings = {findingOf(error)};
        verdict = converts() ? "Nothing was written." : "Nothing is verified.";
    }
    const bool sound = !hasErrors(result.findings);
    Facts facts{.title = sound ? "✓ Verified" : "Not verified"};
    if (converts())
        facts.title = sound ? "✓ Converted" : "Not converted";
    facts.paragraph(verdict);
    if (const std::string allowed = allowedText(result.findings); !allowed.empty())
        facts.warning(allowed);
    if (converts() && sound) {
        std::ranges::copy(convertSummary(*m_plan).items, std::back_inserter(facts.items));
        m_start->setEnabled(false);
        m_open->show();
    }
    report(facts, result);
}

} // namespace

void openWeightsDialog(WeightsTask task, Document& document, QWidget* parent)
{
    (new WeightsDialog(task, document, parent))->open();
}

} // namespace shardscope
