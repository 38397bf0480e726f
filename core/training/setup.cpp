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
constexpr Index mostLoraRank = Index{1} << 16;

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

/// A job's number for one stage. With other stages than the job has, the same number of layers is spread evenly.
Index countInStage(const Shape& listed, Index stages, Index stage, Index layers)
{
    if (listed.empty())
        return layers;
    return std::min(layers, std::ssize(listed) == stages
                                ? listed[stage]
                                : std::accumulate(listed.begin(), listed.end(), Index{0}) / stages);
}

/// A MindFormers job keeps its trainer unless another is asked for.
void chooseHabits(const TrainedModel& model, const TrainingRequest& request, Setup& setup)
{
    const Habits* asked = findHabits(request.trainer);
    const Habits* fsdp = findHabits("fsdp");
    const Habits* mindFormers = findHabits("mindformers");
    setup.followsJob = model.isJob() && (!asked || asked == mindFormers);
    if (setup.followsJob)
        setup.habits = model.run ? mindFormers : fsdp;
    else if (asked || model.zeroShards > 1)
        setup.habits = asked ? asked : fsdp;
}

void chooseZero(const TrainedModel& model, const TrainingRequest& request, Setup& setup)
{
    const Job& own = model.job;
    Index usual = model.zeroShards > 1 || own.trainer == Trainer::Dynamic ? 3 : setup.habits->usualZero;
    if (model.run && own.degrees.op > 1)
        usual = std::max<Index>(usual, 1);
    if (request.zero || !setup.followsJob || !model.run)
        setup.zero = inRange(request.zero.value_or(usual), 0, 3, "the ZeRO stage");
    setup.ownShardedDp = own.dpShard;
    if (model.zeroShards > 1 && model.zeroShards < own.degrees.dp && !request.zero)
        setup.ownShardedDp = model.zeroShards;
}

void chooseSchedule(const Job& own, const TrainingRequest& request, std::optional<Index> rounds, Setup& setup)
{
    const Degrees& degrees = setup.degrees;
    const std::optional<Index> chunks = request.chunks ? request.chunks : rounds;
    Schedule& schedule = setup.schedule;
    schedule = {request.schedule.value_or(usualSchedule(own, chunks.value_or(own.rounds))), degrees.pp};
    schedule.chunks = inRange(chunks.value_or(schedule.interleaves() ? std::max<Index>(2, own.rounds) : 1), 1,
                              limits::devices, "the number of chunks");
    schedule.pieces = inRange(request.sequencePieces.value_or(degrees.pp > 1 ? own.sequencePieces : 1), 1,
                              limits::microBatches, "the number of a sequence's pieces");
    Index usual = own.microBatches.value_or(degrees.pp == 1 ? 1 : 2 * degrees.pp);
    if (own.globalBatch)
        usual = std::max<Index>(1, *own.globalBatch / (degrees.dp * setup.microBatchSize));
    // MindSpore takes any number, and puts the rest into the first round.
    if (schedule.interleaves() && schedule.pieces == 1 && usual % std::max<Index>(1, usual / degrees.pp) != 0)
        usual -= usual % degrees.pp;
    schedule.microBatches = inRange(request.microBatches.value_or(usual), 1, std::numeric_limits<std::int32_t>::max(),
                                    "the number of micro-batches");
}

void chooseRecomputation(const Job& own, const TrainingRequest& request, Setup& setup)
{
    setup.recomputation = own.recomputation;
    setup.recompute = request.recompute.value_or(own.recomputes);
    if (request.recompute)
        setup.recomputation.layers.clear();
    if (request.recomputedLayers) {
        const Index layers = inRange(*request.recomputedLayers, 0, limits::layers, "the number of recomputed layers");
        setup.recomputation.layers.assign(std::min(setup.degrees.pp, limits::pipelineStages), layers);
        setup.recompute = layers > 0;
    }
    setup.selective = request.selectiveRecompute.value_or(false);
    // A typed choice replaces the job's own parts.
    if (request.selectiveRecompute || request.recomputedLayers)
        setup.recomputation.parts.clear();
}

/// The offsets of a pipeline in which the embedding and the head count as layers. None if they do not.
std::optional<std::vector<Shape>> offsetsWithEnds(Index layers, const Setup& setup)
{
    const Index stages = setup.degrees.pp;
    const Index parts = stages * setup.schedule.chunks;
    const Index places = layers + 2;
    if (stages == 1 || layers == 0 || (!setup.endsAreLayers && (layers % parts == 0 || places % parts != 0)))
        return std::nullopt;
    std::vector<Shape> offsets(setup.schedule.chunks);
    for (Index part = 0; part < parts; ++part) {
        const Index count = ceilDiv((part + 1) * places, parts) - ceilDiv(part * places, parts);
        offsets[part / stages].push_back(count - (part == 0 || part == parts - 1 ? 1 : 0) - layers / parts);
    }
    return offsets;
}

} // namespace

