#include "core/notation/notation.h"
#include "core/plan/dependencies.h"
#include "core/plan/executor.h"
#include "core/plan/flights.h"
#include "core/plan/ring.h"
#include "core/plan/sentences.h"
#include "core/report/ring_report.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Plan planned(const std::string& from, const std::string& to, const Shape& shape, std::optional<Planner> planner = {})
{
    return makePlan(
        {.from = parseLayout(from).layout, .to = parseLayout(to).layout, .shape = shape, .planner = planner});
}

/// Each axis splits a dimension, holds terms or repeats.
Plan pickPlanWithSums()
{
    const Mesh mesh({{"x", pick(1, 3)}, {"y", 2}, {"z", pick(1, 2)}});
    const auto pickLayout = [&](bool mayBePartial) {
        std::vector<Cuts> dims(2);
        std::vector<SubAxis> partial;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (const Index use = pick(0, mayBePartial ? 4 : 2); use < 2)
                dims[use].push_back({.axis = mesh.subAxis(axis)});
            else if (use > 2)
                partial.push_back(mesh.subAxis(axis));
        }
        return Layout(mesh, dims, partial);
    };
    PlanRequest request{.from = pickLayout(true), .to = pickLayout(false)};
    request.shape = {std::lcm(request.from.parts(0), request.to.parts(0)) * pick(1, 3),
                     std::lcm(request.from.parts(1), request.to.parts(1)) * pick(1, 5)};
    const Index planner = pick(request.from.partialAxes().empty() ? 0 : 1, 2);
    if (planner > 0)
        request.planner = static_cast<Planner>(planner);
    return makePlan(request);
}

/// What each rank holds of the made-up tensor.
Shards exampleShards(const Plan& plan, const Sharding& state)
{
    Shards shards;
    for (Position position = 0; position < state.mesh().size(); ++position) {
        Array& block = shards.emplace_back(Array{shapeOf(state.regionAt(position))});
        for (const Index element : elementsOf(state.regionAt(position), state.shape()))
            block.values.push_back(static_cast<double>(
                TermValues().sum(element, termsAt(plan.source.layout(), state.layout(), position))));
    }
    return shards;
}

} // namespace

class SumsTest : public QObject {
    Q_OBJECT

private slots:
    void whatFliesIsWhatIsCounted()
    {
        QCOMPARE(checkProperty(300,
                               [] {
                                   const Plan plan = pickPlanWithSums();
                                   for (std::size_t step = 0; step < plan.steps.size(); ++step) {
                                       Total flown = 0;
                                       for (Rank rank = 0; rank < plan.rankCount(); ++rank) {
                                           Total arriving = 0;
                                           for (const Flight& flight :
                                                flightsTo(plan, step, plan.stateAfter(step), plan.steps[step].after,
                                                          rank, sendersTo(plan, step, rank)))
                                               arriving += elementsIn(flight.parts);
                                           require(arriving == receivedBy(plan, step, rank),
                                                   "another count in " + plan.steps[step].title);
                                           flown += arriving;
                                       }
                                       require(flown == plan.steps[step].traffic.received,
                                               "another total in " + plan.steps[step].title);
                                   }
                               }),
                 "");
    }

    void theShownValuesAreThoseOfTheExecutor()
    {
        QCOMPARE(checkProperty(200,
                               [] {
                                   const Plan plan = pickPlanWithSums();
                                   Shards shards = exampleShards(plan, plan.source);
                                   for (std::size_t step = 0; step < plan.steps.size(); ++step) {
                                       shards = executeStep(plan, step, shards);
                                       require(shards == exampleShards(plan, plan.steps[step].after),
                                               "other values after " + plan.steps[step].title);
                                   }
                               }),
                 "");
    }

    void chunksCoverABlockInOrder()
    {
        QCOMPARE(checkProperty(100,
                               [] {
                                   const Shape shape{pick(1, 4), pick(1, 4), pick(1, 4)};
                                   const Index count = pick(1, 9);
                                   Index next = 0;
                                   for (Index chunk = 0; chunk < count; ++chunk) {
                                       for (const Region& part : chunkOf(wholeRegion(shape), chunk, count)) {
                                           for (const Index element : elementsOf(part, shape))
                                               require(element == next++, "out of order");
                                       }
                                   }
                                   require(next == checkedProduct(shape), "not all");
                               }),
                 "");
    }

