#include "core/training/setup.h"

#include "core/base/text.h"
#include "core/family/divisibility.h"
#include "core/family/trainers.h"
#include "core/targets/dynamic_layout.h"
#include "core/targets/plan_layout.h"
#include "core/targets/rule_layout.h"

#include <fmt/format.h>
#include <numeric>

namespace shardscope {
namespace {

constexpr Index mostTokens = Index{1} << 24;

ScheduleKind usualSchedule(const Job& own, Index chunks)
{
    if (chunks > 1)
        return own.turnsBack ? ScheduleKind::ZeroBubble : ScheduleKind::Interleaved;
    return own.usesGPipe ? ScheduleKind::GPipe : ScheduleKind::OneForwardOneBackward;
}

Index inRange(Index value, Index least, Index most, std::string_view what)
{
    if (value < least || value > most)
        throw InputError("step-invalid", fmt::format("{} is {}, but must be from {} to {}", what, numberText(value),
                                                     least, numberText(most)));
    return value;
}

} // namespace

Index Setup::recomputedLayers(Index stage, Index layers) const
{
    const Shape& listed = recomputation.layers;
    if (!recompute || listed.empty())
        return recompute ? layers : 0;
    // With other stages than the job has, the same number of layers is spread evenly.
    return std::min(layers, std::ssize(listed) == degrees.pp
                                ? listed[stage]
                                : std::accumulate(listed.begin(), listed.end(), Index{0}) / degrees.pp);
}

TrainedModel requestedModel(const TrainingRequest& request, const std::shared_ptr<const ShardedModel>& open)
{
    if (request.model.empty() && !open)
        throw InputError("source-missing", "no model is open", "Open a model, or choose a preset.");
    return request.model.empty() ? trainedModelOf(open) : namedModel(request.model);
}

bool canLayOut(const TrainedModel& model)
{
    return model.run || model.architecture;
}

Setup setupFor(const TrainedModel& model, const TrainingRequest& request)
{
    const Job& own = model.job;
    const AskedDegrees asked = parseDegrees(request.degrees);
    if (asked.op || asked.offsets)
        throw InputError("step-invalid", "a step takes no op and no offset",
                         "Choose a ZeRO stage instead of op. Put offsets into the job's YAML.");
    const Degrees degrees =
        asked.over(own.degrees, model.architecture && cutsExpertsWithTp(*model.architecture, own.degrees));
    const Index microBatchSize = inRange(request.microBatchSize.value_or(own.microBatchSize.value_or(1)), 1,
                                         limits::devices, "the size of a micro-batch");
    const bool isDynamic = own.trainer == Trainer::Dynamic;
    const std::optional<Index> chunks = request.chunks ? request.chunks : asked.rounds;
    Schedule schedule{request.schedule.value_or(usualSchedule(own, chunks.value_or(own.rounds))), degrees.pp};
    schedule.chunks = inRange(chunks.value_or(schedule.interleaves() ? std::max<Index>(2, own.rounds) : 1), 1,
                              limits::devices, "the number of chunks");
    Index usual = own.microBatches.value_or(degrees.pp == 1 ? 1 : 2 * degrees.pp);
    if (own.globalBatch)
        usual = std::max<Index>(1, *own.globalBatch / (degrees.dp * microBatchSize));
    // MindSpore takes any number, and puts the rest into the first round.
    if (schedule.interleaves() && usual % std::max<Index>(1, usual / degrees.pp) != 0)
        usual -= usual % degrees.pp;
    schedule.microBatches = inRange(request.microBatches.value_or(usual), 1, std::numeric_limits<std::int32_t>::max(),
                                    "the number of micro-batches");
    const bool hasOwnStates = model.run && !request.zero;
    const Index zero =
        inRange(request.zero.value_or(model.zeroShards > 1 || isDynamic ? 3 : 0), 0, 3, "the ZeRO stage");
    const bool copiesShards = model.zeroShards > 1 && model.zeroShards < own.degrees.dp && !request.zero;
    Recomputation recomputation = own.recomputation;
    if (request.recompute)
        recomputation.layers.clear();
    return {.degrees = degrees,
            .schedule = schedule,
            .zero = hasOwnStates ? std::nullopt : std::optional(zero),
            .microBatchSize = microBatchSize,
            .sequence = inRange(request.sequence.value_or(model.usualSequence), 1, mostTokens, "the sequence length"),
            .sequenceParallel = request.sequenceParallel.value_or(own.sequenceParallel),
            .recompute = request.recompute.value_or(own.recomputes),
            .plainKernels = request.plainKernels,
            .recomputation = recomputation,
            .keepsScores = own.keepsScores,
            .mostZeroShards = copiesShards ? model.zeroShards : limits::devices};
}

void validateSetup(const TrainedModel& model, const Setup& setup)
{
    const Degrees& degrees = setup.degrees;
    const auto refuse = [](std::string message, std::string remedy) {
        throw InputError("degrees-invalid", std::move(message), std::move(remedy));
    };
    setup.schedule.validate();
    validateDegrees({.degrees = degrees,
                     .trainer = model.job.trainer,
                     .dpShard = model.job.dpShard,
                     .denseShard = model.job.denseShard});
    if (degrees.ep * degrees.etp > 1 && !model.hasExperts() && !isOwnJob(model, setup))
        refuse(fmt::format("{}={} needs experts, but none are known in this model", degrees.ep > 1 ? "ep" : "etp",
                           degrees.ep > 1 ? degrees.ep : degrees.etp),
               fmt::format("Leave {} out.", degrees.ep > 1 ? "ep" : "etp"));
    if (const Index parts = degrees.ep * jobFor(model, setup).expertShards();
        model.job.trainer == Trainer::Dynamic && model.hasExperts() && model[Setting::Experts] % parts != 0)
        refuse(fmt::format("ep and FSDP cut the experts into {} parts, but the model has {}", parts,
                           countText(model[Setting::Experts], "expert")),
               "Choose a smaller data_parallel_shard, cp or tp.");
    if (model[Setting::ExpertWidth] % degrees.etp != 0)
        refuse(fmt::format("etp={} does not divide an expert's width of {}", degrees.etp, model[Setting::ExpertWidth]),
               "Choose another etp.");
    if (!model.architecture)
        return;
    for (const auto& [size, finding] : indivisibleSizes(model.architecture->inForm(Form::Training), degrees)) {
        // Other frameworks pad the vocabulary.
        if (size != Setting::Vocabulary || model.run || model.job.trainer == Trainer::Dynamic)
            throw InputError(finding);
    }
    if (const Index pieces = degrees.cp * setup.sequenceShards(); setup.sequence % pieces != 0)
        refuse(fmt::format("a sequence of {} does not divide over the {} devices that share it",
                           countText(setup.sequence, "token"), pieces),
               fmt::format("Make its length a multiple of {}.", pieces));
    if (const Index parts = degrees.pp * setup.schedule.chunks;
        model[Setting::Layers] < parts && !isOwnJob(model, setup))
        refuse(fmt::format("pp={} with {} needs {} layers, but the model has {}", degrees.pp,
                           countText(setup.schedule.chunks, "chunk"), parts, model[Setting::Layers]),
               "Use fewer stages or chunks.");
}

std::string degreesText(const Degrees& degrees)
{
    return fmt::format("dp={}, {}tp={}, pp={}{}{}", degrees.dp,
                       degrees.cp > 1 ? fmt::format("cp={}, ", degrees.cp) : "", degrees.tp, degrees.pp,
                       degrees.ep > 1 ? fmt::format(", ep={}", degrees.ep) : "",
                       degrees.etp > 1 ? fmt::format(", etp={}", degrees.etp) : "");
}

bool isOwnJob(const TrainedModel& model, const Setup& setup)
{
    Job own = model.job;
    own.degrees.op = setup.degrees.op;
    return model.run && own.degrees == setup.degrees && (own.rounds == setup.schedule.chunks || own.degrees.pp == 1);
}

Job jobFor(const TrainedModel& model, const Setup& setup)
{
    if (Job job = model.job; job.trainer == Trainer::Dynamic && !model.run) {
        if (job.degrees.pp != setup.degrees.pp || job.rounds != setup.schedule.chunks)
            job.offsets.reset();
        job.degrees = setup.degrees;
        job.rounds = setup.schedule.chunks;
        return job;
    }
    return isOwnJob(model, setup) ? model.job : Job{.degrees = setup.degrees, .rounds = setup.schedule.chunks};
}

std::string targetText(const Setup& setup)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = setup.degrees;
    const char* sharding = setup.zero == 0 ? ",op=1" : ",op=-1";
    return fmt::format("dp={},cp={},tp={},pp={},ep={},{}interleave={}{}", dp, cp, tp, pp, ep,
                       etp > 1 ? fmt::format("etp={},", etp) : "", setup.schedule.chunks, setup.zero ? sharding : "");
}

