#include "core/layout/digits.h"
#include "core/notation/notation.h"
#include "core/plan/dependencies.h"
#include "core/plan/executor.h"
#include "core/plan/routes.h"
#include "core/plan/timing.h"
#include "core/plan/verification.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Plan planOf(Planner planner, std::string_view from, std::string_view to, std::optional<Shape> shape)
{
    const TensorType type{.shape = shape};
    return makePlan({.from = parseLayout(from, type).layout,
                     .to = parseLayout(to, type).layout,
                     .shape = std::move(shape),
                     .planner = planner});
}

std::string kindsOf(const Plan& plan)
{
    std::vector<std::string_view> kinds;
    kinds.reserve(plan.steps.size());
    for (const Step& step : plan.steps)
        kinds.push_back(nameOf(step.kind));
    return fmt::format("{}", fmt::join(kinds, " "));
}

struct Freedom {
    bool sums = false;
    /// Uneven and strided cuts.
    bool irregular = false;
};

std::vector<Rank> pickOrder(Index devices)
{
    std::vector<Rank> order(devices);
    std::iota(order.begin(), order.end(), pick(0, 1));
    for (Index at = 1; at < devices; ++at)
        std::swap(order[at], order[pick(0, at)]);
    return order;
}

Mesh pickMesh(Index devices, const std::vector<Rank>& order = {})
{
    return Mesh(Mesh::unnamed(pickFactors(devices, 4)).axes(), order);
}

/// `kept` are axes that must stay partial.
Layout pickLayout(const Mesh& mesh, Index tensorRank, Freedom freedom, std::vector<SubAxis> kept = {})
{
    std::vector<Cuts> dims(tensorRank);
    for (std::size_t index = 0; index < mesh.axes().size(); ++index) {
        const SubAxis axis = mesh.subAxis(index);
        const Index dim = pick(0, tensorRank);
        if (std::ranges::count(kept, axis) > 0 || dim == tensorRank)
            continue;
        if (freedom.sums && pick(0, 1) == 0) {
            kept.push_back(axis);
            continue;
        }
        const Cut cut{.axis = axis,
                      .bands = freedom.irregular && pick(0, 3) == 0 ? 2 : 1,
                      .rule = freedom.irregular ? Cut::Rule::Ceiling : Cut::Rule::Even};
        dims[dim].insert(dims[dim].begin() + pick(0, std::ssize(dims[dim])), cut);
    }
    return {mesh, std::move(dims), std::move(kept)};
}

PlanRequest pickRequest(Planner planner, Freedom freedom)
{
    constexpr std::array counts{1, 2, 4, 6, 8, 8, 12, 16, 18};
    const auto pickCount = [&] { return counts[pick(0, counts.size() - 1)]; };
    const Index devices = pickCount();
    const Index tensorRank = pick(1, 3);
    const bool reordered = planner != Planner::MindSpore && pick(0, 5) == 0;
    const std::vector<Rank> order = reordered ? pickOrder(devices) : std::vector<Rank>();
    PlanRequest request{.from = pickLayout(pickMesh(devices, order), tensorRank, freedom), .planner = planner};

    Index others = pick(0, 3) == 0 && (!reordered || planner == Planner::Direct) ? pickCount() : devices;
    if (planner != Planner::Direct && others % devices != 0 && devices % others != 0)
        others = devices;
    if (freedom.sums && !request.from.partialAxes().empty() && pick(0, 3) == 0)
        request.to = pickLayout(request.from.mesh(), tensorRank, {.irregular = freedom.irregular},
                                {request.from.partialAxes().back()});
    else
        request.to = pickLayout(pickMesh(others, planner == Planner::Direct && reordered ? pickOrder(others) : order),
                                tensorRank, {.irregular = freedom.irregular});

    request.shape = placeholderShape(request.from, request.to);
    for (Index& length : *request.shape)
        length = freedom.irregular && planner == Planner::Direct ? pick(1, 9) : length / 2 * pick(1, 2);
    if (!freedom.irregular && pick(0, 4) == 0) {
        request.toShape = pickFactors(checkedProduct(*request.shape) / request.to.sliceCount(), tensorRank);
        request.toShape->resize(tensorRank, 1);
        for (Index dim = 0; dim < tensorRank; ++dim)
            (*request.toShape)[dim] *= request.to.parts(dim);
    }
    return request;
}

