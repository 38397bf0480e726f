#include "core/report/conversion_report.h"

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
    if (const Finding* mismatch = change.mismatch())
        return mismatch->code == "guess-unsound"      ? "Cannot be guessed"
               : mismatch->code == "size-indivisible" ? "Does not divide"
                                                      : plain;
    return !pair.errorOf(change) ? plain : plain + (pair.predictionFor(change)->refusal ? ", refused" : ", goes wrong");
}

std::vector<ChangeGroup> groupChanges(const ModelPair& pair, const Measure& measure)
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
    for (const ParameterChange& change : pair.comparison.changes) {
        const std::string& from = change.from ? textOf(change.fromLayout()) : none;
        const std::string& to = change.to ? textOf(change.toLayout()) : none;
        const Finding* error = pair.errorOf(change);
        ChangeGroup& group = groups[{change.change, from, to, error ? std::string_view(error->code) : ""}];
        if (group.members.empty())
            group = {.change = change.change, .from = from, .to = to, .error = error, .title = titleOf(pair, change)};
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
                             .text = [=](Index row) { return at(row).from; },
                             .layout = [=](Index row) { return at(row).members.front()->fromLayout(); }},
                            {.title = "Target",
                             .weight = 33,
                             .text = [=](Index row) { return at(row).to; },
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

Table groupMemberTable(const std::shared_ptr<const ConversionReport>& report, Index group)
{
    const auto at = [report, group](Index row) -> const ParameterChange& {
        return *report->groups[group].members[row];
    };
    Table table{.count = std::ssize(report->groups[group].members),
                .columns = {{"Parameter", 4, [=](Index row) { return at(row).parameter().name; }}},
                .error = [=](Index row) { return messageOf(report->pair->errorOf(at(row))); }};
    if (report->pair->source->stages.count > 1 || report->pair->target->stages.count > 1)
        table.columns.push_back({"Stage", 1, [=](Index row) { return stagesOf(at(row)); }});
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
