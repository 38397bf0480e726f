#include "ui/pictures/redistribute/drawn_plan.h"

#include "core/layout/digits.h"
#include "core/plan/sentences.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/held_colours.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

/// The sharding on another shape, unless each rank's region would fall into too many ranges there.
std::optional<Sharding> drawableOn(const Sharding& sharding, const Shape& shape)
{
    constexpr Index mostBands = 1024;
    auto other = reshaped(sharding, shape);
    const auto fewBands = [](const Cuts& cuts) {
        return std::ranges::all_of(cuts, [](const Cut& cut) { return cut.bands <= mostBands; });
    };
    return other && (shape == sharding.shape() || std::ranges::all_of(other->layout().dims(), fewBands)) ? other
                                                                                                         : std::nullopt;
}

Sharding onFirstOf(const Sharding& sharding, const std::vector<Shape>& shapes)
{
    for (const Shape& shape : shapes) {
        if (auto drawable = drawableOn(sharding, shape))
            return *drawable;
    }
    return sharding;
}

Mesh meshOf(const Plan& plan)
{
    for (const Sharding* side : {&plan.source, &plan.target}) {
        if (side->mesh().size() == plan.rankCount())
            return side->mesh();
    }
    return Mesh({{"rank", plan.rankCount()}});
}

} // namespace

Moment momentOf(const Plan& plan, double time)
{
    time = std::min(time, static_cast<double>(plan.steps.size()));
    if (time <= 0)
        return {};
    const double step = std::ceil(time) - 1;
    return {static_cast<std::size_t>(step), time - step};
}

QString sentenceOf(const Plan& plan, double time)
{
    if (const auto step = momentOf(plan, time).step)
        return shown(plan.steps[*step].text);
    const bool moves = std::ranges::any_of(plan.steps, [](const Step& step) { return step.kind != StepKind::Reshape; });
    if (moves)
        return "Each rank starts with the filled part and must end with the dashed one";
    return shown(emptyPlanText(plan));
}

DrawnPlan::DrawnPlan(std::shared_ptr<const Plan> planned, std::optional<DType> dtype, std::optional<PlaneDims> plane,
                     const TermValues& termValues, const Progress& progress, bool byTarget)
    : m_plan(std::move(planned))
    , m_byTarget(byTarget && m_plan->verified() && m_plan->source.layout().partialAxes().empty())
    , m_amounts{m_plan->source.elements(), m_plan->shapeKnown, dtype}
    , m_mesh(meshOf(*m_plan))
    , m_source{m_plan->source}
{
    const Plan& all = *m_plan;
    const std::vector shapes{all.source.shape(), all.target.shape()};
    for (std::size_t step = 0; step < all.steps.size(); ++step) {
        Sharding after = step + 1 == all.steps.size() ? onFirstOf(all.steps[step].after, {shapes[1]})
                                                      : onFirstOf(all.steps[step].after, shapes);
        const bool reshapes = all.steps[step].kind == StepKind::Reshape;
        Sharding before = onFirstOf(all.stateAfter(step), {reshapes ? shapes[0] : after.shape(), shapes[0], shapes[1]});
        m_transitions.push_back({{std::move(before)}, {std::move(after)}});
    }

    std::map<Shape, std::vector<const Sharding*>> shownOn{{shapes[0], {&all.source}}};
    for (const Transition& transition : m_transitions) {
        for (const State* state : {&transition.before, &transition.after})
            shownOn[state->sharding.shape()].push_back(&state->sharding);
    }
    for (auto& [shape, shardings] : shownOn) {
        if (const auto target = drawableOn(all.target, shape))
            shardings.push_back(&m_targets.emplace(shape, *target).first->second);
        // Element numbers would show what a mistaken planner believes, not what is there.
        const TensorPlane flat(shardings, all.shapeKnown, plane, all.verified(),
                               shape == shapes[0] ? all.names : DimNames());
        const auto owners = drawableOn(m_byTarget ? all.target : all.start, shape);
        const Layout& hues = (m_byTarget ? all.target : all.source).layout();
        const Sharding whole(Layout(Mesh(), std::vector<Cuts>(shape.size())), shape);
        m_tensors.try_emplace(shape, flat, owners.value_or(whole), SliceColours(owners ? hues : whole.layout()),
                              termValues.fit(all.source.layout(), all.source.elements()) ? termValues : TermValues());
        if (shape == shapes[0] && !(all.start == all.source) && !m_byTarget)
            m_sourceTensor.emplace(flat, all.source, SliceColours(all.source.layout()));
    }
    m_source.tensor = m_sourceTensor ? &*m_sourceTensor : &m_tensors.at(shapes[0]);
    std::vector states{&m_source};
    for (Transition& transition : m_transitions) {
        for (State* state : {&transition.before, &transition.after}) {
            state->tensor = &m_tensors.at(state->sharding.shape());
            states.push_back(state);
        }
    }
    const State* last = nullptr;
    for (State* state : states) {
        const bool unchanged = last != nullptr && last->tensor == state->tensor && last->sharding == state->sharding;
        state->colours =
            unchanged ? last->colours
                      : std::make_shared<std::vector<QRgb>>(heldColours(state->sharding, *state->tensor, progress));
        last = state;
    }
}

const Sharding* DrawnPlan::targetOn(const ColouredTensor& tensor) const
{
    const auto target = m_targets.find(tensor.plane().shape());
    return target == m_targets.end() ? nullptr : &target->second;
}

std::optional<QRgb> DrawnPlan::startColour(Rank rank) const
{
    const auto position = m_source.sharding.mesh().positionOf(rank);
    if (!position)
        return std::nullopt;
    const Terms terms = termsAt(m_plan->source.layout(), m_plan->source.layout(), *position);
    return terms.isPartial() ? colourOfTerms(terms).rgb() : m_source.tensor->colourOf(*position);
}

QString DrawnPlan::rankName(Rank rank) const
{
    QString target = QString::number(m_plan->targetFirstRank + rank);
    QString source = QString::number(m_plan->sourceFirstRank + rank);
    if (!m_plan->target.mesh().positionOf(rank))
        return source;
    return source == target || !m_plan->source.mesh().positionOf(rank) ? target : source + "→" + target;
}

Rank DrawnPlan::localRank(Rank global) const
{
    if (m_plan->target.mesh().positionOf(global - m_plan->targetFirstRank))
        return global - m_plan->targetFirstRank;
    if (m_plan->source.mesh().positionOf(global - m_plan->sourceFirstRank))
        return global - m_plan->sourceFirstRank;
    return global % m_plan->rankCount();
}

} // namespace shardscope