Array counting(const Shape& shape)
{
    Array array{shape, std::vector<double>(checkedProduct(shape))};
    std::iota(array.values.begin(), array.values.end(), 1);
    return array;
}

/// Addend j of a sum is 2^j times the tensor, so that a result shows which addends went into it.
double weightOf(const Layout& layout, Position position)
{
    const std::vector<Position> group = groupAlong(position, layout.partialAxes());
    return std::ldexp(1, static_cast<int>(std::ranges::find(group, position) - group.begin()));
}

/// What a rank must hold in a state: its elements, summed over the source's addends that the state has reduced.
std::vector<double> expectedValues(const Plan& plan, const Sharding& state, Rank rank)
{
    const Layout& source = plan.source.layout();
    const Position position = *state.mesh().positionOf(rank);
    double weight = 0;
    for (const Position addend : groupAlong(0, source.partialAxes())) {
        const auto agrees = [&](SubAxis axis) { return axis.coordinateAt(addend) == axis.coordinateAt(position); };
        weight += std::ranges::all_of(state.layout().partialAxes(), agrees) ? weightOf(source, addend) : 0;
    }
    std::vector<double> values;
    for (const Index element : elementsOf(state.regionAt(position), state.shape()))
        values.push_back(weight * static_cast<double>(element + 1));
    return values;
}

Index lackedBy(const Plan& plan, Rank rank)
{
    const auto region = plan.source.regionOf(rank);
    const std::vector<Index> held = region ? elementsOf(*region, plan.source.shape()) : std::vector<Index>();
    return std::ranges::count_if(elementsOf(*plan.target.regionOf(rank), plan.target.shape()),
                                 [&](Index element) { return !std::ranges::binary_search(held, element); });
}

void requireRightCosts(const Plan& plan, const std::string& label)
{
    Total received = 0;
    Total lacked = 0;
    const bool sums = !plan.source.layout().partialAxes().empty();
    for (const Rank rank : plan.target.mesh().ranks()) {
        Total own = 0;
        for (std::size_t step = 0; step < plan.steps.size(); ++step)
            own += receivedBy(plan, step, rank);
        require(plan.planner != Planner::Direct || sums || own == lackedBy(plan, rank), "above the bound: " + label);
        received += own;
        lacked += lackedBy(plan, rank);
    }
    require(received == plan.traffic.received, "the ranks' traffic does not add up: " + label);
    require(sums || plan.lowerBound == lacked, "wrong lower bound: " + label);
    require(plan.planner != Planner::Direct || plan.target.layout().replicas() > 1 || plan.lowerBound == received,
            "the sums are above the bound: " + label);
    require(plan.rankCount() > plan.target.mesh().size() || plan.lowerBound <= received, "below the bound: " + label);
    const Index largerEnd =
        std::max(checkedProduct(plan.source.largestLocalShape()), checkedProduct(plan.target.largestLocalShape()));
    require(plan.planner == Planner::MindSpore || plan.traffic.block == largerEnd, "a block grew: " + label);
}

/// The result of `rank` must not change when all source ranks that it does not need hold garbage.
void requireRightDependencies(const Plan& plan, Shards shards, const std::string& label)
{
    const Rank rank = plan.target.mesh().rankAt(pick(0, plan.target.mesh().size() - 1));
    const std::vector<Rank> needed = neededRanks(plan, rank);
    for (const Rank source : plan.source.mesh().ranks()) {
        if (!std::ranges::binary_search(needed, source))
            std::ranges::fill(shards[source].values, -1);
    }
    require(execute(plan, shards)[rank].values == expectedValues(plan, plan.target, rank), "needs more: " + label);

    std::set<Index> available;
    for (const Rank source : enoughRanks(plan, rank)) {
        require(std::ranges::binary_search(needed, source), "enough is not among the needed: " + label);
        for (const Index element : elementsOf(*plan.source.regionOf(source), plan.source.shape()))
            available.insert(element);
    }
    require(std::ranges::includes(available, elementsOf(*plan.target.regionOf(rank), plan.target.shape())),
            "not enough: " + label);
}

