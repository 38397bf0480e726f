#include "core/report/needs_report.h"

#include "core/base/text.h"
#include "core/model/memory.h"
#include "core/report/finding_text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

std::string filesText(std::span<const Rank> ranks)
{
    return ranks.empty() ? "none" : namedRanks(ranks);
}

void addStandIns(Facts& facts, const ShardedModel& source, std::span<const Rank> enough)
{
    constexpr std::size_t mostListed = 8;
    facts.heading("If a file is lost");
    bool any = false;
    for (const Rank rank : enough.first(std::min(mostListed, enough.size()))) {
        const std::vector<Rank> standIns = standInsFor(source, rank);
        if (standIns.empty())
            continue;
        any = true;
        facts.value(fmt::format("Instead of rank {}, use", rank),
                    (standIns.size() > 1 ? "any of " : "") + namedRanks(standIns));
    }
    if (!any)
        facts.paragraph("No other rank holds the same slices of every tensor, so no file can replace a lost one.");
    if (enough.size() > mostListed)
        facts.paragraph(
            fmt::format("That is for the first {} of the {} files.", mostListed, numberText(std::ssize(enough))));
}

} // namespace

NeedsReport::NeedsReport(const ModelPair& pair, const Measure& measure)
    : m_pair(pair)
    , m_measure(measure)
    , m_needs(pair.comparison, measure)
{
    if (pair.outcome)
        m_asked.emplace(pair.comparison, *pair.outcome);
}

std::optional<std::vector<Rank>> NeedsReport::asked(Rank target)
{
    return m_asked ? m_asked->of(target) : std::nullopt;
}

std::span<const Finding> NeedsReport::refusals() const
{
    return m_asked ? std::span(m_asked->refusals()) : std::span<const Finding>();
}

std::optional<Finding> NeedsReport::omission() const
{
    if (m_needs.unknown().empty())
        return std::nullopt;
    return Finding{.code = "needs-incomplete",
                   .parameters = m_needs.unknown(),
                   .message = "the lists leave out tensors whose slices or rows cannot be followed",
                   .remedy = "Pass the model's configuration with --config, so that their shapes are known."};
}

Table NeedsReport::table(Range targets)
{
    std::vector<std::vector<std::string>> rows;
    for (Rank rank = targets.begin; rank < targets.end; ++rank) {
        const std::vector<Rank> holders = enough(rank);
        const auto ranks = asked(rank);
        rows.push_back({std::to_string(rank), ranksText(holders), numberText(std::ssize(holders)),
                        ranks ? ranksText(*ranks) : "no list", ranks ? numberText(std::ssize(*ranks)) : ""});
    }
    Table table =
        tableOf({"Target rank", "Needs the data of", "Files", "MindSpore asks for", "Files"}, std::move(rows));
    table.columns.resize(m_asked ? 5 : 3);
    return table;
}

Facts NeedsReport::facts(Rank target)
{
    const Stages& stages = m_pair.target->stages;
    Facts facts{fmt::format("Target rank {}", target),
                stages.count > 1 ? fmt::format("stage {}", stages.stageOf(target)) : ""};
    const auto ranks = asked(target);
    const std::vector<Rank> holders = enough(target);
    double amount = 0;
    m_needs.forEachRead(target, [&](Rank, double part) { amount += part; });
    if (m_asked)
        facts.value("MindSpore asks for" + (ranks ? " " + countText(std::ssize(*ranks), "file") : ""),
                    ranks ? filesText(*ranks) : "no list");
    facts.value(countText(std::ssize(holders), "file holds", "files hold") + " the data", filesText(holders));
    facts.value("The rank gets", m_measure.text(amount)).heading("Why");
    if (!ranks && !refusals().empty())
        facts.warning(findingText(refusals().front()));
    else if (ranks && ranks->size() > holders.size())
        facts.paragraph("MindSpore asks for more files than it needs. It lists every rank whose slice it gathers, even "
                        "if it then cuts that slice away. It repeats the list for each source stage.");
    else
        facts.paragraph(holders.empty() ? "The source has none of this rank's tensors."
                                        : "Each of these files holds a slice that this rank needs.");
    if (const auto missing = omission())
        facts.warning(findingText(*missing));
    // PyTorch's files for each rank hold all replicas, and state their layouts.
    if (!holders.empty() && (!m_needs.readsStoredSlices() || m_pair.source->provenance.layouts == LayoutSource::Stated))
        addStandIns(facts, *m_pair.source, holders);
    if (const std::string caveat = m_measure.caveat(); !caveat.empty())
        facts.heading("Sizes").paragraph(caveat);
    return facts;
}

} // namespace shardscope