std::shared_ptr<const ShardedModel> laidOutModel(const TrainedModel& model, const Setup& setup,
                                                 const Progress& progress)
{
    const bool own = isOwnJob(model, setup);
    if (own && !setup.zero)
        return model.run;
    if (model.run) {
        // Asking for the job's own degrees again would lose its offsets.
        AskedDegrees asked = parseDegrees(targetText(setup));
        if (own)
            asked = {.op = asked.op};
        return std::make_shared<const ShardedModel>(guessTarget(*model.run, asked, progress));
    }
    if (!canLayOut(model))
        throw InputError("config-incomplete", "the layouts of this model cannot be predicted",
                         "Choose a preset, or open a model of a known family.");
    Configuration configuration{.files = {model.title},
                                .architecture = model.architecture->inForm(Form::Training),
                                .job = jobFor(model, setup)};
    if (model.job.trainer == Trainer::Dynamic)
        return std::make_shared<const ShardedModel>(
            dynamicModel(std::make_shared<const Configuration>(configuration), *configuration.job, progress));
    configuration.job->optimizerSize = setup.zero > 0 ? -1 : 0;
    configuration.job->thresholdBytes = 64 << 10;
    configuration.job->shardsGradients = setup.zero > 1;
    configuration.job->keepsVocabularyWhole = false;
    configuration.job->dtype = parseDType("bf16");
    if (model.architecture->family->keepsNames() || !acceptsExperts(Trainer::Static, setup.degrees)) {
        configuration.dtype = configuration.job->dtype;
        return std::make_shared<const ShardedModel>(plannedModel(
            {.configuration = std::make_shared<const Configuration>(configuration), .architecture = model.architecture},
            *configuration.job, progress));
    }
    return std::make_shared<const ShardedModel>(
        predictedModel(std::make_shared<const Configuration>(configuration), nullptr, progress));
}

} // namespace shardscope