void requireRightValues(const Plan& plan, const std::string& label)
{
    require(plan.verified(), "not verified: " + label);

    Shards shards = split(counting(plan.source.shape()), plan.source);
    for (Position position = 0; position < plan.source.mesh().size(); ++position) {
        for (double& value : shards[plan.source.mesh().rankAt(position)].values)
            value *= weightOf(plan.source.layout(), position);
    }
    requireRightDependencies(plan, shards, label);
    for (std::size_t step = 0; step < plan.steps.size(); ++step) {
        shards = executeStep(plan, step, std::move(shards));
        const Sharding& state = plan.steps[step].after;
        for (const Rank rank : state.mesh().ranks())
            require(shards[rank].values == expectedValues(plan, state, rank),
                    fmt::format("step {} of {} is not what it says: {}", step, kindsOf(plan), label));
    }
    for (const Rank rank : plan.target.mesh().ranks())
        require(shards[rank] == Array{shapeOf(*plan.target.regionOf(rank)), expectedValues(plan, plan.target, rank)},
                fmt::format("rank {} ends wrong: {}", rank, label));
}

void requireSound(const PlanRequest& request)
{
    const std::string label = fmt::format("{} → {} on {} → {}", layoutText(request.from), layoutText(request.to),
                                          *request.shape, request.toShape.value_or(Shape()));
    Plan plan;
    try {
        plan = makePlan(request);
    } catch (const InputError& refusal) {
        // Only collectives may refuse here, and only where the cuts of two shapes or of strided shards do not nest.
        const bool strided = std::ranges::any_of(std::array{&request.from, &request.to}, [](const Layout* layout) {
            return layout->smallestShape() != layout->sliceGrid();
        });
        return require(request.planner == Planner::Collective && (request.toShape || strided),
                       label + ": " + refusal.what());
    }
    requireRightValues(plan, label);
    requireRightCosts(plan, label);
}

void requireSoundReshape()
{
    const Index elements = std::array{6, 12, 30, 36, 60, 105}[pick(0, 5)];
    const std::array shapes{pickFactors(elements, 3), pickFactors(elements, 3)};
    const auto pickSide = [](const Shape& shape, bool sums) {
        const Index devices = std::array{2, 4, 4, 6, 8}[pick(0, 4)];
        const Mesh mesh = pickMesh(devices, pick(0, 5) == 0 ? pickOrder(devices) : std::vector<Rank>());
        return pickLayout(mesh, std::ssize(shape), {.sums = sums, .irregular = true});
    };
    const PlanRequest request{.from = pickSide(shapes[0], pick(0, 3) == 0),
                              .to = pickSide(shapes[1], false),
                              .shape = shapes[0],
                              .toShape = shapes[1],
                              .planner = Planner::Direct};
    const std::string label =
        fmt::format("{} → {} on {} → {}", layoutText(request.from), layoutText(request.to), shapes[0], shapes[1]);
    const Plan plan = makePlan(request);
    requireRightValues(plan, label);
    Total lacked = 0;
    for (const Rank rank : plan.target.mesh().ranks())
        lacked += lackedBy(plan, rank);
    require(!request.from.partialAxes().empty() || plan.lowerBound == lacked, "wrong lower bound: " + label);
    require(plan.traffic.received == plan.lowerBound || !plan.notes.empty() || !request.from.partialAxes().empty(),
            "above the bound without a note: " + label);
}

std::string checkPlanner(Planner planner, Freedom freedom, MindSporeForm form = {})
{
    return checkProperty(150, [&] {
        PlanRequest request = pickRequest(planner, freedom);
        request.form = form;
        requireSound(request);
    });
}

/// Every flat layout of a matrix on these meshes.
std::vector<Layout> matrixLayouts(const std::vector<Shape>& meshes)
{
    std::vector<Layout> layouts;
    for (const Shape& mesh : meshes) {
        for (Index rows = -1; rows < std::ssize(mesh); ++rows) {
            for (Index columns = -1; columns < std::ssize(mesh); ++columns) {
                if (rows != columns || rows == -1)
                    layouts.push_back(resolve(MindSporeLayout::flat(mesh, Shape{rows, columns})));
            }
        }
    }
    return layouts;
}

} // namespace

class PlannersTest : public QObject {
    Q_OBJECT

private slots:
    void splitThenMergeIsTheIdentity()
    {
        QCOMPARE(checkProperty(100,
                               [] {
                                   const PlanRequest request = pickRequest(Planner::Direct, {.irregular = true});
                                   const Sharding sharding(request.from, *request.shape);
                                   const Array whole = counting(sharding.shape());
                                   require(merge(split(whole, sharding), sharding) == whole, layoutText(request.from));
                               }),
                 "");
    }

