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

Index exampleSum(Index element, const Terms& terms)
{
    Index sum = 0;
    for (Index term = 0; term < Terms::mostListed; ++term) {
        const Index place = element % 1009 + 37 * term;
        sum += terms.listed[term] ? 1 + (place * place * 7 + place * 3 + term) % 101 % 9 : 0;
    }
    return sum;
}

} // namespace shardscope
