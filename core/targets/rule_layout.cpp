#include "core/targets/rule_layout.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/family/trainers.h"
#include "core/formats/file_kind.h"
#include "core/model/description.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"
#include "core/model/parallelism.h"
#include "core/targets/dynamic_layout.h"
#include "core/targets/plan_layout.h"
#include "core/targets/staging.h"
#include "core/targets/targets.h"
#include "core/targets/tile_rules.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// Lays out the tensors of a source for a job.
class RuleLayout {
public:
    RuleLayout(const ShardedModel& source, const Job& job, std::optional<Index> askedShards)
        : m_source(source)
        , m_before(sourceDegrees(source))
        , m_degrees(job.degrees)
        , m_staging(source, job, m_findings)
        , m_rules(source, job, askedShards)
        , m_target{.origin = Origin::Made,
                   .stages = {m_degrees.pp, m_degrees.stageDevices()},
                   .configuration = source.configuration,
                   .architecture = source.architecture,
                   .job = job,
                   .shardsGradients = job.shardsGradients,
                   .tensorSource = source.tensorSource}
    {
        setDegrees(m_target, m_degrees);
        // MindFormers' rules are about its own names.
        if (m_target.architecture && m_target.architecture->form == Form::HuggingFace)
            m_target.architecture.reset();
    }

    ShardedModel run(const Progress& progress)
    {
        m_target.parameters.reserve(m_source.parameters.size());
        std::vector<std::size_t> lackingGradients;
        for (const Parameter& parameter : progress.over("Laying out tensors", m_source.parameters)) {
            // Gradients are accumulated, and so listed, only in pipelines.
            if (parameter.role == Role::Gradient && m_degrees.pp == 1 && m_source.stages.count > 1)
                continue;
            const auto [tensor, weight] = ruledTensor(m_source, m_before, parameter);
            // A new pipeline needs a gradient for each weight that is trained.
            if (weight && m_degrees.pp > 1 && m_source.stages.count == 1 && parameter.role == Role::Weight
                && m_source.find("adam_m." + parameter.name) && !m_source.find("accu_grads." + parameter.name))
                lackingGradients.push_back(m_target.parameters.size());
            add(parameter, tensor, weight);
        }
        for (const std::size_t at : lackingGradients) {
            Parameter gradient = m_target.parameters[at];
            gradient.name = "accu_grads." + gradient.name;
            gradient.role = Role::Gradient;
            m_target.parameters.push_back(std::move(gradient));
        }
        checkEntryCount(m_target.parameters.size());
        if (!lackingGradients.empty())
            sortByName(m_target.parameters, progress);

        m_target.findings = m_findings.take();
        m_target.degrees->op = optimizerDegree(m_target, m_degrees);
        m_target.provenance = provenance();
        return std::move(m_target);
    }

private:
    Provenance provenance() const
    {
        if (m_guessed)
            return {.layouts = LayoutSource::Guessed,
                    .note = fmt::format("A guess, not a compiled strategy. The source looks like {}. This target is "
                                        "laid out for {}.",
                                        m_before.text(), m_degrees.text())};
        return {.layouts = LayoutSource::Predicted,
                .note = fmt::format("A prediction, not a compiled strategy. It follows MindFormers' rules for {}.",
                                    m_degrees.text())};
    }

    void addUnsound(const Parameter& parameter, std::string_view doubt, Parameter& guess)
    {
        const auto error = std::make_shared<const Finding>(
            Finding{.code = "guess-unsound",
                    .severity = Severity::Warning,
                    .message = fmt::format("cannot infer the target layout: {}", doubt),
                    .remedy = "Compile the target and open its strategy. A dry run is enough."});
        for (const Index stage : m_staging.stagesOf(parameter, std::nullopt))
            guess.stages.edit().push_back({.stage = stage, .error = error});
        m_findings.add(*error, parameter.name);
    }