    void mindSporesPlansReachTheTarget() { QCOMPARE(checkPlanner(Planner::MindSpore, {}), ""); }
    void itsGraphPlansDo() { QCOMPARE(checkPlanner(Planner::MindSpore, {}, MindSporeForm::graph(false)), ""); }
    void itsAllToAllPlansDo() { QCOMPARE(checkPlanner(Planner::MindSpore, {}, MindSporeForm::graph(true)), ""); }
    void collectivePlansDo() { QCOMPARE(checkPlanner(Planner::Collective, {}), ""); }
    void collectivePlansDoWithSums() { QCOMPARE(checkPlanner(Planner::Collective, {.sums = true}), ""); }
    void collectivePlansDoWithStrides() { QCOMPARE(checkPlanner(Planner::Collective, {.irregular = true}), ""); }
    void directPlansDo() { QCOMPARE(checkPlanner(Planner::Direct, {}), ""); }
    void directPlansDoWithUnevenShards() { QCOMPARE(checkPlanner(Planner::Direct, {.irregular = true}), ""); }
    void plansDoWithUnequalBands()
    {
        const auto layout = [](const char* text) { return parseLayout(text).layout; };
        const std::array layouts{
            layout("a=2, b=2 (even(b, bands=[8, 4, 4]), a)"), layout("a=2, b=2 ((even(a, bands=[4, 12]), b), None)"),
            layout("a=4 (even(a, bands=[8, 4, 4]), None)"), layout("a=4 (a, None)"), layout("a=2 (None, None)")};
        for (const Layout& from : layouts) {
            for (const Layout& to : layouts) {
                const Plan plan = makePlan({.from = from, .to = to, .shape = Shape{16, 4}});
                const Array whole = counting({16, 4});
                QVERIFY(plan.verified() && merge(execute(plan, split(whole, plan.source)), plan.target) == whole);
            }
        }
    }
    void directPlansDoWithSums() { QCOMPARE(checkPlanner(Planner::Direct, {.sums = true, .irregular = true}), ""); }

    void unevenShardsCanBeReshaped() { QCOMPARE(checkProperty(600, requireSoundReshape), ""); }

    /// The least traffic is counted by hand from the ranges of both sides.
    void simpleUnevenReshapesFetchOnlyWhatRanksLack()
    {
        for (const auto& [from, shape, to, toShape, least] :
             {std::tuple("x=4 (ceil(x), None)", Shape{6, 10}, "x=4 (x)", Shape{60}, 30),
              {"x=4 (x)", {60}, "x=4 (ceil(x), None)", {6, 10}, 30},
              {"x=2 (None, ceil(x))", {2, 3}, "x=2 (x)", {6}, 3},
              {"x=2 (ceil(x), None)", {3, 5}, "x=2 (ceil(x), None)", {5, 3}, 1},
              {"x=4 (ceil(x), None, None)", {6, 10, 4}, "x=4 (ceil(x), None)", {6, 40}, 0}}) {
            const Plan plan = makePlan(
                {.from = parseLayout(from).layout, .to = parseLayout(to).layout, .shape = shape, .toShape = toShape});
            QVERIFY2(plan.verified() && plan.lowerBound == least && plan.traffic.received == least, from);
        }
    }

    void comparesOnAllMatrixPairs()
    {
        const std::vector<Layout> layouts = matrixLayouts({{8}, {2, 4}, {4, 2}, {2, 2, 2}});
        QCOMPARE(layouts.size() * layouts.size(), 900U);
        std::map<Planner, double> received;
        double bound = 0;
        Index aboveBound = 0;
        for (const Layout& from : layouts) {
            for (const Layout& to : layouts) {
                for (const Planner planner : {Planner::MindSpore, Planner::Collective, Planner::Direct}) {
                    const Plan plan = makePlan({.from = from, .to = to, .shape = Shape{48, 48}, .planner = planner});
                    QVERIFY(plan.verified());
                    received[planner] += static_cast<double>(plan.traffic.received);
                    if (planner == Planner::MindSpore) {
                        bound += static_cast<double>(*plan.lowerBound);
                        aboveBound += plan.traffic.received > *plan.lowerBound ? 1 : 0;
                    } else {
                        QVERIFY(plan.notes.empty());
                        QCOMPARE(plan.traffic.block, Index{48} * 48 / std::min(from.sliceCount(), to.sliceCount()));
                    }
                }
            }
        }
        QCOMPARE(fmt::format("{:.2f}", received[Planner::MindSpore] / bound), "1.72");
        QCOMPARE(aboveBound, 478);
        QVERIFY(received[Planner::Collective] <= 1.05 * bound);
        QCOMPARE(received[Planner::Direct], bound);
    }

