#include "core/model/contradictions.h"
#include "core/base/cast.h"
#include "core/base/text.h"
#include "core/family/wrappers.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"
#include "core/model/scales.h"
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>

namespace shardscope {
namespace {

Finding contradiction(const ShardedModel& model, Severity severity, std::string message, std::string remedy = {})
{
    const std::vector<Path>& files = model.configuration->files;
    if (remedy.empty())
        remedy = fmt::format("{}Check that the configuration is this model's. Pass the right one with --config.",
                             files.size() > 1 && !isYamlName(files.back())
                                 ? fmt::format("The YAML takes sizes from {}. ", shortPath(files.back()))
                                 : "");
    return {"config-contradicts", severity,         model.configuration->path().string(), {},
            std::move(message),   std::move(remedy)};
}

bool lacksStages(const ShardedModel& model)
{
    return std::ranges::any_of(model.findings, [](const Finding& finding) {
        return finding.code == "stage-alone" || finding.code == "stage-missing";
    });
}

/// Empty if every layer is in the stage where the job puts it.
std::string stageDifference(const ShardedModel& model, const Job& job)
{
    if (!model.architecture || !model.architecture->settings.contains(Setting::Layers))
        return {};
    try {
        const std::vector<Index> stages = stagesOfLayers(job, (*model.architecture)[Setting::Layers]);
        for (const Parameter& parameter : model.parameters) {
            const std::optional<Weight> weight = model.architecture->find(parameter.name);
            if (weight && !weight->predicts && weight->layer >= 0 && weight->layer < std::ssize(stages)
                && !parameter.inStage(stages[weight->layer]))
                return fmt::format("puts layer {} in stage {}, but the strategy has that layer in stage {}",
                                   weight->layer, stages[weight->layer], parameter.stagesText());
        }
    } catch (const InputError& error) {
        return "has layers that do not fit its stages: " + error.finding.message;
    }
    return {};
}

class ConfigurationFit {
public:
    explicit ConfigurationFit(ShardedModel& model)
        : m_model(model)
        , m_architecture(*model.architecture)
        , m_quantized(model.configuration->isQuantized())
        , m_files(model.checkpoint ? "the weights have" : "the strategy has")
    {
    }

    void run(const Progress& progress)
    {
        const Scales scales = scalesOf(m_model);
        for (Parameter& parameter : progress.over("Comparing with the configuration", m_model.parameters)) {
            const std::optional<Weight> weight = m_architecture.find(weightNameOf(parameter));
            // Other optimizers keep state of other shapes.
            if (weight && hasKnownShape(parameter, *weight)
                && (parameter.role == Role::Weight || !statePrefixOf(parameter.name).empty()))
                fitShape(parameter, *weight);
            if (parameter.role == Role::Weight && !isKnownState(parameter.name) && !m_architecture.recognised
                && !scales.contains(parameter.name) && !isAdapterTensor(parameter.name))
                account(parameter, weight);
        }
        if (m_model.configuration->isComplete() && !lacksStages(m_model))
            reportMissing();
        std::ranges::move(m_findings.take(), std::back_inserter(m_model.findings));
    }

private:
    using PieceKey = std::tuple<std::string_view, Index, bool, Index>;

    /// Stands for all experts.
    static constexpr Index joined = -1;

    /// Quantization packs several numbers into one integer, and an unknown head may use the name of a known one.
    bool hasKnownShape(const Parameter& parameter, const Weight& weight) const
    {
        const std::optional<DType>& dtype = parameter.tensor.dtype;
        const bool isPacked = m_quantized && dtype && !isCastable(*dtype) && !dtype->name.starts_with("f8");
        return !isPacked && (m_architecture.head != Head::Unknown || m_architecture.has(weight));
    }

    std::vector<PieceKey> piecesOf(const Weight& weight) const
    {
        std::vector<PieceKey> keys;
        for (const HuggingFaceTensor& piece : weight.row->pieces) {
            if (m_architecture.isJoined(weight) || &piece == &weight.row->pieces[weight.piece])
                keys.emplace_back(piece.name, weight.layer, weight.predicts,
                                  m_architecture.isJoined(weight) ? joined : weight.expert);
        }
        return keys;
    }

    /// Experts may be packed in one layer and apart in another.
    bool isPresent(PieceKey key) const
    {
        const auto hasExpert = [&](Index expert) {
            std::get<3>(key) = expert;
            return m_present.contains(key);
        };
        if (m_present.contains(key))
            return true;
        if (std::get<3>(key) != joined)
            return hasExpert(joined);
        return std::ranges::all_of(std::views::iota(Index{0}, std::max<Index>(1, m_architecture[Setting::Experts])),
                                   hasExpert);
    }

    /// "hidden_size 16, head_dim 4"
    std::string sizesText(const Weight& weight) const
    {
        std::set<Setting> used;
        for (const Formula& length : m_architecture.shapeFormula(weight))
            used.merge(length.unknownsIn({}));
        std::vector<std::string> parts;
        parts.reserve(used.size());
        for (const Setting setting : used)
            parts.push_back(fmt::format("{} {}", keyOf(setting), m_architecture[setting]));
        return fmt::format("{}", fmt::join(parts, ", "));
    }

