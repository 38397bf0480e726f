#include "core/training/memory_curve.h"

#include <algorithm>

namespace shardscope {

MemoryCurve::MemoryCurve(const StageEstimate& estimate, const Timeline& timeline, Index stage)
    : bands(timeline.schedule.microBatches <= mostBands ? timeline.schedule.microBatches : 1)
{
    std::vector<double> held(bands.size());
    const auto note = [&](double time) {
        if (!times.empty() && times.back() == time)
            return;
        times.push_back(time);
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
        note(action.end);
    }
    note(static_cast<double>(timeline.length));
}

double MemoryCurve::activationsAt(double time) const
{
    const auto next = static_cast<std::size_t>(
        std::clamp<Index>(std::ranges::upper_bound(times, time) - times.begin(), 1, std::ssize(times) - 1));
    const double share = std::clamp((time - times[next - 1]) / (times[next] - times[next - 1]), 0.0, 1.0);
    double bytes = 0;
    for (const std::vector<double>& band : bands)
        bytes += band[next - 1] + share * (band[next] - band[next - 1]);
    return bytes;
}

} // namespace shardscope
