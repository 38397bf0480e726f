#include "ui/pages/tensor_fields.h"

#include "core/base/text.h"
#include "ui/text.h"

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

bool isMesh(const std::string& text)
{
    try {
        return parseMesh(text).size() > 0;
    } catch (const InputError&) {
        return false;
    }
}

/// Whether the text is the side's whole layout, and so would override an edit of the mesh or of the shape.
bool overrides(const std::string& text, const Side& side, bool shape)
{
    return !text.empty() && text == side.typed
           && (!shape || parseLayout(text, side.layouts.front().tensorRank()).tensor.shape);
}

std::string textOf(const Side& side)
{
    if (!side.layouts.empty())
        return side.typed.empty() ? layoutText(side.layouts.front()) : side.typed;
    return side.written
               ? "dev_matrix=" + listText(side.written->devMatrix) + " tensor_map=" + side.written->tensorMapText()
               : "";
}

} // namespace

TensorFields::TensorFields(Document& document)
    : m_document(document)
{
}

Field* TensorFields::addTensorField(const QString& label, const QString& placeholder, int stretch)
{
    Field* field = addField(label, placeholder, stretch);
    connect(field->edit(), &QLineEdit::returnPressed, this, [this] {
        if (m_blamed == nullptr)
            refresh();
    });
    return field;
}

void TensorFields::blame(Field* field, const std::function<void()>& read)
{
    m_blamed = field;
    read();
}

void TensorFields::adoptLayout(Side& side, TensorType& tensor, const ParsedLayout& parsed, const std::string& text)
{
    side = side.replacedBy(parsed, text);
    adoptNames(tensor.names, parsed.tensor.names);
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
    showNote({});
}

void TensorFields::commit(Field* edited)
{
    try {
        m_blamed = edited;
        m_notes.clear();
        ShownTensor shownTensor = read(edited);
        m_blamed = nullptr;
        showNote(m_notes.join(' '));
        // Another framework's layouts start with the collective planner, whatever was chosen for the last ones.
        m_committing = true;
        if (shownTensor.isForeign() && !m_document.shownTensor().isForeign())
            m_document.changeViewpoint([](Viewpoint& viewpoint) { viewpoint.planner.reset(); });
        m_document.edit(std::move(shownTensor), edited->edit()->objectName().toLower());
        m_committing = false;
    } catch (const InputError& error) {
        showError(sentenceOf(error.finding), m_blamed);
    }
}

LayoutFieldsRow::LayoutFieldsRow(Document& document)
    : TensorFields(document)
    , m_mesh(addTensorField("Mesh", "dp=2, tp=4", 10))
    , m_tensor(addTensorField("Tensor", "shape unknown", 11))
    , m_split(addTensorField("Split", "(tp, None)", 10))
    , m_optimizer(addTensorField("Optimizer shard", "none", 8))
{
    m_tensor->setToolTip("An element type and a shape, such as bf16[8192, 4096] or bf16[seq=8192, d=4096]");
    m_split->setToolTip("For each dimension, the mesh axes that split it. You can also paste a MindSpore, JAX, HLO, "
                        "Shardy or DTensor layout.");
    m_optimizer->setToolTip(
        "Optimizer sharding cuts dimension 0 again, over the replicas. Give a number of replicas, an axis, or \"all\"");
}

void LayoutFieldsRow::write(const ShownTensor& shownTensor)
{
    const bool target = showsTarget(shownTensor, document().viewpoint());
    const Side& side = target ? shownTensor.target : shownTensor.source;
    m_written = side.layouts.empty() ? LayoutFields() : fieldsOf(side.layouts.front());
    if (side.layouts.empty() && side.written)
        m_written = {"dev_matrix=" + listText(side.written->devMatrix), "tensor_map=" + side.written->tensorMapText()};
    m_named = side.layouts.empty() ? Mesh() : side.layouts.front().mesh();
    if (const std::string mesh = m_written.mesh + ' '; !side.typed.empty())
        m_written = {m_written.mesh, side.typed.substr(side.typed.starts_with(mesh) ? mesh.size() : 0)};
    m_mesh->setText(m_written.mesh);
    m_split->setText(m_written.split);
    m_optimizer->setText(m_written.optimizer);
    m_tensor->setText(tensorTypeText(target && shownTensor.toShape
                                         ? TensorType{shownTensor.tensor.dtype, shownTensor.toShape}
                                         : shownTensor.tensor));
}

void LayoutFieldsRow::enter(const Layout& layout)
{
    const auto [mesh, split, optimizer] = fieldsOf(layout);
    m_mesh->setText(mesh);
    m_split->setText(split);
    m_optimizer->setText(optimizer);
    m_named = layout.mesh();
    // The split may have been what named the dimensions.
    if (const ShownTensor& shownTensor = document().shownTensor(); !shownTensor.toShape)
        m_tensor->setText(tensorTypeText(shownTensor.tensor));
    commit(m_split);
}

