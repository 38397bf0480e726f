#pragma once

#include "core/notation/notation.h"
#include "ui/document/document.h"
#include "ui/widgets/field.h"

#include <QBoxLayout>
#include <QLabel>

namespace shardscope {

/// A row of fields that together spell the document's subject. Each keystroke that leaves them valid edits it; a
/// mistake is named below them while the last good picture stays.
class TensorFields : public QWidget {
public:
    /// Shows the subject, unless the fields themselves have just changed it.
    void refresh();
    /// At the end of the row.
    void addControl(QWidget* control);

protected:
    explicit TensorFields(Document& document);

    Document& document() const { return m_document; }
    Field* addField(const QString& label, const QString& placeholder, int stretch);
    /// Runs `read`, and lays an InputError that it throws at this field's door.
    void blame(Field* field, const std::function<void()>& read);

    void adoptLayout(Side& side, TensorType& tensor, const ParsedLayout& parsed);

    virtual void write(const ShownTensor& shownTensor) = 0;
    /// Throws InputError.
    virtual ShownTensor read(Field* edited) = 0;

private:
    void commit(Field* edited);
    /// An error if a field is blamed, and otherwise a note.
    void showMessage(const QString& message);

    Document& m_document;
    QHBoxLayout* m_row;
    QLabel* m_error;
    QList<Field*> m_fields;
    /// On how the fields were read.
    QStringList m_notes;
    Field* m_blamed = nullptr;
    bool m_committing = false;
};

/// Mesh, tensor, split and optimizer shard of the side that the Layout page shows.
class LayoutFieldsRow : public TensorFields {
public:
    explicit LayoutFieldsRow(Document& document);

private:
    void write(const ShownTensor& shownTensor) override;
    ShownTensor read(Field* edited) override;

    Field* m_mesh;
    Field* m_tensor;
    Field* m_split;
    Field* m_optimizer;
    LayoutFields m_written;
};

/// Tensor, from and to.
class ChangeFieldsRow : public TensorFields {
public:
    explicit ChangeFieldsRow(Document& document);

private:
    void write(const ShownTensor& shownTensor) override;
    ShownTensor read(Field* edited) override;
    void swapSides();

    Field* m_tensor;
    Field* m_from;
    Field* m_to;
    std::array<std::string, 2> m_written;
};

} // namespace shardscope
