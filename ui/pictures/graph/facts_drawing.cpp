#include "ui/pictures/graph/facts_drawing.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

namespace shardscope {
namespace {

Font fontOfFact(const Facts::Item& item)
{
    if (item.kind == Facts::Kind::Heading)
        return Font::Strong;
    return item.kind == Facts::Kind::Code ? Font::Mono : Font::Body;
}

QString textOfFact(const Facts::Item& item)
{
    return shown(item.label.empty() ? item.text : item.label + ": " + item.text);
}

void paintFacts(QPainter& painter, const View& view, const Facts& facts)
{
    constexpr double space = 5;
    const auto heightOf = [&](const Facts::Item& item) {
        return wrappedHeight(textOfFact(item), fontOfFact(item), view.frame.width());
    };
    double top = view.frame.top();
    for (std::size_t index = 0; index < facts.items.size(); ++index) {
        const Facts::Item& item = facts.items[index];
        const bool leads = item.kind == Facts::Kind::Heading && index + 1 < facts.items.size();
        top += leads && index > 0 ? space : 0;
        if (top + heightOf(item) + (leads ? space + heightOf(facts.items[index + 1]) : 0) > view.frame.bottom())
            return;
        drawWrapped(painter, {view.frame.left(), top, view.frame.width(), heightOf(item)}, Qt::AlignLeft,
                    textOfFact(item), fontOfFact(item),
                    item.kind == Facts::Kind::Warning ? view.theme->error : view.theme->text);
        top += heightOf(item) + space;
    }
}

} // namespace

Drawing drawingOf(const Facts& facts)
{
    return {.paint = [facts](QPainter& painter, const View& view) { paintFacts(painter, view, facts); }};
}

} // namespace shardscope
