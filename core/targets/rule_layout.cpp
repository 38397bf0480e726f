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
#include <algorithm>
#include <fmt/format.h>
#include <numeric>

namespace shardscope {
namespace {

/// MindSpore's default.
constexpr Index usualThreshold = 64 << 10;

// Two special values of opt_weight_shard_size.
constexpr Index noShards = 0;
constexpr Index allReplicas = -1;

Degrees degreesOf(const ShardedModel& model)
{
    return model.degrees ? *model.degrees : likeliestDegrees(model);
}

/// How one weight is divided, before optimizer sharding.
struct Tiling {
    Mesh mesh;
    Shape map;
};

/// Lays out the tensors of a source for a job. A weight in its family's table follows that table. Any other is cut
/// along the dimension that the source cuts.
class RuleLayout {
public:
    RuleLayout(const ShardedModel& source, const Job& job, std::optional<Index> askedShards)
        : m_source(source)
        , m_before(degreesOf(source))
        , m_job(job)
        , m_degrees(job.degrees)
        , m_askedShards(askedShards)
        , m_staging(source, job, m_findings)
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
        if (serves() && m_degrees.pp > 1 && m_degrees.dp > 1)
            throw degreesError("inference with both dp and pp orders its ranks in a way that Shardscope cannot show");
        const Shape all{m_degrees.dp, m_degrees.cp, m_degrees.tp};
        const bool keepsOnes = m_target.architecture && !m_target.architecture->naming().legacy && !serves();
        Shape sizes;
        std::ranges::copy_if(all, std::back_inserter(sizes), [&](Index size) { return size > 1 || keepsOnes; });
        m_dense = namedMesh(sizes.empty() ? Shape{1} : sizes, m_degrees, false);
        if (m_degrees.etp > 1 && !isLegacy())
            throw degreesError("etp needs Hugging Face's names or a legacy model, because MindFormers' other models "
                               "never cut an expert");
    }