void LayoutFieldsRow::followMesh()
{
    const Mesh mesh = parseMesh(m_mesh->text());
    if (mesh.axes().size() != m_named.axes().size())
        return;
    for (Field* field : {m_split, m_optimizer})
        field->setText(withRenamedAxes(field->text(), m_named, mesh));
    m_named = mesh;
}

ShownTensor LayoutFieldsRow::read(Field* edited)
{
    TensorType tensor;
    blame(m_tensor, [&] { tensor = parseTensorType(m_tensor->text()); });
    ShownTensor shownTensor = withTensor(document(), tensor);
    const bool target = showsTarget(shownTensor, document().viewpoint());
    Side& side = target ? shownTensor.target : shownTensor.source;
    if (edited != m_split && overrides(m_split->text(), side, edited == m_tensor)) {
        const LayoutFields plain = fieldsOf(side.layouts.front());
        m_split->setText(plain.split);
        if (edited != m_mesh)
            m_mesh->setText(plain.mesh);
    }
    if (edited == m_mesh && isMesh(m_mesh->text()))
        followMesh();
    const LayoutFields fields{m_mesh->text(), m_split->text(), m_optimizer->text()};
    try {
        // Untouched fields leave the file's own layout in place, in all its stages.
        if (fields != m_written || !side.written)
            blame(edited, [&] {
                adoptLayout(side, shownTensor.tensor, parseFields(fields, tensor),
                            isMesh(fields.mesh) || edited == m_split ? fields.split : fields.mesh);
            });
    } catch (const ParseError& error) {
        const QMap<std::string_view, Field*> fields{{"mesh", m_mesh}, {"optimizer", m_optimizer}};
        blame(fields.value(error.field, m_split), [] { throw; });
    }
    blame(edited, [&] { requireFit(side, shownTensor.tensor.shape); });
    if (!side.layouts.empty())
        m_named = side.layouts.front().mesh();
    if (target && shownTensor.toShape) {
        shownTensor.toShape = std::exchange(shownTensor.tensor.shape, document().shownTensor().tensor.shape);
        shownTensor.tensor.names = document().shownTensor().tensor.names;
    }
    return shownTensor;
}

ChangeFieldsRow::ChangeFieldsRow(Document& document)
    : TensorFields(document)
    , m_tensor(addTensorField("Tensor", "shape unknown", 6))
    , m_from(addTensorField("From", "dp=2, tp=4 (tp, None)", 10))
{
    auto* swap = new QToolButton;
    swap->setObjectName("Swap");
    swap->setText("⇄");
    swap->setToolTip("Swap from and to");
    swap->setAccessibleName(swap->toolTip());
    swap->setFixedHeight(30);
    connect(swap, &QToolButton::clicked, this, &ChangeFieldsRow::swapSides);
    addControl(swap);
    m_to = addTensorField("To", "whole on every device", 10);
    m_tensor->setToolTip("Such as bf16[8, 8]. To change the shape too, write bf16[8, 8] -> [4, 16].");
}

void ChangeFieldsRow::write(const ShownTensor& shownTensor)
{
    m_written = {textOf(shownTensor.source), textOf(shownTensor.target)};
    m_tensor->setText(tensorTypeText(shownTensor.tensor)
                      + (shownTensor.toShape ? " -> " + tensorTypeText({.shape = shownTensor.toShape}) : ""));
    m_from->setText(m_written[0]);
    m_to->setText(m_written[1]);
    fitWidths();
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
    if (edited == m_tensor && overrides(m_from->text(), shownTensor.source, true))
        m_from->setText(layoutText(shownTensor.source.layouts.front()));
    if (m_from->text() != m_written[0] || !shownTensor.source.written)
        blame(m_from, [&] {
            const auto& to = shownTensor.target.layouts;
            const ParsedLayout parsed =
                parseLayout(m_from->text(), shownTensor.tensor, to.empty() ? nullptr : &to.front().mesh());
            adoptLayout(shownTensor.source, shownTensor.tensor, parsed, m_from->text());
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
            ParsedLayout parsed =
                shape || from.empty()
                    ? parseLayout(m_to->text(),
                                  TensorType{.shape = shape,
                                             .names = shownTensor.toShape ? DimNames() : shownTensor.tensor.names},
                                  mesh)
                    : parseLayout(m_to->text(), from.front().tensorRank(), mesh);
            parsed.layout = parsed.target.value_or(parsed.layout);
            shownTensor.target = shownTensor.target.replacedBy(parsed, m_to->text());
            if (!shownTensor.toShape)
                adoptNames(shownTensor.tensor.names, parsed.tensor.names);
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
    if (shownTensor.toShape) {
        std::swap(shownTensor.tensor.shape, shownTensor.toShape);
        shownTensor.tensor.names.clear();
    }
    document().edit(std::move(shownTensor), "the direction");
}

} // namespace shardscope
