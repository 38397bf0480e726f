#include "core/product/product_plan.h"

#include "core/notation/tiles.h"
#include "core/plan/ring.h"
#include "core/product/local_product.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr std::array allRoles{Product::Left, Product::Right, Product::Result};
constexpr Index mostPlansPriced = 4000;
constexpr Index mostSplitsTried = 200'000;

Index bufferOf(const Plan& plan, std::size_t step)
{
    const bool gathers = plan.steps[step].kind == StepKind::AllGather;
    return checkedProduct(plan.stateAfter(step + (gathers ? 1 : 0)).largestLocalShape());
}

Total receivedInStep(const Plan& plan, std::size_t index)
{
    const Step& step = plan.steps[index];
    if (step.kind == StepKind::Slice || step.kind == StepKind::Reshape)
        return 0;
    return receivedInRing(step.kind, checkedProduct(plan.stateAfter(index).largestLocalShape()), step.groupSize);
}

Total receivedInAll(const Plan& plan)
{
    Total received = 0;
    for (std::size_t step = 0; step < plan.steps.size(); ++step)
        received += receivedInStep(plan, step);
    return received;
}

Plan planMove(const Product& product, Product::Role role, const Layout& local, bool cheapest, const Progress& progress)
{
    const Operand& tensor = product.tensors[role];
    const Layout& own = tensor.sharding.layout();
    return makePlan({.from = role == Product::Result ? local : own,
                     .to = role == Product::Result ? own : local,
                     .shape = tensor.sharding.shape(),
                     .names = tensor.indices,
                     .planner = Planner::Collective,
                     .costed = false,
                     .usesReplicas = cheapest},
                    progress);
}

ProductPlan planWith(const Product& product, const LocalSplits& splits, bool cheapest, const Progress& progress)
{
    ProductPlan plan{product};
    for (const Product::Role role : allRoles)
        plan.plans[role] = planMove(product, role, localLayout(product, splits, role), cheapest, progress);
    return plan;
}

/// Gives each axis to one index, to an operand's partial sum or to nothing, in every order, and prices moving all three
/// tensors.
class SplitSearch {
public:
    SplitSearch(const Product& product, Total toBeat, const Progress& progress)
        : m_product(product)
        , m_axes(finestAxes(product))
        , m_indices(product.indices())
        , m_least(toBeat)
        , m_progress(progress)
    {
        place(0);
    }

    const std::optional<LocalSplits>& best() const { return m_best; }
    bool stopped() const
    {
        return m_least > 0 && (std::ssize(m_prices) >= mostPlansPriced || m_tried >= mostSplitsTried);
    }

private:
    void place(std::size_t axis)
    {
        if (m_least == 0 || stopped())
            return;
        if (axis == m_axes.size())
            return price();
        const Operand& result = m_product.tensors[Product::Result];
        const bool needsTerms = isPartialAlong(result.sharding.layout(), m_axes[axis]);
        for (const std::string& index : m_indices) {
            if (needsTerms && result.dimOf(index))
                continue;
            std::vector<SubAxis>& axes = m_splits.indices[index];
            const bool divides = m_product.sizeOf(index) % (groupSize(axes) * m_axes[axis].size) == 0;
            for (Index depth = std::ssize(axes); depth >= 0 && divides; --depth) {
                axes.insert(axes.begin() + depth, m_axes[axis]);
                place(axis + 1);
                axes.erase(axes.begin() + depth);
            }
        }
        for (const Product::Role role : {Product::Left, Product::Right}) {
            if (!isPartialAlong(m_product.tensors[role].sharding.layout(), m_axes[axis]))
                continue;
            m_splits.pending[role].push_back(m_axes[axis]);
            place(axis + 1);
            m_splits.pending[role].pop_back();
        }
        if (!needsTerms)
            place(axis + 1);
    }

    void price()
    {
        m_progress.report("Looking for the least traffic", static_cast<double>(++m_tried), mostSplitsTried);
        std::array<Layout, 3> layouts;
        std::array<Total, 3> costs{};
        for (const Product::Role role : allRoles) {
            layouts[role] = localLayout(m_product, m_splits, role);
            // A block cannot grow by more than the device receives.
            const Sharding& own = m_product.tensors[role].sharding;
            const Index growth =
                own.elements() / layouts[role].sliceCount() - own.elements() / own.layout().sliceCount();
            costs[role] = std::max<Index>(0, role == Product::Result ? -growth : growth);
        }
        const auto total = [&] { return costs[0] + costs[1] + costs[2]; };
        for (const Product::Role role : allRoles) {
            if (total() >= m_least)
                return;
            const auto [known, isNew] = m_prices.try_emplace(
                {role, layouts[role].sliceGrid(), layouts[role].splitAxes(), layouts[role].partialAxes()});
            if (isNew)
                known->second =
                    receivedInAll(planMove(m_product, role, layouts[role], true, {.stop = m_progress.stop}));
            costs[role] = known->second;
        }
        if (total() < m_least) {
            m_least = total();
            m_best = m_splits;
        }
    }

