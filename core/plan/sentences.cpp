#include "core/plan/sentences.h"

#include "core/base/text.h"
#include "core/layout/unification.h"
#include "core/plan/mindspore/operators.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace shardscope {
namespace {

std::string inWords(Index count)
{
    constexpr std::array words{"no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"};
    return count < std::ssize(words) ? words[count] : numberText(count);
}

std::string withAnd(const std::vector<std::string>& items)
{
    if (items.size() == 1)
        return items.front();
    return fmt::format("{} and {}", fmt::join(std::span(items).first(items.size() - 1), ", "), items.back());
}

/// "dim 0", "dims 0 and 2"
std::string dimsText(const std::set<std::size_t>& dims)
{
    std::vector<std::string> numbers;
    numbers.reserve(dims.size());
    for (const std::size_t dim : dims)
        numbers.push_back(std::to_string(dim));
    return fmt::format("{} {}", dims.size() == 1 ? "dim" : "dims", withAnd(numbers));
}

/// The dimension of `shape` that a digit with this place (see placeOf) begins in.
std::size_t dimAt(const Shape& shape, Index place)
{
    std::size_t dim = 0;
    for (Index end = shape.front(); end <= place && dim + 1 < shape.size(); end *= shape[dim])
        ++dim;
    return dim;
}

std::vector<SubAxis> axesOfDim(const Layout& layout, std::size_t dim)
{
    std::vector<SubAxis> axes(layout.dims()[dim].size());
    std::ranges::transform(layout.dims()[dim], axes.begin(), &Cut::axis);
    return joinedAxes(axes);
}

/// Speaks of one step in the user's own dimensions and axes, whatever view the planner has of them.
class Narrator {
public:
    Narrator(const Plan& plan, std::size_t index)
        : m_plan(plan)
        , m_step(plan.steps[index])
        , m_before(plan.stateAfter(index))
        , m_isLast(index + 1 == plan.steps.size())
    {
        for (const Move& move : m_step.moves) {
            if (move.fromDim)
                m_joined.insert(dimAt(plan.source.shape(), placeOf(m_before, move.axis)));
            if (move.toDim)
                m_split.insert(dimAt(plan.target.shape(), placeOf(m_step.after, move.axis)));
        }
    }

    std::string title() const
    {
        if (m_plan.planner == Planner::MindSpore && m_step.kind != StepKind::Send) {
            std::string name(operatorName(m_step.kind));
            if (m_step.moves.empty())
                return name;
            const auto& [axis, fromDim, toDim] = m_step.moves.front();
            // The operator counts the dimensions of its own view, which need not be those of the sentence.
            const bool own = (!fromDim || m_joined.contains(*fromDim)) && (!toDim || m_split.contains(*toDim));
            return fmt::format("{} {} {}{}", name, own ? "dim" : "view dim", fromDim ? *fromDim : *toDim,
                               fromDim && toDim ? fmt::format(" → {}", *toDim) : "");
        }
        std::string name(nameOf(m_step.kind));
        name.front() = static_cast<char>(name.front() - 'a' + 'A');
        if (!m_joined.empty() && !m_split.empty() && m_joined != m_split)
            return fmt::format("{} {} → {}", name, dimsText(m_joined),
                               dimsText(m_split).substr(m_split.size() == 1 ? 4 : 5));
        if (!m_joined.empty() || !m_split.empty())
            return fmt::format("{} {}", name, dimsText(m_joined.empty() ? m_split : m_joined));
        return name;
    }