    void add(const Parameter& parameter, const RuledTensor& tensor, const std::optional<Weight>& weight)
    {
        Parameter& guess = m_target.parameters.emplace_back(Parameter{.name = parameter.name,
                                                                      .tensor = parameter.tensor,
                                                                      .role = parameter.role,
                                                                      .typeConfigured = parameter.typeConfigured});
        // Inference repeats KV heads, so a shape can depend on the degrees.
        if (weight && m_target.architecture->form == Form::Inference && m_target.architecture->shapeOf(*weight))
            guess.tensor.shape = m_target.architecture->shapeOf(*weight);
        m_guessed = m_guessed || !weight;
        if (const std::string_view doubt = m_rules.doubtAbout(tensor); !doubt.empty())
            return addUnsound(parameter, doubt, guess);

        const Tiling tiling = m_rules.tilingOf(tensor);
        const auto written = m_spellings.share(
            MindSporeLayout::flat(tiling.sizes, tiling.map).withOptimizerShards(m_rules.optimizerSize(tensor, tiling)));
        for (const Index stage : m_staging.stagesOf(parameter, weight)) {
            auto& mesh = m_meshes[{stage, tiling.axes, tiling.sizes}];
            if (!mesh)
                mesh =
                    std::make_shared<const Mesh>(m_rules.meshOf(tiling).startingAt(m_target.stages.firstRank(stage)));
            guess.stages.edit().push_back(m_resolver.resolveEntry(written, stage, mesh->firstRank(), mesh));
        }
        if (guess.tensor.shape)
            m_resolver.setRecordedShape(guess, Shape(*guess.tensor.shape));
        if (const auto& error = guess.stages.front().error)
            m_findings.add(*error, parameter.name);
    }

    const ShardedModel& m_source;
    const Degrees m_before;
    const Degrees& m_degrees;
    FindingList m_findings;
    Staging m_staging;
    TileRules m_rules;
    ShardedModel m_target;
    /// Whether any tensor was laid out without a table.
    bool m_guessed = false;
    std::map<std::tuple<Index, Tiling::Axes, Shape>, std::shared_ptr<const Mesh>> m_meshes;
    Spellings m_spellings;
    EntryResolver m_resolver;
};

Job statedJob(const ShardedModel& source)
{
    if (source.job)
        return *source.job;
    // Only a strategy's layouts can contradict the configuration.
    if (source.configuration && source.configuration->job && !source.provenance.isStrategy())
        return *source.configuration->job;
    return source.provenance.listsSlices() ? Job() : Job{.degrees = sourceDegrees(source)};
}

std::string askedText(const Degrees& degrees, const AskedDegrees& asked)
{
    std::string text = fmt::format("dp={},tp={},pp={}", degrees.dp, degrees.tp, degrees.pp);
    for (const auto& [name, shown, value] : {std::tuple("cp", degrees.cp > 1, degrees.cp),
                                             {"ep", degrees.ep > 1, degrees.ep},
                                             {"etp", asked.etp.has_value(), degrees.etp},
                                             {"op", asked.op.has_value(), asked.op.value_or(0)},
                                             {"interleave", asked.rounds.has_value(), asked.rounds.value_or(0)}}) {
        if (shown)
            text += fmt::format(",{}={}", name, value);
    }
    return asked.offsets ? fmt::format("{},offset={}", text, asked.offsets->empty() ? "0" : jsonText(*asked.offsets))
                         : text;
}

/// MindFormers' static graph lays out the families that it trains, as far as it accepts their degrees.
bool followsPlan(const ShardedModel& source, const Job& job)
{
    const std::optional<Architecture>& architecture = source.architecture;
    return architecture && architecture->form == Form::HuggingFace && !source.provenance.isStrategy()
           && (architecture->family->keepsNames() || !source.provenance.plan.empty()
               || !acceptsExperts(Trainer::Static, job.degrees));
}

} // namespace

Job jobOfSource(const ShardedModel& source)
{
    Job job = statedJob(source);
    if (!source.job && source.architecture && job.degrees.tp > 1)
        job.keepsVocabularyWhole = std::ranges::none_of(source.parameters, [&](const Parameter& parameter) {
            const std::optional<Weight> weight = source.architecture->find(parameter.name);
            const Layout* layout = parameter.stages.front().layout.get();
            return weight && weight->row->site == Site::Embedding && layout && layout->tiles().sliceCount() > 1;
        });
    return job;
}

Job askedJob(const ShardedModel& source, Job job, const AskedDegrees& asked)
{
    if (asked.replicas)
        throw InputError("degrees-invalid", "only step and fit take replicas",
                         "Use op=N to shard a target over N ranks.");
    const Degrees own = job.degrees;
    job.degrees = asked.over(own, source.architecture && cutsExpertsWithTp(*source.architecture, own));
    validateDegrees(job);
    if (job.degrees.pp != own.pp || asked.rounds) {
        job.offsets.reset();
        job.rounds = asked.rounds.value_or(1);
        job.turnsBack = false;
    }
    if (asked.offsets) {
        job.offsets = asked.offsets;
        job.commonOffset = 0;
        job.rounds = asked.rounds.value_or(asked.offsets->size() > 1 ? std::ssize(*asked.offsets) : job.rounds);
    }
    const Index replicas = job.degrees.dp * job.degrees.cp;
    if (asked.op && replicas % *asked.op != 0)
        throw degreesError(
            fmt::format("op={} does not divide {}={}", *asked.op, job.degrees.cp > 1 ? "dp × cp" : "dp", replicas));
    if (asked.op == 1)
        job.optimizerSize = noShards;
    else if (asked.op)
        job.optimizerSize = *asked.op == replicas ? allReplicas : *asked.op;
    return job;
}