Index Setup::recomputedLayers(Index stage, Index layers) const
{
    return recompute ? countInStage(recomputation.layers, degrees.pp, stage, layers) : 0;
}

LayerRuns Setup::partlyRecomputed(Index stage, Index layers, const Habits& trainer) const
{
    LayerRuns found;
    for (Index begin = recomputedLayers(stage, layers); begin < layers;) {
        LayerRun run{layers - begin, selective ? trainer.selective : 0};
        for (const auto& [part, listed] : recomputation.parts) {
            if (const Index end = countInStage(listed, degrees.pp, stage, layers); end > begin)
                run = {std::min(run.layers, end - begin), run.again | part};
        }
        found.runs[found.count++] = run;
        begin += run.layers;
    }
    return found;
}

Index Setup::shardedDp() const
{
    if (replicas > 0)
        return std::max<Index>(1, degrees.dp / replicas);
    return ownShardedDp > 0 ? std::gcd(ownShardedDp, degrees.dp) : degrees.dp;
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
    Setup setup{.replicas = asked.replicas.value_or(0),
                .microBatchSize = inRange(request.microBatchSize.value_or(own.microBatchSize.value_or(1)), 1,
                                          limits::devices, "the size of a micro-batch"),
                .sequence =
                    inRange(request.sequence.value_or(model.usualSequence), 1, mostTokens, "the sequence length"),
                .sequenceParallel = request.sequenceParallel.value_or(own.sequenceParallel),
                .plainKernels = request.plainKernels,
                .keepsScores = own.keepsScores,
                .activationBytes = own.computesWide ? 4.0 : 2.0,
                .endsAreLayers = request.endsAreLayers.value_or(false)};
    chooseHabits(model, request, setup);
    setup.degrees = asked.over(own.degrees, etpFollowsTp(model, setup));
    chooseZero(model, request, setup);
    chooseSchedule(own, request, asked.rounds, setup);
    chooseRecomputation(own, request, setup);
    if (request.lora > 0)
        setup.adapters = std::make_shared<const Adapters>(
            adaptersOnAllLayers(model, inRange(*request.lora, 0, mostLoraRank, "the rank of LoRA")));
    else if (!request.lora && own.adapter.rank > 0)
        setup.adapters = std::make_shared<const Adapters>(adaptersOfJob(model));
    return setup;
}

Trainer expertRuleOf(const TrainedModel& model, const Setup& setup)
{
    if (!setup.followsJob)
        return setup.habits->experts;
    // A strategy without its YAML shows by its names which trainer made it.
    const bool isStatic =
        model.job.trainer == Trainer::Megatron && model.architecture && !model.architecture->naming().legacy;
    return isStatic ? Trainer::Static : model.job.trainer;
}

bool etpFollowsTp(const TrainedModel& model, const Setup& setup)
{
    if (setup.habits->cutsExpertsWithTp)
        return model.hasExperts;
    return model.architecture && cutsExpertsWithTp(*model.architecture, model.job.degrees)
           && acceptsExperts(expertRuleOf(model, setup), {.tp = 2, .etp = 2});
}

void validateSetup(const TrainedModel& model, const Setup& setup)
{
    const Degrees& degrees = setup.degrees;
    const auto refuse = [](std::string message, std::string remedy) {
        throw InputError("degrees-invalid", std::move(message), std::move(remedy));
    };
    setup.schedule.validate();
    if (setup.replicas > 0 && degrees.dp % setup.replicas != 0)
        refuse(fmt::format("replicas={} does not divide dp={}", setup.replicas, degrees.dp),
               "dp counts all data-parallel ranks. For 2 replicas of 8 shards, write dp=16,replicas=2.");
    const bool isDynamic = setup.followsJob && model.job.trainer == Trainer::Dynamic;
    validateDegrees({.degrees = degrees,
                     .trainer = isOwnJob(model, setup) ? model.job.trainer : expertRuleOf(model, setup),
                     .dpShard = isDynamic && setup.replicas == 0 ? model.job.dpShard : setup.shardedDp() % degrees.dp,
                     .denseShard = isDynamic ? model.job.denseShard : 0});
    if (degrees.ep * degrees.etp > 1 && !model.hasExperts && !isOwnJob(model, setup))
        refuse(fmt::format("{}={} needs experts, but none are known in this model", degrees.ep > 1 ? "ep" : "etp",
                           degrees.ep > 1 ? degrees.ep : degrees.etp),
               fmt::format("Leave {} out.", degrees.ep > 1 ? "ep" : "etp"));
    if (const Index parts = setup.shardedDp() * degrees.cp * degrees.tp;
        isDynamic && model.hasExperts && model[Setting::Experts] % parts != 0)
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
        if (size != Setting::Vocabulary || setup.followsJob)
            throw InputError(finding);
    }
    if (const Index pieces = degrees.cp * setup.sequenceShards() * setup.schedule.pieces; setup.sequence % pieces != 0)
        refuse(fmt::format("a sequence of {} does not divide over the {} {} that share it",
                           countText(setup.sequence, "token"), pieces,
                           setup.schedule.pieces > 1 ? "devices and passes" : "devices"),
               fmt::format("Make its length a multiple of {}.", pieces));
    if (const Index parts = degrees.pp * setup.schedule.chunks;
        model[Setting::Layers] < parts && model[Setting::Layers] + 2 != parts
        && !(setup.endsAreLayers && model[Setting::Layers] + 2 > parts) && !isOwnJob(model, setup))
        refuse(fmt::format("pp={} with {} needs {} layers, but the model has {}", degrees.pp,
                           countText(setup.schedule.chunks, "chunk"), parts, model[Setting::Layers]),
               "Use fewer stages or chunks.");
}

