#include "ui/pictures/layer/step_card.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

namespace shardscope {
namespace {

/// Returns the height that the facts take at this width. Without a painter it only measures.
double flowFacts(QPainter* painter, const Facts& facts, double width, const Theme& theme)
{
    double top = 0;
    const auto put = [&](const QString& text, double left, Font font, const QColor& colour) {
        const double height = wrappedHeight(text, font, width - left);
        if (painter != nullptr)
            drawWrapped(*painter, {left, top, width - left, height}, Qt::AlignLeft, text, font, colour);
        return height;
    };
    const auto putPair = [&](const QString& first, Font font, const QColor& colour, const QString& second, Font next,
                             const QColor& nextColour) {
        const double indent = textWidth(first, font) + 8;
        const bool fits = indent + textWidth(second, next) < width;
        const double height = put(first, 0, font, colour);
        top += fits ? 0 : height;
        top += put(second, fits ? indent : 0, next, nextColour) + 4;
    };
    putPair(shown(facts.title), Font::Strong, theme.text, shown(facts.aside), Font::Body, theme.muted);
    for (const Facts::Item& fact : facts.items) {
        if (fact.kind == Facts::Kind::Value)
            putPair(shown(fact.label), Font::Label, theme.muted, shown(fact.text), Font::LabelStrong, theme.text);
        else
            top += put(shown(fact.text), 0, Font::Label, theme.text) + 6;
    }
    return top;
}

} // namespace

StepCard::StepCard(std::shared_ptr<const DrawnLayer> layer)
    : m_layer(std::move(layer))
{
}

void StepCard::paint(QPainter& painter, const View& view) const
{
    const Facts facts = m_layer->report().factsOf(m_layer->steps()[m_layer->current(view)]);
    double scale = 1.15;
    while (scale > 0.4
           && scale * flowFacts(nullptr, facts, view.frame.width() / scale, *view.theme) > view.frame.height())
        scale -= 0.05;
    const SavedPainter saved(painter);
    painter.translate(view.frame.topLeft());
    painter.scale(scale, scale);
    flowFacts(&painter, facts, view.frame.width() / scale, *view.theme);
}

QStringList StepCard::describeSelection(const View& view) const
{
    return m_layer->hitOf(m_layer->current(view)).lines;
}

} // namespace shardscope
