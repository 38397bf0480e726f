#include "core/report/ring_report.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr Index mostSpelledOut = 6;

std::string sumLine(char sign, const TermValues& values, const Ring& ring, Index chunk, const Terms& terms,
                    std::string_view label)
{
    std::string line(1, sign);
    for (const Index element : ring.elementsOf(chunk))
        line += fmt::format("{:>3}", values.sum(element, terms));
    return fmt::format("{}  {}", line, label);
}

std::string_view combiningText(const Ring& ring)
{
    return ring.addsUp() ? "adds its own term" : "takes in its own term";
}

} // namespace

std::string chunkName(Index chunk)
{
    return {static_cast<char>('A' + chunk)};
}

std::string hopSentence(const Ring& ring, std::optional<Index> hop)
{
    if (!hop)
        return fmt::format("{}: the {} ranks form a ring, and the data is cut into {} chunks", plainNameOf(ring.kind()),
                           ring.size(), ring.size());
    const bool finished = ring.kind() == StepKind::AllReduce && !ring.adds(*hop);
    return fmt::format("{}: every rank passes one {}chunk to the next rank, which {}", plainNameOf(ring.kind()),
                       finished ? "finished " : "", ring.adds(*hop) ? combiningText(ring) : "keeps it");
}

std::string hopResultText(const Ring& ring, Index hop)
{
    const Index count = hop % (ring.size() - 1) + 2;
    if (!ring.adds(hop))
        return fmt::format("{} chunks done", count);
    return ring.addsUp() ? fmt::format("sums of {}", count) : fmt::format("{} terms", count);
}

std::string ringCountText(const Ring& ring, const Amounts& amounts, Index member, Index hopsDone)
{
    return fmt::format("{} of {} received", amounts.brief(ring.received(member, hopsDone)),
                       amounts.text(ring.received(member, ring.hops())));
}

std::string ringFormulaText(const Ring& ring, const Amounts& amounts)
{
    Total buffer = 0;
    bool even = true;
    for (Index chunk = 0; chunk < ring.size(); ++chunk) {
        buffer += ring.chunkSize(chunk);
        even = even && ring.chunkSize(chunk) == ring.chunkSize(0);
    }
    return fmt::format("{}{}/{} × {} {} {} per device", ring.kind() == StepKind::AllReduce ? "2 × " : "",
                       ring.size() - 1, ring.size(), amounts.brief(buffer), even ? "=" : "≈",
                       amounts.text(buffer * ring.hops() / ring.size()));
}

Facts hopFacts(const Ring& ring, const Amounts& amounts, const TermValues& values, Index member, Index hop,
               Rank firstRank)
{
    const Index arriving = ring.chunkSent(member - 1, hop);
    Facts facts{fmt::format("Rank {}", firstRank + ring.rankOf(member)), fmt::format("in hop {}", hop + 1)};
    facts
        .value("Sends", fmt::format("chunk {} to rank {}", chunkName(ring.chunkSent(member, hop)),
                                    firstRank + ring.rankOf(member + 1)))
        .value("Receives",
               fmt::format("chunk {} from rank {}", chunkName(arriving), firstRank + ring.rankOf(member - 1)))
        .value("Size of that chunk", amounts.text(ring.chunkSize(arriving)));
    if (!ring.adds(hop))
        return facts.paragraph("The rank keeps the chunk as it is.");
    const Terms sum = *ring.held(member, arriving, hop + 1);
    facts.paragraph(fmt::format("The rank {}. The chunk then has {}.", combiningText(ring), termsText(sum)));
    if (amounts.shapeKnown && sum.areListed() && ring.chunkSize(arriving) <= mostSpelledOut && ring.addsUp())
        facts.code(sumLine(' ', values, ring, arriving, *ring.held(member - 1, arriving, hop), "arriving"))
            .code(sumLine('+', values, ring, arriving, *ring.held(member, arriving, hop), "its own"))
            .code(sumLine('=', values, ring, arriving, sum, "the sum"));
    return facts;
}

} // namespace shardscope
