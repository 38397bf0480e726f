#include "core/layout/region.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

void append(Ranges& ranges, Range range)
{
    if (range.length() <= 0)
        return;
    if (!ranges.empty() && ranges.back().end == range.begin)
        ranges.back().end = range.end;
    else
        ranges.push_back(range);
}

Index lengthOf(std::span<const Range> ranges)
{
    Index length = 0;
    for (const Range& range : ranges)
        length += range.length();
    return length;
}

Ranges intersect(const Ranges& left, const Ranges& right)
{
    Ranges common;
    for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();) {
        append(common, {std::max(a->begin, b->begin), std::min(a->end, b->end)});
        ++(a->end < b->end ? a : b);
    }
    return common;
}

Index numberOf(std::span<const Index> element, const Shape& shape)
{
    Index number = 0;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        number = number * shape[dim] + element[dim];
    return number;
}

std::vector<Index> elementNumbered(Index number, const Shape& shape)
{
    std::vector<Index> element(shape.size());
    for (std::size_t dim = shape.size(); dim-- > 0; number /= shape[dim])
        element[dim] = number % shape[dim];
    return element;
}

Ranges flattened(const Region& region, const Shape& shape)
{
    Ranges flat{{0, 1}};
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        const Index length = shape[dim];
        const bool whole = lengthOf(region[dim]) == length;
        Ranges longer;
        for (const Range& rows : flat) {
            if (whole)
                append(longer, {rows.begin * length, rows.end * length});
            for (Index row = rows.begin; !whole && row < rows.end; ++row) {
                for (const Range& range : region[dim])
                    append(longer, {row * length + range.begin, row * length + range.end});
            }
        }
        flat = std::move(longer);
    }
    return flat;
}

Region wholeRegion(const Shape& shape)
{
    Region region;
    for (const Index length : shape)
        region.push_back({{0, length}});
    return region;
}

Shape shapeOf(const Region& region)
{
    Shape shape(region.size());
    std::ranges::transform(region, shape.begin(), lengthOf);
    return shape;
}

Index elementsIn(const Region& region)
{
    Index elements = 1;
    for (const Ranges& ranges : region)
        elements *= lengthOf(ranges);
    return elements;
}

Region intersect(const Region& left, const Region& right)
{
    Region common(left.size());
    for (std::size_t dim = 0; dim < left.size(); ++dim)
        common[dim] = intersect(left[dim], right[dim]);
    return common;
}

bool overlaps(const Region& left, const Region& right)
{
    return std::ranges::equal(left, right, [](const Ranges& ours, const Ranges& theirs) {
        auto a = ours.begin();
        auto b = theirs.begin();
        while (a != ours.end() && b != theirs.end() && std::max(a->begin, b->begin) >= std::min(a->end, b->end))
            ++(a->end < b->end ? a : b);
        return a != ours.end() && b != theirs.end();
    });
}

Region placesIn(const Region& whole, const Region& part)
{
    Region places(whole.size());
    for (std::size_t dim = 0; dim < whole.size(); ++dim) {
        auto range = whole[dim].begin();
        Index before = 0; // the length of the ranges before `range`
        for (const Range& own : part[dim]) {
            for (; range->end < own.end; ++range)
                before += range->length();
            append(places[dim], {before + own.begin - range->begin, before + own.end - range->begin});
        }
    }
    return places;
}

Ranges partAt(const Ranges& whole, const Ranges& places)
{
    Ranges part;
    auto range = whole.begin();
    Index before = 0; // the length of the ranges before `range`
    for (Range place : places) {
        while (place.begin < place.end) {
            for (; before + range->length() <= place.begin; ++range)
                before += range->length();
            const Index end = std::min(place.end, before + range->length());
            append(part, {range->begin + (place.begin - before), range->begin + (end - before)});
            place.begin = end;
        }
    }
    return part;
}

Region partAt(const Region& whole, const Region& places)
{
    Region part(whole.size());
    for (std::size_t dim = 0; dim < whole.size(); ++dim)
        part[dim] = partAt(whole[dim], places[dim]);
    return part;
}

std::vector<Index> offsetsIn(const Region& region, const Region& part)
{
    std::vector<Index> offsets{0};
    for (std::size_t dim = 0; dim < region.size(); ++dim) {
        std::vector<Index> along;
        Index before = 0;
        for (const Range& stored : region[dim]) {
            for (const Range& range : intersect(Ranges{stored}, part[dim])) {
                for (Index at = range.begin; at < range.end; ++at)
                    along.push_back(before + at - stored.begin);
            }
            before += stored.length();
        }
        std::vector<Index> longer;
        longer.reserve(offsets.size() * along.size());
        for (const Index outer : offsets) {
            for (const Index inner : along)
                longer.push_back(outer * before + inner);
        }
        offsets = std::move(longer);
    }
    return offsets;
}

std::string rangesText(const Ranges& ranges)
{
    const auto text = [](Range range) { return fmt::format("{}:{}", range.begin, range.end); };
    if (ranges.empty())
        return "empty";
    if (ranges.size() > 4)
        return fmt::format("{} + {} + … + {} ({} ranges)", text(ranges[0]), text(ranges[1]), text(ranges.back()),
                           ranges.size());
    std::vector<std::string> parts(ranges.size());
    std::ranges::transform(ranges, parts.begin(), text);
    return fmt::format("{}", fmt::join(parts, " + "));
}

std::string regionText(const Region& region)
{
    std::vector<std::string> dims(region.size());
    std::ranges::transform(region, dims.begin(), rangesText);
    return fmt::format("[{}]", fmt::join(dims, ", "));
}

} // namespace shardscope
