#include "core/plan/mindspore/operators.h"

#include "core/plan/steps.h"

#include <algorithm>

namespace shardscope {
namespace {

std::vector<Index> argumentsOfFirstRank(const Step& step)
{
    if (step.kind == StepKind::Reshape)
        return step.after.largestLocalShape();
    if (step.kind == StepKind::Slice) {
        const Shape ends = step.after.largestLocalShape();
        std::vector<Index> arguments(ends.size(), 0);
        arguments.insert(arguments.end(), ends.begin(), ends.end());
        arguments.insert(arguments.end(), ends.size(), 1);
        return arguments;
    }
    const Move& move = step.moves.front();
    std::vector<Index> arguments = groupAlong(0, axesOf(step));
    if (move.toDim)
        arguments.push_back(static_cast<Index>(*move.toDim));
    arguments.push_back(static_cast<Index>(*move.fromDim));
    return arguments;
}

void shiftGroup(std::vector<Index>& arguments, SubAxis axis, Rank rank)
{
    const Rank first = rank - axis.coordinateAt(rank) * axis.stride;
    for (Index& member : std::span(arguments).first(axis.size))
        member += first;
}

void shiftSlice(std::vector<Index>& arguments, const std::vector<Move>& moves, Rank rank)
{
    Index piece = 0;
    for (const Move& move : moves)
        piece = piece * move.axis.size + move.axis.coordinateAt(rank);
    const std::size_t dim = *moves.front().toDim;
    Index& end = arguments[arguments.size() / 3 + dim];
    arguments[dim] = piece * end;
    end += arguments[dim];
}

} // namespace

std::string_view operatorName(StepKind kind)
{
    switch (kind) {
    case StepKind::Reshape:
        return "Reshape";
    case StepKind::Slice:
        return "StridedSlice";
    case StepKind::AllGather:
        return "AllConcat";
    case StepKind::AllToAll:
        return "AlltoAll";
    default:
        return {};
    }
}

OperatorLists::OperatorLists(const Plan& plan)
{
    for (const Step& step : plan.steps) {
        if (const std::string_view name = operatorName(step.kind); !name.empty())
            m_patterns.push_back({{name, argumentsOfFirstRank(step)}, step.moves});
    }
}

std::vector<Operator> OperatorLists::of(Rank rank) const
{
    std::vector<Operator> operators;
    operators.reserve(m_patterns.size());
    for (const auto& [first, moves] : m_patterns) {
        std::vector<Index>& arguments = operators.emplace_back(first).arguments;
        if (moves.empty())
            continue;
        if (moves.front().fromDim)
            shiftGroup(arguments, moves.front().axis, rank);
        else
            shiftSlice(arguments, moves, rank);
    }
    return operators;
}

std::vector<StackEntry> operatorStack(const Plan& plan, Rank rank)
{
    Index position =
        std::ranges::count_if(plan.steps, [](const Step& step) { return !operatorName(step.kind).empty(); });
    std::vector<StackEntry> stack;
    // No axis is gathered twice, so the ranks of a position are one group along the axes of all later ones.
    std::vector<SubAxis> laterAxes;
    for (auto step = plan.steps.rbegin(); position-- > 0; ++step) {
        for (const Rank member : groupAlong(rank, laterAxes))
            stack.push_back({member, position});
        if (isCollective(step->kind))
            laterAxes.push_back(step->moves.front().axis);
    }
    return stack;
}

} // namespace shardscope
