#include "core/base/text.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// The shape of which the rank's stored piece would be its slice.
Shape shapeFromSlice(const Layout& layout, const Shape& local)
{
    Shape shape = local;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        shape[dim] = layout.listedLength(dim).value_or(checkedProduct(local[dim], layout.parts(dim)));
    return shape;
}

class Attacher {
public:
    Attacher(Strategy& strategy, const Weights& weights)
        : m_strategy(strategy)
        , m_weights(weights)
    {
    }

    std::vector<Finding> run(const Progress& progress)
    {
        m_savedWhole = !m_weights.perRank || looksSavedWhole();
        // Weights come first, since their shapes tell how their copies are stored.
        for (const bool weightsPass : {true, false}) {
            for (Parameter& parameter : progress.over("Matching weights", m_strategy.parameters)) {
                if ((parameter.role == Role::Weight) == weightsPass)
                    attach(parameter);
            }
        }
        return m_findings.take();
    }

private:
    /// What the files of the parameter's own stages hold; all there is where the files are not per rank.
    std::vector<std::pair<const StageLayout*, Holding>> holdingsOf(const Parameter& parameter) const
    {
        std::vector<std::pair<const StageLayout*, Holding>> own;
        for (const StageLayout& entry : parameter.stages) {
            const Rank first = m_weights.perRank ? entry.stage * m_strategy.devicesPerStage : 0;
            for (const Holding& holding : m_weights.holdingsOf(parameter.name)) {
                if (const auto files = holding.within(first, first + m_strategy.devicesPerStage); !files.empty())
                    own.push_back({&entry, {holding.tensor, files}});
            }
        }
        return own;
    }

    /// Nothing marks a checkpoint saved with integrated_save, and without shapes the headers fit either way. But ranks
    /// that should hold different slices then hold the same values.
    bool looksSavedWhole() const
    {
        constexpr Index enough = 8;
        Index alike = 0;
        Index sampled = 0;
        for (const Parameter& parameter : m_strategy.parameters) {
            const Layout* layout = parameter.stages.front().layout.get();
            if (!layout || layout->sliceCount() == 1 || parameter.tensor.shape || parameter.role != Role::Weight)
                continue;
            const Mesh& mesh = layout->mesh();
            const std::vector<Copy> copies =
                m_weights.copiesOf(parameter.name, mesh.firstRank(), mesh.firstRank() + mesh.size());
            const auto sliceOf = [&](const Copy& copy) { return layout->sliceAt(*mesh.positionOf(copy.file->rank)); };
            const auto other =
                std::ranges::find_if(copies, [&](const Copy& copy) { return sliceOf(copy) != sliceOf(copies[0]); });
            if (other == copies.end())
                continue;
            const Likeness likeness = compareSamples(std::array{copies[0], *other});
            if (likeness == Likeness::Different)
                return false;
            alike += likeness == Likeness::Same ? 1 : 0;
            if (alike == enough || ++sampled == 16 * enough)
                break;
        }
        return alike > 0;
    }

    void attach(Parameter& parameter)
    {
        if (std::ranges::any_of(parameter.stages, [](const StageLayout& entry) { return !entry.layout; }))
            return;
        const auto holdings = holdingsOf(parameter);
        // Unifying leaves one rank's gradients among the whole tensors.
        if (holdings.empty()
            || (!m_weights.perRank && parameter.role == Role::Gradient && !isWhole(parameter, holdings[0].second))) {
            parameter.storage = Storage::Absent;
            if (const Parameter* weight = weightOf(parameter); weight && !parameter.tensor.shape)
                adoptShape(parameter, *weight->tensor.shape);
            return;
        }
        const Holding& usual =
            std::ranges::max_element(holdings, {}, [](const auto& own) { return own.second.files.size(); })->second;
        parameter.tensor.dtype = usual.tensor->dtype;
        const WeightFile* blamed = &usual.files.front();
        try {
            parameter.storage = settleShape(parameter, *usual.tensor, blamed->rank);
            for (const auto& [entry, holding] : holdings) {
                blamed = &holding.files.front();
                checkHolding(parameter, *entry->layout, holding, blamed);
            }
        } catch (const InputError& error) {
            parameter.storage = Storage::Misfit;
            Finding finding = error.finding;
            finding.file = m_weights.path.string();
            if (finding.code != "type-differs") {
                finding.code = "slice-shape-wrong";
                finding.remedy = "The weights were saved under another strategy, or converted wrongly. Use the "
                                 "strategy file that the same job wrote.";
            }
            finding.message = fmt::format(
                "{} {}", m_weights.perRank ? fmt::format("rank {}", blamed->rank) : blamed->path.filename().string(),
                finding.message);
            parameter.notes.push_back("The weights do not fit this layout.");
            m_findings.addAlike(finding, parameter.name);
        }
    }

    /// The weight whose shape the copy must have, if that is known. Some optimizers keep state of other shapes.
    const Parameter* weightOf(const Parameter& parameter) const
    {
        const Parameter* weight =
            roleByPrefix(parameter.name) == Role::Weight ? nullptr : m_strategy.find(parameter.weightName());
        return weight && weight->tensor.shape && weight->storage != Storage::Misfit ? weight : nullptr;
    }

    bool isWhole(const Parameter& parameter, const Holding& holding) const
    {
        const Parameter* weight = weightOf(parameter);
        return holding.tensor->shape == (weight ? weight : &parameter)->tensor.shape;
    }

