#include "core/convert/guess.h"

#include "core/base/text.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

namespace shardscope {
namespace {

InputError badDegrees(std::string message)
{
    return {"degrees-invalid", std::move(message),
            "Write degrees like dp=2,tp=8,pp=1. Add op=N for optimizer sharding over N ranks, or op=1 for none."};
}

/// What a layout is in terms of degrees.
struct Reading {
    std::optional<std::size_t> tensorDim;
    Index optimizerShards = 1;
    /// Why it is none of those; empty if it is.
    std::string_view doubt;
};

class Guesser {
public:
    Guesser(const ShardedModel& source, const Degrees& degrees)
        : m_source(source)
        , m_sourceTensor(sourceTensorDegree())
        , m_data(degrees.data.value_or(source.stages.devicesEach / m_sourceTensor))
        , m_tensor(degrees.tensor.value_or(m_sourceTensor))
        , m_stages(degrees.pipeline.value_or(source.stages.count))
        , m_optimizer(degrees.optimizer)
    {
        if (Total{m_data} * m_tensor * m_stages > limits::devices)
            throw InputError("limit-exceeded",
                             fmt::format("dp={}, tp={} and pp={} need more devices than the limit of {}", m_data,
                                         m_tensor, m_stages, numberText(limits::devices)));
        if (m_optimizer && m_data % *m_optimizer != 0)
            throw badDegrees(fmt::format("op={} does not divide dp={}", *m_optimizer, m_data));
        std::vector<MeshAxis> axes{{"dp", m_data}, {"tp", m_tensor}};
        // As in a strategy file, axes of size 1 are left out.
        std::erase_if(axes, [](const MeshAxis& axis) { return axis.size == 1; });
        m_mesh = Mesh(axes.empty() ? std::vector<MeshAxis>{{"dp", 1}} : axes);
    }

    ShardedModel run(const Progress& progress)
    {
        const std::string degrees = fmt::format("dp={},tp={},pp={}", m_data, m_tensor, m_stages);
        m_target = {.origin = Origin::Guess,
                    .path = degrees + (m_optimizer ? fmt::format(",op={}", *m_optimizer) : ""),
                    .stages = {m_stages, m_mesh.size()},
                    .tensorSource = m_source.tensorSource,
                    .guess = fmt::format("A guess, not a compiled strategy. The source looks like dp={}, tp={}, pp={}. "
                                         "This target is laid out for dp={}, tp={}, pp={}.",
                                         m_source.stages.devicesEach / m_sourceTensor, m_sourceTensor,
                                         m_source.stages.count, m_data, m_tensor, m_stages)};
        if (m_stages != m_source.stages.count && m_stages > 1)
            numberLayers();
        m_target.parameters.reserve(m_source.parameters.size());
        for (const Parameter& parameter : progress.over("Guessing layouts", m_source.parameters)) {
            // Gradients are accumulated, and so listed, only in pipelines.
            if (parameter.role != Role::Gradient || m_stages > 1 || m_source.stages.count == 1)
                addGuess(parameter);
        }
        m_target.findings = m_findings.take();
        return std::move(m_target);
    }

private:
    /// Tensor parallelism takes neighbouring ranks, so it is the innermost axis by which most weights are split.
    Index sourceTensorDegree() const
    {
        std::map<Index, Index> votes;
        for (const Parameter& parameter : m_source.parameters) {
            const Layout* layout = parameter.stages.front().layout.get();
            for (const Cuts& cuts : layout ? std::span(layout->dims()) : std::span<const Cuts>()) {
                for (const Cut& cut : cuts)
                    votes[cut.axis.size] += cut.axis.stride == 1 && !cut.byOptimizer ? 1 : 0;
            }
        }
        const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
        return most == votes.end() || most->second == 0 ? 1 : most->first;
    }

