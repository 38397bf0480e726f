#include "ui/pages/multiply/product_fields.h"

#include "ui/text.h"
#include "ui/theme.h"

#include <algorithm>

namespace shardscope {

ProductFields::ProductFields(Document& document)
    : m_document(document)
    , m_product(addField("Product", "A[I_x, J] * B[J, K] -> C[I_x, K]", 22))
    , m_mesh(addField("Mesh", "x=4", 6))
    , m_sizes(addField("Sizes", "I=8, J=8, K=8", 9))
{
    m_product->setToolTip(
        "A subscript names the mesh axes that split an index: I_x, I_xy or I_{dp,tp}.\n"
        "End with \"-> C\" to have the result's split derived. Go on with \"* W[…] -> …\" to chain a second product.");
    m_examples->setObjectName("Example");
    m_examples->setAccessibleName("Example");
    m_examples->setPlaceholderText("Your own");
    m_examples->setFixedHeight(30);
    for (const ProductExample& example : productExamples())
        m_examples->addItem(shown(example.title));
    addControl(labelled("Example", m_examples));
    connect(m_examples, &QComboBox::activated, this, [this](int index) {
        m_document.choose("an example",
                          [=](Viewpoint& viewpoint) { viewpoint.product = productExamples()[index].text; });
        refresh();
    });
}

void ProductFields::refresh()
{
    const ProductText& product = m_document.viewpoint().product;
    m_product->setText(product.expression);
    m_mesh->setText(product.mesh);
    m_sizes->setText(product.sizes);
    const auto example = std::ranges::find(productExamples(), product, &ProductExample::text);
    m_examples->setCurrentIndex(
        example == productExamples().end() ? -1 : static_cast<int>(example - productExamples().begin()));
    check();
}

void ProductFields::enter(const std::string& expression)
{
    m_product->setText(expression);
    commit(m_product);
}

bool ProductFields::check()
{
    try {
        QStringList notes;
        std::ranges::transform(parseProduct(text()).notes, std::back_inserter(notes), shown);
        showNote(notes.join(' '));
        return true;
    } catch (const InputError& error) {
        const auto* inText = dynamic_cast<const ParseError*>(&error);
        const std::string field = inText != nullptr ? inText->field : "";
        const QMap<std::string_view, Field*> fields{{"mesh", m_mesh}, {"sizes", m_sizes}};
        showError(sentenceOf(error.finding), fields.value(field, m_product));
        return false;
    }
}

void ProductFields::commit(Field* edited)
{
    try {
        const ProductText& last = m_document.viewpoint().product;
        if (edited == m_mesh && m_product->text() == last.expression)
            m_product->setText(withRenamedAxes(last.expression, parseMesh(last.mesh), parseMesh(m_mesh->text())));
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): check() names the mistake
    }
    if (check())
        m_document.editProduct(text(), edited->edit()->objectName().toLower());
}

} // namespace shardscope
