#include "ui/pages/convert/conversion_summary.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/model/memory.h"
#include "core/report/model_text.h"
#include "ui/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

std::string troubleText(const ParameterChange& change)
{
    return change.trouble() != nullptr ? change.trouble()->message : "";
}

std::string stagesOf(const ParameterChange& change)
{
    return fmt::format("{} → {}", change.from != nullptr ? stagesText(*change.from) : "–",
                       change.to != nullptr ? std::to_string(change.targetStage) : "–");
}

QString summaryOf(const Comparison& comparison, std::optional<DType> assumed)
{
    const Footprint before = footprintOf(comparison.source, assumed);
    const Footprint after = footprintOf(comparison.target, assumed);
    std::string text = fmt::format("{} → {}", numberText(comparison.source.devices()),
                                   countText(comparison.target.devices(), "device"));
    if (before.measure.inBytes() && after.measure.inBytes())
        text += fmt::format(" · {} → {} on the fullest", before.measure.text(before.fullest()),
                            after.measure.text(after.fullest()));
    return shown(text);
}

QString filesText(std::span<const Rank> ranks)
{
    return shown(ranks.empty() ? "none" : (ranks.size() == 1 ? "rank " : "ranks ") + ranksText(ranks));
}

void addStandIns(Facts& facts, const Strategy& source, std::span<const Rank> enough)
{
    constexpr std::size_t listed = 8;
    QStringList lines;
    bool any = false;
    for (const Rank rank : enough.first(std::min(listed, enough.size()))) {
        const std::vector<Rank> standIns = standInsFor(source, rank);
        any = any || !standIns.empty();
        lines << shown(fmt::format("{} ← {}", rank, ranksText(standIns)));
    }
    if (enough.size() > listed)
        lines << QString("… and %1 more").arg(enough.size() - listed);
    facts.heading("If a file is lost");
    if (any)
        facts.paragraph("These replicas hold the same slices of every parameter:").code(lines);
    else
        facts.paragraph("No other rank holds the same slices of every parameter, so none can stand in.");
}

} // namespace

ConversionDigest::ConversionDigest(std::shared_ptr<const Strategy> from, std::shared_ptr<const Strategy> to,
                                   std::optional<DType> assumed, const Progress& progress)
    : source(std::move(from))
    , target(std::move(to))
    , comparison(compareStrategies(*source, *target, progress, assumed))
    , groups(groupChanges(comparison))
    , reads(std::make_shared<ReadsPicture>(comparison, readMatrix(comparison, 128, progress)))
    , summary(summaryOf(comparison, assumed))
{
}

std::optional<std::pair<Index, Index>> ConversionDigest::find(std::string_view name) const
{
    const auto nameOf = [](const ParameterChange* change) -> std::string_view { return change->parameter().name; };
    for (const ChangeGroup& group : groups) {
        const auto found = std::ranges::lower_bound(group.members, name, naturalLess, nameOf);
        if (found != group.members.end() && nameOf(*found) == name)
            return std::pair(&group - groups.data(), found - group.members.begin());
    }
    return std::nullopt;
}

Rows groupRows(const SharedDigest& digest)
{
    const auto at = [digest](Index row) -> const ChangeGroup& { return digest->groups[row]; };
    const auto entries = [=](Index row) { return std::ssize(at(row).members); };
    Rows rows{.count = std::ssize(digest->groups),
              .columns = {{"Change", 23, [=](Index row) { return at(row).title(); }},
                          {"Source",
                           33,
                           [=](Index row) { return at(row).from; },
                           {},
                           [=](Index row) { return at(row).members.front()->fromLayout(); }},
                          {"Target",
                           33,
                           [=](Index row) { return at(row).to; },
                           {},
                           [=](Index row) { return at(row).members.front()->toLayout(); }},
                          {"Entries", 9, [=](Index row) { return numberText(entries(row)); },
                           [=](Index row) { return static_cast<double>(entries(row)); }}},
              .fault = [=](Index row) { return troubleText(*at(row).members.front()); }};
    if (const Measure& measure = digest->comparison.measure; measure.inBytes())
        rows.columns.push_back({"Size", 11,
                                [=](Index row) { return at(row).amount > 0 ? measure.text(at(row).amount) : ""; },
                                [=](Index row) { return at(row).amount; }});
    return rows;
}

Rows memberRows(const SharedDigest& digest, Index group)
{
    const auto at = [digest, group](Index row) -> const ParameterChange& {
        return *digest->groups[group].members[row];
    };
    Rows rows{.count = std::ssize(digest->groups[group].members),
              .columns = {{"Parameter", 4, [=](Index row) { return at(row).parameter().name; }}},
              .fault = [=](Index row) { return troubleText(at(row)); }};
    if (digest->source->stages > 1 || digest->target->stages > 1)
        rows.columns.push_back({"Stage", 1, [=](Index row) { return stagesOf(at(row)); }});
    return rows;
}

Rows changeRows(const SharedDigest& digest)
{
    const auto at = [digest](Index row) -> const ParameterChange& { return digest->comparison.changes[row]; };
    const auto split = [](const Layout* layout) { return layout != nullptr ? splitText(*layout) : ""; };
    return {.count = std::ssize(digest->comparison.changes),
            .columns = {{"parameter", 1, [=](Index row) { return at(row).parameter().name; }},
                        {"change", 1, [=](Index row) { return std::string(nameOf(at(row).change)); }},
                        {"tensor", 1, [=](Index row) { return tensorText(at(row).tensor()); }},
                        {"stages", 1, [=](Index row) { return stagesOf(at(row)); }},
                        {"source", 1, [=](Index row) { return split(at(row).fromLayout()); }},
                        {"target", 1, [=](Index row) { return split(at(row).toLayout()); }},
                        {"problem", 1, [=](Index row) { return troubleText(at(row)); }}}};
}

RankNeeds needsOf(const ConversionDigest& digest, Rank rank)
{
    RankNeeds result;
    Facts& facts = result.facts;

    Needs needs(digest.comparison);
    const auto asked = needs.mindspore(rank);
    const std::vector<Rank> enough = needs.enough(rank);
    double amount = 0;
    needs.forEachRead(rank, [&](Rank, double part) { amount += part; });
    result.asked = asked.value_or(std::vector<Rank>());
    facts.value(asked ? shown("MindSpore asks for " + countText(std::ssize(*asked), "file")) : "MindSpore asks for",
                asked ? filesText(*asked) : "no list; see why");
    facts.value(shown(countText(std::ssize(enough), "file holds", "files hold") + " the data"), filesText(enough));
    facts.value("It gets", shown(digest.comparison.measure.text(amount)));
    facts.heading("Why");
    if (!asked && !needs.refusals().empty())
        facts.warning(sentenceOf(needs.refusals().front()));
    else if (result.asked.size() > enough.size())
        facts.paragraph("rank_list_for_transform names every rank whose block MindSpore gathers, even where it is "
                        "sliced away again, and repeats them for each source stage.");
    else
        facts.paragraph(enough.empty() ? "The source has none of this rank's parameters."
                                       : "Each of these files holds a slice that this rank needs.");
    if (!enough.empty())
        addStandIns(facts, *digest.source, enough);
    if (const std::string caveat = digest.comparison.measure.caveat(); !caveat.empty())
        facts.heading("Sizes").paragraph(shown(caveat));
    return result;
}

} // namespace shardscope