    Reading read(const Layout& layout) const
    {
        Reading reading;
        if (!layout.mesh().inRankOrder())
            reading.doubt = "the source's ranks are not in mesh order";
        for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
            for (const Cut& cut : layout.dims()[dim]) {
                const bool foldedIn =
                    !m_source.marksOptimizerCuts && dim == 0 && cut.axis.stride >= m_sourceTensor
                    && (reading.tensorDim || std::ranges::none_of(layout.dims()[0], [](const Cut& other) {
                            return other.axis.stride == 1;
                        }));
                if (cut.bands != 1 || cut.rule != Cut::Rule::Even)
                    reading.doubt = "the source is split manually or by field";
                else if (cut.byOptimizer || foldedIn)
                    reading.optimizerShards *= cut.axis.size;
                else if (cut.axis == SubAxis{.stride = 1, .size = m_sourceTensor})
                    reading.tensorDim = dim;
                else
                    reading.doubt = "the source is split along an axis other than tp, as experts are";
            }
        }
        if (m_sourceTensor == 1 && m_tensor > 1 && layout.tensorRank() > 1)
            reading.doubt = "the source has no tensor parallelism, so nothing shows which dimension tp would split";
        return reading;
    }

    /// The size to record: -1 for all replicas, 0 for none.
    Index optimizerSize(const Parameter& parameter, const Layout& layout, const Reading& reading) const
    {
        const Index replicas = reading.tensorDim ? m_data : m_data * m_tensor;
        constexpr double threshold = 64 << 10; // MindSpore's default, in bytes
        const std::optional<Shape>& shape = parameter.tensor.shape;
        const bool large =
            shape ? 4 * static_cast<double>(checkedProduct(*shape)) >= threshold : layout.tensorRank() > 1;
        Index shards = 1;
        if (m_optimizer && (reading.optimizerShards > 1 || (large && parameter.role != Role::Gradient)))
            shards = *m_optimizer;
        else if (reading.optimizerShards > 1)
            shards = layout.replicas() == 1 ? replicas : std::gcd(reading.optimizerShards, replicas);
        // The compiler leaves a tile alone whose rows do not divide.
        if (shards == 1 || layout.tensorRank() == 0
            || (shape && shape->front() % (shards * (reading.tensorDim == 0 ? m_tensor : 1)) != 0))
            return 0;
        return shards == replicas ? -1 : shards;
    }

    void numberLayers()
    {
        for (const Parameter& parameter : m_source.parameters) {
            if (const auto layer = layerOfName(parameter.weightName()))
                ++m_stacks[layer->stack][layer->number];
        }
        // Shorter lists of modules, such as a head's, are placed like parameters outside the layers.
        const auto longest =
            std::ranges::max_element(m_stacks, {}, [](const auto& stack) { return stack.second.size(); });
        const Index layers = longest == m_stacks.end() ? 0 : std::ssize(longest->second);
        if (layers < m_stages)
            throw badDegrees(fmt::format("pp={} needs a layer for every stage, but the tensors' names show only {}",
                                         m_stages, countText(layers, "layer")));
        std::erase_if(m_stacks, [&](const auto& stack) { return std::ssize(stack.second) < layers; });
        for (auto& [name, stack] : m_stacks) {
            Index place = 0;
            for (auto& [layer, stage] : stack)
                stage = place++ * m_stages / layers;
        }
        if (layers % m_stages != 0)
            m_findings.add({.code = "guess-stages-uneven",
                            .severity = Severity::Warning,
                            .message = fmt::format(
                                "{} do not divide evenly over {} stages. The guess gives some stages one more layer",
                                countText(layers, "layer"), m_stages),
                            .remedy = "In the real job, set an offset that says which stages those are."});
    }

    std::set<Index> stagesOf(const Parameter& parameter) const
    {
        const std::string_view name = parameter.weightName();
        if (const auto layer = m_stacks.empty() ? std::nullopt : layerOfName(name);
            layer && m_stacks.contains(layer->stack))
            return {m_stacks.at(layer->stack).at(layer->number)};
        // Outside the layers a parameter stays at its end of the pipeline. Without one, only embeddings come first.
        std::set<Index> stages;
        for (const StageLayout& entry : parameter.stages) {
            const bool first = m_source.stages.count > 1 ? 2 * entry.stage < m_source.stages.count - 1
                                                         : lowerCase(name).find("embed") != std::string::npos;
            stages.insert(m_stages == m_source.stages.count ? entry.stage : first ? 0 : m_stages - 1);
        }
        return stages;
    }

