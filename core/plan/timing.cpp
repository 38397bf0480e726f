#include "core/plan/timing.h"

#include "core/base/text.h"
#include "core/plan/dependencies.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"
#include "core/plan/strided.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// A step's ranks are visited until they have this many transfers between them; a rank counts as a few itself.
constexpr Index mostTransfers = Index{1} << 20;
constexpr Index transfersPerRank = 16;

std::vector<Transfer> transfersTo(const Plan& plan, std::size_t index, Rank rank)
{
    const Step& step = plan.steps[index];
    if (step.routes)
        return step.routes->transfersTo(rank);
    const Index elements =
        isCollective(step.kind) ? static_cast<Index>(step.traffic.busiest / (step.groupSize - 1)) : step.traffic.block;
    std::vector<Transfer> transfers;
    for (const Rank sender : sendersTo(plan, index, rank))
        transfers.push_back({sender, elements});
    return transfers;
}

/// Going through the positions by this stride visits each once, and spreads every beginning over the whole mesh.
Index scatteringStride(Index positions)
{
    Index stride = positions * 618 / 1000;
    while (std::gcd(stride, positions) != 1)
        ++stride;
    return stride;
}

void addStep(TimeEstimate& estimate, const Plan& plan, std::size_t index, int elementBytes, const Cluster& cluster,
             const Progress& progress)
{
    const Mesh& mesh = plan.steps[index].after.mesh();
    const Index stride = scatteringStride(mesh.size());
    // A direct send compares regions, so a strided piece counts as its ranges.
    const Layout& source = plan.stateAfter(index).layout();
    const bool comparesRegions = plan.steps[index].routes != nullptr;
    const Index perTransfer = comparesRegions ? 1 + rangesPerRegion(source) - source.tensorRank() : 1;
    const Index perRank = transfersPerRank + (comparesRegions ? rangesPerRegion(plan.steps[index].after.layout()) : 0);
    std::vector<double> sending(plan.rankCount());
    double slowest = 0;
    Index visited = 0;
    for (Index transfers = 0; visited < mesh.size() && transfers < mostTransfers; ++visited) {
        progress.report("Estimating the time", static_cast<double>(transfers), mostTransfers);
        const Rank rank = mesh.rankAt(visited * stride % mesh.size());
        double receiving = 0;
        const std::vector<Transfer> incoming = transfersTo(plan, index, rank);
        for (const auto& [sender, elements] : incoming) {
            if (sender == rank)
                continue;
            const bool near = sender / cluster.devicesPerHost == rank / cluster.devicesPerHost;
            const double bytes = static_cast<double>(elements) * elementBytes;
            const double seconds = cluster.transferSeconds(0, near ? bytes : 0, near ? 0 : bytes);
            receiving += seconds;
            sending[sender] += seconds;
        }
        slowest = std::max(slowest, receiving);
        transfers += perRank + perTransfer * std::ssize(incoming);
    }
    slowest = std::max(slowest, std::ranges::max(sending));
    if (visited < mesh.size()) {
        // A sample shows only part of what each sender does, so they are taken to share the whole equally.
        const double all = std::reduce(sending.begin(), sending.end()) * static_cast<double>(mesh.size())
                           / static_cast<double>(visited);
        slowest = std::max(slowest, all / static_cast<double>(plan.stateAfter(index).mesh().size()));
        estimate.sampled = true;
    }
    estimate.stepSeconds[index] = slowest > 0 ? cluster.transferSeconds(1, 0, 0) + slowest : 0;
    estimate.seconds += estimate.stepSeconds[index];
}

} // namespace

TimeEstimate estimateTime(const Plan& plan, int elementBytes, const Cluster& cluster, const Progress& progress)
{
    TimeEstimate estimate{.stepSeconds = std::vector<double>(plan.steps.size())};
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        if (const StepKind kind = plan.steps[index].kind; kind != StepKind::Reshape && kind != StepKind::Slice)
            addStep(estimate, plan, index, elementBytes, cluster, progress);
    }
    return estimate;
}

std::string formulaText(const Cluster& cluster)
{
    return fmt::format("Each step that sends data takes {:g} µs + bytes within a host / {:g} GB/s + bytes between "
                       "hosts / {:g} GB/s. The slowest rank counts, and a host has {}.",
                       cluster.latency, cluster.hostSpeed, cluster.networkSpeed,
                       countText(cluster.devicesPerHost, "device"));
}

std::string secondsText(double seconds)
{
    if (seconds >= 999.5)
        return fmt::format("{:.0f} s", seconds);
    if (seconds == 0 || seconds >= 0.9995)
        return fmt::format("{:.3g} s", seconds);
    return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} µs", seconds * 1e6);
}

} // namespace shardscope
