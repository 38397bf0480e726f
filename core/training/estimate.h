#pragma once

#include "core/training/activations.h"
#include "core/training/stage_time.h"

namespace shardscope {

/// The memory of one device, in bytes.
struct StageMemory : StageStates, StageActivations {
    /// When most activations are alive.
    double atFullest() const { return states.total() - lateGradients + gathered() + activations(); }
    /// When the last gradients are reduced.
    double atReduction() const { return states.total() + reduceBuffers; }
    /// Of the live tensors.
    double peak() const { return std::max(atFullest(), atReduction()); }
};

/// What a stage may need at most.
struct HighPeak {
    /// The trainer that needs it.
    const Habits* habits = nullptr;
    /// Its live tensors at that moment, and its temporaries then.
    double live = 0;
    double temporaries = 0;

    double bytes() const { return (live + temporaries) * (1 + habits->allocator); }
};

struct StageEstimate : StageContent, StageMemory {
    HighPeak high;
    StageTraffic traffic;
    StageTime time;
};

enum class Verdict : std::uint8_t { Fits, Tight, Unknown, TooLarge };
inline constexpr std::array<std::string_view, 4> verdictNames{"fits", "tight", "unknown", "does not fit"};
/// None if the verdict decides nothing.
std::optional<bool> fitsBy(Verdict verdict);

struct StepEstimate {
    Setup setup;
    Cluster cluster;
    /// What the last layer keeps, and its bytes for one pass on one device. Without sizes there are none.
    KeptBytes kept;
    std::optional<double> layerActivations;
    std::vector<StageEstimate> stages;
    ZeroShards shards;
    /// What all devices together receive from other hosts in a step. None if that includes unknown activations.
    std::optional<double> betweenHosts;
    /// False if the model's strategy lists no optimizer state, so that the peak lacks it.
    bool countsState = true;
    /// What the peak lacks, as in "the activations". It is empty if it lacks nothing.
    std::string_view uncounted;
    /// Whether the model has an error, so that the peak may be too high or too low.
    bool doubtful = false;

    /// The idle share of the schedule.
    double bubble = 0;
    /// Every stage keeps the pace of this one.
    Index slowestStage = 0;
    /// The one that takes longest after its last pass.
    Index lastStage = 0;
    /// None if the traffic of tp or cp is unknown.
    std::optional<double> seconds;

    Verdict verdict() const;
    std::optional<bool> fits() const { return fitsBy(verdict()); }

    Index fullestStage() const;
    double peak() const { return stages[fullestStage()].peak(); }
    double peakHigh() const;
    /// On the busiest device.
    double traffic(TrafficAxis axis) const;

    /// From the first pass to the last.
    double passSeconds() const { return stages[slowestStage].time.busy() / (1 - bubble); }
    std::optional<double> tokensPerSecond() const;
    /// The model's own operations, as a share of what the devices could do at their published rate.
    std::optional<double> mfu() const;
};

/// Estimates many setups of one model. It keeps what the last one shares with the next, so they must have the same
/// adapters. The model must outlive it.
class StepEstimator {
public:
    /// With `onlyTotals`, an estimate may list only one of several equal stages.
    StepEstimator(const TrainedModel& model, const Cluster& cluster, bool onlyTotals = false);

    /// The setup must be valid. Throws InputError if the model cannot be laid out for it.
    StepEstimate estimate(const Setup& setup);
    /// The same in three steps: the live tensors, the upper figure, and the time.
    StepEstimate estimatePeak(const Setup& setup);
    void addUpperFigure(StepEstimate& estimate) const;
    void addTime(StepEstimate& estimate);

private:
    void place(const Setup& setup);
    StageMemory memoryOf(const Setup& setup, const Habits& habits, const StageContent& content) const;

    const TrainedModel& m_model;
    Cluster m_cluster;
    bool m_onlyTotals;
    bool m_doubtful;
    TrafficCounter m_traffic;
    /// The stages, the chunks, whether they are the run's own, and whether the ends count as layers.
    std::tuple<Index, Index, bool, bool> m_placedFor;
    std::vector<StageContent> m_contents;
    StoredStates::Counts m_counts;
    std::optional<Degrees> m_storedFor;
    std::vector<StoredStage> m_stored;
};

/// Throws InputError unless the setup is valid.
StepEstimate estimateStep(const TrainedModel& model, const Setup& setup, const Cluster& cluster = {});

} // namespace shardscope
