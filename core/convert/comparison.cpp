#include "core/convert/comparison.h"

#include "core/base/natural_order.h"
#include "core/layout/digits.h"
#include "core/model/names.h"
#include "core/plan/dependencies.h"
#include "core/report/model_text.h"

#include <algorithm>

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

/// rank_list_for_transform reads neither `field` nor a manual split.
Layout withEvenBlocks(const Layout& layout)
{
    if (!layout.written())
        return layout;
    MindSporeLayout written = *layout.written();
    written.field = 0;
    written.splitRows.clear();
    return resolve(written);
}

bool endsOnStridedSlice(const Plan& plan)
{
    // A Reshape after it may leave the slice a view.
    const auto last = std::find_if(plan.steps.rbegin(), plan.steps.rend(),
                                   [](const Step& step) { return step.kind != StepKind::Reshape; });
    return last != plan.steps.rend() && last->kind == StepKind::Slice
           && std::ranges::any_of(last->moves, [](const Move& move) { return move.toDim > 0; });
}

LayoutPair studyPair(const Conversion& conversion)
{
    const Layout from = conversion.request.from.startingAt(0);
    const Layout to = conversion.request.to.startingAt(0);
    const Shape shape = standInShape(from, to);
    LayoutPair pair{
        .from = {from, shape}, .to = {to, shape}, .same = sameBlocks(from, to), .refusal = conversion.refusal};
    if (pair.refusal)
        return pair;
    const auto planned = [](const Layout& source, const Layout& target) {
        return makePlan({.from = source, .to = target, .planner = Planner::MindSpore, .costed = false});
    };
    try {
        const Plan plan = planned(withEvenBlocks(from), withEvenBlocks(to));
        pair.gathered = gatheredAxes(plan);
        pair.endsOnStridedSlice = endsOnStridedSlice(plan);
        const bool even = plan.source.layout() == from && plan.target.layout() == to;
        pair.fault = even ? plan.fault : planned(from, to).fault;
    } catch (const InputError& error) {
        // Where only the true blocks fail, the converter goes ahead with the even ones that it believes in.
        (pair.gathered && error.finding.code == "convert-manual-split" ? pair.fault : pair.refusal) = error.finding;
    }
    return pair;
}

/// Remembers the match of each two entries and types, and the study of each two layouts wherever they begin.
class MatchCache {
public:
    std::shared_ptr<const Match> between(const Parameter& source, const Parameter& target, const StageLayout& to)
    {
        const StageLayout& from = source.stages.front();
        if (!from.layout || !to.layout)
            return lacking(from.layout ? source.tensor : TensorType(), from.layout ? to.fault : from.fault);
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
    std::shared_ptr<const Match> lacking(const TensorType& tensor, const std::shared_ptr<const Finding>& fault = {})
    {
        auto& known = m_matches[{fault.get(), nullptr, tensor.shape, nullptr, nullptr, std::nullopt,
                                 tensor.dtype.value_or(DType()).name}];
        if (!known)
            known = std::make_shared<const Match>(Match{.tensor = tensor, .mismatch = fault});
        return known;
    }

private:
    Match study(const Parameter& source, const Parameter& target, Index targetStage)
    {
        try {
            const Conversion conversion = conversionOf(source, target, targetStage);
            const Layout& from = conversion.request.from;
            const Layout& to = conversion.request.to;
            if (!from.written() || !to.written() || !from.mesh().inRankOrder() || !to.mesh().inRankOrder())
                return {.tensor = {.shape = conversion.request.shape},
                        .pair = std::make_shared<const LayoutPair>(studyPair(conversion))};
            auto& pair = m_pairs[{*from.written(), *to.written(), conversion.refusal.has_value()}];
            if (!pair)
                pair = std::make_shared<const LayoutPair>(studyPair(conversion));
            return {.tensor = {.shape = conversion.request.shape}, .pair = pair};
        } catch (const InputError& error) {
            return {.mismatch = std::make_shared<const Finding>(error.finding)};
        }
    }

    using Entries = std::tuple<const void*, const void*, std::optional<Shape>, const void*, const void*,
                               std::optional<Shape>, std::string_view>;
    std::map<Entries, std::shared_ptr<const Match>> m_matches;
    std::map<std::tuple<MindSporeLayout, MindSporeLayout, bool>, std::shared_ptr<const LayoutPair>> m_pairs;
};

Change classify(const ParameterChange& change)
{
    if (!change.pair())
        return Change::Incompatible;
    if (!change.pair()->same)
        return Change::OtherSplit;
    return change.from->inStage(change.targetStage) ? Change::Same : Change::OtherStage;
}

} // namespace

std::string_view nameOf(Change change)
{
    constexpr std::array names{"other-split",    "other-stage",  "only-in-source",
                               "only-in-target", "incompatible", "same"};
    return names[static_cast<std::size_t>(change)];
}

