#pragma once

#include "core/training/setup.h"
#include "ui/document/document.h"
#include "ui/widgets/field_row.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/stepper.h"

#include <QCheckBox>
#include <QComboBox>

namespace shardscope {

/// The model, the degrees, the devices and the settings of a step. An empty field shows the value that is used instead.
class TrainingFields : public FieldRow {
public:
    /// The fields that matter most to the subject stand in the row, and the others are under More.
    enum class Subject : std::uint8_t { Step, Layer };

    TrainingFields(Document& document, Subject subject);

    /// Shows the document's request, unless the fields themselves have just changed it.
    void refresh();
    /// Shows what the request came to.
    void showSetup(const TrainedModel& model, const Setup& setup);
    /// `shownInstead` names the job that the pictures still show, if any.
    void showFailure(const Finding& finding, const QString& shownInstead = {});
    /// The field through which the request was changed last, or null.
    const Field* editedField() const { return m_edited; }
    /// It belongs beside the timeline, so the page places it.
    QComboBox* schedule() const { return m_schedule; }

private:
    /// A field for one of the request's numbers.
    struct Count {
        Field* field;
        std::optional<Index> TrainingRequest::* member;
    };
    struct Rate {
        Field* field;
        double Cluster::* member;
    };
    struct Degree {
        Stepper* stepper;
        Index Degrees::* member;
    };

    void fillChoices();
    void addSteppers();
    QWidget* makeMore(Subject subject);
    void wire();
    void commit(Field* edited) override;
    /// `what` and `typed` are as in Document::choose().
    void change(const QString& what, const std::function<void(TrainingRequest&)>& edit, bool typed = false);
    void chooseModel(int index);
    void chooseDevice(int index);
    void chooseRecomputation(int index);
    void stepDegree(const QString& name, int degree);
    void showDevice();

    Document& m_document;
    QComboBox* m_model = new QComboBox;
    Segments* m_zero = new Segments({"0", "1", "2", "3"});
    QComboBox* m_schedule = new QComboBox;
    QComboBox* m_trainer = new QComboBox;
    QComboBox* m_device = new QComboBox;
    QComboBox* m_recomputation = new QComboBox;
    QCheckBox* m_sequenceParallel = new QCheckBox("Sequence parallel");
    QCheckBox* m_plain = new QCheckBox("Plain kernels, as in transformers");
    QCheckBox* m_ends = new QCheckBox("The embedding and the head count as layers");
    Field* m_parameters = nullptr;
    Field* m_degrees = new Field("Degrees", "dp=1, tp=1, pp=1");
    Field* m_memory = nullptr;
    Field* m_perHost = new Field("Devices per host", "8");
    QList<Degree> m_steppers;
    /// Micro-batches, sequence length, micro-batch size, chunks, pieces, recomputed layers and LoRA's rank.
    QList<Count> m_counts;
    QList<Rate> m_rates;
    /// The memory that the model's job may use, in GiB.
    std::optional<double> m_memoryLimit;
    Field* m_edited = nullptr;
    bool m_committing = false;
    bool m_offersOwn = false;
};

} // namespace shardscope
