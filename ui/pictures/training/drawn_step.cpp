#include "ui/pictures/training/drawn_step.h"

#include "ui/pictures/memory_picture.h"
#include "ui/pictures/slice_colours.h"

#include <algorithm>

namespace shardscope {

DrawnStep::DrawnStep(std::shared_ptr<const TrainedModel> trained, const Setup& setup, Index devicesPerHost,
                     const Progress& progress)
    : model(std::move(trained))
    , estimate(estimateStep(*model, setup, devicesPerHost, progress))
    , timeline(setup.schedule)
{
}

int DrawnStep::duration() const
{
    return static_cast<int>(std::min<Index>(12, ceilDiv(timeline.length, 3)));
}

double DrawnStep::momentAt(double time) const
{
    return std::clamp(time / duration(), 0.0, 1.0) * static_cast<double>(timeline.length);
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

} // namespace shardscope
