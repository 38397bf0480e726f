#include "core/pairing/comparison.h"

#include "core/base/natural_order.h"
#include "core/layout/digits.h"
#include "core/model/names.h"
#include "core/pairing/layout_change.h"

#include "core/model/parallelism.h"
#include "core/pairing/forms.h"
#include <algorithm>
#include <array>
#include <map>

namespace shardscope {
namespace {

bool sameBlocks(const Layout& from, const Layout& to)
{
    const Index devices = std::max(from.mesh().size(), to.mesh().size());
    if (from.sliceCount() == 1 && to.sliceCount() == 1)
        return true;
    if (from.mesh().size() == to.mesh().size())
        return sameOwners(from, to);
    const auto widens = [&](const Layout& side) {
        return side.mesh().inRankOrder() && devices % side.mesh().size() == 0;
    };
    const Mesh wide = Mesh::unnamed(std::array{devices});
    return widens(from) && widens(to) ? sameOwners(Layout(wide, from.dims()), Layout(wide, to.dims()))
                                      : from.dims() == to.dims();
}

LayoutPair pairOf(const LayoutChange& change)
{
    const Layout from = change.request.from.startingAt(0);
    const Layout to = change.request.to.startingAt(0);
    const Shape shape = placeholderShape(from, to);
    return {.from = {from, shape}, .to = {to, shape}, .same = sameBlocks(from, to), .refusal = change.refusal};
}

/// Makes each distinct Match and LayoutPair once.
class MatchCache {
public:
    std::shared_ptr<const Match> between(const Parameter& source, const Parameter& target, const StageLayout& to)
    {
        const StageLayout& from = source.stages.front();
        if (!from.layout || !to.layout)
            return lacking(from.layout ? source.tensor : TensorType(), from.layout ? to.error : from.error);
        const std::optional<DType> dtype = source.tensor.dtype ? source.tensor.dtype : target.tensor.dtype;
        auto& known = m_matches[{from.layout.get(), from.written.get(), source.tensor.shape, to.layout.get(),
                                 to.written.get(), target.tensor.shape, dtype.value_or(DType()).name}];
        if (!known) {
            Match match = study(source, target, to.stage);
            match.tensor.dtype = dtype;
            known = std::make_shared<const Match>(std::move(match));
        }
        return known;
    }

    /// Where a side has no layout.
    std::shared_ptr<const Match> lacking(const TensorType& tensor, const std::shared_ptr<const Finding>& error = {})
    {
        auto& known = m_matches[{error.get(), nullptr, tensor.shape, nullptr, nullptr, std::nullopt,
                                 tensor.dtype.value_or(DType()).name}];
        if (!known)
            known = std::make_shared<const Match>(Match{.tensor = tensor, .mismatch = error});
        return known;
    }

private:
    Match study(const Parameter& source, const Parameter& target, Index targetStage)
    {
        try {
            const LayoutChange change = layoutChangeOf(source, target, targetStage);
            const Layout& from = change.request.from;
            const Layout& to = change.request.to;
            if (!from.written() || !to.written() || !from.mesh().inRankOrder() || !to.mesh().inRankOrder())
                return {.tensor = {.shape = change.request.shape},
                        .pair = std::make_shared<const LayoutPair>(pairOf(change))};
            // Experts may have the same spelling as other weights, but they have other axes.
            auto& pair =
                m_pairs[{*from.written(), *to.written(), change.refusal.has_value(), belongsToExperts(target.name)}];
            if (!pair)
                pair = std::make_shared<const LayoutPair>(pairOf(change));
            return {.tensor = {.shape = change.request.shape}, .pair = pair};
        } catch (const InputError& error) {
            return {.mismatch = std::make_shared<const Finding>(error.finding)};
        }
    }

    using Entries = std::tuple<const void*, const void*, std::optional<Shape>, const void*, const void*,
                               std::optional<Shape>, std::string_view>;
    std::map<Entries, std::shared_ptr<const Match>> m_matches;
    std::map<std::tuple<MindSporeLayout, MindSporeLayout, bool, bool>, std::shared_ptr<const LayoutPair>> m_pairs;
};

Change classify(const ParameterChange& change)
{
    if (change.misordered)
        return Change::Rearranged;
    if (!change.pair())
        return change.mismatch() ? Change::Incompatible : Change::Rearranged;
    if (!change.pair()->same)
        return Change::OtherSplit;
    return change.from->inStage(change.targetStage) ? Change::Same : Change::OtherStage;
}

/// A target that is put together from parts of source tensors.
std::shared_ptr<const Match> matchOfParts(const std::vector<MappedPart>& parts,
                                          const std::vector<const Parameter*>& sources, const Parameter& target)
{
    Match match{
        .tensor = {target.tensor.dtype ? target.tensor.dtype : sources.front()->tensor.dtype, target.tensor.shape}};
    std::vector<Shape> shapes;
    for (const Parameter* source : sources) {
        if (source->tensor.shape)
            shapes.push_back(*source->tensor.shape);
    }
    try {
        if (target.tensor.shape && shapes.size() == parts.size())
            checkParts(parts, shapes, *target.tensor.shape);
    } catch (const InputError& error) {
        match.mismatch = std::make_shared<const Finding>(error.finding);
    }
    return std::make_shared<const Match>(std::move(match));
}

class Pairing {
public:
    Pairing(const ShardedModel& source, const ShardedModel& target)
        : m_source(source)
        , m_target(target)
        , m_used(source.parameters.size())
        , m_ordersDiffer(orderTest(source, target))
    {
        m_changes.reserve(std::max(source.parameters.size(), target.parameters.size()));
    }

