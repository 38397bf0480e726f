#include "ui/pictures/training/drawn_step.h"

#include "ui/pictures/axis_ticks.h"
#include "ui/pictures/memory_picture.h"
#include "ui/pictures/slice_colours.h"

#include <algorithm>
#include <cmath>

namespace shardscope {

DrawnStep::DrawnStep(std::shared_ptr<const TrainedModel> trained, const Setup& setup, const Cluster& cluster)
    : model(std::move(trained))
    , estimate(estimateStep(*model, setup, cluster))
    , timeline(setup.schedule, estimate.stages[estimate.slowestStage].time.backwardRatio)
    , unitSeconds(estimate.seconds ? estimate.passSeconds() / timeline.length : 0)
    , length(unitSeconds > 0 ? *estimate.seconds / unitSeconds : timeline.length)
{
}

int DrawnStep::duration() const
{
    return static_cast<int>(std::clamp(std::ceil(timeline.length / 3), 1.0, 12.0));
}

double DrawnStep::momentAt(double time) const
{
    return std::clamp(time / duration(), 0.0, 1.0) * length;
}

std::vector<std::pair<double, QString>> DrawnStep::ticks(std::pair<double, double> moments, double count) const
{
    const auto [first, last] = moments;
    const double scale = unitSeconds > 0 ? unitSeconds : 1;
    const double every = tickStep((last - first) * scale, std::max(2.0, count), ChartUnit::Plain);
    // Neighbouring labels must differ, however far the zoom goes.
    const bool inSeconds = every >= 0.1 || last * scale >= 1;
    const double shown = inSeconds || unitSeconds == 0 ? every : every * 1e3;
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(shown) - 1e-9)));
    const QString unit = inSeconds ? " s" : " ms";
    std::vector<std::pair<double, QString>> all;
    for (auto tick = static_cast<Index>(std::ceil(first * scale / every - 1e-9));
         real(tick) * every / scale < last - (last - first) / 40; ++tick)
        all.emplace_back(real(tick) * every / scale, QString::number(real(tick) * shown, 'f', tick == 0 ? 0 : decimals)
                                                         + (unitSeconds > 0 ? unit : ""));
    return all;
}

QColor passColour(Index hue, Action::Kind kind, const Theme& theme)
{
    if (kind == Action::Kind::Forward)
        return mix(hueColour(hue), theme.panel, 0.6);
    return mix(hueColour(hue), theme.panel, kind == Action::Kind::Weights ? 0.3 : 0);
}

QColor partColour(const MemoryPart& part, const Theme& theme)
{
    return part.role ? roleColour(*part.role, theme) : mix(roleColour(Role::Weight, theme), theme.accent, 0.7);
}

QColor partColour(TimePart::Kind kind, const Theme& theme)
{
    if (kind == TimePart::Kind::Idle)
        return mix(theme.card, theme.border, 0.8);
    return kind == TimePart::Kind::Computing ? roleColour(Role::Weight, theme) : mix(theme.text, theme.panel, 0.45);
}

QColor verdictColour(Verdict verdict, const Theme& theme)
{
    const std::array colours{theme.good, theme.warning, theme.text, theme.error};
    return colours[static_cast<std::size_t>(verdict)];
}

} // namespace shardscope
