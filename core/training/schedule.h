#pragma once

#include "core/base/sizes.h"

#include <array>
#include <optional>
#include <string>

namespace shardscope {

namespace limits {
inline constexpr Index pipelineStages = 256;
inline constexpr Index microBatches = 4096;
/// Stages × chunks × micro-batches.
inline constexpr Index forwardPasses = Index{1} << 19;
} // namespace limits

enum class ScheduleKind : std::uint8_t { GPipe, OneForwardOneBackward, Interleaved, ZeroBubble };

/// By ScheduleKind: as the command line spells them, and as the window does.
inline constexpr std::array<std::string_view, 4> scheduleNames{"gpipe", "1f1b", "interleaved", "zero-bubble"};
inline constexpr std::array<std::string_view, 4> scheduleTitles{"GPipe", "1F1B", "Interleaved", "Zero bubble"};

/// Chunk c of stage s is the model's part number c × stages + s. Time counts forward passes of one chunk. A backward
/// pass takes twice as long, and sending takes no time.
struct Schedule {
    ScheduleKind kind = ScheduleKind::OneForwardOneBackward;
    Index stages = 1;
    Index microBatches = 1;
    Index chunks = 1;
    /// Each sequence goes down the pipeline in so many pieces. They come back in the reverse order.
    Index pieces = 1;

    /// How often a chunk runs forward in a step.
    Index passes() const { return microBatches * pieces; }
    bool interleaves() const { return kind == ScheduleKind::Interleaved || kind == ScheduleKind::ZeroBubble; }
    /// Throws InputError.
    void validate() const;
    /// How many passes go through a chunk before the next chunk gets its turn.
    Index round() const;
    /// The most pairs of chunk and pass whose activations the stage holds at once.
    Index peakAlive(Index stage) const;
    Index busyTime() const { return 3 * chunks * passes(); }
    /// Whether idleTime() has a formula. Otherwise it runs the schedule.
    bool hasFormula() const { return !interleaves() || passes() >= stages; }
    /// Of each stage.
    Index idleTime() const;
    double bubble() const;
};

struct Action {
    /// Zero bubble leaves the weights' gradient out of the backward pass, and computes it later.
    enum class Kind : char { Forward = 'F', Backward = 'B', Weights = 'W' };

    Kind kind = Kind::Forward;
    std::int16_t chunk = 0;
    /// With pieces, it counts those.
    std::int32_t microBatch = 0;
    double begin = 0;
    double end = 0;
};

/// What each stage does, in PyTorch's order. An action begins when its stage is free and its input exists.
struct Timeline {
    /// A backward pass takes `backward` times as long as a forward pass. Zero bubble always has three equal parts.
    explicit Timeline(const Schedule& valid, double backward = 2);

    /// The action that frees a chunk's activations.
    Action::Kind freeing() const
    {
        return schedule.kind == ScheduleKind::ZeroBubble ? Action::Kind::Weights : Action::Kind::Backward;
    }
    /// Null while the stage is idle.
    const Action* actionAt(Index stage, double time) const;

    Schedule schedule;
    std::vector<std::vector<Action>> stages;
    double length = 0;
};

} // namespace shardscope
