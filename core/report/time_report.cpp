#include "core/report/time_report.h"

#include "core/base/text.h"
#include "core/plan/timing.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// Three digits, or a whole number from 100 up.
std::string shortNumber(double number)
{
    return number >= 100 ? wholeText(number) : fmt::format("{:.3g}", number);
}

/// "(50% of 989 TFLOP/s)"
std::string rateText(double share, double rate, std::string_view unit = "GB/s")
{
    return fmt::format("({} of {} {})", percentText(share), shortNumber(rate), unit);
}

std::string gigabytesText(double bytes)
{
    return shortNumber(bytes / 1e9) + " GB";
}

TimePart communicationOf(const StepEstimate& estimate, const StageEstimate& stage, TrafficAxis axis)
{
    const auto at = static_cast<std::size_t>(axis);
    const LinkTraffic& traffic = stage.traffic[axis];
    const Cluster& cluster = estimate.cluster;
    std::string formula = fmt::format("{} × {:g} µs", wholeText(traffic.steps), cluster.latency);
    if (const double near = traffic.bytes - traffic.farOnSlowest; near >= 1)
        formula += fmt::format(" + {} ÷ {}", gigabytesText(near), rateText(efficiency::withinHost, cluster.hostSpeed));
    if (traffic.farOnSlowest > 0)
        formula += fmt::format(" + {} ÷ {}", gigabytesText(traffic.farOnSlowest),
                               rateText(efficiency::betweenHosts, cluster.networkSpeed));
    if (const double hidden = stage.time.onLink[at] - stage.time.exposed[at]; hidden > 0)
        formula += fmt::format(" − {} hidden", secondsText(hidden));
    return {trafficAxisNames[at], fmt::format("Waiting for {}", trafficAxisNames[at]), TimePart::Kind::Communicating,
            stage.time.exposed[at], formula};
}

std::string trafficFormula(const TrainedModel& model, const StepEstimate& estimate, TrafficAxis axis)
{
    const Setup& setup = estimate.setup;
    const double bytes = estimate.traffic(axis);
    const StageEstimate& stage =
        *std::ranges::find(estimate.stages, bytes, [&](const StageEstimate& each) { return each.traffic[axis].bytes; });
    if (axis == TrafficAxis::Dp)
        return fmt::format("{} parameters × {:.3g} bytes, over {} replicas", parametersText(stage.parameters()),
                           bytes / stage.parameters(), setup.degrees.dp * setup.degrees.cp);
    const Index layers = axis == TrafficAxis::Ep ? stage.expertLayers : stage.layerCount;
    const Index passes = setup.schedule.passes() * (axis == TrafficAxis::Pp ? 1 : layers);
    const double width = axis == TrafficAxis::Cp ? model.denseLayer.keys : model.denseLayer.hidden;
    const double buffer = setup.activationBytes * width * real(setup.tokens());
    return fmt::format("{} {} × {:.3g} × ({} tokens × {} × {} bytes)", numberText(passes),
                       axis == TrafficAxis::Pp ? "passes" : "layer passes", bytes / buffer / real(passes),
                       numberText(setup.tokens()), wholeText(width), setup.activationBytes);
}

} // namespace

std::vector<TimePart> timeParts(const StepEstimate& estimate)
{
    using enum TimePart::Kind;
    if (!estimate.seconds)
        return {};
    const Cluster& cluster = estimate.cluster;
    const StageEstimate& slowest = estimate.stages[estimate.slowestStage];
    const StageEstimate& last = estimate.stages[estimate.lastStage];
    const StageTime& time = slowest.time;
    const std::string memoryRate = rateText(efficiency::memory, cluster.memorySpeed);
    std::vector<TimePart> parts{{"products", "Matrix products", Computing, time.products,
                                 fmt::format("{} TFLOP ÷ {}", shortNumber(time.operations / 1e12),
                                             rateText(efficiency::products, cluster.compute, "TFLOP/s"))},
                                {"other_kernels", "Other kernels", Computing, time.otherKernels,
                                 fmt::format("{} ÷ {}", gigabytesText(time.memoryBytes), memoryRate)},
                                {"update", "Optimizer update", Computing, last.time.update,
                                 fmt::format("{} parameters × {} bytes ÷ {}", parametersText(last.updated),
                                             updateBytesPerParameter, memoryRate)}};
    for (const TrafficAxis axis : trafficAxes) {
        if (axis != TrafficAxis::Dp || slowest.traffic.dpRepeats)
            parts.push_back(communicationOf(estimate, slowest, axis));
        if (axis == TrafficAxis::Dp && !last.traffic.dpRepeats)
            parts.push_back(communicationOf(estimate, last, axis));
    }
    parts.push_back({"launching", "Waiting for Python", Idle, time.launching,
                     fmt::format("{} layer passes × {} to launch their kernels − {}", wholeText(time.layerPasses),
                                 secondsText(launchSecondsPerLayer), secondsText(time.busy() - time.launching))});
    parts.push_back({"bubble", "Pipeline bubble", Idle, estimate.passSeconds() - time.busy(),
                     fmt::format("{} of {}, at the pace of stage {}", percentText(estimate.bubble),
                                 secondsText(estimate.passSeconds()), estimate.slowestStage)});
    std::erase_if(parts, [](const TimePart& part) { return part.seconds <= 0; });
    return parts;
}

std::string speedText(const StepEstimate& estimate)
{
    if (!estimate.seconds)
        return "The time is unknown, because the traffic of these degrees depends on the model's sizes";
    const Device* device = deviceOf(estimate.cluster);
    return fmt::format("{} tokens a second · MFU {} {}", shortNumber(*estimate.tokensPerSecond()),
                       percentText(*estimate.mfu()), device ? "on " + device->title : "at your own rates");
}

Table trafficTable(const TrainedModel& model, const StepEstimate& estimate)
{
    std::vector<std::vector<std::string>> rows;
    for (std::size_t at = 0; at < trafficAxisNames.size(); ++at) {
        if (const TrafficAxis axis = trafficAxes[at]; estimate.traffic(axis) > 0)
            rows.push_back({std::string(trafficAxisNames[at]), roundedBytes(estimate.traffic(axis)),
                            trafficFormula(model, estimate, axis)});
    }
    return tableOf({"Axis", "Received", "Formula"}, std::move(rows));
}

} // namespace shardscope
