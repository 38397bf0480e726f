#pragma once

#include "core/training/setup.h"
#include "ui/document/document.h"
#include "ui/widgets/field_row.h"
#include "ui/widgets/segments.h"

#include <QCheckBox>
#include <QComboBox>

namespace shardscope {

/// The model, the degrees and the settings of a step. An empty field shows the value that is used instead.
class TrainingFields : public FieldRow {
public:
    explicit TrainingFields(Document& document);

    /// Shows the document's request, unless the fields themselves have just changed it.
    void refresh();
    /// Shows what the request came to.
    void showSetup(const TrainedModel& model, const Setup& setup);
    /// `shownInstead` names the job that the pictures still show, if any.
    void showFailure(const Finding& finding, const QString& shownInstead = {});
    /// The field through which the request was changed last, or null.
    const Field* editedField() const { return m_edited; }

private:
    /// A field for one of the request's numbers.
    struct Count {
        Field* field;
        std::optional<Index> TrainingRequest::* member;
    };

    QWidget* makeMore();
    void commit(Field* edited) override;
    /// `what` and `typed` are as in Document::choose().
    void change(const QString& what, const std::function<void(TrainingRequest&)>& edit, bool typed = false);
    void chooseModel(int index);

    Document& m_document;
    QComboBox* m_model = new QComboBox;
    Segments* m_zero = new Segments({"0", "1", "2", "3"});
    QComboBox* m_schedule = new QComboBox;
    QCheckBox* m_sequenceParallel = new QCheckBox("Sequence parallel");
    QCheckBox* m_recompute = new QCheckBox("Recompute each layer");
    QCheckBox* m_plain = new QCheckBox("Plain kernels, as in transformers");
    Field* m_parameters = nullptr;
    Field* m_degrees = nullptr;
    Field* m_memory = nullptr;
    Field* m_perHost = new Field("Devices per host", "8");
    /// Micro-batches, sequence length, micro-batch size and chunks.
    QList<Count> m_counts;
    Field* m_edited = nullptr;
    bool m_committing = false;
    bool m_offersOwn = false;
};

} // namespace shardscope
