#include "core/report/training_report.h"

#include "core/base/text.h"
#include "core/family/trainers.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardscope {
std::string trainedModelText(const TrainedModel& model, const Setup& setup)
{
    return fmt::format("{} · {} parameters · {}", model.title, parametersText(static_cast<double>(model.parameters)),
                       countText(setup.degrees.devices(), "device"));
}

std::string trainingHeadline(const TrainedModel& model, const Setup& setup)
{
    const Index replicas = setup.degrees.dp / setup.shardedDp();
    return fmt::format("{} = {} · {}{}", trainedModelText(model, setup), setup.degrees.text(),
                       setup.zero ? fmt::format("ZeRO {}", *setup.zero) : "sharded as in the run",
                       replicas > 1 && setup.zero != 0 ? fmt::format(" in {} replicas", replicas) : "");
}

std::string setupText(const Setup& setup)
{
    const Schedule& schedule = setup.schedule;
    std::vector<std::string> parts{
        fmt::format("{}{}", scheduleTitles[static_cast<std::size_t>(schedule.kind)],
                    schedule.interleaves() ? " with " + countText(schedule.chunks, "chunk") : ""),
        fmt::format("{} of {} × {} tokens{}", countText(schedule.microBatches, "micro-batch", "micro-batches"),
                    setup.microBatchSize, numberText(setup.sequence),
                    schedule.pieces > 1 ? fmt::format(", in {} pieces", schedule.pieces) : "")};
    if (setup.sequenceShards() > 1)
        parts.emplace_back("sequence parallel");
    if (const std::string_view text = recomputationText(setup); !text.empty())
        parts.push_back(text == "some layers" ? "recomputation of some layers" : fmt::format("{} recomputation", text));
    if (setup.adapters)
        parts.push_back(fmt::format("LoRA of rank {}", setup.adapters->rank));
    parts.emplace_back(setup.plainKernels ? "plain kernels" : "fused kernels");
    if (setup.habits != &paperHabits() && !setup.followsJob)
        parts.emplace_back(setup.habits->title);
    return fmt::format("{}", fmt::join(parts, " · "));
}

std::string_view recomputationText(const Setup& setup)
{
    if (setup.recompute)
        return setup.recomputation.layers.empty() ? "full" : "some layers";
    return setup.selective || !setup.recomputation.parts.empty() ? "selective" : "";
}

constexpr std::size_t mostLayerRangesListed = 2;

std::string layerNumbersText(const StageEstimate& stage)
{
    std::string text;
    for (const Range& range : stage.layers.size() <= mostLayerRangesListed ? stage.layers : Ranges()) {
        text += text.empty() ? "" : ", ";
        text += range.length() == 1 ? std::to_string(range.begin) : fmt::format("{}–{}", range.begin, range.end - 1);
    }
    return text;
}

std::string layersText(const StageEstimate& stage)
{
    if (stage.layers.empty() || stage.layers.size() > mostLayerRangesListed)
        return stage.layers.empty() ? "" : countText(lengthOf(stage.layers), "layer");
    return (lengthOf(stage.layers) == 1 ? "layer " : "layers ") + layerNumbersText(stage);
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
    return fmt::format("(pp − 1) / ({}{}{}micro-batches + pp − 1) = {} / {}", splits ? "3 × " : "",
                       schedule.interleaves() ? "chunks × " : "", schedule.pieces > 1 ? "pieces × " : "",
                       schedule.stages - 1, schedule.busyTime() / (splits ? 1 : 3) + schedule.stages - 1);
}

std::string actionText(const Schedule& schedule, const Action& action)
{
    const char* kind = "weight gradient";
    if (action.kind == Action::Kind::Forward)
        kind = "forward pass";
    else if (action.kind == Action::Kind::Backward)
        kind = "backward pass";
    return fmt::format("{} of micro-batch {}{}{}", kind, action.microBatch / schedule.pieces + 1,
                       schedule.pieces > 1 ? fmt::format(", piece {}", action.microBatch % schedule.pieces + 1) : "",
                       schedule.chunks > 1 ? fmt::format(", chunk {}", action.chunk) : "");
}

std::string roundedBytes(double bytes)
{
    return bytesText(static_cast<Total>(std::round(bytes)));
}

std::string wholeText(double number)
{
    return numberText(static_cast<Total>(std::round(number)));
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
    if (!request.recompute && !request.recomputedLayers && !request.selectiveRecompute)
        assumed.emplace_back("no recomputation");
    if (assumed.empty())
        return {};
    return fmt::format(
        "A strategy does not record all settings of its job. Assumed: {}. Attach the job's YAML to use its own.",
        fmt::join(assumed, ", "));
}

std::vector<std::string> estimateCaveats(const TrainedModel& model, const StepEstimate& estimate)
{
    const Setup& setup = estimate.setup;
    std::vector<std::string> caveats{fmt::format(
        "Totals are estimates. They leave out {}uneven routing between experts, and the memory of the driver.",
        model.knowsActivations ? "" : "all activations, ")};
    if (setup.habits == &paperHabits())
        caveats.emplace_back("No trainer is chosen, so the peak has the ZeRO paper's model states. The upper figure "
                             "covers every trainer. Choose yours to narrow the range.");
    if (const Device* device = deviceOf(estimate.cluster); estimate.seconds && (!device || device->name != "h100"))
        caveats.emplace_back("Times have been compared with real runs only on H100.");
    if (estimate.seconds && !model.architecture)
        caveats.emplace_back("The time leaves out attention, because the model's sizes are unknown.");
    if (setup.followsJob && model.job.offloadsState)
        caveats.emplace_back("The optimizer state is in the host's memory. The time leaves out moving it.");
    if (setup.activationBytes > 2)
        caveats.emplace_back("The job computes in f32, but the time assumes the device's rate for 16 bits.");
    if (model.knowsActivations && model.hasTower)
        caveats.emplace_back("The vision tower's weights are counted, whole on the first stage. Its activations depend "
                             "on the images, and are left out.");
    if (const std::string refusing = refusingTrainersText(setup.degrees);
        !refusing.empty() && setup.habits == &paperHabits())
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

} // namespace shardscope
