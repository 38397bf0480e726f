#include "app/training_input.h"

#include "app/runs.h"

#include <algorithm>

namespace shardscope {
namespace {

/// Commands register before main() starts, so these cannot be constants of this file.
struct StepOptions {
    Option degrees{"--degrees", "dp=2,tp=8,pp=4",
                   "The degrees, with ep, etp, cp and replicas where they apply. The others are the job's own, or 1"};
    Option zero{"--zero", "0|1|2|3", "The ZeRO stage. The default is the job's own sharding, 3 for fsdp, or else 0"};
    Option microBatchSize{"--micro-batch-size", "B", "The sequences in a micro-batch"};
    Option sequence{"--seq", "S", "The tokens in a sequence"};
    Option schedule{"--schedule", "NAME", "gpipe, 1f1b, interleaved or zero-bubble. The default is 1f1b"};
    Option chunks{"--chunks", "V",
                  "The chunks of layers that each stage has, in the last two schedules. The default is 2"};
    Option sequenceParallel{"--sequence-parallel", "", "Also divide the norms' activations over tp"};
    Option recompute{"--recompute", "", "Keep only each layer's input, and compute the rest again"};
    Option recomputedLayers{"--recompute-layers", "N",
                            "Recompute only the first N layers of each stage. 0 turns a job's recomputation off"};
    Option selective{"--selective-recompute", "", "Compute again what the trainer's own selective mode does"};
    Option lora{"--lora", "R", "Freeze the weights, and train f32 adapters of rank R on all linear layers"};
    Option pieces{"--seq-pieces", "N", "Send each sequence down the pipeline in N pieces"};
    Option ends{"--ends-as-layers", "",
                "Let the embedding and the head each take the place of a layer in the pipeline"};
    Option trainer{"--trainer", "NAME",
                   "fsdp, megatron, deepspeed or mindformers. The default is the job's own. Without one, the upper "
                   "figure covers all"};
    Option kernels{"--kernels", "fused|plain",
                   "plain keeps all that transformers' own layers keep. The default is fused"};
};

} // namespace

std::vector<Option> trainingOptions()
{
    const StepOptions own;
    std::vector<Option> options{own.trainer,          own.degrees,   own.zero,     microBatchesOption,
                                own.microBatchSize,   own.sequence,  own.schedule, own.chunks,
                                own.sequenceParallel, own.pieces,    own.ends,     own.recompute,
                                own.recomputedLayers, own.selective, own.lora,     own.kernels};
    std::ranges::copy(clusterOptions(), std::back_inserter(options));
    return options;
}

TrainingRequest trainingArguments(const Arguments& arguments)
{
    const StepOptions own;
    const auto positive = [&](const Option& option) {
        const std::optional<Index> value = arguments.integer(option);
        if (value == 0)
            throw UsageError(option.name + " must be at least 1");
        return value;
    };
    const auto ifGiven = [&](const Option& option) {
        return arguments.has(option) ? std::optional(true) : std::nullopt;
    };
    if (arguments.has(own.recompute) && arguments.has(own.recomputedLayers))
        throw UsageError("give either --recompute or --recompute-layers");
    std::vector<std::string> trainers;
    for (const Habits& habits : trainerHabits())
        trainers.emplace_back(habits.name);
    const auto zero = arguments.choice(own.zero, {"0", "1", "2", "3"});
    const auto schedule = arguments.choice(own.schedule, {scheduleNames.begin(), scheduleNames.end()});
    return {.degrees = arguments.text(own.degrees).value_or(""),
            .zero = zero ? std::optional<Index>(zero->front() - '0') : std::nullopt,
            .microBatches = positive(microBatchesOption),
            .microBatchSize = positive(own.microBatchSize),
            .sequence = positive(own.sequence),
            .schedule = schedule ? std::optional(static_cast<ScheduleKind>(std::ranges::find(scheduleNames, *schedule)
                                                                           - scheduleNames.begin()))
                                 : std::nullopt,
            .chunks = positive(own.chunks),
            .sequenceParallel = ifGiven(own.sequenceParallel),
            .recompute = ifGiven(own.recompute),
            .plainKernels = arguments.choice(own.kernels, {"fused", "plain"}) == "plain",
            .trainer = arguments.choice(own.trainer, trainers).value_or(""),
            .recomputedLayers = arguments.integer(own.recomputedLayers),
            .selectiveRecompute = ifGiven(own.selective),
            .lora = arguments.integer(own.lora),
            .sequencePieces = positive(own.pieces),
            .endsAreLayers = ifGiven(own.ends)};
}

TrainedModel openModelArgument(const Arguments& arguments, bool withDevices)
{
    OpenRequest request{arguments.required(modelArgument)};
    // A preset has no use for these, which then get their warning.
    if (std::error_code ignored; std::filesystem::exists(request.path, ignored)
                                 && (!isConfigurationFile(request.path) || isYamlName(request.path)))
        request = openRequest(arguments, request.path);
    if (!withDevices)
        request.devices.reset();
    return openTrainedModel(request, terminalProgress());
}

TrainedModel openEstimatedModel(const Arguments& arguments, bool withDevices)
{
    const CodeSet allowed = codesArgument(arguments, allowOption);
    TrainedModel model = openModelArgument(arguments, withDevices);
    allowErrors(model.problems, allowed);
    for (const Finding& problem : model.problems) {
        if (problem.severity == Severity::Error && problem.code == "prediction-incomplete")
            throw InputError(problem);
    }
    return model;
}

std::vector<Option> optionsWithModel(std::vector<Option> own)
{
    own.insert(own.begin(), modelArgument);
    std::ranges::copy(trainingOptions(), std::back_inserter(own));
    own.insert(own.end(), {allowOption, jsonOption});
    return withSourceOptions(own);
}

} // namespace shardscope
