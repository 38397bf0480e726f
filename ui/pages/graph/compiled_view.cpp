#include "ui/pages/graph/compiled_view.h"

#include "core/base/text.h"
#include "ui/pictures/graph/facts_drawing.h"
#include "ui/pictures/graph/tensor_row_picture.h"
#include "ui/text.h"

#include <QBoxLayout>

namespace shardscope {

CompiledView::CompiledView(QObject* parent)
    : QObject(parent)
{
    m_listPanel->addTool(m_order);
    m_listPanel->setNote("Sizes are those of one device");
    m_listPanel->body()->addWidget(plainLabel("By mesh axis", Font::LabelStrong));
    m_listPanel->body()->addWidget(m_axes);
    m_axes->setFixedHeight(32);
    m_axes->setFocusPolicy(Qt::NoFocus);
    m_change->setFocusPolicy(Qt::NoFocus);
    m_changePanel->hide();
    connect(m_order, &Segments::chosen, this, [this] { m_list->arrange(order(), m_sought); });
}

CollectiveOrder CompiledView::order() const
{
    return m_order->current() == 0 ? CollectiveOrder::Program : CollectiveOrder::Largest;
}

void CompiledView::showModel(std::shared_ptr<const GraphModel> model, CollectiveOrder order)
{
    m_model = std::move(model);
    m_sought.clear();
    m_order->setCurrent(order == CollectiveOrder::Program ? 0 : 1);
    m_list->setCollectives({m_model, &m_model->compiled});
    m_list->arrange(order, {});
    m_axes->setPicture(std::make_shared<const AxisSharesPicture>(m_model->compiled));
    select(std::nullopt);
}

void CompiledView::select(std::optional<std::size_t> row)
{
    m_list->select(row);
    if (const std::optional<ShownChange> change = row ? changeOfCompiled(*m_model, *row) : std::nullopt) {
        const auto picture = std::make_shared<const TensorRowPicture>(*change);
        m_change->setPicture(picture);
        m_change->setMinimumHeight(picture->naturalHeight());
        m_changePanel->setTitle(shown(change->name));
        m_changePanel->setNote(shown(std::string(change->dtype.value_or(DType()).name)
                                     + listText(change->request.shape.value_or(Shape()))));
    } else {
        m_change->setMessage({});
    }
    setShown(m_shown);
}

void CompiledView::search(std::string sought)
{
    m_sought = std::move(sought);
    m_list->arrange(order(), m_sought);
}

void CompiledView::setShown(bool isShown)
{
    m_shown = isShown;
    m_changePanel->setVisible(isShown && hasChange());
}

QList<Figure::Part> CompiledView::parts(const Facts& facts) const
{
    const auto placed = [this](const QRectF& place) { return m_shown ? place : QRectF(); };
    const double changeHeight = hasChange() ? 0.5 : 0;
    QList<Figure::Part> parts{
        {"scopes", "Collectives", m_listPanel->note(), placed({0, 0, 0.58, 0.82}), m_list->drawing()},
        {"axes", "By mesh axis", {}, placed({0, 0.82, 0.58, 0.18}), m_axes->drawing()},
        {"facts", shown(facts.title), shown(facts.aside), placed({0.58, changeHeight, 0.42, 1 - changeHeight}),
         drawingOf(facts)}};
    if (hasChange())
        parts.append({"change", m_changePanel->title(), m_changePanel->note(), placed({0.58, 0, 0.42, changeHeight}),
                      m_change->drawing()});
    return parts;
}

} // namespace shardscope
