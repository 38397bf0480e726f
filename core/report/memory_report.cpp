#include "core/report/memory_report.h"

#include "core/base/text.h"
#include "core/report/model_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

/// Bytes per parameter, which need not be whole.
std::string bytesEachText(double bytes)
{
    const std::string number = fmt::format("{:.3g}", bytes);
    return number + (number == "1" ? " byte" : " bytes");
}

std::string ownStateFormula(const StageEstimate& stage, Role role)
{
    if (stage.states[role] == 0)
        return "the strategy lists none";
    const double shards = stage.unshardedStates[role] / stage.states[role];
    return fmt::format("{} parameters × {}{}", parametersText(stage.parameters()),
                       bytesEachText(stage.unshardedStates[role] / stage.parameters()),
                       shards > 1.005 ? fmt::format(" ÷ {:.3g} shards", shards) : "");
}

/// The dense parameters and those in experts, each with so many bytes, as ZeRO shards them.
std::string shardedFormula(const StepEstimate& estimate, std::pair<double, double> parameters, double bytes,
                           bool sharded, std::string_view noun)
{
    const auto [dense, experts] = parameters;
    const ZeroShards& shards = estimate.shards;
    const bool expertsDiffer = experts > 0 && shards.experts != shards.dense;
    std::string all = fmt::format("{} {} × {}", parametersText(dense + experts), noun, bytesEachText(bytes));
    if (!sharded || (shards.dense == 1 && !expertsDiffer))
        return all;
    if (!expertsDiffer)
        return fmt::format("{} ÷ {} shards", all, shards.dense);
    return fmt::format("({} ÷ {} + {} in experts ÷ {}) × {}", parametersText(dense), shards.dense,
                       parametersText(experts), shards.experts, bytesEachText(bytes));
}

std::string stateFormula(const StepEstimate& estimate, const StageEstimate& stage, Role role)
{
    const Setup& setup = estimate.setup;
    if (role == Role::OptimizerState && stage.states[role] == 0 && estimate.countsState)
        return "in the host's memory";
    const bool sharded = setup.zero && zeroShards(*setup.zero, role);
    const bool ofAdapters = setup.adapters && role != Role::Weight;
    std::string formula = ofAdapters ? shardedFormula(estimate, {stage.denseTrained, stage.expertTrained},
                                                      adapterBytes(role), sharded, "in adapters")
                                     : shardedFormula(estimate, {stage.denseParameters, stage.expertParameters},
                                                      stage.perParameter[role], sharded, "parameters");
    if (!setup.zero && !ofAdapters)
        formula = ownStateFormula(stage, role);
    else if (setup.adapters && !ofAdapters)
        formula += " + adapters";
    if (role == Role::Gradient && stage.addsWholeGradients)
        formula += ", and a whole copy";
    return formula;
}

std::string activationFormula(const Schedule& schedule, const StageEstimate& stage)
{
    std::string alive = countText(stage.alive, "micro-batch", "micro-batches");
    if (schedule.chunks > 1 || schedule.pieces > 1)
        alive = countText(stage.alive, schedule.chunks > 1 ? "chunk" : "piece");
    std::string formula = fmt::format("{} × {}", alive, roundedBytes(stage.chunkActivations));
    if (stage.headsAlive > 0)
        formula += fmt::format(" + {}{} loss", stage.headsAlive > 1 ? fmt::format("{} × ", stage.headsAlive) : "",
                               roundedBytes(stage.headActivations));
    if (stage.working() > 0)
        formula += fmt::format(" + {} {}", roundedBytes(stage.working()),
                               stage.recomputed > stage.lossGradient ? "recomputed" : "for its gradient");
    return formula;
}

} // namespace

