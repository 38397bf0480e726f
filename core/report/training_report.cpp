#include "core/report/training_report.h"

#include "core/base/text.h"
#include "core/family/trainers.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

std::string wholeText(double number)
{
    return numberText(static_cast<Total>(std::round(number)));
}

/// Bytes per parameter, which need not be whole.
std::string bytesEachText(double bytes)
{
    const std::string number = fmt::format("{:.3g}", bytes);
    return number + (number == "1" ? " byte" : " bytes");
}

std::string stateFormula(const StepEstimate& estimate, const StageEstimate& stage, Role role)
{
    const Setup& setup = estimate.setup;
    const std::string all = parametersText(stage.parameters()) + " parameters";
    if (!setup.zero && stage.states[role] == 0)
        return "the strategy lists none";
    if (!setup.zero) {
        const double shards = stage.unshardedStates[role] / stage.states[role];
        return fmt::format("{} × {}{}", all, bytesEachText(stage.unshardedStates[role] / stage.parameters()),
                           shards > 1.005 ? fmt::format(" ÷ {:.3g} shards", shards) : "");
    }
    const Index replicas = estimate.denseShards;
    const bool expertsDiffer = stage.expertParameters > 0 && estimate.expertShards != replicas;
    const double bytes = estimate.perParameter[role];
    if (!zeroShards(*setup.zero, role) || (replicas == 1 && !expertsDiffer))
        return fmt::format("{} × {:.3g} bytes", all, bytes);
    if (!expertsDiffer)
        return fmt::format("{} × {:.3g} bytes ÷ {} replicas", all, bytes, replicas);
    return fmt::format("({} ÷ {} + {} in experts ÷ {}) × {:.3g} bytes", parametersText(stage.denseParameters), replicas,
                       parametersText(stage.expertParameters), estimate.expertShards, bytes);
}

std::string trafficFormula(const TrainedModel& model, const StepEstimate& estimate, TrafficAxis axis)
{
    const Setup& setup = estimate.setup;
    const auto& [dp, cp, tp, pp, ep, op, etp] = setup.degrees;
    const double bytes = estimate.traffic(axis);
    const StageEstimate& stage = *std::ranges::find(estimate.stages, bytes, [&](const StageEstimate& each) {
        return each.traffic[static_cast<std::size_t>(axis)];
    });
    const Index batches = setup.schedule.microBatches;
    if (axis == TrafficAxis::Dp)
        return fmt::format("{} parameters × {:.3g} bytes, over {} replicas", parametersText(stage.parameters()),
                           bytes / stage.parameters(), dp * cp);
    const Index layers = axis == TrafficAxis::Ep ? stage.expertLayers : lengthOf(stage.layers);
    const Index passes = batches * (axis == TrafficAxis::Pp ? 1 : layers);
    const double width = axis == TrafficAxis::Cp ? keyWidth(model) : static_cast<double>(model[Setting::Hidden]);
    const double buffer = 2 * width * static_cast<double>(setup.tokens());
    return fmt::format("{} {} × {:.3g} × ({} tokens × {} × 2 bytes)", numberText(passes),
                       axis == TrafficAxis::Pp ? "micro-batches" : "layer passes",
                       bytes / buffer / static_cast<double>(passes), numberText(setup.tokens()), wholeText(width));
}

} // namespace

std::string trainedModelText(const TrainedModel& model, const Setup& setup)
{
    return fmt::format("{} · {} parameters · {}", model.title, parametersText(static_cast<double>(model.parameters)),
                       countText(setup.degrees.devices(), "device"));
}

std::string trainingHeadline(const TrainedModel& model, const Setup& setup)
{
    return fmt::format("{} = {} · {}", trainedModelText(model, setup), setup.degrees.text(),
                       setup.zero ? fmt::format("ZeRO {}", *setup.zero) : "sharded as in the run");
}

std::string setupText(const Setup& setup)
{
    const Schedule& schedule = setup.schedule;
    return fmt::format("{}{} · {} of {} × {} tokens{}{} · {} kernels",
                       scheduleTitles[static_cast<std::size_t>(schedule.kind)],
                       schedule.interleaves() ? " with " + countText(schedule.chunks, "chunk") : "",
                       countText(schedule.microBatches, "micro-batch", "micro-batches"), setup.microBatchSize,
                       numberText(setup.sequence), setup.sequenceShards() > 1 ? " · sequence parallel" : "",
                       setup.recompute ? " · recomputation" : "", setup.plainKernels ? "plain" : "fused");
}

