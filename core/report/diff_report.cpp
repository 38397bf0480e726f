#include "core/report/diff_report.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/layout/explain.h"
#include "core/model/memory.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::string titleOf(const ModelPair& pair, const ParameterChange& change)
{
    constexpr std::array titles{"Other split",        "Other stage",  "Rearranged", "Only in the source",
                                "Only in the target", "Incompatible", "Same"};
    const std::string plain = titles[static_cast<std::size_t>(change.change)];
    if (change.misordered)
        return "Other row order";
    if (const Finding* mismatch = change.mismatch()) {
        if (mismatch->code == "guess-unsound")
            return "Cannot be guessed";
        return mismatch->code == "size-indivisible" ? "Does not divide" : plain;
    }
    return !pair.errorOf(change) ? plain : plain + (pair.outcomeOf(change)->refusal ? ", refused" : ", goes wrong");
}

std::vector<ChangeGroup> groupChanges(const ModelPair& pair, const Measure& measure)
{
    // How a layout splits: by its slices, and by its axes.
    using Texts = std::pair<std::string, std::string>;
    std::map<const Layout*, Texts> texts{{nullptr, {"no layout", "no layout"}}};
    const Texts none{"none", "none"};
    const auto textsOf = [&](const Layout* layout, const ShardedModel& side) -> const Texts& {
        const auto [known, isNew] = texts.try_emplace(layout);
        if (isNew)
            known->second = {splitText(*layout),
                             side.degrees && layout->sliceCount() > 1 ? cutsText(*layout) : splitText(*layout)};
        return known->second;
    };
    using View = std::string_view;
    std::map<std::tuple<Change, View, View, View, View, View>, ChangeGroup> groups;
    for (const ParameterChange& change : pair.comparison.changes) {
        const auto& [from, fromByAxes] = change.from ? textsOf(change.fromLayout(), *pair.source) : none;
        const auto& [to, toByAxes] = change.to ? textsOf(change.toLayout(), *pair.target) : none;
        const Finding* error = pair.errorOf(change);
        ChangeGroup& group = groups[{change.change, from, to, error ? View(error->code) : "", fromByAxes, toByAxes}];
        if (group.members.empty())
            group = {.change = change.change,
                     .from = from,
                     .to = to,
                     .fromByAxes = fromByAxes,
                     .toByAxes = toByAxes,
                     .error = error,
                     .title = titleOf(pair, change)};
        group.members.push_back(&change);
        group.amount += measure.of(change.tensor());
    }
    std::vector<ChangeGroup> ordered;
    ordered.reserve(groups.size());
    for (auto& [key, group] : groups)
        ordered.push_back(std::move(group));
    std::ranges::stable_sort(
        ordered, {}, [](const ChangeGroup& group) { return std::tuple(!group.error, group.change, -group.amount); });
    return ordered;
}

std::string summaryOf(const ModelPair& pair, std::optional<DType> assumed)
{
    const MemoryUse before = memoryUseOf(*pair.source, assumed);
    const MemoryUse after = memoryUseOf(*pair.target, assumed);
    std::string text =
        fmt::format("{} → {}", numberText(pair.source->devices()), countText(pair.target->devices(), "device"));
    if (pair.source->provenance.hasOnlySlices())
        return "An unknown mesh → " + countText(pair.target->devices(), "device");
    if (pair.target->provenance.hasOnlySlices())
        return countText(pair.source->devices(), "device") + " → an unknown mesh";
    if (before.measure.inBytes() && after.measure.inBytes())
        text += fmt::format(" · {} → {} on the fullest device", before.measure.text(before.fullest()),
                            after.measure.text(after.fullest()));
    return text;
}

std::string messageOf(const Finding* error)
{
    return error != nullptr ? error->message : "";
}

std::string stagesOf(const ParameterChange& change)
{
    return fmt::format("{} → {}", change.from != nullptr ? change.from->stagesText() : "–",
                       change.to != nullptr ? std::to_string(change.targetStage) : "–");
}

} // namespace

const ParameterChange& ChangeGroup::example() const
{
    return *std::ranges::min(members, {}, [](const ParameterChange* member) { return member->parameter().role; });
}

ConversionReport::ConversionReport(std::shared_ptr<const ModelPair> compared, std::optional<DType> assumed)
    : pair(std::move(compared))
    , measure(pair->comparison.measure(assumed))
    , groups(groupChanges(*pair, measure))
    , summary(summaryOf(*pair, assumed))
{
}

std::optional<std::pair<Index, Index>> ConversionReport::find(std::string_view name) const
{
    const auto nameOf = [](const ParameterChange* change) -> std::string_view { return change->parameter().name; };
    for (const ChangeGroup& group : groups) {
        const auto found = std::ranges::lower_bound(group.members, name, naturalLess, nameOf);
        if (found != group.members.end() && nameOf(*found) == name)
            return std::pair(&group - groups.data(), found - group.members.begin());
    }
    return std::nullopt;
}

Table changeGroupTable(const std::shared_ptr<const ConversionReport>& report)
{
    const auto at = [report](Index row) -> const ChangeGroup& { return report->groups[row]; };
    const auto entries = [=](Index row) { return std::ssize(at(row).members); };
    Table table{.count = std::ssize(report->groups),
                .columns = {{"Change", 23, [=](Index row) { return at(row).title; }},
                            {.title = "Source",
                             .weight = 33,
                             .text = [=](Index row) { return at(row).fromByAxes; },
                             .layout = [=](Index row) { return at(row).members.front()->fromLayout(); }},
                            {.title = "Target",
                             .weight = 33,
                             .text = [=](Index row) { return at(row).toByAxes; },
                             .layout = [=](Index row) { return at(row).members.front()->toLayout(); }},
                            {"Tensors", 9, [=](Index row) { return numberText(entries(row)); },
                             [=](Index row) { return static_cast<double>(entries(row)); }}},
                .error = [=](Index row) { return messageOf(at(row).error); }};
    if (report->measure.inBytes())
        table.columns.push_back(
            {"Size", 11, [=](Index row) { return at(row).amount > 0 ? report->measure.text(at(row).amount) : ""; },
             [=](Index row) { return at(row).amount; }});
    return table;
}

Table changeTable(const std::shared_ptr<const ModelPair>& pair)
{
    const auto at = [pair](Index row) -> const ParameterChange& { return pair->comparison.changes[row]; };
    const auto split = [](const Layout* layout) { return layout != nullptr ? splitText(*layout) : ""; };
    return {.count = std::ssize(pair->comparison.changes),
            .columns = {{"parameter", 1, [=](Index row) { return at(row).parameter().name; }},
                        {"change", 1, [=](Index row) { return std::string(nameOf(at(row).change)); }},
                        {"tensor", 1, [=](Index row) { return tensorText(at(row).tensor()); }},
                        {"stages", 1, [=](Index row) { return stagesOf(at(row)); }},
                        {"source", 1, [=](Index row) { return split(at(row).fromLayout()); }},
                        {"target", 1, [=](Index row) { return split(at(row).toLayout()); }},
                        {"problem", 1, [=](Index row) { return messageOf(pair->errorOf(at(row))); }}}};
}

} // namespace shardscope
