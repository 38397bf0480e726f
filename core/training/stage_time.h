#pragma once

#include "core/training/traffic.h"

namespace shardscope {

/// The shares of the published rates that training reaches. docs/training.md says how they were calibrated.
namespace efficiency {
inline constexpr double products = 0.5;
inline constexpr double memory = 0.6;
inline constexpr double withinHost = 0.8;
inline constexpr double betweenHosts = 0.4;
} // namespace efficiency

/// The least time in which Python launches the kernels of one layer's forward and backward pass.
inline constexpr double launchSecondsPerLayer = 4.5e-3;
/// What Adam reads and writes for each parameter.
inline constexpr double updateBytesPerParameter = 30;

/// The cluster with the rates that training reaches.
Cluster reachedRates(Cluster cluster);

/// What one device of a stage does in a step. Times are in seconds.
struct StageTime {
    /// Of all matrix products, and of those among them that are computed again.
    double operations = 0;
    double repeatedOperations = 0;
    /// How many times as long as a forward pass a backward pass is.
    double backwardRatio = 2;
    /// What the other kernels read and write.
    double memoryBytes = 0;
    /// The forward and backward passes through a layer. One with recomputation counts as more than one.
    double layerPasses = 0;

    double products = 0;
    double otherKernels = 0;
    /// The device waits for Python.
    double launching = 0;
    /// By TrafficAxis: the whole time on the link, and the part that computing does not hide.
    std::array<double, 5> onLink{};
    std::array<double, 5> exposed{};
    /// The exposed communication within the passes, and that after the last of them.
    double waitInPasses = 0;
    double waitAfterPasses = 0;
    double update = 0;

    /// Of all passes together.
    double busy() const { return products + otherKernels + launching + waitInPasses; }
    double afterPasses() const { return waitAfterPasses + update; }
};

/// What the kernels between the products read and write for one micro-batch in one layer, forward and backward.
/// `parameters` are those of the layer on one device.
double kernelBytesOfLayer(const LayerSizes& layer, const Setup& setup, double parameters);
/// Whether computing goes on while dp's collectives run.
bool overlapsDp(const Setup& setup, const StageStates& states);

/// `reached` comes from reachedRates().
StageTime timeOf(const TrainedModel& model, const Setup& setup, const StageContent& stage, const StageStates& states,
                 const StageTraffic& traffic, const Cluster& reached);

} // namespace shardscope