std::string layerNumbersText(const StageEstimate& stage)
{
    if (stage.layers.size() != 1)
        return {};
    const Range range = stage.layers.front();
    return range.length() == 1 ? std::to_string(range.begin) : fmt::format("{}–{}", range.begin, range.end - 1);
}

std::string layersText(const StageEstimate& stage)
{
    if (stage.layers.size() != 1)
        return stage.layers.empty() ? "" : countText(lengthOf(stage.layers), "layer");
    return (stage.layers.front().length() == 1 ? "layer " : "layers ") + layerNumbersText(stage);
}

std::string percentText(double share)
{
    return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.0995 ? 1 : 0);
}

std::string bubbleFormula(const Schedule& schedule, Index idleTime)
{
    if (!schedule.hasFormula())
        return fmt::format("idle time / all time = {} / {}", idleTime, idleTime + schedule.busyTime());
    const bool splits = schedule.kind == ScheduleKind::ZeroBubble;
    return fmt::format("(pp − 1) / ({}{}micro-batches + pp − 1) = {} / {}", splits ? "3 × " : "",
                       schedule.interleaves() ? "chunks × " : "", schedule.stages - 1,
                       schedule.busyTime() / (splits ? 1 : 3) + schedule.stages - 1);
}

std::string actionText(const Schedule& schedule, const Action& action)
{
    const char* kind = "weight gradient";
    if (action.kind == Action::Kind::Forward)
        kind = "forward pass";
    else if (action.kind == Action::Kind::Backward)
        kind = "backward pass";
    return fmt::format("{} of micro-batch {}{}", kind, action.microBatch + 1,
                       schedule.chunks > 1 ? fmt::format(", chunk {}", action.chunk) : "");
}

std::string roundedBytes(double bytes)
{
    return bytesText(static_cast<Total>(std::round(bytes)));
}

std::vector<MemoryPart> memoryParts(const StepEstimate& estimate, Index index)
{
    const StageEstimate& stage = estimate.stages[index];
    std::vector<MemoryPart> parts;
    for (const auto& [key, name, role] : {std::tuple("weights", "Weights", Role::Weight),
                                          {"gradients", "Gradients", Role::Gradient},
                                          {"optimizer", "Optimizer state", Role::OptimizerState}})
        parts.push_back({key, name, stage.states[role], stateFormula(estimate, stage, role), role});
    const double each = stage.keepsGathered ? estimate.perParameter[Role::Weight] : 2;
    if (const Index layers = std::min<Index>(2, lengthOf(stage.layers)); stage.gathered > 0)
        parts.push_back({"gathered", "Gathered weights", stage.gathered,
                         estimate.setup.zero && !stage.keepsGathered
                             ? fmt::format("{} × {}", countText(layers, "layer"),
                                           roundedBytes(stage.gathered / static_cast<double>(layers)))
                             : fmt::format("{} parameters × {} bytes", parametersText(stage.gathered / each), each)});
    if (!estimate.layerActivations)
        return parts;
    const bool chunked = estimate.setup.schedule.chunks > 1;
    std::string formula = fmt::format(
        "{} × {}", chunked ? countText(stage.alive, "chunk") : countText(stage.alive, "micro-batch", "micro-batches"),
        roundedBytes(stage.chunkActivations));
    if (stage.headsAlive > 0)
        formula += fmt::format(" + {}{} loss", stage.headsAlive > 1 ? fmt::format("{} × ", stage.headsAlive) : "",
                               roundedBytes(stage.headActivations));
    if (stage.recomputed > 0)
        formula += fmt::format(" + {} recomputed", roundedBytes(stage.recomputed));
    parts.push_back({"activations", "Activations, estimate", stage.activations(), formula});
    return parts;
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
            terms.push_back(wholeText(bytes) + (shards > 1 ? fmt::format(" ÷ {}", shards) : ""));
    }
    return fmt::format("A layer keeps {} tokens × ({}) bytes = {} for each micro-batch.", numberText(setup.tokens()),
                       fmt::join(terms, " + "), roundedBytes(*estimate.layerActivations));
}