    void addTarget(const Parameter& to, const std::vector<MappedPart>& parts)
    {
        m_sources.clear();
        for (const MappedPart& part : parts)
            m_sources.push_back(findSource(part.source));
        if (parts.empty() || std::ranges::count(m_sources, nullptr) > 0)
            return addOneSided(nullptr, &to);
        for (const Parameter* from : m_sources)
            m_used[from - m_source.parameters.data()] = true;
        for (const StageLayout& entry : to.stages) {
            ParameterChange change{.from = m_sources.front(), .to = &to, .targetStage = entry.stage};
            change.match =
                isWholeTensor(parts) ? m_cache.between(*change.from, to, entry) : matchOfParts(parts, m_sources, to);
            change.misordered = isWholeTensor(parts) && m_ordersDiffer(to.name);
            change.change = classify(change);
            m_changes.push_back(std::move(change));
        }
    }

    /// Adds the source's parameters that no target uses.
    std::vector<ParameterChange> finish() &&
    {
        const auto ofTargets = std::ssize(m_changes);
        for (std::size_t at = 0; at < m_used.size(); ++at) {
            if (!m_used[at])
                addOneSided(&m_source.parameters[at], nullptr);
        }
        std::ranges::inplace_merge(
            m_changes, m_changes.begin() + ofTargets, naturalLess,
            [](const ParameterChange& change) -> std::string_view { return change.parameter().name; });
        return std::move(m_changes);
    }

private:
    const Parameter* findSource(std::string_view name)
    {
        // Both models are sorted, so the name is usually the next one. That saves a million searches.
        const bool isNext = m_next < m_source.parameters.size() && m_source.parameters[m_next].name == name;
        const Parameter* found = isNext ? &m_source.parameters[m_next] : m_source.find(name);
        if (found)
            m_next = found - m_source.parameters.data() + 1;
        return found;
    }

    void addOneSided(const Parameter* from, const Parameter* to)
    {
        const Parameter& only = from ? *from : *to;
        // State has its weight's shape, which the other side may know.
        const Parameter* weight = only.tensor.shape || roleByPrefix(only.name) == Role::Weight
                                      ? nullptr
                                      : (from ? m_target : m_source).weightOf(only);
        const Parameter& known = weight ? *weight : only;
        m_changes.push_back({.change = from ? Change::OnlyInSource : Change::OnlyInTarget,
                             .from = from,
                             .to = to,
                             .targetStage = only.stages.front().stage,
                             .match = m_cache.lacking(known.stages.front().layout ? known.tensor : TensorType()),
                             .misordered = roleByPrefix(only.name) == Role::Weight && m_ordersDiffer(only.name)});
    }

    const ShardedModel& m_source;
    const ShardedModel& m_target;
    std::vector<ParameterChange> m_changes;
    std::vector<bool> m_used;
    std::function<bool(std::string_view)> m_ordersDiffer;
    std::vector<const Parameter*> m_sources;
    std::size_t m_next = 0;
    MatchCache m_cache;
};

} // namespace

std::string_view nameOf(Change change)
{
    constexpr std::array names{"other-split",    "other-stage",  "rearranged", "only-in-source",
                               "only-in-target", "incompatible", "same"};
    return names[static_cast<std::size_t>(change)];
}

const Layout* ParameterChange::fromLayout() const
{
    if (pair())
        return &pair()->from.layout();
    if (from)
        return from->stages.front().layout.get();
    return nullptr;
}

const Layout* ParameterChange::toLayout() const
{
    if (pair())
        return &pair()->to.layout();
    if (to)
        return to->inStage(targetStage)->layout.get();
    return nullptr;
}

Measure Comparison::measure(std::optional<DType> assumed) const
{
    Measure unit(assumed);
    for (const ParameterChange& change : changes)
        unit.count(change.tensor());
    return unit;
}

Comparison compare(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                   const Progress& progress)
{
    requireTensors(source);
    requireTensors(target);
    Pairing pairing(source, target);
    for (const Parameter& to : progress.over("Comparing layouts", target.parameters))
        pairing.addTarget(to, mapping(to.name));
    Comparison comparison{source, target, std::move(pairing).finish(), {}, mapping};
    for (const ParameterChange& change : comparison.changes) {
        if (change.misordered && !comparison.rowOrder)
            comparison.rowOrder = rowOrderError(source, target);
        if (change.misordered && change.targetStage == change.parameter().stages.front().stage)
            comparison.rowOrder->parameters.push_back(change.parameter().name);
    }
    if (comparison.rowOrder)
        std::ranges::stable_partition(comparison.rowOrder->parameters,
                                      [](const std::string& name) { return roleByPrefix(name) == Role::Weight; });
    return comparison;
}

} // namespace shardscope
