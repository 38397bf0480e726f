#include "core/plan/mindspore/rewriting.h"

#include "core/plan/element_map.h"

#include <algorithm>

namespace shardscope {
namespace {

/// The pass sees only what one rank does to its own array.
struct LocalStep {
    StepKind kind = StepKind::Reshape;
    /// One for a gather; for a slice, major first.
    std::vector<SubAxis> axes;
    std::size_t dim = 0;
    /// The result of a Reshape.
    Shape shape;

    bool isReshape() const { return kind == StepKind::Reshape; }

    Shape applyTo(Shape local) const
    {
        if (isReshape())
            return shape;
        local[dim] = kind == StepKind::Slice ? local[dim] / groupSize(axes) : local[dim] * groupSize(axes);
        return local;
    }
};

using LocalSteps = std::vector<LocalStep>;

LocalStep reshape(Shape shape)
{
    return {.shape = std::move(shape)};
}

bool onlyOnesBefore(const Shape& local, std::size_t dim)
{
    return checkedProduct(std::span(local).first(dim)) == 1;
}

LocalSteps withFewestReshapes(const LocalSteps& steps, Shape local)
{
    LocalSteps kept;
    for (auto step = steps.begin(); step != steps.end(); ++step) {
        const bool overridden = std::next(step) != steps.end() && std::next(step)->isReshape();
        if (step->isReshape() && (overridden || step->shape == local))
            continue;
        local = step->applyTo(local);
        kept.push_back(*step);
    }
    return kept;
}

void putGathersFirst(LocalSteps& steps)
{
    const auto turn = [](const LocalStep& step) {
        const auto dim = static_cast<Index>(step.dim);
        return step.kind == StepKind::AllGather ? -1 - dim : dim;
    };
    for (auto first = steps.begin(); first != steps.end();) {
        const auto last = std::find_if(first, steps.end(), std::mem_fn(&LocalStep::isReshape));
        std::ranges::stable_sort(first, last, {}, turn);
        first = last == steps.end() ? last : std::next(last);
    }
}

LocalSteps withGathersOnFirstDim(const LocalSteps& steps, Shape local)
{
    LocalSteps moved;
    std::optional<Shape> lastOutput;
    for (const LocalStep& step : steps) {
        const Shape output = step.applyTo(local);
        if (step.kind == StepKind::AllGather && step.dim > 0 && onlyOnesBefore(local, step.dim)) {
            const Shape input = lastOutput.value_or(Shape(local.begin() + static_cast<Index>(step.dim), local.end()));
            const LocalStep gather{.kind = step.kind, .axes = step.axes};
            moved.insert(moved.end(), {reshape(input), gather, reshape(output)});
            lastOutput = gather.applyTo(input);
        } else {
            moved.push_back(step);
            if (!step.isReshape())
                lastOutput = output;
        }
        local = output;
    }
    return moved;
}

void moveSlicesToFirstDim(LocalSteps& steps, const Shape& start)
{
    std::vector<Shape> inputs{start};
    for (const LocalStep& step : steps)
        inputs.push_back(step.applyTo(inputs.back()));
    for (Index at = std::ssize(steps) - 2; at >= 0; --at) {
        LocalStep& slice = steps[at];
        LocalStep& next = steps[at + 1];
        if (slice.kind != StepKind::Slice || !next.isReshape() || !onlyOnesBefore(inputs[at], slice.dim))
            continue;
        next.shape.front() *= groupSize(slice.axes);
        slice.dim = 0;
        std::swap(slice, next);
    }
}

LocalSteps withNeighboursMerged(const LocalSteps& steps)
{
    LocalSteps merged;
    for (const LocalStep& step : steps) {
        LocalStep* last = merged.empty() ? nullptr : &merged.back();
        const bool alike = last && !step.isReshape() && last->kind == step.kind && last->dim == step.dim;
        if (alike && step.kind == StepKind::Slice)
            last->axes.push_back(step.axes.front());
        else if (alike && step.axes.front().stride == last->axes.front().stride * last->axes.front().size)
            last->axes.front().size *= step.axes.front().size;
        else
            merged.push_back(step);
    }
    return merged;
}

std::vector<Step> withStates(const LocalSteps& localSteps, const Sharding& start)
{
    std::vector<Step> steps;
    ElementMap holding = *ElementMap::of(start);
    Shape local = start.largestLocalShape();
    for (const LocalStep& localStep : localSteps) {
        Step step{.kind = localStep.kind};
        for (const SubAxis& axis : localStep.axes)
            step.moves.push_back(step.kind == StepKind::Slice ? Move{.axis = axis, .toDim = localStep.dim}
                                                              : Move{.axis = axis, .fromDim = localStep.dim});
        holding.apply(step, steps.empty() ? start : steps.back().after);
        local = localStep.applyTo(local);
        step.after = holding.withLocalShape(local, start.mesh());
        steps.push_back(std::move(step));
    }
    return steps;
}

} // namespace

std::vector<Step> rewritten(const std::vector<Step>& steps, const Sharding& start)
{
    LocalSteps local;
    for (const Step& step : steps) {
        if (step.kind == StepKind::Reshape) {
            local.push_back(reshape(step.after.largestLocalShape()));
        } else {
            const Move& move = step.moves.front();
            local.push_back({.kind = step.kind, .axes = {move.axis}, .dim = move.toDim ? *move.toDim : *move.fromDim});
        }
    }
    const Shape input = start.largestLocalShape();
    local = withFewestReshapes(local, input);
    putGathersFirst(local);
    local = withGathersOnFirstDim(local, input);
    moveSlicesToFirstDim(local, input);
    return withStates(withNeighboursMerged(withFewestReshapes(local, input)), start);
}

} // namespace shardscope