    const Product& m_product;
    std::vector<SubAxis> m_axes;
    DimNames m_indices;
    Total m_least;
    const Progress& m_progress;
    LocalSplits m_splits;
    std::optional<LocalSplits> m_best;
    Index m_tried = 0;
    std::map<std::tuple<Product::Role, Shape, std::vector<SubAxis>, std::vector<SubAxis>>, Total> m_prices;
};

} // namespace

std::vector<ProductStep> ProductPlan::steps() const
{
    std::vector<ProductStep> all;
    for (const Product::Role role : allRoles) {
        if (role == Product::Result)
            all.emplace_back();
        for (std::size_t step = 0; step < plans[role].steps.size(); ++step)
            all.push_back({role, step});
    }
    return all;
}

const Step* ProductPlan::stepOf(const ProductStep& step) const
{
    return step.step ? &plans[step.role].steps[*step.step] : nullptr;
}

const Sharding& ProductPlan::local(Product::Role role) const
{
    return role == Product::Result ? plans[role].source : plans[role].target;
}

Index ProductPlan::bufferOf(const ProductStep& step) const
{
    return step.step ? shardscope::bufferOf(plans[step.role], *step.step) : 0;
}

Total ProductPlan::received(const ProductStep& step) const
{
    return step.step ? receivedInStep(plans[step.role], *step.step) : 0;
}

Total ProductPlan::received() const
{
    return receivedInAll(plans[0]) + receivedInAll(plans[1]) + receivedInAll(plans[2]);
}

bool ProductPlan::verified() const
{
    // A term of one operand must meet all of the other operand.
    std::vector<SubAxis> summed;
    for (const auto& [own, other] : {std::pair(Product::Left, Product::Right), {Product::Right, Product::Left}}) {
        for (const SubAxis& axis : local(own).layout().partialAxes()) {
            if (std::ranges::any_of(notation::usedAxes(local(other).layout()),
                                    [&](SubAxis used) { return used.overlaps(axis); }))
                return false;
            summed.push_back(axis);
        }
    }
    for (const std::string& index : product.indices()) {
        const Cuts* first = nullptr;
        for (const Product::Role role : allRoles) {
            const auto dim = product.tensors[role].dimOf(index);
            const Cuts* cuts = dim ? &local(role).layout().dims()[*dim] : first;
            if (first && *cuts != *first)
                return false;
            first = cuts;
        }
        if (first && !product.tensors[Product::Result].dimOf(index))
            std::ranges::transform(*first, std::back_inserter(summed), &Cut::axis);
    }
    const Index devices = product.mesh().size();
    return otherAxes(summed, devices) == otherAxes(local(Product::Result).layout().partialAxes(), devices)
           && std::ranges::all_of(plans, &Plan::verified);
}

ProductPlan planProduct(const Product& product, bool cheapest, const Progress& progress)
{
    ProductPlan plan = planWith(product, textbookSplits(product), false, progress);
    if (!cheapest)
        return plan;
    const SplitSearch search(product, plan.received(), progress);
    if (search.best())
        plan = planWith(product, *search.best(), true, progress);
    plan.searchStopped = search.stopped();
    return plan;
}

std::vector<ProductPlan> planProducts(const std::vector<Product>& products, bool cheapest, const Progress& progress)
{
    std::vector<ProductPlan> plans(products.size());
    std::ranges::transform(products, plans.begin(),
                           [&](const Product& product) { return planProduct(product, cheapest, progress); });
    return plans;
}

Total receivedIn(std::span<const ProductPlan> plans)
{
    Total received = 0;
    for (const ProductPlan& plan : plans)
        received += plan.received();
    return received;
}

PlanRequest stepAlone(const ProductPlan& plan, const ProductStep& step)
{
    const Plan& move = plan.plans[step.role];
    const Layout& before = move.stateAfter(*step.step).layout();
    const Layout& after = move.stateAfter(*step.step + 1).layout();
    const Mesh& mesh = before.mesh();
    std::vector<MeshAxis> kept;
    std::vector<SubAxis> idle;
    for (std::size_t at = 0; at < mesh.axes().size(); ++at) {
        const auto overlaps = [&](SubAxis axis) { return axis.overlaps(mesh.subAxis(at)); };
        if (std::ranges::any_of(before.splitAxes(), overlaps) || std::ranges::any_of(before.partialAxes(), overlaps)
            || std::ranges::any_of(after.splitAxes(), overlaps))
            kept.push_back(mesh.axes()[at]);
        else
            idle.push_back(mesh.subAxis(at));
    }
    const auto shifted = [&](SubAxis axis) {
        const Index stride = axis.stride;
        for (const SubAxis& dropped : idle)
            axis.stride /= dropped.stride < stride ? dropped.size : 1;
        return axis;
    };
    const auto onKept = [&](const Layout& layout) {
        std::vector<Cuts> dims = layout.dims();
        for (Cut& cut : std::views::join(dims))
            cut.axis = shifted(cut.axis);
        std::vector<SubAxis> partial = layout.partialAxes();
        std::ranges::transform(partial, partial.begin(), shifted);
        return Layout(Mesh(kept), dims, partial);
    };
    return {.from = onKept(before),
            .to = onKept(after),
            .shape = move.source.shape(),
            .names = move.names,
            .planner = Planner::Collective};
}

} // namespace shardscope
