#include "ui/pictures/layer/drawn_layer.h"

#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {

DrawnLayer::DrawnLayer(std::shared_ptr<const DrawnStep> step, std::optional<Index> layer, bool backward)
    : m_step(std::move(step))
    , m_layer(estimateLayer(*m_step->model, m_step->estimate, layer))
    , m_report(*m_step->model, m_step->estimate, m_layer, backward)
{
}

Index DrawnLayer::current(const View& view) const
{
    const Index step = view.time > 0 ? static_cast<Index>(std::ceil(view.time)) - 1 : view.selected.value_or(0);
    return std::clamp<Index>(step, 0, std::ssize(steps()) - 1);
}

double DrawnLayer::momentAt(double time) const
{
    const Index step = current({.time = time});
    const double begin = step > 0 ? steps()[step - 1].reached : 0;
    const double end = step + 1 == std::ssize(steps()) ? m_report.pass().seconds : steps()[step].reached;
    return std::lerp(begin, end, std::clamp(time - real(step), 0.0, 1.0));
}

std::optional<Index> DrawnLayer::stepWithKey(const std::string& key) const
{
    for (std::size_t step = 0; step < steps().size(); ++step) {
        if (m_report.keyOf(step) == key)
            return static_cast<Index>(step);
    }
    return std::nullopt;
}

Index DrawnLayer::tellingStep() const
{
    const auto interest = [](const TimedStep& step) {
        return std::pair(step.collective.has_value(), step.weight.has_value());
    };
    return std::ranges::max_element(steps(), {}, interest) - steps().begin();
}

QString DrawnLayer::trafficText(const LayerStep& step) const
{
    return shown(m_report.axisOf(step) + " · " + roundedBytes(step.received()));
}

Hit DrawnLayer::hitOf(Index item) const
{
    const TimedStep& step = steps()[item % firstWeight];
    if (item >= firstWeight)
        return {item, {shown(m_report.weightText(step)), "Double-click to open it on the Layout page"}};
    const Facts facts = m_report.factsOf(step);
    Hit hit{item, {shown(facts.title + ": " + facts.aside)}};
    for (const Facts::Item& fact : facts.items) {
        if (fact.kind == Facts::Kind::Value)
            hit.lines << shown(fact.label + ": " + fact.text);
    }
    return hit;
}

std::optional<Index> DrawnLayer::neighbour(const QPoint& direction, const View& view) const
{
    return std::clamp<Index>(current(view) + direction.x() + direction.y(), 0, std::ssize(steps()) - 1);
}

} // namespace shardscope