const Layout* ParameterChange::fromLayout() const
{
    return pair() ? &pair()->from.layout() : from ? from->stages.front().layout.get() : nullptr;
}

const Layout* ParameterChange::toLayout() const
{
    return pair() ? &pair()->to.layout() : to ? to->inStage(targetStage)->layout.get() : nullptr;
}

const Finding* ParameterChange::trouble() const
{
    if (!pair())
        return mismatch();
    return pair()->refusal ? &*pair()->refusal : pair()->fault ? &*pair()->fault : nullptr;
}

std::string ChangeGroup::title() const
{
    constexpr std::array titles{"Other split",        "Other stage",  "Only in the source",
                                "Only in the target", "Incompatible", "Same"};
    const ParameterChange& first = *members.front();
    const std::string plain = titles[static_cast<std::size_t>(change)];
    if (first.mismatch())
        return first.mismatch()->code == "guess-unsound"      ? "No sound guess"
               : first.mismatch()->code == "size-indivisible" ? "Does not divide"
                                                              : plain;
    return !first.trouble() ? plain : plain + (first.pair()->refusal ? ", refused" : ", goes wrong");
}

Comparison compareStrategies(const Strategy& source, const Strategy& target, const Progress& progress,
                             std::optional<DType> assumed)
{
    for (const Strategy* side : {&source, &target}) {
        if (side->parameters.empty())
            throw fileError(side->path, "strategy-empty", "lists no parameters, so there is nothing to convert",
                            "Use the file that strategy_ckpt_save_file names.");
    }
    std::vector<ParameterChange> changes;
    changes.reserve(std::max(source.parameters.size(), target.parameters.size()));
    MatchCache cache;
    const auto addOneSided = [&](const Parameter* from, const Parameter* to) {
        const Parameter& only = from ? *from : *to;
        // A copy has its weight's shape, which the other side may know.
        const Parameter* weight = only.tensor.shape || roleByPrefix(only.name) == Role::Weight
                                      ? nullptr
                                      : (from ? target : source).find(only.weightName());
        const Parameter& known = weight ? *weight : only;
        changes.push_back({.change = from ? Change::OnlyInSource : Change::OnlyInTarget,
                           .from = from,
                           .to = to,
                           .targetStage = only.stages.front().stage,
                           .match = cache.lacking(known.stages.front().layout ? known.tensor : TensorType())});
    };
    auto to = target.parameters.begin();
    for (const Parameter& from : progress.over("Comparing layouts", source.parameters)) {
        for (; to != target.parameters.end() && naturalLess(to->name, from.name); ++to)
            addOneSided(nullptr, &*to);
        if (to == target.parameters.end() || to->name != from.name) {
            addOneSided(&from, nullptr);
            continue;
        }
        for (const StageLayout& entry : to->stages) {
            ParameterChange& change = changes.emplace_back(ParameterChange{
                .from = &from, .to = &*to, .targetStage = entry.stage, .match = cache.between(from, *to, entry)});
            change.change = classify(change);
        }
        ++to;
    }
    for (; to != target.parameters.end(); ++to)
        addOneSided(nullptr, &*to);
    Measure measure(assumed);
    for (const ParameterChange& change : changes)
        measure.count(change.tensor());
    return {source, target, std::move(changes), measure};
}

const ParameterChange& ChangeGroup::example() const
{
    return *std::ranges::min(members, {}, [](const ParameterChange* member) { return member->parameter().role; });
}

std::vector<ChangeGroup> groupChanges(const Comparison& comparison)
{
    std::map<const Layout*, std::string> texts;
    const auto textOf = [&](const Layout* layout) -> const std::string& {
        std::string& text = texts[layout];
        if (text.empty())
            text = layout ? splitText(*layout) : "no layout";
        return text;
    };
    const std::string none = "none";
    std::map<std::tuple<Change, std::string_view, std::string_view, std::string_view>, ChangeGroup> groups;
    for (const ParameterChange& change : comparison.changes) {
        const std::string& from = change.from ? textOf(change.fromLayout()) : none;
        const std::string& to = change.to ? textOf(change.toLayout()) : none;
        ChangeGroup& group =
            groups[{change.change, from, to, change.trouble() ? std::string_view(change.trouble()->code) : ""}];
        if (group.members.empty())
            group = {.change = change.change, .from = from, .to = to};
        group.members.push_back(&change);
        group.amount += comparison.measure.of(change.tensor());
    }
    std::vector<ChangeGroup> ordered;
    ordered.reserve(groups.size());
    for (auto& [key, group] : groups)
        ordered.push_back(std::move(group));
    std::ranges::stable_sort(ordered, {}, [](const ChangeGroup& group) {
        return std::tuple(!group.members.front()->trouble(), group.change, -group.amount);
    });
    return ordered;
}

} // namespace shardscope
