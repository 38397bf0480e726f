#include "core/model/memory.h"

#include "core/base/text.h"
#include "core/family/parameter_counts.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace shardscope {

namespace {

const Cut* listedRows(const Layout& layout)
{
    return layout.tensorRank() > 0 && layout.listedLength(0) && layout.dims()[0][0].bands == 1 ? layout.dims()[0].data()
                                                                                               : nullptr;
}

bool roundsUp(const Layout& layout)
{
    return std::ranges::count(layout.dims() | std::views::join, Cut::Rule::Ceiling, &Cut::rule) > 0;
}

double shareOf(const Parameter& parameter, const Layout& layout, Position position)
{
    // FSDP gives each of the first 128 ranks a whole expert, and the other ranks none.
    if (const std::optional<Shape>& shape = parameter.tensor.shape;
        shape && std::ssize(*shape) == layout.tensorRank() && roundsUp(layout)) {
        double share = 1;
        for (std::size_t dim = 0; dim < shape->size(); ++dim)
            share *= static_cast<double>(lengthOf(layout.rangesAt(dim, (*shape)[dim], position)))
                     / static_cast<double>((*shape)[dim]);
        return share;
    }
    const double even = 1.0 / static_cast<double>(layout.sliceCount());
    const Cut* blocks = listedRows(layout);
    if (!blocks)
        return even;
    return even * static_cast<double>(blocks->axis.size)
           * static_cast<double>(blocks->sizes[blocks->axis.coordinateAt(position)])
           / static_cast<double>(*layout.listedLength(0));
}

/// How many times its listed slice a rank really holds.
double unshardedFactor(const ShardedModel& model, const Parameter& parameter, const Layout& layout)
{
    return parameter.role == Role::Gradient && !model.shardsGradients ? static_cast<double>(layout.optimizerShards())
                                                                      : 1;
}

bool hasAllSizes(const ShardedModel& model)
{
    return model.architecture && !model.architecture->recognised && model.architecture->lacking().empty();
}

/// A head that is tied to the embedding. PyTorch's files list that one tensor under both names.
class TiedHead {
public:
    explicit TiedHead(const ShardedModel& model)
    {
        if (!model.architecture || (*model.architecture)[Setting::TiedHead] == 0)
            return;
        for (const Parameter& parameter : model.parameters) {
            const bool mayBeOne = containsAny(parameter.name, {"embed", "wte", "lm_head"});
            const std::optional<Weight> weight = mayBeOne ? model.architecture->find(parameter.name) : std::nullopt;
            if (weight && weight->row == &model.architecture->embedding())
                m_embedding = &parameter;
            else if (weight && model.architecture->isTiedHead(*weight))
                m_head = &parameter;
        }
    }

    bool isSecondName(const Parameter& parameter) const { return m_embedding && &parameter == m_head; }
    /// Another stage than the embedding's holds a copy of its own.
    bool takesNoMemory(const Parameter& parameter, Index stage) const
    {
        return isSecondName(parameter) && m_embedding->inStage(stage);
    }

private:
    const Parameter* m_embedding = nullptr;
    const Parameter* m_head = nullptr;
};

/// A router's bias is adjusted by a rule. transformers does not count what it passes over.
bool isCounted(const ShardedModel& model, const std::string& name)
{
    const std::optional<Architecture>& architecture = model.architecture;
    if (!architecture)
        return true;
    const std::optional<Weight> weight = containsAny(name, {"_bias"}) ? architecture->find(name) : std::nullopt;
    return !architecture->passesOver(name) && (!weight || weight->row->trained);
}

std::optional<Total> parameterCount(const ShardedModel& model, const TiedHead& tied)
{
    // Quantized tensors pack several numbers into one element, and come with scales.
    const auto& configuration = model.configuration ? model.configuration : model.savedConfiguration;
    const bool isQuantized = configuration && configuration->isQuantized();
    // Only weight files can show the size of an unknown head.
    if (model.architecture && model.architecture->head == Head::Unknown
        && (isQuantized || (!model.checkpoint && model.origin != Origin::Scene)))
        return std::nullopt;
    if (isQuantized && !model.parameters.empty())
        return hasAllSizes(model) && configuration->architecture
                   ? std::optional(parametersOf(configuration->builtArchitecture()))
                   : std::nullopt;
    Total count = 0;
    for (const Parameter& parameter : model.parameters) {
        if (parameter.role != Role::Weight || isKnownState(parameter.name))
            continue;
        if (!parameter.tensor.shape || !parameter.isValid())
            return std::nullopt;
        if (isCounted(model, parameter.name) && !tied.isSecondName(parameter))
            count += checkedProduct(*parameter.tensor.shape);
    }
    return count > 0 ? std::optional(count) : std::nullopt;
}

} // namespace

