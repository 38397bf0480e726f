#pragma once

#include "ui/document/document.h"
#include "ui/widgets/field_row.h"

#include <QComboBox>

namespace shardscope {

/// The product, its mesh and its sizes, and the examples to start from.
class ProductFields : public FieldRow {
public:
    explicit ProductFields(Document& document);

    /// Shows the document's product.
    void refresh();
    /// As if the user had typed this product.
    void enter(const std::string& expression);

private:
    void commit(Field* edited) override;
    /// Shows the notes on the fields, or their error. Returns whether they are valid.
    bool check();
    ProductText text() const { return {m_product->text(), m_mesh->text(), m_sizes->text()}; }

    Document& m_document;
    Field* m_product;
    Field* m_mesh;
    Field* m_sizes;
    QComboBox* m_examples = new QComboBox;
};

} // namespace shardscope