    void adoptShape(Parameter& parameter, const Shape& shape)
    {
        try {
            m_resolver.setTrueShape(parameter, shape);
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the shape stays unknown
        }
    }

    Storage settleShape(Parameter& parameter, const StoredTensor& stored, Rank rank)
    {
        const auto layout = [&]() -> const Layout& {
            const StageLayout* entry = parameter.inStage(rank / m_strategy.devicesPerStage);
            return *(entry ? *entry : parameter.stages.front()).layout;
        };
        // A scalar may be listed with one dimension, or saved with one.
        Shape local = stored.shape;
        if (checkedProduct(local) == 1 && layout().sliceCount() == 1)
            local.assign(layout().tensorRank(), 1);
        if (!m_resolver.regroup(parameter, std::ssize(local)))
            throw InputError("", fmt::format("holds {}, which has {}, but the tensor map {} is for {}", listText(local),
                                             countText(std::ssize(local), "dimension"),
                                             layout().written()->tensorMapText(), layout().tensorRank()));
        const Parameter* weight = parameter.role == Role::Gradient ? weightOf(parameter) : nullptr;
        const std::optional<Shape> known =
            parameter.tensor.shape || !weight ? parameter.tensor.shape : weight->tensor.shape;
        const Shape shape = known.value_or(m_savedWhole ? local : shapeFromSlice(layout(), local));
        try {
            m_resolver.setTrueShape(parameter, shape);
        } catch (const InputError& error) {
            throw InputError("", fmt::format("holds {}, but {}", listText(local), error.finding.message));
        }
        if (layout().sliceCount() == 1)
            return Storage::Slices;
        if (!m_weights.perRank)
            return Storage::Whole;
        if (parameter.role == Role::Gradient && shapeFromSlice(layout(), local) != shape
            && dropOptimizerCuts(parameter, local))
            return Storage::Unsharded;
        return local == shape && !layout().listedLength(0) ? Storage::Whole : Storage::Slices;
    }

    /// Gradients copy their weight's entry, but are sharded by the optimizer only if a setting outside the file is on.
    bool dropOptimizerCuts(Parameter& parameter, const Shape& local)
    {
        std::vector<StageLayout> corrected = parameter.stages;
        for (StageLayout& entry : corrected) {
            const MindSporeLayout& written = *entry.layout->written();
            if (written.optShardSize == 0)
                return false;
            entry.layout = m_resolver
                               .resolveEntry(m_spellings.share(written.withOptimizerShards(0)), entry.stage,
                                             entry.layout->mesh().firstRank())
                               .layout;
        }
        if (shapeFromSlice(*corrected.front().layout, local) != parameter.tensor.shape)
            return false;
        for (std::size_t stage = 0; stage < corrected.size(); ++stage)
            parameter.stages[stage].layout = corrected[stage].layout;
        parameter.notes.emplace_back("The entry claims optimizer sharding, but the weight files hold these gradients "
                                     "without it, which is what is shown.");
        return true;
    }

    void checkHolding(const Parameter& parameter, const Layout& layout, const Holding& holding,
                      const WeightFile*& blamed) const
    {
        const StoredTensor& stored = *holding.tensor;
        const Shape& shape = *parameter.tensor.shape;
        if (stored.dtype != parameter.tensor.dtype)
            throw InputError(
                "type-differs",
                fmt::format("holds {}, but other ranks hold {}", stored.dtype->name, parameter.tensor.dtype->name),
                "The files are from different runs or conversions.");
        const bool uneven = !shape.empty() && layout.listedLength(0);
        for (const WeightFile& file : holding.files.first(uneven ? holding.files.size() : 1)) {
            blamed = &file;
            Shape expected = shape;
            for (std::size_t dim = 0; dim < shape.size() && parameter.storage != Storage::Whole && m_weights.perRank;
                 ++dim)
                expected[dim] = lengthOf(layout.rangesAt(dim, shape[dim], *layout.mesh().positionOf(file.rank)));
            if (stored.shape == expected || (checkedProduct(shape) == 1 && checkedProduct(stored.shape) == 1))
                continue;
            throw InputError("", fmt::format("holds {}{}, but its part of {} is {}", listText(stored.shape),
                                             shareText(stored.shape, shape), listText(shape),
                                             expected == shape ? "all of it"
                                                               : fmt::format("{}, one of {} slices", listText(expected),
                                                                             layout.sliceCount())));
        }
    }

    static std::string shareText(const Shape& local, const Shape& shape)
    {
        const auto divides = [](Index part, Index whole) { return whole % part == 0; };
        if (!std::ranges::equal(local, shape, divides))
            return "";
        return local == shape ? ", the whole tensor"
                              : fmt::format(", one of {} slices", checkedProduct(shape) / checkedProduct(local));
    }

    Strategy& m_strategy;
    const Weights& m_weights;
    bool m_savedWhole = false;
    EntryResolver m_resolver;
    Spellings m_spellings;
    FindingList m_findings;
};

} // namespace

void attachWeights(Strategy& strategy, std::shared_ptr<const Weights> weights, const Progress& progress)
{
    std::ranges::copy(weights->findings, std::back_inserter(strategy.findings));
    std::ranges::move(Attacher(strategy, *weights).run(progress), std::back_inserter(strategy.findings));
    strategy.tensorSource = "shapes and types from the weights in " + shortPath(weights->path);
    strategy.weights = std::move(weights);
}

} // namespace shardscope