std::string fitVerdict(const StepEstimate& estimate, double peak, double capacity)
{
    if (estimate.doubtful)
        return "No verdict, because the model's files have an error";
    if (peak > capacity)
        return fmt::format("Does not fit: about {} too much", roundedBytes(peak - capacity));
    if (!estimate.countsState)
        return fmt::format("Leaves {} for what the strategy does not list", roundedBytes(capacity - peak));
    if (estimate.layerActivations && !estimate.countsAllActivations)
        return fmt::format("Leaves {} for the vision tower's activations", roundedBytes(capacity - peak));
    return fmt::format(fmt::runtime(estimate.layerActivations ? "Should fit, with about {} to spare"
                                                              : "Leaves {} for the activations"),
                       roundedBytes(capacity - peak));
}

std::string assumptionsText(const TrainedModel& model, const TrainingRequest& request, const Setup& setup)
{
    if (!model.run || model.run->job)
        return {};
    std::vector<std::string> assumed;
    if (!request.microBatches && setup.degrees.pp > 1)
        assumed.push_back(countText(setup.schedule.microBatches, "micro-batch", "micro-batches"));
    if (!request.sequence)
        assumed.push_back(fmt::format("sequences of {} tokens", numberText(setup.sequence)));
    if (!request.sequenceParallel && setup.degrees.tp > 1)
        assumed.emplace_back("no sequence parallelism");
    if (!request.recompute)
        assumed.emplace_back("no recomputation");
    if (assumed.empty())
        return {};
    return fmt::format(
        "A strategy does not record all settings of its job. Assumed: {}. Attach the job's YAML to use its own.",
        fmt::join(assumed, ", "));
}

std::vector<std::string> estimateCaveats(const TrainedModel& model, const Setup& setup)
{
    std::vector<std::string> caveats{fmt::format(
        "Totals are estimates. They leave out {}temporaries, communication buffers, fragmentation and uneven routing.",
        model.knowsActivations() ? "" : "all activations, ")};
    if (model.knowsActivations() && model.architecture->hasTower())
        caveats.emplace_back("The vision tower's weights are counted, whole on the first stage. Its activations depend "
                             "on the images, and are left out.");
    if (const std::string refusing = refusingTrainersText(setup.degrees);
        !refusing.empty() && !model.run && model.job.trainer == Trainer::Megatron)
        caveats.push_back(refusing);
    if (setup.keepsScores)
        caveats.emplace_back("The job does not set use_flash_attention, so each layer keeps its attention scores.");
    if (!setup.zero && !isOwnJob(model, setup))
        caveats.emplace_back("The model states for these degrees are predicted, not compiled.");
    if (model[Setting::KvRank] > 0 || model[Setting::PredictionLayers] > 0)
        caveats.emplace_back(
            "The activations of latent attention have not been measured, and those of prediction layers are left out.");
    if (const Job* job = model.run && model.run->job ? &*model.run->job : nullptr; job && job->degrees.pp > 1)
        caveats.emplace_back(
            "The timeline has PyTorch's order. MindSpore's own can differ, and can hold fewer activations.");
    return caveats;
}

double zeroBytes(const RoleAmounts& perParameter, Index zero, Index replicas)
{
    double bytes = 0;
    for (const Role role : {Role::Weight, Role::Gradient, Role::OptimizerState})
        bytes += perParameter[role] / static_cast<double>(zeroShards(zero, role) ? replicas : 1);
    return bytes;
}

std::string zeroTerms(const RoleAmounts& perParameter, Index zero, Index replicas)
{
    std::vector<std::string> terms;
    for (const Role role : {Role::Weight, Role::Gradient, Role::OptimizerState})
        terms.push_back(
            fmt::format("{:.3g}{}", perParameter[role], zeroShards(zero, role) ? fmt::format("/{}", replicas) : ""));
    return fmt::format("{}", fmt::join(terms, " + "));
}

std::string zeroFormula(const RoleAmounts& perParameter, Index zero, Index replicas)
{
    return fmt::format("{} = {:.3g} bytes", zeroTerms(perParameter, zero, replicas),
                       zeroBytes(perParameter, zero, replicas));
}

