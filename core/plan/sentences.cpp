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

/// Speaks of one step in the tensor's own dimensions, whatever view the planner has of them.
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
        const std::string& reduction = m_before.layout().reduction();
        const std::string combine = reduction == "sum" ? "add up" : fmt::format("take the {} of", reduction);
        switch (m_step.kind) {
        case StepKind::Reshape:
            return reshapeSentence();
        case StepKind::Slice:
            return fmt::format("Each rank cuts {} into {} slices and keeps one. Nothing is sent",
                               partText(m_split, m_plan.target, "its "), inWords(group));
        case StepKind::AllGather:
            return fmt::format("{} exchange their {}. Each rank receives {}", groupsText(),
                               (isMatrix(m_joined, m_plan.source) && !isNamed(m_joined) ? "" : "parts of ")
                                   + partText(m_joined, m_plan.source, ""),
                               group == 2 ? "one more slice" : inWords(group - 1) + " more slices");
        case StepKind::AllToAll:
            if (isNamed(m_joined) && isNamed(m_split) && m_joined != m_split)
                return fmt::format(
                    "{} trade pieces, to go from split by {} to split by {}. Each rank keeps 1/{} of its slice",
                    groupsText(), partText(m_joined, m_plan.source, ""), partText(m_split, m_plan.target, ""), group);
            return fmt::format("{} trade pieces, to split {}. Each rank keeps 1/{} of its slice", groupsText(),
                               m_joined == m_split
                                   ? partText(m_split, m_plan.target, "the ") + " differently"
                                   : fmt::format("{} instead of {}", partText(m_split, m_plan.target, "the "),
                                                 partText(m_joined, m_plan.source, "the ")),
                               group);
        case StepKind::AllReduce:
            return fmt::format("{} {} their terms. Each rank gets the whole result", groupsText(), combine);
        case StepKind::ReduceScatter:
            return fmt::format("{} {} their terms. Each rank keeps 1/{} of {}", groupsText(), combine, group,
                               partText(m_split, m_plan.target, "the "));
        case StepKind::Permute:
            return "Ranks swap whole slices. A rank that already has the right slice keeps it";
        case StepKind::Send:
            break;
        }
        return sendSentence();
    }

private:
    static bool isMatrix(const std::set<std::size_t>& dims, const Sharding& side)
    {
        return side.shape().size() == 2 && dims.size() == 1;
    }

    /// A reshaped tensor has other dimensions than those that have the names.
    bool isNamed(const std::set<std::size_t>& dims) const
    {
        return m_plan.source.shape() == m_plan.target.shape()
               && std::ranges::none_of(dims, [&](std::size_t dim) { return ownNameOf(m_plan.names, dim).empty(); });
    }

    /// The dimensions' names. Without those, "the rows" for a matrix, if `article` is "the ". Otherwise "dim 2".
    std::string partText(const std::set<std::size_t>& dims, const Sharding& side, const std::string& article) const
    {
        if (!isNamed(dims))
            return isMatrix(dims, side) ? article + (dims.contains(0) ? "rows" : "columns") : dimsText(dims);
        std::vector<std::string> names(dims.size());
        std::ranges::transform(dims, names.begin(), [&](std::size_t dim) { return m_plan.names[dim]; });
        return withAnd(names);
    }

    /// The step's first two groups: "Ranks 0↔2, 1↔3, …"
    std::string groupsText() const
    {
        std::vector<SubAxis> axes = axesOf(m_step);
        std::ranges::sort(axes, std::greater());
        const Mesh& mesh = m_step.after.mesh();
        const Index size = groupSize(axes);
        const Index groups = mesh.size() / size;
        // If the tensor changes stage, a note says that the steps count ranks from the start of the stage.
        const Rank first = m_plan.sourceFirstRank == m_plan.targetFirstRank ? m_plan.sourceFirstRank : 0;
        std::vector<std::string> texts;
        for (Index group = 0; group < std::min<Index>(groups, 2); ++group) {
            const Position base = positionAlong(otherAxes(axes, mesh.size()), group);
            const auto member = [&](Index index) { return first + mesh.rankAt(base + positionAlong(axes, index)); };
            std::string text = std::to_string(member(0));
            for (Index index = 1; index < (size <= 4 ? size : 2); ++index)
                text += fmt::format("↔{}", member(index));
            texts.push_back(size <= 4 ? text : fmt::format("{}↔…↔{}", text, member(size - 1)));
        }
        return fmt::format("Ranks {}{}", fmt::join(texts, groups == 2 ? " and " : ", "), groups > 2 ? ", …" : "");
    }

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
                phrases.push_back(fmt::format("{} as {} × {}", dimText(m_plan.names, dim),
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
            return "Nothing changes. MindSpore adds this Reshape, although every slice already has that shape";
        if (m_isLast || m_step.after.shape() == m_plan.target.shape())
            return fmt::format("Nothing moves. Each rank reshapes its slice to the target's dimensions{}",
                               m_plan.shapeKnown ? ", " + listText(local) : "");
        const auto phrases = refinements();
        if (phrases && !phrases->empty())
            return fmt::format("Nothing moves. Each rank treats {}, so that {}", withAnd(*phrases),
                               m_plan.planner == Planner::MindSpore ? "every axis splits a dimension of its own"
                                                                    : "both layouts split the same dimensions");
        if (phrases)
            return fmt::format("Nothing moves. Each rank {} dimensions of size 1",
                               local.size() < m_before.shape().size() ? "drops the" : "adds");
        return fmt::format("Nothing moves. Each rank reshapes its slice to {}",
                           m_plan.shapeKnown ? listText(local) : countText(std::ssize(local), "dimension"));
    }

    std::string sendSentence() const
    {
        if (!m_step.routes) {
            const Index devices = m_before.mesh().size();
            return devices == 1 ? std::string("Every other rank reads the tensor from the source's only device")
                                : fmt::format("The target has more devices than the source. Each new rank r reads the "
                                              "slice of rank r mod {0}",
                                              devices);
        }
        if (m_isLast && std::ranges::count(m_plan.steps, StepKind::Send, &Step::kind) > 1)
            return "Each rank keeps only its target slice. Nothing is sent";
        if (!reducedAxes(m_before.layout(), m_step.after.layout()).empty())
            return fmt::format("Each rank fetches all terms of its target slice directly from the ranks that hold "
                               "them, and takes their {}",
                               m_before.layout().reduction());
        if (!m_isLast && m_plan.steps.back().routes)
            return "Each rank fetches a larger slice that contains its target slice, directly from other ranks";
        return "Each rank keeps what it already has of its target slice, and fetches the rest directly from other "
               "ranks";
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

std::string mindSporeNameOf(const Plan& plan, const Step& step)
{
    return plan.planner == Planner::MindSpore && step.title != plainNameOf(step.kind) && step.kind != StepKind::Send
               ? step.title
               : "";
}

std::string fullNameOf(const Plan& plan, const Step& step)
{
    const std::string second = mindSporeNameOf(plan, step);
    return std::string(plainNameOf(step.kind)) + (second.empty() ? "" : " (" + second + ')');
}

std::string emptyPlanText(const Plan& plan)
{
    if (!plan.verified())
        return "MindSpore thinks that the two layouts are the same, and moves nothing";
    if (plan.sourceFirstRank != plan.targetFirstRank)
        return "Nothing moves within the stage: every slice goes to the same place in the target's stage";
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
    return fmt::format("forward {}, backward {}, computation {}, memory {} (only for ranking, not in bytes)",
                       number(score.forward), number(score.backward), number(score.computation), number(score.memory));
}

} // namespace shardscope