ShardedModel guessTarget(const ShardedModel& source, const AskedDegrees& asked, const Progress& progress)
{
    const std::optional<Job> configured = source.configuration ? source.configuration->job : std::nullopt;
    Job job = askedJob(source, jobOfSource(source), asked);
    if (job.trainer == Trainer::Dynamic && !source.provenance.plan.empty()) {
        job.dpShard = asked.op ? std::max<Index>(1, *asked.op / job.degrees.cp) : job.dpShard;
        validateDegrees(job);
        ShardedModel target = dynamicModel(source.configuration, job, progress);
        target.path = askedText(job.degrees, asked);
        checkDegrees(target);
        return target;
    }
    if (followsPlan(source, job)) {
        ShardedModel target = plannedModel(source, job, progress);
        target.path = askedText(job.degrees, asked);
        checkDegrees(target);
        return target;
    }
    // A strategy without its YAML shows by its names which trainer made it.
    if (job.trainer == Trainer::Megatron && source.architecture && !source.architecture->naming().legacy)
        validateDegrees({.degrees = job.degrees, .trainer = Trainer::Static});

    const bool hasRules = source.architecture && !source.architecture->family->keepsNames();
    if (source.provenance.listsSlices() && !hasRules)
        throw fileError(source.path, "config-incomplete",
                        "holds no model of a known family, so it cannot be laid out for other degrees",
                        "Pass its config.json with --config, or use the target merged.");
    std::optional<ShardedModel> listed;
    if (source.parameters.empty() && source.configuration)
        requireComplete(*source.configuration);
    if (hasRules && source.architecture->form == Form::HuggingFace && !source.provenance.isStrategy())
        listed = listedTensors(source, Form::Training, job);
    const ShardedModel& tensors = listed ? *listed : source;
    if (job.degrees.ep > 1 && std::ranges::none_of(tensors.parameters, belongsToExperts, &Parameter::name))
        throw degreesError(
            fmt::format("ep={} needs experts, but no tensor of the model belongs to one", job.degrees.ep));

    ShardedModel target = RuleLayout(tensors, job, asked.op).run(progress);
    target.path = askedText(job.degrees, asked);
    // The job decides the order of fused rows, although a record may give the source another.
    if (configured && source.configuration->architecture && target.architecture) {
        for (const Setting order : {Setting::ContiguousQkv, Setting::InterleavedMlp})
            target.architecture->settings[order] = (*source.configuration->architecture)[order];
    }
    if (listed)
        std::ranges::move(listed->findings, std::back_inserter(target.findings));
    checkDegrees(target);
    return target;
}

ShardedModel predictedModel(const std::shared_ptr<const Configuration>& configuration, const ShardedModel* source,
                            const Progress& progress)
{
    const Job& job = *configuration->job;
    const bool listed = configuration->isComplete();
    if (!listed && !source)
        requireComplete(*configuration);
    ShardedModel model = namingFile(configuration->path(), [&] {
        if (job.trainer == Trainer::Dynamic)
            return dynamicModel(configuration, job, progress);
        if (listed)
            return RuleLayout(
                       listedTensors({.configuration = configuration, .architecture = configuration->architecture},
                                     configuration->architecture->form, job),
                       job, {})
                .run(progress);
        ShardedModel tensors = *source;
        if (tensors.architecture && tensors.architecture->form != Form::HuggingFace)
            tensors.architecture = tensors.architecture->inForm(job.serves ? Form::Inference : Form::Training);
        std::erase_if(tensors.parameters,
                      [&](const Parameter& parameter) { return !job.trains && parameter.role != Role::Weight; });
        return RuleLayout(tensors, job, {}).run(progress);
    });
    model.path = configuration->path();
    model.configuration = configuration;
    for (Finding& finding : model.findings)
        finding.file = model.path.string();
    std::ranges::copy(configuration->doubts, std::back_inserter(model.findings));
    checkDegrees(model);
    return model;
}

} // namespace shardscope
