#include "core/pairing/mindspore/converter_outcome.h"

#include "core/plan/dependencies.h"

#include <algorithm>

namespace shardscope {
namespace {

/// rank_list_for_transform reads neither `field` nor a manual split.
Layout withEvenBlocks(const Layout& layout)
{
    if (!layout.written())
        return layout;
    MindSporeLayout written = *layout.written();
    written.field = 0;
    written.splitRows.clear();
    return resolve(written);
}

bool endsOnStridedSlice(const Plan& plan)
{
    // A Reshape after it may leave the slice a view.
    const auto last = std::find_if(plan.steps.rbegin(), plan.steps.rend(),
                                   [](const Step& step) { return step.kind != StepKind::Reshape; });
    return last != plan.steps.rend() && last->kind == StepKind::Slice
           && std::ranges::any_of(last->moves, [](const Move& move) { return move.toDim > 0; });
}

PairOutcome outcomeOfPair(const LayoutPair& pair)
{
    PairOutcome outcome{.refusal = pair.refusal};
    if (outcome.refusal)
        return outcome;
    const Layout& from = pair.from.layout();
    const Layout& to = pair.to.layout();
    const auto planned = [](const Layout& source, const Layout& target) {
        return makePlan({.from = source, .to = target, .planner = Planner::MindSpore, .costed = false});
    };
    try {
        const Plan plan = planned(withEvenBlocks(from), withEvenBlocks(to));
        outcome.gathered = gatheredAxes(plan);
        outcome.endsOnStridedSlice = endsOnStridedSlice(plan);
        const bool even = plan.source.layout() == from && plan.target.layout() == to;
        outcome.silentError = even ? plan.error : planned(from, to).error;
    } catch (const InputError& error) {
        // MindSpore ignores manual splits, so it writes wrong data instead of failing.
        const bool silent = outcome.gathered && error.finding.code == "convert-manual-split";
        (silent ? outcome.silentError : outcome.refusal) = error.finding;
    }
    return outcome;
}

} // namespace

ConverterOutcome converterOutcomeOf(const Comparison& comparison, const Progress& progress)
{
    ConverterOutcome outcome;
    for (const ParameterChange& change : progress.over("Planning as MindSpore does", comparison.changes)) {
        if (change.pair() && !outcome.contains(change.pair()))
            outcome.emplace(change.pair(), outcomeOfPair(*change.pair()));
    }
    return outcome;
}

} // namespace shardscope