Table stageTable(const StepEstimate& estimate)
{
    std::vector<std::vector<std::string>> rows;
    rows.reserve(estimate.stages.size());
    for (const StageEstimate& stage : estimate.stages)
        rows.push_back({std::to_string(rows.size()), layersText(stage), roundedBytes(stage.states[Role::Weight]),
                        roundedBytes(stage.states[Role::Gradient]),
                        estimate.countsState ? roundedBytes(stage.states[Role::OptimizerState]) : "unknown",
                        roundedBytes(stage.gathered),
                        estimate.layerActivations ? roundedBytes(stage.activations()) : "unknown",
                        roundedBytes(stage.peak())});
    return tableOf(
        {"Stage", "Layers", "Weights", "Gradients", "Optimizer state", "Gathered", "Activations", "Peak, estimate"},
        std::move(rows));
}

Table trafficTable(const TrainedModel& model, const StepEstimate& estimate)
{
    std::vector<std::vector<std::string>> rows;
    for (std::size_t at = 0; at < trafficAxisNames.size(); ++at) {
        if (const auto axis = static_cast<TrafficAxis>(at); estimate.traffic(axis) > 0)
            rows.push_back({std::string(trafficAxisNames[at]), roundedBytes(estimate.traffic(axis)),
                            trafficFormula(model, estimate, axis)});
    }
    return tableOf({"Axis", "Received", "Formula"}, std::move(rows));
}

Table candidateTable(std::vector<Candidate> candidates)
{
    const auto all = std::make_shared<const std::vector<Candidate>>(std::move(candidates));
    Table table{.count = std::ssize(*all)};
    const auto add = [&](const char* title, int weight, const std::function<double(const Candidate&)>& number,
                         const std::function<std::string(const Candidate&)>& text) {
        table.columns.push_back({title, weight, [=](Index row) { return text((*all)[row]); },
                                 [=](Index row) { return number((*all)[row]); }});
    };
    const auto addCount = [&](const char* title, int weight, Index usual,
                              const std::function<Index(const Candidate&)>& count) {
        if (std::ranges::any_of(*all, [&](const Candidate& candidate) { return count(candidate) != usual; }))
            add(
                title, weight, [=](const Candidate& candidate) { return static_cast<double>(count(candidate)); },
                [=](const Candidate& candidate) { return std::to_string(count(candidate)); });
    };
    for (const auto& [title, usual, degree] : {std::tuple("dp", 0, &Degrees::dp),
                                               {"cp", 1, &Degrees::cp},
                                               {"tp", 0, &Degrees::tp},
                                               {"pp", 0, &Degrees::pp},
                                               {"ep", 1, &Degrees::ep}})
        addCount(title, degree == &Degrees::dp ? 9 : 7, usual,
                 [member = degree](const Candidate& candidate) { return candidate.setup.degrees.*member; });
    addCount("ZeRO", 10, all->empty() ? 0 : all->front().setup.zero.value_or(0),
             [](const Candidate& candidate) { return candidate.setup.zero.value_or(0); });
    add("Peak", 20, &Candidate::peak, [](const Candidate& candidate) {
        if (!candidate.fits)
            return roundedBytes(candidate.peak) + " ?";
        return roundedBytes(candidate.peak) + (*candidate.fits ? " ✓" : " ✗");
    });
    add("Bubble", 13, &Candidate::bubble, [](const Candidate& candidate) { return percentText(candidate.bubble); });
    add(
        "Between hosts", 24,
        [](const Candidate& candidate) { return candidate.betweenHosts.value_or(std::numeric_limits<double>::max()); },
        [](const Candidate& candidate) {
            return candidate.betweenHosts ? roundedBytes(*candidate.betweenHosts) : "unknown";
        });
    table.error = [all](Index row) {
        return (*all)[row].fits.value_or(true) ? "" : "The estimated peak is more than the device's memory.";
    };
    return table;
}

std::string rankingText()
{
    return fmt::format(
        "Degrees that fit come first. Then the smaller bubble wins, but bubbles up to {} count as equal. "
        "Then the least traffic between hosts wins.",
        percentText(tolerableBubble));
}

} // namespace shardscope