std::vector<MemoryPart> memoryParts(const StepEstimate& estimate, Index index)
{
    const StageEstimate& stage = estimate.stages[index];
    std::vector<MemoryPart> parts;
    for (const auto& [key, name, role] : {std::tuple("weights", "Weights", Role::Weight),
                                          {"gradients", "Gradients", Role::Gradient},
                                          {"optimizer", "Optimizer state", Role::OptimizerState}})
        parts.push_back({key, name, stage.states[role], stateFormula(estimate, stage, role), role});
    if (stage.atReduction() > stage.atFullest()) {
        const double each = estimate.setup.habits->reduceBytes;
        if (stage.reduceBuffers > 0)
            parts.push_back({"buffers", "Reduce buffers", stage.reduceBuffers,
                             fmt::format("{} parameters × {}, after the activations are freed",
                                         parametersText(stage.reduceBuffers / each), bytesEachText(each))});
        return parts;
    }
    if (stage.lateGradients > 0)
        parts[1] = {"gradients", "Gradients", 0,
                    fmt::format("their {} come only in the backward pass", roundedBytes(stage.lateGradients)),
                    Role::Gradient};
    if (stage.gathered() > 0)
        parts.push_back({"gathered", "Gathered weights", stage.gathered(),
                         fmt::format("{} parameters{} × {}", parametersText(stage.gatheredParameters),
                                     stage.keepsGathered ? "" : " in use", bytesEachText(stage.gatheredBytes))});
    if (estimate.layerActivations)
        parts.push_back({"activations", "Activations, estimate", stage.activations(),
                         activationFormula(estimate.setup.schedule, stage)});
    return parts;
}

std::string highPeakFormula(const StepEstimate& estimate, Index stage)
{
    const HighPeak& high = estimate.stages[stage].high;
    return fmt::format("({}{} + {} temporary) × {:g} for the allocator", roundedBytes(high.live),
                       high.habits == estimate.setup.habits ? "" : fmt::format(" in {}", high.habits->title),
                       roundedBytes(high.temporaries), 1 + high.habits->allocator);
}

std::string layerFormula(const StepEstimate& estimate)
{
    if (!estimate.layerActivations)
        return estimate.stages.front().layers.empty()
                   ? "The model's sizes are unknown, so activations are not counted."
                   : "Shardscope has no formula for linear attention, so activations are not counted.";
    const Setup& setup = estimate.setup;
    std::vector<std::string> terms;
    for (const auto& [bytes, shards] : {std::pair(estimate.kept.bySequence, setup.sequenceShards()),
                                        {estimate.kept.byTensor, setup.degrees.tp},
                                        {estimate.kept.whole, 1}}) {
        if (bytes > 0)
            terms.push_back(wholeText(bytes * setup.activationBytes / 2)
                            + (shards > 1 ? fmt::format(" ÷ {}", shards) : ""));
    }
    return fmt::format("A layer keeps {} tokens × ({}) bytes = {} for each {}.", numberText(setup.tokens()),
                       fmt::join(terms, " + "), roundedBytes(*estimate.layerActivations),
                       setup.schedule.pieces > 1 ? "piece" : "micro-batch");
}

std::string verdictText(const StepEstimate& estimate)
{
    const double capacity = estimate.cluster.capacity();
    const std::string difference = roundedBytes(std::abs(capacity - estimate.peak()));
    const Verdict verdict = estimate.verdict();
    if (estimate.doubtful)
        return "No verdict, because the model's files have an error";
    if (verdict == Verdict::TooLarge)
        return fmt::format("Does not fit: at least {} too much", difference);
    if (verdict == Verdict::Unknown)
        return fmt::format("Leaves {} for {}", difference, estimate.uncounted);
    if (verdict == Verdict::Tight)
        return fmt::format("Tight: it may need {} more than a device has",
                           roundedBytes(estimate.peakHigh() - capacity));
    return fmt::format("Fits, with about {} to spare", roundedBytes(capacity - estimate.peakHigh()));
}

Table stageTable(const StepEstimate& estimate)
{
    std::vector<std::vector<std::string>> rows;
    rows.reserve(estimate.stages.size());
    for (const StageEstimate& stage : estimate.stages)
        rows.push_back({std::to_string(rows.size()), layersText(stage), roundedBytes(stage.states[Role::Weight]),
                        roundedBytes(stage.states[Role::Gradient]),
                        estimate.countsState ? roundedBytes(stage.states[Role::OptimizerState]) : "unknown",
                        roundedBytes(stage.gathered()),
                        estimate.layerActivations ? roundedBytes(stage.activations()) : "unknown",
                        roundedBytes(stage.peak()), roundedBytes(stage.high.bytes())});
    return tableOf(
        {"Stage", "Layers", "Weights", "Gradients", "Optimizer state", "Gathered", "Activations", "Peak", "At most"},
        std::move(rows));
}

} // namespace shardscope
