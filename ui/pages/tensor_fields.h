#pragma once

#include "core/notation/notation.h"
#include "ui/document/document.h"
#include "ui/widgets/field_row.h"

namespace shardscope {

/// Fields that together spell the shown tensor.
class TensorFields : public FieldRow {
public:
    /// Writes the shown tensor into the fields, unless the fields themselves have just changed it.
    void refresh();

protected:
    explicit TensorFields(Document& document);

    Document& document() const { return m_document; }
    /// Enter rewrites the fields from the shown tensor.
    Field* addTensorField(const QString& label, const QString& placeholder, int stretch);
    void commit(Field* edited) override;
    /// Runs `read`. If that throws an InputError, this field is marked as the wrong one.
    void blame(Field* field, const std::function<void()>& read);

    /// Gives the side the parsed layout, and the tensor whatever the text says about it.
    void adoptLayout(Side& side, TensorType& tensor, const ParsedLayout& parsed, const std::string& text);

    virtual void write(const ShownTensor& shownTensor) = 0;
    /// Throws InputError.
    virtual ShownTensor read(Field* edited) = 0;

private:
    Document& m_document;
    /// Sentences that say how the fields were read.
    QStringList m_notes;
    Field* m_blamed = nullptr;
    bool m_committing = false;
};

/// Mesh, tensor, split and optimizer shard of the side that the Layout page shows.
class LayoutFieldsRow : public TensorFields {
public:
    explicit LayoutFieldsRow(Document& document);

    /// As if the user had typed this layout.
    void enter(const Layout& layout);

private:
    void write(const ShownTensor& shownTensor) override;
    ShownTensor read(Field* edited) override;

    /// Renames the axes in the split after the user has renamed them in the mesh.
    void followMesh();

    Field* m_mesh;
    Field* m_tensor;
    Field* m_split;
    Field* m_optimizer;
    /// What write() put into the fields. A field that differs from it has been edited.
    LayoutFields m_written;
    /// The split's text names the axes of this mesh.
    Mesh m_named;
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