    ShardedModel run(const Progress& progress)
    {
        m_target.parameters.reserve(m_source.parameters.size());
        std::vector<std::size_t> lackingGradients;
        for (const Parameter& parameter : progress.over("Laying out tensors", m_source.parameters)) {
            // Gradients are accumulated, and so listed, only in pipelines.
            if (parameter.role == Role::Gradient && m_degrees.pp == 1 && m_source.stages.count > 1)
                continue;
            const std::optional<Weight> weight =
                m_target.architecture ? m_target.architecture->find(weightNameOf(parameter)) : std::nullopt;
            // A new pipeline needs a gradient for each weight that is trained.
            if (weight && m_degrees.pp > 1 && m_source.stages.count == 1 && parameter.role == Role::Weight
                && m_source.find("adam_m." + parameter.name) && !m_source.find("accu_grads." + parameter.name))
                lackingGradients.push_back(m_target.parameters.size());
            add(parameter, weight);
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

    bool serves() const { return m_target.architecture && m_target.architecture->form == Form::Inference; }

    bool isLegacy() const { return m_target.architecture && m_target.architecture->naming().legacy; }

    Mesh meshWithoutOnes(Shape sizes) const
    {
        std::erase(sizes, 1);
        return namedMesh(sizes.empty() ? Shape{1} : sizes, m_degrees, false);
    }

    /// A legacy model has no axis of its own for cp. It joins cp to tp for the embedding and the norms, and elsewhere
    /// to dp.
    Tiling legacyTiling(const Weight& weight, std::size_t dims) const
    {
        const WeightRow& row = *weight.row;
        const auto& [dp, cp, tp, pp, ep, op, etp] = m_degrees;
        const Index vocabulary = (*m_target.architecture)[Setting::Vocabulary];
        const bool cutsVocabulary = !m_job.keepsVocabularyWhole || pp > 1;
        Tiling tiling{meshWithoutOnes({dp * cp, tp}), Shape(dims, -1)};
        const auto cut = [&](std::size_t dim, Index parts) { tiling.map[dim] = parts > 1 ? 0 : -1; };
        if (row.split == Split::Experts) {
            tiling.mesh = Mesh({{"edp", m_degrees.expertReplicas()}, {"ep", ep}, {"etp", etp}});
            tiling.map = row.pieces.front().unit == Unit::Plain ? Shape{1, -1, 0} : Shape{1, 0, -1};
        } else if (row.site == Site::Head && m_target.architecture->naming().spreadsHead) {
            const bool spreads = cutsVocabulary && vocabulary % m_degrees.stageDevices() == 0;
            if (spreads)
                tiling.mesh = meshWithoutOnes({m_degrees.stageDevices()});
            if (spreads || m_job.sequenceParallel)
                cut(0, spreads ? m_degrees.stageDevices() : tp);
        } else if (row.site == Site::Head) {
            cut(0, cutsVocabulary && vocabulary % tp == 0 ? tp : 1);
        } else if (row.site == Site::FinalNorm) {
            tiling.mesh = m_dense;
        } else if (row.site == Site::Embedding || row.split == Split::Whole) {
            tiling.mesh = meshWithoutOnes({dp, cp * tp});
            if (row.split == Split::Rows && cutsVocabulary && vocabulary % (cp * tp) == 0)
                cut(0, cp * tp);
        } else if (row.split != Split::Router) {
            cut(row.split == Split::Rows ? 0 : 1, tp);
        }
        return tiling;
    }

    Mesh expertMesh() const
    {
        return namedMesh({m_degrees.stageDevices() / m_degrees.ep, m_degrees.ep}, m_degrees, true);
    }

    /// A tensor map counts axes from the right, and has -1 for a dimension that is not cut.
    Tiling tilingOf(const Weight& weight) const
    {
        const WeightRow& row = *weight.row;
        Tiling tiling{m_dense, Shape(m_target.architecture->shapeFormula(weight).size(), -1)};
        if (isLegacy())
            return legacyTiling(weight, tiling.map.size());
        // Without its 1s, a device matrix may have no axis for tp.
        const Index tp = m_dense.axes().back().name == "tp" ? 0 : -1;
        if (row.site == Site::Embedding || row.site == Site::Head) {
            tiling.map[0] = row.site == Site::Head || m_degrees.tp > 1 ? tp : -1;
        } else if (row.split == Split::Rows || row.split == Split::Columns) {
            tiling.map[row.split == Split::Rows ? 0 : 1] = tp;
        } else if (row.split == Split::Experts && serves()) {
            // The devices that ep leaves over cut each expert's width.
            tiling.mesh = Mesh({{"ep", m_degrees.ep}, {"etp", m_degrees.stageDevices() / m_degrees.ep}});
            tiling.map = row.pieces.size() > 1 ? Shape{1, -1, 0} : Shape{1, 0, -1};
        } else if (row.split == Split::Count) {
            tiling.mesh = namedMesh({m_degrees.stageDevices()}, m_degrees, false);
        } else if (row.split != Split::Whole && !serves()) {
            tiling.mesh = expertMesh();
            tiling.map[0] = row.split == Split::Experts ? 0 : -1;
        }
        return tiling;
    }

    /// None if the source's layout does not show how the weight is divided. That is reported.
    std::optional<Tiling> guessedTiling(const Parameter& parameter, SplitByDegrees split, Parameter& guess)
    {
        m_guessed = true;
        const Layout* layout = parameter.stages.front().layout.get();
        const bool ofExperts = belongsToExperts(parameter.name);
        const auto [before, after] =
            ofExperts ? std::pair(m_before.ep, m_degrees.ep) : std::pair(m_before.tp, m_degrees.tp);
        if (!layout)
            split.doubt = "the source's entry is invalid";
        else if (before == 1 && after > 1 && layout->tensorRank() > 1)
            split.doubt = ofExperts
                              ? "the source has no expert parallelism, so nothing shows which dimension ep would split"
                              : "the source has no tensor parallelism, so nothing shows which dimension tp would split";
        if (split.doubt.empty()) {
            Tiling tiling{ofExperts ? expertMesh() : m_dense, Shape(layout->tensorRank(), -1)};
            if (split.dim && after > 1)
                tiling.map[*split.dim] = 0;
            return tiling;
        }
        const auto error = std::make_shared<const Finding>(
            Finding{.code = "guess-unsound",
                    .severity = Severity::Warning,
                    .message = fmt::format("cannot infer the target layout: {}", split.doubt),
                    .remedy = "Compile the target and open its strategy. A dry run is enough."});
        for (const Index stage : m_staging.stagesOf(parameter, std::nullopt))
            guess.stages.push_back({.stage = stage, .error = error});
        m_findings.add(*error, parameter.name);
        return std::nullopt;
    }

    /// Over how many replicas the job wants to shard a weight's tile. `before` is the weight in the source, and `row`
    /// is null for a weight that no table lists.
    Index wantedShards(const Parameter& before, bool isLarge, Index replicas, const WeightRow* row) const
    {
        // A YAML states the rule.
        if (m_job.thresholdBytes)
            return isLarge ? m_job.optimizerSize : noShards;
        const Layout* layout = before.stages.front().layout.get();
        const Index earlier =
            layout ? splitByDegrees(m_source, *layout, m_before, belongsToExperts(before.name)).optimizerShards : 1;
        // A typed op applies to large weights, and to those that the source shards.
        if (m_askedShards && (earlier > 1 || (isLarge && before.role != Role::Gradient))) {
            if (row)
                return m_job.optimizerSize;
            return *m_askedShards == replicas ? allReplicas : *m_askedShards;
        }
        // Otherwise the target follows the source, as far as the new replicas allow.
        if (earlier <= 1)
            return noShards;
        if (row) {
            const bool wasFull = m_before.op == 1 || m_before.op == m_before.dp * m_before.cp;
            return wasFull ? allReplicas : std::gcd(m_before.op, m_degrees.dp * m_degrees.cp);
        }
        const Index common = std::gcd(earlier, replicas);
        return layout->replicas() == 1 || common == replicas ? allReplicas : common;
    }

    /// The entry's opt_weight_shard_size.
    Index optimizerSize(const Parameter& before, const std::optional<Shape>& shape, const Tiling& tiling,
                        const WeightRow* row) const
    {
        if (tiling.map.empty() || serves() || (row && (!row->trained || !row->optimizerShards)))
            return noShards;
        const auto partsOf = [&](Index axis) { return axis < 0 ? 1 : tiling.mesh.axes().rbegin()[axis].size; };
        Index replicas = m_degrees.stageDevices();
        for (const Index axis : tiling.map)
            replicas /= partsOf(axis);
        // Without a shape, matrices count as large and vectors as small.
        bool isLarge = tiling.map.size() > 1;
        if (shape)
            isLarge = Total{checkedProduct(*shape)} * m_job.dtype.value_or(parseDType("f32")).bytes
                      >= m_job.thresholdBytes.value_or(usualThreshold);
        const Index wanted = wantedShards(before, isLarge, replicas, row);
        const Index shards = wanted == allReplicas ? replicas : std::min(wanted, replicas);
        // The compiler leaves a tile alone whose replicas or rows do not divide.
        const Index rowPieces = shards * partsOf(tiling.map[0]);
        if (shards <= 1 || replicas % shards != 0 || (shape && shape->front() % rowPieces != 0))
            return noShards;
        return wanted == allReplicas ? allReplicas : shards;
    }

    /// Whether the source shows that the table is wrong about this tensor. A model may have a family's names but other
    /// cuts, and an optimizer may keep state of other shapes.
    bool defiesTable(const Weight& weight, const Layout& layout, const SplitByDegrees& split) const
    {
        if (layout.tensorRank() != std::ssize(m_target.architecture->shapeFormula(weight)))
            return true;
        const Split listed = weight.row->split;
        if (serves() || m_before.tp == 1
            || (listed != Split::Whole && listed != Split::Rows && listed != Split::Columns))
            return false;
        // These are cut by more than tp.
        if ((weight.row->site == Site::Head && m_target.architecture->naming().spreadsHead)
            || (weight.row->site == Site::Embedding && isLegacy() && m_before.cp > 1))
            return false;
        // Only the embedding and the head may stay whole although the table cuts them.
        if (!split.dim)
            return !split.doubt.empty() || (listed != Split::Whole && weight.layer >= 0);
        return listed == Split::Whole || *split.dim != m_target.architecture->bandedDim(weight);
    }

    void add(const Parameter& parameter, std::optional<Weight> weight)
    {
        const Layout* layout = parameter.stages.front().layout.get();
        const SplitByDegrees split =
            layout ? splitByDegrees(m_source, *layout, m_before, belongsToExperts(parameter.name)) : SplitByDegrees();
        if (weight && layout && defiesTable(*weight, *layout, split))
            weight.reset();
        Parameter& guess = m_target.parameters.emplace_back(Parameter{.name = parameter.name,
                                                                      .tensor = parameter.tensor,
                                                                      .role = parameter.role,
                                                                      .typeConfigured = parameter.typeConfigured});
        if (weight && serves() && m_target.architecture->shapeOf(*weight))
            guess.tensor.shape = m_target.architecture->shapeOf(*weight);
        const std::optional<Tiling> tiling = weight ? tilingOf(*weight) : guessedTiling(parameter, split, guess);
        if (!tiling)
            return;

        const Parameter* own = weight ? m_source.weightOf(parameter) : nullptr;
        const auto written =
            m_spellings.share(MindSporeLayout::flat(tiling->mesh.sizes(), tiling->map)
                                  .withOptimizerShards(optimizerSize(own ? *own : parameter, guess.tensor.shape,
                                                                     *tiling, weight ? weight->row : nullptr)));
        for (const Index stage : m_staging.stagesOf(parameter, weight)) {
            auto& mesh = m_meshes[{stage, tiling->mesh.axes().back().name, tiling->mesh.sizes()}];
            if (!mesh)
                mesh = std::make_shared<const Mesh>(tiling->mesh.startingAt(m_target.stages.firstRank(stage)));
            guess.stages.push_back(m_resolver.resolveEntry(written, stage, mesh->firstRank(), mesh));
        }
        if (guess.tensor.shape)
            m_resolver.setRecordedShape(guess, Shape(*guess.tensor.shape));
        if (const auto& error = guess.stages.front().error)
            m_findings.add(*error, parameter.name);
    }

    const ShardedModel& m_source;
    const Degrees m_before;
    const Job& m_job;
    const Degrees& m_degrees;
    const std::optional<Index> m_askedShards;
    FindingList m_findings;
    Staging m_staging;
    ShardedModel m_target;
    Mesh m_dense;
    /// Whether any tensor was laid out without a table.
    bool m_guessed = false;
    std::map<std::tuple<Index, std::string, Shape>, std::shared_ptr<const Mesh>> m_meshes;
    Spellings m_spellings;
    EntryResolver m_resolver;
};

/// The job from which typed degrees start.
Job jobOf(const ShardedModel& source)
{
    if (source.job)
        return *source.job;
    // Only a strategy's layouts can contradict the configuration.
    if (source.configuration && source.configuration->job && !source.provenance.isStrategy())
        return *source.configuration->job;
    return source.provenance.listsSlices() ? Job() : Job{.degrees = degreesOf(source)};
}

void applyAsked(Job& job, const AskedDegrees& asked, bool cutsExperts)
{
    const Degrees own = job.degrees;
    job.degrees = asked.over(own, cutsExperts);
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

ShardedModel guessTarget(const ShardedModel& source, const AskedDegrees& asked, const Progress& progress)
{
    const std::optional<Job> configured = source.configuration ? source.configuration->job : std::nullopt;
    Job job = jobOf(source);
    if (!source.job && source.architecture && job.degrees.tp > 1)
        job.keepsVocabularyWhole = std::ranges::none_of(source.parameters, [&](const Parameter& parameter) {
            const std::optional<Weight> weight = source.architecture->find(parameter.name);
            const Layout* layout = parameter.stages.front().layout.get();
            return weight && weight->row->site == Site::Embedding && layout && layout->tiles().sliceCount() > 1;
        });
    applyAsked(job, asked, source.architecture && cutsExpertsWithTp(*source.architecture, job.degrees));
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