    std::string sentence() const
    {
        const Index group = m_step.groupSize;
        const std::string others = group == 2 ? "the other" : "the other " + inWords(group - 1);
        const std::string& reduction = m_before.layout().reduction();
        switch (m_step.kind) {
        case StepKind::Reshape:
            return reshapeSentence();
        case StepKind::Slice:
            return fmt::format("Each rank slices {} by {}: it keeps one of {} {}s and sends nothing", dimsText(m_split),
                               axesText(axesOf(m_step), true), inWords(group), blockNoun(m_split, m_plan.target));
        case StepKind::AllGather:
            return fmt::format("{} gathers {}: every rank receives {} {}{}", eachGroup(), dimsText(m_joined), others,
                               blockNoun(m_joined, m_plan.source), group == 2 ? "" : "s");
        case StepKind::AllToAll:
            return fmt::format(
                "{} moves its split {}: every rank keeps 1/{} of its block and trades the rest with {}", eachGroup(),
                m_joined == m_split ? "within " + dimsText(m_joined)
                                    : fmt::format("from {} to {}", dimsText(m_joined), dimsText(m_split)),
                group, others);
        case StepKind::AllReduce:
            return fmt::format("{} reduces its {} partial blocks by {}, and every rank gets the whole result",
                               eachGroup(), inWords(group), reduction);
        case StepKind::ReduceScatter:
            return fmt::format("{} reduces its {} partial blocks by {}, and every rank keeps 1/{} of the result, cut "
                               "along {}",
                               eachGroup(), inWords(group), reduction, group, dimsText(m_split));
        case StepKind::Permute:
            return permuteSentence();
        case StepKind::Send:
            break;
        }
        return sendSentence();
    }

private:
    static std::string_view blockNoun(const std::set<std::size_t>& dims, const Sharding& side)
    {
        if (side.shape().size() != 2 || dims.size() != 1)
            return "block";
        return dims.contains(0) ? "row block" : "column block";
    }

    /// By the names of one mesh: one that has the axes whole if there is one, and the preferred side's if both do.
    std::string axesText(std::vector<SubAxis> axes, bool preferTarget) const
    {
        axes = joinedAxes(axes);
        const Mesh& source = m_plan.source.mesh();
        const Mesh& target = m_plan.target.mesh();
        const auto fit = [&](const Mesh& mesh) {
            return std::pair(std::ranges::all_of(axes, [&](SubAxis a) { return a.stride * a.size <= mesh.size(); }),
                             std::ranges::all_of(axes, [&](SubAxis a) { return mesh.hasWhole(a); }));
        };
        const bool ofTarget = fit(target) == fit(source) ? preferTarget : fit(target) > fit(source);
        std::vector<std::string> names;
        names.reserve(axes.size());
        for (const SubAxis& axis : axes)
            names.push_back((ofTarget ? target : source).nameOf(axis));
        const std::string_view side = source.axes() == target.axes() ? "" : ofTarget ? "target " : "source ";
        return fmt::format("{}{}", side, fmt::join(names, "×"));
    }

    std::string eachGroup() const { return fmt::format("Each {} group", axesText(axesOf(m_step), false)); }

    /// For each of the source's dimensions that the view cuts, "dim 0 as 2 × 4". Nothing if it is no refinement.
    std::optional<std::vector<std::string>> refinements() const
    {
        const Boundaries view = boundariesOf(m_step.after.shape());
        if (!std::ranges::includes(view, boundariesOf(m_plan.source.shape())))
            return std::nullopt;
        std::vector<std::string> phrases;
        Index start = 1;
        for (std::size_t dim = 0; dim < m_plan.source.shape().size(); ++dim) {
            const Index end = start * m_plan.source.shape()[dim];
            const Shape parts = *sizesBetween({view.find(start), view.upper_bound(end)});
            if (parts.size() > 1)
                phrases.push_back(fmt::format("dim {} as {} × {}", dim,
                                              fmt::join(std::span(parts).first(parts.size() - 1), " × "),
                                              m_plan.shapeKnown ? std::to_string(parts.back()) : "the rest"));
            start = end;
        }
        return phrases;
    }