double largestShare(const ShardedModel& model, const Parameter& parameter, const Layout& layout)
{
    const Cut* blocks = listedRows(layout);
    return unshardedFactor(model, parameter, layout)
           * shareOf(parameter, layout,
                     blocks ? (std::ranges::max_element(blocks->sizes) - blocks->sizes.begin()) * blocks->axis.stride
                            : 0);
}

MemoryUse memoryUseOf(const ShardedModel& model, std::optional<DType> assumed)
{
    MemoryUse use{.measure = Measure(assumed), .perDevice = std::vector<RoleAmounts>(model.stages.count)};
    use.tilesPerDevice = use.perDevice;
    for (const Parameter& parameter : model.parameters)
        use.measure.count(parameter.tensor);
    const TiedHead tied(model);
    bool countsUnsharded = false;
    for (const Parameter& parameter : model.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout || tied.takesNoMemory(parameter, entry.stage))
                continue;
            const double amount = use.measure.of(parameter.tensor);

            const double held = amount * largestShare(model, parameter, *entry.layout);
            const double factor = unshardedFactor(model, parameter, *entry.layout);
            use.perDevice[entry.stage][parameter.role] += held;
            use.tilesPerDevice[entry.stage][parameter.role] +=
                held / factor * static_cast<double>(entry.layout->optimizerShards());
            countsUnsharded = countsUnsharded || factor > 1;
            use.stored += factor * amount * static_cast<double>(entry.layout->replicas());

            if (&entry == parameter.stages.begin())
                use.model[parameter.role] += amount;
        }
    }
    use.parameters = parameterCount(model, tied);
    if (use.parameters && hasAllSizes(model)) {
        const Architecture built =
            model.architecture->form == Form::HuggingFace && model.configuration && model.configuration->architecture
                ? model.configuration->builtArchitecture()
                : *model.architecture;
        if (const Total idle = idleParametersOf(built); idle > 0 && idle < *use.parameters)
            use.activeParameters = *use.parameters - idle;
    }
    if (const Index invalid = std::ranges::count(model.parameters, false, &Parameter::isValid); invalid > 0)
        use.caveats.push_back(
            fmt::format("The sizes leave out {} with an invalid layout.", countText(invalid, "tensor")));
    if (const std::string caveat = use.measure.caveat(); !caveat.empty())
        use.caveats.push_back(caveat);
    if (countsUnsharded)
        use.caveats.emplace_back(
            "The strategy lists accu_grads as sharded, but ranks hold them unsharded. They are counted unsharded.");
    return use;
}

double MemoryUse::fullest() const
{
    return std::ranges::max(perDevice, {}, &RoleAmounts::total).total();
}

RoleAmounts storedOn(const ShardedModel& model, const Measure& measure, Rank rank)
{
    RoleAmounts amounts;
    const TiedHead tied(model);
    for (const Parameter& parameter : model.parameters) {
        if (tied.takesNoMemory(parameter, model.stages.stageOf(rank)))
            continue;
        const StageLayout* entry = parameter.inStage(model.stages.stageOf(rank));
        if (const auto position = entry && entry->layout ? entry->layout->mesh().positionOf(rank) : std::nullopt)
            amounts[parameter.role] += measure.of(parameter.tensor) * shareOf(parameter, *entry->layout, *position)
                                       * unshardedFactor(model, parameter, *entry->layout);
    }
    return amounts;
}

std::vector<Rank> standInsFor(const ShardedModel& model, Rank rank)
{
    std::set<const Layout*> layouts;
    for (const Parameter& parameter : model.parameters) {
        if (const StageLayout* entry = parameter.inStage(model.stages.stageOf(rank)); entry && entry->layout)
            layouts.insert(entry->layout.get());
    }
    const auto isOnSomeDevices = [&](const Layout* layout) { return layout->mesh().size() < model.stages.devicesEach; };
    if (layouts.empty() || std::ranges::any_of(layouts, isOnSomeDevices))
        return {};
    const Layout& finest = *std::ranges::min(layouts, {}, &Layout::replicas);
    std::vector<Rank> ranks = finest.replicaGroup(*finest.mesh().positionOf(rank));
    std::erase(ranks, rank);
    for (const Layout* layout : layouts) {
        const auto sliceOf = [&](Rank holder) { return layout->sliceAt(*layout->mesh().positionOf(holder)); };
        std::erase_if(ranks, [&, own = sliceOf(rank)](Rank other) { return sliceOf(other) != own; });
    }
    return ranks;
}

} // namespace shardscope