    /// The members really pass sets of terms on, and must then hold what the ring says.
    void aRingMatchesItsSimulation()
    {
        for (Index size = 2; size <= 9; ++size) {
            const std::string mesh = fmt::format("x={} ", size);
            for (const auto& [from, to, hops] : {std::tuple("(None) partial=x", "(None)", 2 * size - 2),
                                                 {"(None) partial=x", "(x)", size - 1},
                                                 {"(x)", "(None)", size - 1}}) {
                const Plan plan = planned(mesh + from, mesh + to, {3 * size}, Planner::Collective);
                const Ring ring(plan, 0, 1);
                const bool gathers = ring.kind() == StepKind::AllGather;
                std::vector held(size, std::vector<unsigned long>(size));
                for (Index at = 0; at < size * size; ++at)
                    held[at / size][at % size] =
                        gathers ? static_cast<unsigned long>(at / size == at % size) : 1UL << (at / size);
                QCOMPARE(ring.hops(), hops);
                for (Index hop = 0; hop < hops; ++hop) {
                    const auto before = held;
                    for (Index member = 0; member < size; ++member)
                        held[(member + 1) % size][ring.chunkSent(member, hop)] |=
                            before[member][ring.chunkSent(member, hop)];
                    for (Index at = 0; at < size * size; ++at)
                        QCOMPARE(
                            ring.held(at / size, at % size, hop + 1).value_or(Terms{.listed = 0}).listed.to_ulong(),
                            held[at / size][at % size]);
                }
                for (Index member = 0; member < size; ++member) {
                    QCOMPARE(held[member][ring.kind() == StepKind::ReduceScatter ? member : 0],
                             gathers ? 1UL : (1UL << size) - 1);
                    QVERIFY(ring.received(member, hops) == receivedBy(plan, 0, member));
                }
            }
        }
    }

    void aRingOfFourHasNcclsOrder()
    {
        const Plan plan = planned("x=4 (None, None) partial=x", "x=4 (None, None)", {4, 4});
        const Ring ring(plan, 0, 0);
        std::string order;
        for (Index hop = 0; hop < ring.hops(); ++hop)
            order += std::to_string(ring.chunkSent(0, hop));
        QCOMPARE(order, "321032");
        QCOMPARE(ringFormulaText(ring, {16}), "2 × 3/4 × 16 = 24 elements per device");
        QCOMPARE(ringCountText(ring, {16}, 0, 2), "8 of 24 elements received");
    }

    void aPartialSumIsAllReducedByDefault()
    {
        const Plan plan = planned("x=4 (None) partial=x", "x=4 (None)", {16});
        QVERIFY(plan.planner == Planner::Collective && plan.steps.size() == 1
                && plan.steps[0].kind == StepKind::AllReduce);
        QVERIFY(plan.notes.empty());
        // Here both receive as much, and here only the direct planner can.
        QVERIFY(planned("x=2 (None) partial=x", "x=2 (None)", {16}).planner == Planner::Direct);
        QVERIFY(planned("x=6 (x)", "x=4 (x)", {12}).planner == Planner::Direct);
    }

    void aPlanAtTheLowerBoundHasNoDoubt()
    {
        const Plan plan = planned("a=2, b=3 (a, b)", "c=3, d=2 (d, c)", {6, 6}, Planner::Collective);
        QVERIFY(plan.traffic.received == plan.lowerBound && !plan.doubt.empty() && plan.notes.empty());
    }

    void stepsSpeakOfNamedDimensions()
    {
        PlanRequest request{.from = parseLayout("x=2 (x, None)").layout,
                            .to = parseLayout("x=2 (None, x)").layout,
                            .shape = Shape{4, 4},
                            .names = {"seq", "heads"}};
        const Plan plan = makePlan(request);
        const Step& gather = *std::ranges::find(plan.steps, StepKind::AllGather, &Step::kind);
        QVERIFY(fullNameOf(plan, gather).starts_with("All-gather (AllConcat")
                && gather.text.find("parts of seq") != std::string::npos);
        request.planner = Planner::Collective;
        QVERIFY(makePlan(request).steps[0].text.find("from split by seq to split by heads") != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(SumsTest)
#include "sums_test.moc"