std::string degreesText(const TrainedModel& model, const Setup& setup)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = setup.degrees;
    const Degrees usual = AskedDegrees{.tp = tp}.over(model.job.degrees, etpFollowsTp(model, setup));
    const auto named = [](const char* name, Index degree, bool shown) {
        return shown ? fmt::format(", {}={}", name, degree) : "";
    };
    return fmt::format("dp={}{}, tp={}, pp={}{}{}{}", dp, named("cp", cp, cp > 1 || usual.cp > 1), tp, pp,
                       named("ep", ep, ep > 1 || usual.ep > 1), named("etp", etp, etp != usual.etp),
                       named("replicas", setup.replicas, setup.replicas > 0));
}

bool isOwnJob(const TrainedModel& model, const Setup& setup)
{
    Degrees own = model.job.degrees;
    own.op = setup.degrees.op;
    return model.run && own == setup.degrees && (model.job.rounds == setup.schedule.chunks || own.pp == 1)
           && !setup.endsAreLayers && setup.replicas == 0;
}

Job jobFor(const TrainedModel& model, const Setup& setup)
{
    if (isOwnJob(model, setup))
        return model.job;
    const bool isDynamic = model.job.trainer == Trainer::Dynamic && !model.run;
    Job job = isDynamic ? model.job : Job();
    if (!isDynamic || job.degrees.pp != setup.degrees.pp || job.rounds != setup.schedule.chunks || setup.endsAreLayers)
        job.offsets = offsetsWithEnds(std::ssize(model.layers), setup);
    job.degrees = setup.degrees;
    job.rounds = setup.schedule.chunks;
    job.dpShard = setup.replicas > 0 ? setup.shardedDp() : job.dpShard;
    return job;
}

AskedDegrees askedDegreesOf(const TrainedModel& model, const Setup& setup)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = setup.degrees;
    return {.dp = dp,
            .cp = cp,
            .tp = tp,
            .pp = pp,
            .ep = ep,
            .etp = etp,
            .op = setup.replicas > 0 ? std::optional(setup.shardedDp() * cp) : std::nullopt,
            .rounds = setup.schedule.chunks,
            .offsets = offsetsWithEnds(std::ssize(model.layers), setup)};
}

std::string targetText(const TrainedModel& model, const Setup& setup)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = setup.degrees;
    const AskedDegrees asked = askedDegreesOf(model, setup);
    std::string text = fmt::format("dp={},cp={},tp={},pp={},ep={},{}interleave={}", dp, cp, tp, pp, ep,
                                   etp > 1 ? fmt::format("etp={},", etp) : "", setup.schedule.chunks);
    if (setup.zero || asked.op)
        text += fmt::format(",op={}", setup.zero == 0 ? 1 : asked.op.value_or(-1));
    return asked.offsets ? fmt::format("{},offset={}", text, jsonText(*asked.offsets)) : text;
}

std::shared_ptr<const ShardedModel> laidOutModel(const TrainedModel& model, const Setup& setup,
                                                 const Progress& progress)
{
    const bool own = isOwnJob(model, setup);
    if (own && !setup.zero)
        return model.run;
    if (model.run) {
        // Asking for the job's own degrees again would lose its offsets.
        AskedDegrees asked = parseDegrees(targetText(model, setup));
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
    configuration.job->optimizerSize = setup.zero > 0 ? askedDegreesOf(model, setup).op.value_or(-1) : 0;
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