    void choosesTheUsualCollectives()
    {
        const auto kinds = [](std::string_view from, std::string_view to) {
            return kindsOf(planOf(Planner::Collective, from, to, Shape{16, 16}));
        };
        QCOMPARE(kinds("x=8 (x, None)", "x=8 (x, None)"), "");
        QCOMPARE(kinds("x=8 (x, None)", "x=8 (None, x)"), "all-to-all");
        QCOMPARE(kinds("x=4, y=4 (x, y)", "x=4, y=4 (y, x)"), "permute");
        QCOMPARE(kinds("x=4, y=4 (x, y)", "x=4, y=4 (None, None)"), "all-gather");
        QCOMPARE(kinds("x=2, y=4 (x, None)", "x=2, y=4 (None, y)"), "slice all-gather");
        QCOMPARE(kinds("x=4 [Partial()]", "x=4 [Replicate()]"), "all-reduce");
        QCOMPARE(kinds("x=4 [Partial()]", "x=4 [Shard(1)]"), "reduce-scatter");
        QCOMPARE(kinds("x=2, y=2 [_StridedShard(0, split_factor=2), Shard(0)]", "x=2, y=2 [Shard(0), Shard(0)]"),
                 "permute");
    }

    void saysWhereTheSearchStopped()
    {
        const Plan plan = planOf(Planner::Collective, "a=8, b=8, c=8, d=8 (a, b, c, None)",
                                 "a=4, b=16, c=2, d=32 (d, None, a, b)", Shape{512, 512, 512, 512});
        QVERIFY(plan.verified());
        QVERIFY(plan.notes.at(0).starts_with("The search stopped after"));
    }

    void refusesWithReasons()
    {
        const auto reason = [](Planner planner, std::string_view from, std::string_view to, const Shape& shape) {
            return errorOf([&] { planOf(planner, from, to, shape); }).message;
        };
        QCOMPARE(reason(Planner::Collective, "x=6 (x)", "x=4 (x)", {12}),
                 "collectives cannot convert from 6 to 4 devices, because neither number divides the other");
        QCOMPARE(reason(Planner::Collective, "x=4 [Shard(0)]", "x=4 (None)", {5}),
                 "the collective planner cannot make this change: collectives need equal blocks in a regular grid, but "
                 "the source's slices are uneven");
        QCOMPARE(reason(Planner::MindSpore, "x=4 [Partial()]", "x=4 (None)", {4}),
                 "MindSpore's layouts cannot express the source's partial sums");
        QCOMPARE(reason(Planner::Direct, "x=4 (None)", "x=4 [Partial()]", {4}),
                 "the target is a partial sum along x, but the source is not");
    }

    void plansAtTheLimits()
    {
        for (const Planner planner : {Planner::MindSpore, Planner::Collective}) {
            const Plan plan = makePlan({.from = parseLayout("x=1024, y=1024 (x, y)").layout,
                                        .to = parseLayout("x=1024, y=1024 (None, x)").layout,
                                        .shape = Shape{Index{1} << 31, Index{1} << 31},
                                        .planner = planner,
                                        .costed = false});
            QVERIFY(plan.verified());
        }
        // Too finely strided to count or to overlay, which must not stop the plan.
        const Plan strided =
            planOf(Planner::Collective, "x=1024 (even(x, bands=1048576))", "x=1024 (x)", Shape{1 << 30});
        QVERIFY(strided.verified() && !strided.lowerBound);
        QCOMPARE(enoughRanks(strided, 0).size(), 1024U);
        const Plan summed = planOf(Planner::Collective, "x=4 [Partial()]", "x=4 (None)", Shape{Index{7} << 60});
        QVERIFY(receivedBy(summed, 0, 0) == (Total{21} << 59));
    }