    std::string reshapeSentence() const
    {
        const Shape local = m_step.after.largestLocalShape();
        if (m_plan.planner == Planner::MindSpore && local == m_before.largestLocalShape())
            return "Nothing changes: MindSpore adds this Reshape although every block has that shape already";
        if (m_isLast || m_step.after.shape() == m_plan.target.shape())
            return fmt::format("Nothing moves: each rank views its block in the target's dimensions{}",
                               m_plan.shapeKnown ? ", as " + listText(local) : "");
        const auto phrases = refinements();
        if (phrases && !phrases->empty())
            return fmt::format("Nothing moves: each rank views {}, so that {}", withAnd(*phrases),
                               m_plan.planner == Planner::MindSpore ? "every axis splits a dimension of its own"
                                                                    : "both layouts split the same dimensions");
        if (phrases)
            return fmt::format("Nothing moves: each rank {} dimensions of size 1",
                               local.size() < m_before.shape().size() ? "drops the" : "adds");
        return fmt::format("Nothing moves: each rank views its block {}",
                           m_plan.shapeKnown ? "as " + listText(local)
                                             : "with " + countText(std::ssize(local), "dimension"));
    }

    std::string permuteSentence() const
    {
        std::vector<std::string> changes;
        const Layout& layout = m_step.after.layout();
        for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
            const std::vector<SubAxis> axes = axesOfDim(layout, dim);
            if (axes == axesOfDim(m_before.layout(), dim))
                continue;
            changes.push_back(fmt::format("dim {} by {}",
                                          dimAt(m_plan.target.shape(), placeOf(m_step.after, axes.front())),
                                          axesText(axes, true)));
        }
        return fmt::format("Ranks swap whole blocks, to split {}; a rank that has its block already keeps it",
                           withAnd(changes));
    }

    std::string sendSentence() const
    {
        if (!m_step.routes) {
            const Index devices = m_before.mesh().size();
            return devices == 1 ? std::string("Every other rank reads the one block of the source")
                                : fmt::format("The target has more devices: each rank r from {0} up reads the block of "
                                              "rank r mod {0}",
                                              devices);
        }
        if (!reducedAxes(m_before.layout(), m_step.after.layout()).empty())
            return fmt::format("Each rank fetches every addend of its target block straight from a holder, and reduces "
                               "them by {}",
                               m_before.layout().reduction());
        return "Each rank keeps what it has of its target block and fetches the rest straight from the holders";
    }

    const Plan& m_plan;
    const Step& m_step;
    const Sharding& m_before;
    bool m_isLast;
    /// Dimensions of the source's shape and of the target's.
    std::set<std::size_t> m_joined;
    std::set<std::size_t> m_split;
};

} // namespace

void describeSteps(Plan& plan)
{
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        const Narrator narrator(plan, index);
        plan.steps[index].title = narrator.title();
        plan.steps[index].text = narrator.sentence();
    }
}

std::string emptyPlanText(const Plan& plan)
{
    if (!plan.verified())
        return "MindSpore takes the two layouts to be the same, and moves nothing";
    if (plan.sourceFirstRank != plan.targetFirstRank)
        return "Nothing moves within the stage: every block goes to the same place in the target's stage";
    return "Nothing moves: every rank already holds its target";
}

std::string amountText(const Plan& plan, std::optional<DType> dtype, Total elements)
{
    const Index whole = plan.source.elements();
    if (plan.shapeKnown)
        return dtype ? bytesText(elements * dtype->bytes) : countText(elements, "element");
    if (elements == 0 || elements == whole)
        return elements == 0 ? "nothing" : "the whole tensor";
    if (elements < whole)
        return fractionText(elements, whole) + " of the tensor";
    return fmt::format("{:.7g}× the tensor", static_cast<double>(elements) / static_cast<double>(whole));
}

std::string scoreText(const CostScore& score)
{
    const auto number = [](double value) { return numberText(static_cast<Total>(std::round(value))); };
    return fmt::format("forward {}, backward {}, computation {}, memory {} (weights for ranking, not bytes)",
                       number(score.forward), number(score.backward), number(score.computation), number(score.memory));
}

} // namespace shardscope
