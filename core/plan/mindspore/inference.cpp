#include "core/plan/mindspore/inference.h"

#include "core/layout/unification.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// MindSpore keeps the dimensions in a hash table and visits them in its order, which changes as the table grows.
std::vector<std::size_t> visitingOrder(std::size_t dims)
{
    static const std::vector<std::vector<std::size_t>> orders{
        {0, 1, 4, 5, 3, 2},
        {0, 4, 8, 3, 11, 10, 1, 5, 6, 7, 9, 2},
        {0, 12, 18, 4, 3, 13, 16, 5, 6, 7, 9, 15, 21, 19, 8, 24, 11, 20, 14, 10, 22, 17, 1, 23, 2},
        {0,  12, 46, 4,  50, 31, 3,  40, 33, 13, 16, 35, 7,  9,  42, 48, 15, 21, 19, 24, 25, 11, 27, 37, 20, 10,
         17, 30, 1,  28, 34, 2,  18, 39, 29, 26, 47, 36, 44, 45, 5,  6,  49, 43, 8,  41, 38, 14, 22, 32, 23}};
    for (const auto& all : orders) {
        if (all.size() < dims)
            continue;
        std::vector<std::size_t> order = all;
        std::erase_if(order, [&](std::size_t dim) { return dim >= dims; });
        return order;
    }
    throw InputError("limit-exceeded",
                     fmt::format("MindSpore's planner would reshape this tensor to {} dimensions. Shardscope knows "
                                 "MindSpore's order of steps only for up to {}",
                                 dims, orders.back().size()),
                     "Use another planner.");
}

/// Turns one map into another on the same matrix and shape. A dimension gives its axis up before it takes another, and
/// an axis is gathered only where the source has it on a dimension where the target does not.
class MapChange {
public:
    MapChange(FlatLayout from, TensorMap wanted, const Mesh& mesh, bool allToAll, std::vector<Step>& steps)
        : m_layout(std::move(from))
        , m_wanted(std::move(wanted))
        , m_order(visitingOrder(m_wanted.size()))
        , m_mesh(mesh)
        , m_allToAll(allToAll)
        , m_steps(steps)
    {
    }

    void run()
    {
        while (m_layout.tensorMap != m_wanted) {
            bool changed = pass(&MapChange::trySlice);
            while (pass(&MapChange::tryMove))
                changed = true;
            if (!changed && !pass(&MapChange::tryGather))
                breakCycle();
        }
    }

private:
    bool pass(bool (MapChange::*rule)(std::size_t))
    {
        bool changed = false;
        for (const std::size_t dim : m_order)
            changed = (this->*rule)(dim) || changed;
        return changed;
    }

    bool waitsForAxis(std::size_t dim) const
    {
        return m_layout.tensorMap[dim] == notSplit && m_wanted[dim] != notSplit;
    }

    std::optional<std::size_t> holderOf(Index axis) const
    {
        const auto found = std::ranges::find(m_layout.tensorMap, axis);
        return found == m_layout.tensorMap.end() ? std::nullopt
                                                 : std::optional<std::size_t>(found - m_layout.tensorMap.begin());
    }

    bool trySlice(std::size_t dim)
    {
        if (!waitsForAxis(dim) || holderOf(m_wanted[dim]))
            return false;
        add(StepKind::Slice, m_wanted[dim], std::nullopt, dim);
        return true;
    }

    bool tryMove(std::size_t dim)
    {
        const auto holder = waitsForAxis(dim) ? holderOf(m_wanted[dim]) : std::nullopt;
        if (!holder)
            return false;
        if (m_allToAll) {
            add(StepKind::AllToAll, m_wanted[dim], holder, dim);
        } else {
            gather(*holder);
            trySlice(dim);
        }
        return true;
    }

    bool tryGather(std::size_t dim)
    {
        const Index axis = m_layout.tensorMap[dim];
        if (axis == notSplit || std::ranges::count(m_wanted, axis) > 0)
            return false;
        gather(dim);
        return true;
    }

    void breakCycle()
    {
        gather(
            *std::ranges::find_if(m_order, [&](std::size_t dim) { return m_layout.tensorMap[dim] != m_wanted[dim]; }));
    }