    void fallsBackToTheDirectPlanner()
    {
        const Plan plan = makePlan({.from = parseLayout("x=6 (x)").layout, .to = parseLayout("x=4 (x)").layout});
        QCOMPARE(plan.planner, Planner::Direct);
        QCOMPARE(plan.refusal->code, "convert-device-counts");
        QCOMPARE(neededRanks(plan, 1), (std::vector<Rank>{1, 2}));
    }

    void verificationCatchesDamagedPlans()
    {
        for (const Planner planner : {Planner::MindSpore, Planner::Collective}) {
            const Plan plan = planOf(planner, "x=2, y=4 (y, None)", "x=2, y=4 (x, y)", Shape{16, 16});
            for (std::size_t step = 0; step < plan.steps.size(); ++step) {
                Plan shorter = plan;
                shorter.steps.erase(shorter.steps.begin() + static_cast<Index>(step));
                QCOMPARE(findError(shorter)->code, "plan-wrong");
            }
        }
        Plan unsummed = planOf(Planner::Collective, "x=4 [Partial()]", "x=4 [Shard(0)]", Shape{8});
        unsummed.steps.at(0).kind = StepKind::Slice;
        QVERIFY(findError(unsummed));
        Plan stopped = planOf(Planner::Direct, "x=4 [Shard(0)]", "x=4 [Replicate()]", Shape{5});
        stopped.steps.clear();
        QVERIFY(findError(stopped));
    }

    void balancesSendersOverReplicas()
    {
        for (const std::string_view to : {"x=4, y=4 (y, None)", "x=4, y=4 (None, y)", "x=4, y=4 (None, None)"}) {
            const Plan plan = planOf(Planner::Direct, "x=4, y=4 (x, None)", to, Shape{16, 16});
            std::map<Rank, Index> sent;
            for (Rank rank = 0; rank < 16; ++rank) {
                for (const Transfer& piece : plan.steps.at(0).routes->transfersTo(rank))
                    sent[piece.sender] += piece.sender == rank ? 0 : piece.elements;
            }
            // Four replicas share what the three other x rows want.
            for (const auto& [sender, elements] : sent)
                QVERIFY2(elements <= plan.traffic.received / 12, to.data());
        }
    }

    void permutesOneToOne()
    {
        const Plan plan = planOf(Planner::Collective, "x=4, y=2, z=4 (x)", "x=4, y=2, z=4 (z)", Shape{4});
        QCOMPARE(kindsOf(plan), "permute");
        std::set<Rank> senders;
        for (Rank rank = 0; rank < 32; ++rank) {
            const std::vector<Rank> sender = sendersTo(plan, 0, rank);
            QCOMPARE(sender.empty(), rank / 8 == rank % 4);
            senders.insert(sender.empty() ? rank : sender.front());
        }
        QCOMPARE(senders.size(), 32U);
    }

    void estimatesTimeByItsFormula()
    {
        // Every rank gets 1 GB from its neighbour on the host and 2 GB from the other host.
        const Cluster cluster{.devicesPerHost = 2, .hostSpeed = 100, .networkSpeed = 10, .latency = 1000};
        const Plan gather = planOf(Planner::Collective, "x=4 (x)", "x=4 (None)", Shape{1'000'000'000});
        QCOMPARE(estimateTime(gather, 4, cluster).seconds, 0.001 + 0.01 + 0.2);
        // The one holder is the bottleneck: it sends a quarter to each of the other three.
        const Plan scatter = planOf(Planner::Direct, "x=1 (None)", "x=4 (x)", Shape{1'000'000'000});
        QCOMPARE(estimateTime(scatter, 4, cluster).seconds, 0.001 + 0.01 + 0.2);
        QCOMPARE(estimateTime(planOf(Planner::Direct, "x=4 (None)", "x=4 (x)", Shape{4}), 4, cluster).seconds, 0);

        const Plan wide = planOf(Planner::Collective, "x=4096 (x)", "x=4096 (None)", Shape{4096'000'000});
        const TimeEstimate sampled = estimateTime(wide, 1, cluster);
        QVERIFY(sampled.sampled);
        QCOMPARE(sampled.seconds, 0.001 + 0.00001 + 4094 * 0.0001);
    }
};

QTEST_APPLESS_MAIN(PlannersTest)
#include "planners_test.moc"
