#include "ui/pages/tensor_fields.h"

#include "core/base/text.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QRegularExpression>
#include <QToolButton>

namespace shardscope {
namespace {

/// The subject with another tensor type. A parameter goes back to its files for that, since a shape regroups a
/// flattened map.
ShownTensor withTensor(const Document& document, const TensorType& tensor)
{
    ShownTensor shownTensor = document.shownTensor();
    const bool fromFile =
        shownTensor.source.written && document.source() && document.source()->find(shownTensor.name) != nullptr;
    if (fromFile && tensor.shape && tensor.shape != shownTensor.tensor.shape && !shownTensor.source.layouts.empty()
        && std::ssize(*tensor.shape) < shownTensor.source.layouts.front().tensorRank()) {
        try {
            shownTensor = shownTensorOf(*document.source(), document.target().get(), shownTensor.name, tensor.shape);
        } catch (const InputError&) {
            shownTensor = document.shownTensor(); // the layout may be about to change too
        }
    }
    shownTensor.tensor = tensor;
    return shownTensor;
}

void requireFit(const Side& side, const std::optional<Shape>& shape)
{
    for (const Layout& layout : side.layouts) [[maybe_unused]]
        const Sharding fits(layout, shape ? *shape : layout.smallestShape());
}

std::string textOf(const Side& side)
{
    if (!side.layouts.empty())
        return layoutText(side.layouts.front());
    return side.written
               ? "dev_matrix=" + listText(side.written->devMatrix) + " tensor_map=" + side.written->tensorMapText()
               : "";
}

} // namespace

TensorFields::TensorFields(Document& document)
    : m_document(document)
    , m_row(new QHBoxLayout)
    , m_error(plainLabel({}, Font::Label, "error"))
{
    m_error->setObjectName("Field error");
    m_error->setWordWrap(true);
    m_error->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_error->hide();
    m_row->setSpacing(8);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(4);
    column->addLayout(m_row);
    column->addWidget(m_error);
}

Field* TensorFields::addField(const QString& label, const QString& placeholder, int stretch)
{
    auto* field = new Field(label, placeholder);
    m_fields << field;
    m_row->addWidget(field, stretch);
    connect(field->edit(), &QLineEdit::textEdited, this, [this, field] { commit(field); });
    // What was pasted whole is spread over the fields once the user is done with it.
    connect(field->edit(), &QLineEdit::returnPressed, this, [this] {
        if (m_blamed == nullptr)
            refresh();
    });
    return field;
}

void TensorFields::addControl(QWidget* control)
{
    m_row->addWidget(control, 0, Qt::AlignBottom);
}

void TensorFields::blame(Field* field, const std::function<void()>& read)
{
    m_blamed = field;
    read();
}

void TensorFields::adoptLayout(Side& side, TensorType& tensor, const ParsedLayout& parsed)
{
    side = side.replacedBy(parsed.layout);
    tensor.shape = parsed.tensor.shape ? parsed.tensor.shape : tensor.shape;
    tensor.dtype = parsed.tensor.dtype ? parsed.tensor.dtype : tensor.dtype;
    for (const std::string& note : parsed.notes)
        m_notes << shown(note);
}

void TensorFields::refresh()
{
    if (m_committing)
        return;
    write(m_document.shownTensor());
    m_blamed = nullptr;
    showMessage({});
}

void TensorFields::commit(Field* edited)
{
    try {
        m_blamed = edited;
        m_notes.clear();
        ShownTensor shownTensor = read(edited);
        m_blamed = nullptr;
        showMessage(m_notes.join(' '));
        m_committing = true;
        m_document.edit(std::move(shownTensor), edited->edit()->objectName().toLower());
        m_committing = false;
    } catch (const InputError& error) {
        showMessage(sentenceOf(error.finding));
    }
}

void TensorFields::showMessage(const QString& message)
{
    setTone(m_error, m_blamed != nullptr ? "error" : "muted");
    m_error->setText(message);
    m_error->setVisible(!message.isEmpty());
    for (Field* field : m_fields)
        field->setInvalid(field == m_blamed);
}

LayoutFieldsRow::LayoutFieldsRow(Document& document)
    : TensorFields(document)
    , m_mesh(addField("Mesh", "dp=2, tp=4", 10))
    , m_tensor(addField("Tensor", "shape unknown", 11))
    , m_split(addField("Split", "(tp, None)", 10))
    , m_optimizer(addField("Optimizer shard", "none", 6))
{
    m_tensor->setToolTip("An element type and a shape, such as bf16[8192, 4096]");
    m_split->setToolTip("For each dimension, the mesh axes that split it. You can also paste a MindSpore, JAX, HLO, "
                        "Shardy or DTensor layout.");
    m_optimizer->setToolTip(
        "Optimizer sharding cuts dimension 0 again, over the replicas. Give a number of replicas, an axis, or \"all\"");
}

void LayoutFieldsRow::write(const ShownTensor& shownTensor)
{
    const bool target = showsTarget(shownTensor, document().viewpoint());
    const Side& side = target ? shownTensor.target : shownTensor.source;
    m_written = side.layouts.empty() ? LayoutFields{.split = textOf(side)} : fieldsOf(side.layouts.front());
    m_mesh->setText(m_written.mesh);
    m_split->setText(m_written.split);
    m_optimizer->setText(m_written.optimizer);
    m_tensor->setText(tensorTypeText(
        {shownTensor.tensor.dtype, target && shownTensor.toShape ? shownTensor.toShape : shownTensor.tensor.shape}));
}

ShownTensor LayoutFieldsRow::read(Field* edited)
{
    TensorType tensor;
    blame(m_tensor, [&] { tensor = parseTensorType(m_tensor->text()); });
    ShownTensor shownTensor = withTensor(document(), tensor);
    const bool target = showsTarget(shownTensor, document().viewpoint());
    Side& side = target ? shownTensor.target : shownTensor.source;
    const LayoutFields fields{m_mesh->text(), m_split->text(), m_optimizer->text()};
    try {
        // Untouched fields leave the file's own layout in place, in all its stages.
        if (fields != m_written || !side.written)
            blame(edited, [&] { adoptLayout(side, shownTensor.tensor, parseFields(fields, tensor)); });
    } catch (const ParseError& error) {
        blame(error.field == "mesh" ? m_mesh : error.field == "optimizer" ? m_optimizer : m_split, [] { throw; });
    }
    blame(edited, [&] { requireFit(side, shownTensor.tensor.shape); });
    if (target && shownTensor.toShape)
        shownTensor.toShape = std::exchange(shownTensor.tensor.shape, document().shownTensor().tensor.shape);
    return shownTensor;
}

ChangeFieldsRow::ChangeFieldsRow(Document& document)
    : TensorFields(document)
    , m_tensor(addField("Tensor", "shape unknown", 6))
    , m_from(addField("From", "dp=2, tp=4 (tp, None)", 10))
{
    auto* swap = new QToolButton;
    swap->setObjectName("Swap");
    swap->setText("⇄");
    swap->setToolTip("Swap from and to");
    swap->setAccessibleName(swap->toolTip());
    swap->setFixedHeight(30);
    connect(swap, &QToolButton::clicked, this, &ChangeFieldsRow::swapSides);
    addControl(swap);
    m_to = addField("To", "whole on every device", 10);
    m_tensor->setToolTip("Such as bf16[8, 8]. To change the shape too, write bf16[8, 8] -> [4, 16].");
}

void ChangeFieldsRow::write(const ShownTensor& shownTensor)
{
    m_written = {textOf(shownTensor.source), textOf(shownTensor.target)};
    m_tensor->setText(tensorTypeText(shownTensor.tensor)
                      + (shownTensor.toShape ? " -> " + tensorTypeText({.shape = shownTensor.toShape}) : ""));
    m_from->setText(m_written[0]);
    m_to->setText(m_written[1]);
}

ShownTensor ChangeFieldsRow::read(Field* edited)
{
    ShownTensor shownTensor;
    blame(m_tensor, [&] {
        static const QRegularExpression arrow("->|→");
        const QString text = m_tensor->edit()->text();
        shownTensor = withTensor(document(), parseTensorType(text.section(arrow, 0, 0).toStdString()));
        shownTensor.toShape = parseTensorType(text.section(arrow, 1).toStdString()).shape;
    });
    if (m_from->text() != m_written[0] || !shownTensor.source.written)
        blame(m_from, [&] {
            const auto& to = shownTensor.target.layouts;
            const ParsedLayout parsed =
                parseLayout(m_from->text(), shownTensor.tensor, to.empty() ? nullptr : &to.front().mesh());
            adoptLayout(shownTensor.source, shownTensor.tensor, parsed);
            // A warning of XLA names both sides and the tensor.
            if (parsed.target && edited == m_from) {
                shownTensor.toShape.reset();
                m_tensor->setText(tensorTypeText(shownTensor.tensor));
                m_to->setText(layoutText(*parsed.target));
            }
        });
    if (m_to->edit()->text().trimmed().isEmpty()) {
        shownTensor.target = {};
    } else if (m_to->text() != m_written[1] || !shownTensor.target.written) {
        blame(m_to, [&] {
            const auto& shape = shownTensor.toShape ? shownTensor.toShape : shownTensor.tensor.shape;
            const auto& from = shownTensor.source.layouts;
            const Mesh* mesh = from.empty() ? nullptr : &from.front().mesh();
            const ParsedLayout parsed = shape || from.empty()
                                            ? parseLayout(m_to->text(), TensorType{.shape = shape}, mesh)
                                            : parseLayout(m_to->text(), from.front().tensorRank(), mesh);
            shownTensor.target = shownTensor.target.replacedBy(parsed.target.value_or(parsed.layout));
        });
    }
    blame(edited, [&] {
        requireFit(shownTensor.source, shownTensor.tensor.shape);
        requireFit(shownTensor.target, shownTensor.toShape ? shownTensor.toShape : shownTensor.tensor.shape);
    });
    return shownTensor;
}

void ChangeFieldsRow::swapSides()
{
    ShownTensor shownTensor = document().shownTensor();
    if (shownTensor.target == Side() && !shownTensor.source.layouts.empty())
        shownTensor.target = Side::of(targetLayout(shownTensor, 0));
    std::swap(shownTensor.source, shownTensor.target);
    if (shownTensor.toShape)
        std::swap(shownTensor.tensor.shape, shownTensor.toShape);
    document().edit(std::move(shownTensor), "the direction");
}

} // namespace shardscope