    void gather(std::size_t dim) { add(StepKind::AllGather, m_layout.tensorMap[dim], dim, std::nullopt); }

    void add(StepKind kind, Index axis, std::optional<std::size_t> fromDim, std::optional<std::size_t> toDim)
    {
        if (fromDim)
            m_layout.tensorMap[*fromDim] = notSplit;
        if (toDim)
            m_layout.tensorMap[*toDim] = axis;
        m_steps.push_back(
            {.kind = kind, .moves = {{m_layout.axis(axis), fromDim, toDim}}, .after = m_layout.on(m_mesh)});
    }

    FlatLayout m_layout;
    TensorMap m_wanted;
    std::vector<std::size_t> m_order;
    const Mesh& m_mesh;
    bool m_allToAll;
    std::vector<Step>& m_steps;
};

Step reshapeStep(const FlatLayout& view, const Mesh& mesh)
{
    return {.kind = StepKind::Reshape, .after = view.on(mesh)};
}

std::vector<Step> stepsOnUnified(const FlatLayout& from, const FlatLayout& to, const Unified& unified, const Mesh& mesh,
                                 const MindSporeForm& form)
{
    std::vector<Step> steps;
    const bool straight = form.inGraph && unified.from == unified.to;
    if (!straight && from.localShape() != unified.from.localShape())
        steps.push_back(reshapeStep(unified.from, mesh));
    MapChange(unified.from, unified.to.tensorMap, mesh, form.allToAll, steps).run();
    if ((straight ? from : unified.to).localShape() != to.localShape())
        steps.push_back(reshapeStep(to, mesh));
    return steps;
}

std::vector<Step> stepsThroughWholeTensor(const FlatLayout& from, const FlatLayout& to, const Mesh& mesh)
{
    std::vector<Step> steps;
    MapChange(from, TensorMap(from.shape.size(), notSplit), mesh, false, steps).run();
    const FlatLayout whole{to.devMatrix, TensorMap(to.shape.size(), notSplit), to.shape};
    if (from.shape != to.shape)
        steps.push_back(reshapeStep(whole, mesh));
    MapChange(whole, to.tensorMap, mesh, false, steps).run();
    return steps;
}

void charge(CostScore& score, const Step& step, double block)
{
    if (step.kind == StepKind::Slice) {
        score.computation += block;
        score.memory += block;
        return;
    }
    const double joined = block * static_cast<double>(step.moves.front().axis.size);
    const bool gathers = step.kind == StepKind::AllGather;
    const bool onFirstDim = step.moves.front().fromDim == 0;
    const double work = onFirstDim ? 2 * block : 2 * block + 2 * joined;
    score.forward += gathers ? joined / 2 : 2 * block;
    score.backward += gathers ? block / 2 : 2 * block;
    score.computation += work;
    score.memory += gathers && onFirstDim ? joined + block : work;
}

MindSporeScore scoreOf(const Inference& inference, const FlatLayout& from)
{
    const auto source = static_cast<double>(checkedProduct(from.localShape()));
    const auto whole = static_cast<double>(checkedProduct(from.shape));
    MindSporeScore score;
    if (std::ranges::count(inference.steps, StepKind::Reshape, &Step::kind) > 0) {
        const double copies = 2 * (inference.unified ? source : whole);
        score.search = score.updated = {.computation = copies, .memory = copies};
    }
    double block = source;
    for (const Step& step : inference.steps) {
        if (step.kind == StepKind::Reshape)
            continue;
        charge(score.search, step, !inference.unified && step.kind == StepKind::Slice ? whole : source);
        charge(score.updated, step, block);
        block = whole / static_cast<double>(step.after.layout().sliceCount());
    }
    return score;
}

} // namespace

Inference inferSteps(const FlatLayout& from, const FlatLayout& to, const Mesh& mesh, const MindSporeForm& form)
{
    const auto unified = unify(from, to);
    Inference inference{.steps = unified ? stepsOnUnified(from, to, *unified, mesh, form)
                                         : stepsThroughWholeTensor(withoutUnitAxes(from), withoutUnitAxes(to), mesh),
                        .unified = unified.has_value()};
    inference.score = scoreOf(inference, from);
    return inference;
}

} // namespace shardscope
