#include "core/training/memory_curve.h"

#include <algorithm>
#include <cmath>

namespace shardscope {

MemoryCurve::MemoryCurve(const StageEstimate& estimate, const Timeline& timeline, Index stage, double end)
    : bands(timeline.schedule.passes() <= mostBands ? timeline.schedule.passes() : 1)
    , steady(estimate.states[Role::Weight] + estimate.states[Role::OptimizerState])
{
    std::vector<double> held(bands.size());
    bool hasGradients = false;
    bool reduces = false;
    const auto note = [&](double time) {
        if (!times.empty() && times.back() == time)
            return;
        times.push_back(time);
        gradients.push_back(estimate.states[Role::Gradient] - (hasGradients ? 0 : estimate.lateGradients));
        gathered.push_back(reduces ? 0 : estimate.gathered());
        working.push_back(reduces ? estimate.reduceBuffers : estimate.working());
        for (std::size_t band = 0; band < bands.size(); ++band)
            bands[band].push_back(std::max(0.0, held[band]));
    };
    note(0);
    for (const Action& action : timeline.stages[stage]) {
        note(action.begin);
        const double head = action.chunk == timeline.schedule.chunks - 1 ? estimate.headActivations : 0;
        double& bytes = held[action.microBatch % bands.size()];
        bytes += action.kind == Action::Kind::Forward ? estimate.chunkActivations + head : 0;
        bytes -= (action.kind == timeline.freeing() ? estimate.chunkActivations : 0)
                 + (action.kind == Action::Kind::Backward ? head : 0);
        hasGradients = hasGradients || action.kind != Action::Kind::Forward;
        reduces = &action == &timeline.stages[stage].back();
        note(action.end);
    }
    note(end);
}

double MemoryCurve::valueAt(const std::vector<double>& series, double time) const
{
    const auto next = static_cast<std::size_t>(
        std::clamp<Index>(std::ranges::upper_bound(times, time) - times.begin(), 1, std::ssize(times) - 1));
    return std::lerp(series[next - 1], series[next],
                     std::clamp((time - times[next - 1]) / (times[next] - times[next - 1]), 0.0, 1.0));
}

double MemoryCurve::activationsAt(double time) const
{
    double bytes = 0;
    for (const std::vector<double>& band : bands)
        bytes += valueAt(band, time);
    return bytes;
}

double MemoryCurve::totalAt(double time) const
{
    return steady + valueAt(gradients, time) + valueAt(gathered, time) + valueAt(working, time) + activationsAt(time);
}

} // namespace shardscope
