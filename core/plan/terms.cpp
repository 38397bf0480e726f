#include "core/plan/terms.h"

#include "core/base/text.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

Terms& Terms::operator+=(const Terms& other)
{
    count += other.count;
    first = std::min(first, other.first);
    listed |= other.listed;
    return *this;
}

Terms termsAt(const Layout& source, const Layout& state, Position position)
{
    const std::vector<SubAxis>& all = source.partialAxes();
    const Position kept = onlyAlong(state.partialAxes(), position);
    Terms terms{.count = groupSize(all) / groupSize(state.partialAxes()),
                .of = groupSize(all),
                .first = indexAlong(all, kept),
                .listed = 0};
    for (Index term = 0; term < terms.of && terms.areListed(); ++term)
        terms.listed[term] = onlyAlong(state.partialAxes(), positionAlong(all, term)) == kept;
    return terms;
}

std::string termsText(const Terms& terms)
{
    if (terms.of == 1)
        return {};
    return fmt::format("{} {} terms", terms.isPartial() ? numberText(terms.count) + " of" : "all",
                       numberText(terms.of));
}

bool TermValues::fit(const Layout& layout, Index elements) const
{
    return std::ssize(listed) == groupSize(layout.partialAxes())
           && std::ranges::all_of(listed, [&](const auto& values) { return std::ssize(values) == elements; });
}

Index TermValues::sum(Index element, const Terms& terms) const
{
    Index sum = 0;
    for (Index term = 0; term < std::min(terms.of, Terms::mostListed); ++term) {
        const Index place = element % 1009 + 37 * term;
        if (terms.listed[term])
            sum += listed.empty() ? 1 + (place * place * 7 + place * 3 + term) % 101 % 9 : listed[term][element];
    }
    return sum;
}

Index TermValues::largestSum(const Terms& terms) const
{
    Index largest = listed.empty() ? 9 * terms.of : 0;
    for (const std::vector<Index>& values : listed)
        largest += std::ranges::max(values);
    return largest;
}

} // namespace shardscope