    void fitShape(Parameter& parameter, const Weight& weight)
    {
        const auto [known, isNew] = m_shapes.try_emplace({weight.row, weight.piece, weight.joined});
        if (isNew)
            known->second = m_architecture.shapeOf(weight);
        const std::optional<Shape>& shape = known->second;
        const std::optional<Shape>& own = parameter.tensor.shape;
        if (!shape || own == shape || parameter.storage == Storage::Misfit || (m_architecture.recognised && own))
            return;
        std::string difference = own ? fmt::format("{} {}", m_files, listText(*own)) : "";
        try {
            if (!own && parameter.isValid()) {
                m_resolver.setTrueShape(parameter, *shape);
                m_model.tensorSource =
                    m_model.tensorSource.empty() ? "shapes from the configuration" : m_model.tensorSource;
            }
        } catch (const InputError& error) {
            difference = "that shape does not fit the layout: " + error.finding.message;
        }
        if (!difference.empty())
            m_findings.addAlike(contradiction(m_model, Severity::Error,
                                              fmt::format("gives the shape {} ({}), but {}", listText(*shape),
                                                          sizesText(weight), difference)),
                                parameter.name, "shape");
    }

    void account(const Parameter& parameter, std::optional<Weight> weight)
    {
        if (m_quantized && (!weight || !m_architecture.has(*weight))) {
            // Scales of activations and of the cache belong to no weight.
            if (containsAny(parameter.name, {"_scale", "zero", "g_idx"}))
                return;
            if (const std::optional<Weight> own = quantizedWeightOf(m_architecture, parameter.name))
                weight = own;
        }
        if (weight) {
            std::ranges::copy(piecesOf(*weight), std::inserter(m_present, m_present.end()));
            m_layers = weight->predicts ? m_layers : std::max(m_layers, weight->layer + 1);
        }
        // The tensor of a tied pair may be saved under either name.
        if (weight && m_architecture.isTiedHead(*weight) && m_architecture.form == Form::HuggingFace) {
            m_present.insert(piecesOf({&m_architecture.embedding()}).front());
            return;
        }
        if ((weight && m_architecture.has(*weight)) || m_architecture.passesOver(parameter.name)
            || (m_architecture.head == Head::Unknown && (!weight || weight->layer < 0)))
            return;
        // A conversion names the single numbers that it leaves out.
        if (!weight && parameter.tensor.shape && checkedProduct(*parameter.tensor.shape) == 1)
            return;
        // Many checkpoints keep a copy of a tied head.
        m_findings.add(weight && m_architecture.isTiedHead(*weight)
                           ? contradiction(m_model, Severity::Note,
                                           fmt::format("ties the head to the embedding, but {} a head", m_files),
                                           "The model does not use this tensor.")
                           : contradiction(m_model, Severity::Warning,
                                           fmt::format("does not describe some tensors that {}", m_files)),
                       parameter.name);
    }

    void reportMissing()
    {
        if (m_layers != m_architecture[Setting::Layers])
            return m_findings.add(
                contradiction(m_model, Severity::Error,
                              fmt::format("gives {}, but {} {}", countText(m_architecture[Setting::Layers], "layer"),
                                          m_files, m_layers)));
        // A strategy may leave out frozen weights, and a checkpoint its prediction layers.
        const bool ofStrategy = m_model.provenance.isStrategy();
        for (const Weight& weight : m_architecture.weights()) {
            const std::vector<PieceKey> keys = piecesOf(weight);
            if ((weight.row->trained || (!ofStrategy && !isKnownState(m_architecture.nameOf(weight))))
                && std::ranges::any_of(keys, [&](const PieceKey& key) { return !isPresent(key); }))
                m_findings.add(contradiction(m_model,
                                             ofStrategy || weight.predicts ? Severity::Warning : Severity::Error,
                                             fmt::format("describes weights that {}",
                                                         ofStrategy ? "the strategy lacks" : "the files lack")),
                               m_architecture.nameOf(weight));
        }
    }

    ShardedModel& m_model;
    const Architecture& m_architecture;
    bool m_quantized;
    std::string_view m_files;
    std::map<std::tuple<const WeightRow*, std::size_t, bool>, std::optional<Shape>> m_shapes;
    std::set<PieceKey> m_present;
    Index m_layers = 0;
    EntryResolver m_resolver;
    FindingList m_findings;
};

} // namespace

bool contradictsJob(ShardedModel& model, const Degrees& degrees, const Job& job)
{
    Degrees stated = job.degrees;
    stated.op = degrees.op;
    stated.pp = lacksStages(model) ? degrees.pp : stated.pp;
    std::string difference;
    if (stated != degrees)
        difference = fmt::format("gives {}, but the strategy looks like {}", job.degrees.text(), degrees.text());
    else if (job.optimizerSize == 0 && degrees.op > 1)
        difference = fmt::format("has no optimizer sharding, but the strategy cuts weights into {} optimizer shards",
                                 degrees.op);
    else
        difference = stageDifference(model, job);
    if (!difference.empty())
        model.findings.push_back(contradiction(model, Severity::Warning, difference,
                                               "Shardscope takes the degrees from the strategy. If the configuration "
                                               "should be this job's, the strategy is from another run."));
    return !difference.empty();
}

void fitToConfiguration(ShardedModel& model, const Progress& progress)
{
    const Configuration& configuration = *model.configuration;
    if (model.architecture)
        ConfigurationFit(model).run(progress);
    else if (configuration.architecture)
        model.findings.push_back(
            contradiction(model, Severity::Error,
                          fmt::format("describes a {} model, but most tensors have other names, such as {}",
                                      configuration.architecture->family->title, model.parameters.back().name),
                          "Check that the configuration is this model's. If a wrapper has put its own name in front, "
                          "remove that with --strip-prefix."));
    else if (!configuration.modelType.empty())
        model.findings.push_back(unknownFamily(configuration, Severity::Note));
}

} // namespace shardscope
