#include "core/training/layer_step.h"

#include "core/product/product_plan.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr std::array everyHolding{Held::Whole, Held::Rows, Held::Columns, Held::Terms};

Held heldIn(const Layout& layout)
{
    if (!layout.partialAxes().empty())
        return Held::Terms;
    if (layout.parts(0) > 1)
        return Held::Rows;
    return layout.parts(1) > 1 ? Held::Columns : Held::Whole;
}

std::optional<StepKind> plannedCollective(Held from, Held to)
{
    if (to == Held::Terms)
        return std::nullopt;
    const Mesh mesh({{"x", 4}});
    const Plan plan = makePlan(
        {.from = layoutOf(from, mesh), .to = layoutOf(to, mesh), .shape = Shape{4, 4}, .planner = Planner::Collective});
    for (const Step& step : plan.steps) {
        if (step.traffic.received > 0)
            return step.kind;
    }
    return std::nullopt;
}

LinearPlan plannedLinear(Held weight, bool splitsTokens)
{
    const Held between = splitsTokens ? Held::Rows : Held::Whole;
    const bool opens = weight == Held::Columns;
    const ProductChain chain = parseProduct(
        {linearProductText(opens ? between : Held::Columns, weight, opens ? Held::Columns : between, "x"), "x=2"});
    const ProductPlan forward = planProduct(chain.products.front(), false);
    return {heldIn(forward.local(Product::Left).layout()), heldIn(forward.local(Product::Result).layout()),
            heldIn(planProduct(chain.backward().front(), false).local(Product::Result).layout())};
}

} // namespace

Layout layoutOf(Held held, const Mesh& mesh)
{
    const auto cutIf = [&](Held wanted) { return held == wanted ? Cuts{{.axis = mesh.subAxis(0)}} : Cuts(); };
    return {mesh,
            {cutIf(Held::Rows), cutIf(Held::Columns)},
            held == Held::Terms ? std::vector{mesh.subAxis(0)} : std::vector<SubAxis>()};
}

std::optional<StepKind> collectiveBetween(Held from, Held to)
{
    // The kind does not depend on the sizes, and `fit` asks thousands of times.
    static const auto kinds = [] {
        std::array<std::array<std::optional<StepKind>, 4>, 4> all;
        for (const Held source : everyHolding) {
            for (const Held target : everyHolding)
                all[static_cast<std::size_t>(source)][static_cast<std::size_t>(target)] =
                    plannedCollective(source, target);
        }
        return all;
    }();
    return kinds[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)];
}

std::string linearProductText(Held input, Held weight, Held result, std::string_view axis)
{
    const auto matrix = [&](std::string_view name, std::string_view rows, std::string_view columns, Held held) {
        const auto cutIf = [&](Held wanted) { return held == wanted ? fmt::format("_{}", axis) : ""; };
        return fmt::format("{}[{}{}, {}{}]", name, rows, cutIf(Held::Rows), columns, cutIf(Held::Columns));
    };
    return fmt::format("{} * {} -> {}", matrix("X", "tokens", "in", input), matrix("W", "in", "out", weight),
                       matrix("Y", "tokens", "out", result));
}

LinearPlan linearPlan(Held weight, bool splitsTokens)
{
    static const std::array plans{plannedLinear(Held::Columns, false), plannedLinear(Held::Columns, true),
                                  plannedLinear(Held::Rows, false), plannedLinear(Held::Rows, true)};
    return plans[(weight == Held::Rows ? 2 : 0) + (splitsTokens ? 1 : 0)];
}

LayerTensor LayerTensor::as(Held other) const
{
    const auto piecesIf = [&](Held way, Held wanted) { return way == wanted ? static_cast<double>(parts) : 1; };
    return {other, parts, rows * piecesIf(held, Held::Rows) / piecesIf(other, Held::Rows),
            columns * piecesIf(held, Held::Columns) / piecesIf(other, Held::Columns), expertRanks};
}

double LayerStep::received() const
{
    if (!collective)
        return 0;
    const double others = static_cast<double>(group.size - 1) / static_cast<double>(group.size);
    const double rounds = collective == StepKind::AllReduce ? 2 : 1;
    return rounds * others * std::max(before.elements(), after.elements()) * elementBytes;
}

double LayerStep::messages() const
{
    // Attention takes the blocks of the ring one by one.
    if (axis == TrafficAxis::Cp)
        return static_cast<double>(group.size - 1);
    return axis == TrafficAxis::Tp && collective == StepKind::AllReduce ? 2 : 1;
}

} // namespace shardscope
