#include "core/plan/element_map.h"

#include "core/layout/digits.h"
#include "core/layout/unification.h"
#include "core/plan/steps.h"

#include <algorithm>

namespace shardscope {
namespace {

Index topOf(SubAxis axis)
{
    return axis.stride * axis.size;
}

} // namespace

std::optional<ElementMap> ElementMap::of(const Sharding& sharding)
{
    const auto digits = digitsOf(sharding);
    if (!digits)
        return std::nullopt;
    ElementMap holding;
    Index weight = sharding.elements();
    for (const Digit& digit : *digits) {
        weight /= digit.size;
        (digit.isLocal() ? holding.m_places : holding.m_ranks).push_back({{digit.deviceStride, digit.size}, weight});
    }
    for (const SubAxis& axis : sharding.layout().partialAxes())
        holding.m_addends.push_back({axis, axis.stride});
    return holding;
}

ElementMap::Terms ElementMap::merged(const Terms& terms)
{
    Terms sorted = terms;
    std::ranges::stable_sort(sorted, std::greater(), [](const Term& term) { return term.axis.stride; });
    Terms fewest;
    for (const Term& term : sorted) {
        if (!fewest.empty() && fewest.back().axis.stride == topOf(term.axis)
            && fewest.back().weight == Total{term.weight} * term.axis.size)
            fewest.back() = {{term.axis.stride, fewest.back().axis.size * term.axis.size}, term.weight};
        else
            fewest.push_back(term);
    }
    return fewest;
}

/// Removes what the terms say about the axis, and returns it as digits that make up the axis, major first.
std::optional<ElementMap::Terms> ElementMap::take(Terms& terms, SubAxis axis)
{
    const auto part = [](const Term& term, Index low, Index high) {
        return Term{{low, high / low}, term.weight * (low / term.axis.stride)};
    };
    Terms outside;
    Terms inside;
    Boundaries boundaries{axis.stride, topOf(axis)};
    for (const Term& term : terms) {
        const Index top = topOf(term.axis);
        if (!sizesBetween({axis.stride, topOf(axis), term.axis.stride, top}))
            return std::nullopt;
        const Index low = std::clamp(axis.stride, term.axis.stride, top);
        const Index high = std::clamp(topOf(axis), term.axis.stride, top);
        if (term.axis.stride < low)
            outside.push_back(part(term, term.axis.stride, low));
        if (high < top)
            outside.push_back(part(term, high, top));
        if (low < high) {
            inside.push_back(part(term, low, high));
            boundaries.insert({low, high});
        }
    }
    if (!sizesBetween(boundaries))
        return std::nullopt;
    Terms digits;
    for (auto high = boundaries.rbegin(), low = std::next(high); low != boundaries.rend(); ++high, ++low) {
        Term& digit = digits.emplace_back(Term{{*low, *high / *low}});
        for (const Term& term : inside) {
            if (term.axis.stride <= *low && *high <= topOf(term.axis))
                digit.weight += part(term, *low, *high).weight;
        }
    }
    terms = std::move(outside);
    return digits;
}

/// The index of the digit before which the digits multiply to `outer`, cutting one in two if need be.
std::optional<std::size_t> ElementMap::cutPlaces(Index outer)
{
    std::size_t at = 0;
    for (; outer > 1; outer /= m_places[at++].axis.size) {
        if (at == m_places.size())
            return std::nullopt;
        const Term digit = m_places[at];
        if (outer % digit.axis.size == 0)
            continue;
        if (digit.axis.size % outer != 0)
            return std::nullopt;
        const Index rest = digit.axis.size / outer;
        m_places[at] = {{0, outer}, digit.weight * rest};
        m_places.insert(m_places.begin() + static_cast<Index>(at) + 1, {{0, rest}, digit.weight});
    }
    return at;
}

bool ElementMap::holdsAddendsAlong(SubAxis axis) const
{
    return std::ranges::any_of(
        m_addends, [&](const Term& term) { return term.axis.stride < topOf(axis) && axis.stride < topOf(term.axis); });
}

bool ElementMap::join(SubAxis axis, Index outer)
{
    m_places = merged(m_places);
    m_ranks = merged(m_ranks);
    auto digits = take(m_ranks, axis);
    const auto at = cutPlaces(outer);
    if (!digits || !at || holdsAddendsAlong(axis))
        return false;
    for (Term& digit : *digits)
        digit.axis.stride = 0;
    m_places.insert(m_places.begin() + static_cast<Index>(*at), digits->begin(), digits->end());
    return true;
}

bool ElementMap::split(SubAxis axis, Index outer)
{
    m_places = merged(m_places);
    const auto first = cutPlaces(outer);
    const auto last = cutPlaces(outer * axis.size);
    if (!first || !last || holdsAddendsAlong(axis))
        return false;
    Index stride = topOf(axis);
    for (const Term& digit : std::span(m_places).subspan(*first, *last - *first)) {
        stride /= digit.axis.size;
        m_ranks.push_back({{stride, digit.axis.size}, digit.weight});
    }
    m_places.erase(m_places.begin() + static_cast<Index>(*first), m_places.begin() + static_cast<Index>(*last));
    return true;
}

bool ElementMap::reduce(SubAxis axis)
{
    m_addends = merged(m_addends);
    const auto digits = take(m_addends, axis);
    return digits && merged(*digits) == Terms{{axis, axis.stride}};
}

bool ElementMap::apply(const Step& step, const Sharding& before)
{
    Shape local = before.largestLocalShape();
    const auto outer = [&](std::size_t dim) { return checkedProduct(std::span(local).first(dim)); };
    if (step.kind == StepKind::AllReduce || step.kind == StepKind::ReduceScatter) {
        if (!std::ranges::all_of(step.moves, [&](const Move& move) { return reduce(move.axis); }))
            return false;
    }
    for (const Move& move : joinsOf(before, step.moves)) {
        if (!join(move.axis, outer(*move.fromDim)))
            return false;
        local[*move.fromDim] *= move.axis.size;
    }
    for (const Move& move : step.moves) {
        if (!move.toDim)
            continue;
        if (local[*move.toDim] % move.axis.size != 0 || !split(move.axis, outer(*move.toDim)))
            return false;
        local[*move.toDim] /= move.axis.size;
    }
    return true;
}

std::optional<Rank> ElementMap::firstDifference(const ElementMap& other, Index ranks) const
{
    if (merged(m_places) != merged(other.m_places) || merged(m_addends) != merged(other.m_addends))
        return 0;
    if (merged(m_ranks) == merged(other.m_ranks))
        return std::nullopt;
    const auto firstElement = [](const Terms& terms, Rank rank) {
        Index element = 0;
        for (const Term& term : terms)
            element += term.axis.coordinateAt(rank) * term.weight;
        return element;
    };
    for (Rank rank = 0; rank < ranks; ++rank) {
        if (firstElement(m_ranks, rank) != firstElement(other.m_ranks, rank))
            return rank;
    }
    return std::nullopt;
}

Sharding ElementMap::withLocalShape(const Shape& local, const Mesh& mesh) const
{
    ElementMap cut = *this;
    cut.m_places = merged(m_places);
    for (const Index outer : boundariesOf(local))
        cut.cutPlaces(outer);
    Terms digits = cut.m_places;
    digits.insert(digits.end(), m_ranks.begin(), m_ranks.end());
    std::ranges::sort(digits, std::greater(), &Term::weight);

    // A digit of the rank goes to the dimension of the next digit of the place, or to the last.
    std::vector<Cuts> dims(local.size());
    Shape shape = local;
    std::size_t dim = 0;
    Index bands = 1;
    for (const Term& digit : digits) {
        for (; bands == local[dim] && dim + 1 < local.size(); ++dim)
            bands = 1;
        if (digit.axis.stride == 0) {
            bands *= digit.axis.size;
        } else {
            dims[dim].push_back({.axis = digit.axis, .bands = bands});
            shape[dim] *= digit.axis.size;
        }
    }
    return {Layout(mesh, std::move(dims)), shape};
}

} // namespace shardscope
