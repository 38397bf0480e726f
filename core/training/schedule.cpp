#include "core/training/schedule.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

/// The forward passes before the stage starts to alternate.
Index warmUp(const Schedule& schedule, Index stage)
{
    const Index later = schedule.stages - 1 - stage;
    const Index all = schedule.chunks * schedule.passes();
    if (schedule.kind == ScheduleKind::GPipe)
        return all;
    return std::min(all, later * (schedule.kind == ScheduleKind::Interleaved ? 2 : 1)
                             + (schedule.chunks - 1) * schedule.round() + schedule.pieces - 1);
}

std::vector<Action> orderOf(const Schedule& schedule, Index stage)
{
    const Index all = schedule.chunks * schedule.passes();
    const Index round = schedule.round();
    std::vector<Action> order;
    const auto add = [&](Action::Kind kind, Index turn) {
        const Index chunk = turn / round % schedule.chunks;
        const bool forward = kind == Action::Kind::Forward;
        const Index pass = turn / (round * schedule.chunks) * round + turn % round;
        const Index piece = pass % schedule.pieces;
        order.push_back({kind, static_cast<std::int16_t>(forward ? chunk : schedule.chunks - 1 - chunk),
                         static_cast<std::int32_t>(forward ? pass : pass - piece + schedule.pieces - 1 - piece)});
    };
    const bool splits = schedule.kind == ScheduleKind::ZeroBubble;
    Index forwards = 0;
    Index weights = 0;
    for (const Index first = warmUp(schedule, stage); forwards < first;)
        add(Action::Kind::Forward, forwards++);
    for (Index backwards = 0; backwards < all; ++backwards) {
        if (forwards < all)
            add(Action::Kind::Forward, forwards++);
        add(Action::Kind::Backward, backwards);
        if (splits && backwards >= stage)
            add(Action::Kind::Weights, weights++);
    }
    while (splits && weights < all)
        add(Action::Kind::Weights, weights++);
    return order;
}

} // namespace

void Schedule::validate() const
{
    for (const auto& [count, most, noun] :
         {std::tuple(stages, limits::pipelineStages, "stages"),
          {passes(), limits::microBatches, pieces > 1 ? "pieces of micro-batches" : "micro-batches"},
          {chunks, limits::pipelineStages, "chunks"}}) {
        if (count > most)
            throw InputError("limit-exceeded", fmt::format("{} {} are more than the limit of {}", numberText(count),
                                                           noun, numberText(most)));
    }
    if (stages * chunks * passes() > limits::forwardPasses)
        throw InputError(
            "limit-exceeded",
            fmt::format("{} stages × {} chunks × {} micro-batches are more forward passes than the limit of {}", stages,
                        chunks, passes(), numberText(limits::forwardPasses)));
    if (chunks > 1 && !interleaves())
        throw InputError("step-invalid",
                         fmt::format("{} gives each stage one chunk, not {}",
                                     scheduleTitles[static_cast<std::size_t>(kind)], chunks),
                         "Choose the interleaved or the zero-bubble schedule.");
    if (pieces > 1 && kind == ScheduleKind::ZeroBubble)
        throw InputError("step-invalid", "the zero-bubble schedule cannot send a sequence in pieces",
                         "Choose 1F1B or the interleaved schedule.");
    if (const Index rounds = std::max<Index>(1, microBatches / stages);
        interleaves() && pieces == 1 && microBatches % rounds != 0)
        throw InputError("step-invalid",
                         fmt::format("{} micro-batches on {} stages make {} rounds, which cannot be equal",
                                     microBatches, stages, rounds),
                         fmt::format("Use a multiple of {} micro-batches.", stages));
}

Index Schedule::round() const
{
    if (!interleaves())
        return passes();
    if (pieces == 1)
        return microBatches / std::max<Index>(1, microBatches / stages);
    // A round has whole sequences, and a pass for every stage.
    Index sequences = std::min(microBatches, ceilDiv(stages, pieces));
    while (microBatches % sequences != 0)
        ++sequences;
    return sequences * pieces;
}

Index Schedule::peakAlive(Index stage) const
{
    return std::min(chunks * passes(), warmUp(*this, stage) + 1 + (kind == ScheduleKind::ZeroBubble ? stage : 0));
}

Index Schedule::idleTime() const
{
    if (!hasFormula())
        return std::llround(Timeline(*this).length) - busyTime();
    return (stages - 1) * (kind == ScheduleKind::ZeroBubble ? 1 : 3);
}

double Schedule::bubble() const
{
    const auto idle = static_cast<double>(idleTime());
    return idle / (idle + static_cast<double>(busyTime()));
}

Timeline::Timeline(const Schedule& valid, double backward)
    : schedule(valid)
{
    const Index parts = valid.stages * valid.chunks;
    for (Index stage = 0; stage < valid.stages; ++stage)
        stages.push_back(orderOf(valid, stage));
    // A micro-batch goes forward through all parts, and back again. This is when it leaves each of them, or 0.
    std::vector<double> ends(2 * parts * valid.passes());
    std::vector<std::size_t> done(valid.stages);
    for (bool advanced = true; std::exchange(advanced, false);) {
        for (Index stage = 0; stage < valid.stages; ++stage) {
            for (std::size_t& next = done[stage]; next < stages[stage].size(); ++next, advanced = true) {
                Action& action = stages[stage][next];
                const Index part = action.chunk * valid.stages + stage;
                const Index leg = action.kind == Action::Kind::Forward ? part : 2 * parts - 1 - part;
                const Index place = 2 * parts * action.microBatch + leg;
                const bool waits = leg > 0 && action.kind != Action::Kind::Weights;
                if (waits && ends[place - 1] == 0)
                    break;
                action.begin = std::max(next > 0 ? stages[stage][next - 1].end : 0, waits ? ends[place - 1] : 0);
                action.end =
                    action.begin
                    + (action.kind == Action::Kind::Backward && valid.kind != ScheduleKind::ZeroBubble ? backward : 1);
                ends[place] = action.kind == Action::Kind::Weights ? ends[place] : action.end;
                length = std::max(length, action.end);
            }
        }
    }
    if (stages.front().back().end == 0)
        throw InputError("step-invalid", "the stages of this schedule would wait for each other forever",
                         "Use more micro-batches.");
}

const Action* Timeline::actionAt(Index stage, double time) const
{
    const auto found = std::ranges::upper_bound(stages[stage], time, {}, &Action::end);
    return found != stages[stage].end() && found->begin <= time ? &*found : nullptr;
}

} // namespace shardscope
