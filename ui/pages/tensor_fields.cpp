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
Subject withTensor(const Document& document, const TensorType& tensor)
{
    Subject subject = document.subject();
    const bool fromFile =
        subject.source.written && document.source() && document.source()->find(subject.name) != nullptr;
    if (fromFile && tensor.shape && tensor.shape != subject.tensor.shape && !subject.source.layouts.empty()
        && std::ssize(*tensor.shape) < subject.source.layouts.front().tensorRank()) {
        try {
            subject = subjectOf(*document.source(), document.target().get(), subject.name, tensor.shape);
        } catch (const InputError&) {
            subject = document.subject(); // the layout may be about to change too
        }
    }
    subject.tensor = tensor;
    return subject;
}

void adoptLayout(Side& side, TensorType& tensor, const ParsedLayout& parsed)
{
    side = side.replacedBy(parsed.layout);
    tensor.shape = parsed.tensor.shape ? parsed.tensor.shape : tensor.shape;
    tensor.dtype = parsed.tensor.dtype ? parsed.tensor.dtype : tensor.dtype;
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

SubjectFields::SubjectFields(Document& document)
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

Field* SubjectFields::addField(const QString& label, const QString& placeholder, int stretch)
{
    auto* field = new Field(label, placeholder);
    m_fields << field;
    m_row->addWidget(field, stretch);
    connect(field->edit(), &QLineEdit::textEdited, this, [this, field] { commit(field); });
    // What was pasted whole is spread over the fields once the user is done with it.
    connect(field->edit(), &QLineEdit::returnPressed, this, [this] {
        if (m_error->text().isEmpty())
            refresh();
    });
    return field;
}

void SubjectFields::addControl(QWidget* control)
{
    m_row->addWidget(control, 0, Qt::AlignBottom);
}

void SubjectFields::blame(Field* field, const std::function<void()>& read)
{
    m_blamed = field;
    read();
}

void SubjectFields::refresh()
{
    if (m_committing)
        return;
    write(m_document.subject());
    m_blamed = nullptr;
    showError({});
}

void SubjectFields::commit(Field* edited)
{
    try {
        m_blamed = edited;
        Subject subject = read(edited);
        m_blamed = nullptr;
        showError({});
        m_committing = true;
        m_document.edit(std::move(subject), edited->edit()->objectName().toLower());
        m_committing = false;
    } catch (const InputError& error) {
        showError(sentenceOf(error.finding));
    }
}

void SubjectFields::showError(const QString& message)
{
    m_error->setText(message);
    m_error->setVisible(!message.isEmpty());
    for (Field* field : m_fields)
        field->setFaulty(field == m_blamed);
}

LayoutFieldsRow::LayoutFieldsRow(Document& document)
    : SubjectFields(document)
    , m_mesh(addField("Mesh", "dp=2, tp=4", 10))
    , m_tensor(addField("Tensor", "shape unknown", 11))
    , m_split(addField("Split", "(tp, None)", 10))
    , m_optimizer(addField("Optimizer shard", "none", 6))
{
    m_tensor->setToolTip("An element type and a shape, such as bf16[8192, 4096]");
    m_split->setToolTip(
        "Per dimension the axes that cut it. You can also paste a MindSpore, JAX, HLO, Shardy or DTensor layout.");
    m_optimizer->setToolTip("Over how many replicas dimension 0 is cut again: a number, an axis, or all");
}

void LayoutFieldsRow::write(const Subject& subject)
{
    const bool target = showsTarget(subject, document().viewpoint());
    const Side& side = target ? subject.target : subject.source;
    m_written = side.layouts.empty() ? LayoutFields{.split = textOf(side)} : fieldsOf(side.layouts.front());
    m_mesh->setText(m_written.mesh);
    m_split->setText(m_written.split);
    m_optimizer->setText(m_written.optimizer);
    m_tensor->setText(
        tensorTypeText({subject.tensor.dtype, target && subject.toShape ? subject.toShape : subject.tensor.shape}));
}

Subject LayoutFieldsRow::read(Field* edited)
{
    TensorType tensor;
    blame(m_tensor, [&] { tensor = parseTensorType(m_tensor->text()); });
    Subject subject = withTensor(document(), tensor);
    const bool target = showsTarget(subject, document().viewpoint());
    Side& side = target ? subject.target : subject.source;
    const LayoutFields fields{m_mesh->text(), m_split->text(), m_optimizer->text()};
    try {
        // Untouched fields leave the file's own layout in place, in all its stages.
        if (fields != m_written || !side.written)
            blame(edited, [&] { adoptLayout(side, subject.tensor, parseFields(fields, tensor)); });
    } catch (const ParseError& error) {
        blame(error.field == "mesh" ? m_mesh : error.field == "optimizer" ? m_optimizer : m_split, [] { throw; });
    }
    blame(edited, [&] { requireFit(side, subject.tensor.shape); });
    if (target && subject.toShape)
        subject.toShape = std::exchange(subject.tensor.shape, document().subject().tensor.shape);
    return subject;
}

ChangeFieldsRow::ChangeFieldsRow(Document& document)
    : SubjectFields(document)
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

void ChangeFieldsRow::write(const Subject& subject)
{
    m_written = {textOf(subject.source), textOf(subject.target)};
    m_tensor->setText(tensorTypeText(subject.tensor)
                      + (subject.toShape ? " -> " + tensorTypeText({.shape = subject.toShape}) : ""));
    m_from->setText(m_written[0]);
    m_to->setText(m_written[1]);
}

Subject ChangeFieldsRow::read(Field* edited)
{
    Subject subject;
    blame(m_tensor, [&] {
        static const QRegularExpression arrow("->|→");
        const QString text = m_tensor->edit()->text();
        subject = withTensor(document(), parseTensorType(text.section(arrow, 0, 0).toStdString()));
        subject.toShape = parseTensorType(text.section(arrow, 1).toStdString()).shape;
    });
    if (m_from->text() != m_written[0] || !subject.source.written)
        blame(m_from,
              [&] { adoptLayout(subject.source, subject.tensor, parseLayout(m_from->text(), subject.tensor)); });
    if (m_to->edit()->text().trimmed().isEmpty()) {
        subject.target = {};
    } else if (m_to->text() != m_written[1] || !subject.target.written) {
        blame(m_to, [&] {
            const auto& shape = subject.toShape ? subject.toShape : subject.tensor.shape;
            const auto& from = subject.source.layouts;
            const ParsedLayout parsed = shape || from.empty() ? parseLayout(m_to->text(), TensorType{.shape = shape})
                                                              : parseLayout(m_to->text(), from.front().tensorRank());
            subject.target = subject.target.replacedBy(parsed.layout);
        });
    }
    blame(edited, [&] {
        requireFit(subject.source, subject.tensor.shape);
        requireFit(subject.target, subject.toShape ? subject.toShape : subject.tensor.shape);
    });
    return subject;
}

void ChangeFieldsRow::swapSides()
{
    Subject subject = document().subject();
    if (subject.target == Side() && !subject.source.layouts.empty())
        subject.target = Side::of(targetLayout(subject, 0));
    std::swap(subject.source, subject.target);
    if (subject.toShape)
        std::swap(subject.tensor.shape, subject.toShape);
    document().edit(std::move(subject), "the direction");
}

} // namespace shardscope
