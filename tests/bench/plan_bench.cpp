#include "core/notation/notation.h"
#include "core/plan/mindspore/operators.h"
#include "core/training/fit.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// Plans and verifies once, then builds every rank's list. The label tells compare.py what to ask MindSpore.
void operatorLists(benchmark::State& state)
{
    const auto from = MindSporeLayout::flat({16, 8, 8}, Shape{1, 0});
    const auto to = MindSporeLayout::flat({4, 16, 16}, Shape{0, 2});
    const Shape shape{8192, 8192};
    const Index devices = checkedProduct(from.devMatrix);
    std::size_t operators = 0;
    for ([[maybe_unused]] auto iteration : state) {
        const Plan plan = makePlan(
            {.from = resolve(from), .to = resolve(to), .shape = shape, .planner = Planner::MindSpore, .costed = false});
        const OperatorLists lists(plan);
        operators = 0;
        for (Rank rank = 0; rank < devices; ++rank)
            operators += lists.of(rank).size();
        benchmark::DoNotOptimize(operators);
    }
    state.counters["operators"] = static_cast<double>(operators);
    state.SetLabel(fmt::format(R"({{"from": [[{}], {}], "to": [[{}], {}], "shape": [{}], "devices": {}}})",
                               fmt::join(from.devMatrix, ", "), from.tensorMapText(), fmt::join(to.devMatrix, ", "),
                               to.tensorMapText(), fmt::join(shape, ", "), devices));
}
BENCHMARK(operatorLists);

/// Searches, costs and verifies a plan for a 4-D tensor on a 4-axis mesh of 4,096 devices.
void collectivePlan(benchmark::State& state, const char* from, const char* to)
{
    const std::string mesh = "a=8, b=8, c=8, d=8 ";
    const PlanRequest request{.from = parseLayout(mesh + from).layout,
                              .to = parseLayout(mesh + to).layout,
                              .shape = Shape(4, 4096),
                              .planner = Planner::Collective};
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(makePlan(request));
}
BENCHMARK_CAPTURE(collectivePlan, rotate, "(a, b, c, d)", "(b, c, d, a)");
BENCHMARK_CAPTURE(collectivePlan, regroup, "((a, b), None, (c, d), None)", "(None, (d, a), b, c)");
BENCHMARK_CAPTURE(collectivePlan, reduce, "(a, None, b, None) partial=(c, d)", "(d, (c, a), None, None)");

/// From the preset's name to the ranked list, with every ZeRO stage tried.
void whatFits(benchmark::State& state)
{
    for ([[maybe_unused]] auto iteration : state) {
        const TrainedModel model = namedModel("llama3-405b");
        const Setup setup = setupFor(model, {.sequence = 131072, .sequenceParallel = true});
        benchmark::DoNotOptimize(findCandidates(model, {setup, 16384, 2048, {.memory = 80}, {true, true, true}}));
    }
}
BENCHMARK(whatFits);

} // namespace
} // namespace shardscope