    void addGuess(const Parameter& parameter)
    {
        const Layout* layout = parameter.stages.front().layout.get();
        Reading reading = layout ? read(*layout) : Reading{.doubt = "the source's entry is invalid"};
        Parameter& guess = m_target.parameters.emplace_back(
            Parameter{.name = parameter.name, .tensor = parameter.tensor, .role = parameter.role});
        if (!reading.doubt.empty()) {
            const auto error = std::make_shared<const Finding>(
                Finding{.code = "guess-unsound",
                        .severity = Severity::Warning,
                        .message = fmt::format("cannot infer the target layout: {}", reading.doubt),
                        .remedy = "Compile the target and open its strategy. A dry run is enough."});
            for (const Index stage : stagesOf(parameter))
                guess.stages.push_back({.stage = stage, .error = error});
            return m_findings.add(*error, parameter.name);
        }
        Shape map(layout->tensorRank(), -1);
        if (reading.tensorDim && m_tensor > 1)
            map[*reading.tensorDim] = 0;
        const auto written = m_spellings.share(
            MindSporeLayout::flat(m_mesh.sizes(), map).withOptimizerShards(optimizerSize(parameter, *layout, reading)));
        for (const Index stage : stagesOf(parameter)) {
            auto& mesh = m_meshes[stage];
            if (!mesh)
                mesh = std::make_shared<const Mesh>(m_mesh.startingAt(stage * m_mesh.size()));
            guess.stages.push_back(m_resolver.resolveEntry(written, stage, mesh->firstRank(), mesh));
        }
        if (parameter.tensor.shape)
            m_resolver.setRecordedShape(guess, *parameter.tensor.shape);
        if (const auto& error = guess.stages.front().error)
            m_findings.add(*error, parameter.name);
    }

    const ShardedModel& m_source;
    const Index m_sourceTensor;
    const Index m_data;
    const Index m_tensor;
    const Index m_stages;
    const std::optional<Index> m_optimizer;
    Mesh m_mesh;
    std::map<Index, std::shared_ptr<const Mesh>> m_meshes;
    /// Per stack of layers, each layer's stage.
    std::map<std::string_view, std::map<Index, Index>> m_stacks;
    ShardedModel m_target;
    Spellings m_spellings;
    EntryResolver m_resolver;
    FindingList m_findings;
};

} // namespace

Degrees parseDegrees(std::string_view text)
{
    constexpr std::string_view spaces = " \t\r\n";
    const std::string lower = lowerCase(text);
    std::string_view rest = lower;
    const auto skip = [&](std::string_view letters) {
        rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
    };
    Degrees degrees;
    const std::map<std::string_view, std::optional<Index>*> places{{"dp", &degrees.data},
                                                                   {"data_parallel", &degrees.data},
                                                                   {"tp", &degrees.tensor},
                                                                   {"mp", &degrees.tensor},
                                                                   {"model_parallel", &degrees.tensor},
                                                                   {"pp", &degrees.pipeline},
                                                                   {"pipeline_stage", &degrees.pipeline},
                                                                   {"op", &degrees.optimizer}};
    for (skip(", \t\r\n"); !rest.empty(); skip(",; \t\r\n")) {
        const std::string_view name = rest.substr(0, rest.find_first_of("=, \t"));
        const auto place = places.find(name);
        if (place == places.end())
            throw badDegrees(fmt::format("cannot guess a layout for \"{:.40}\". Use dp, tp, pp or op", name));
        if (*place->second)
            throw badDegrees(fmt::format("{} is given twice", name));
        rest.remove_prefix(name.size());
        skip(spaces);
        const bool assigned = rest.starts_with('=');
        rest.remove_prefix(assigned ? 1 : 0);
        skip(spaces);
        const std::string_view digits = rest.substr(0, rest.find_first_of(",; \t\r\n"));
        Index degree = 0;
        const char* stop = std::from_chars(digits.data(), digits.data() + digits.size(), degree).ptr;
        if (!assigned || stop != digits.data() + digits.size() || degree < 1 || degree > limits::devices)
            throw badDegrees(fmt::format("{} must be a whole number from 1 to {}, not \"{:.40}\"", name,
                                         numberText(limits::devices), digits));
        *place->second = degree;
        rest.remove_prefix(digits.size());
    }
    return degrees;
}

ShardedModel guessTarget(const ShardedModel& source, const Degrees& degrees, const Progress& progress)
{
    return Guesser(source, degrees).run(progress);
}

} // namespace shardscope
