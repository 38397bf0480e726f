#include "core/family/bands.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

struct UnitWords {
    std::string_view label;
    std::string_view noun;
    /// In a sentence.
    std::string_view name;
    /// In a sentence, if the next band has the same numbers.
    std::string_view nameWithNext;
};

/// In the order of Unit.
constexpr std::array unitWords{UnitWords{},
                               UnitWords{"q", "head", "query head"},
                               UnitWords{"k", "head", "key head", "KV head"},
                               UnitWords{"v", "head", "value head"},
                               UnitWords{"", "head", "head"},
                               UnitWords{"gate", "", "gate unit", "MLP unit"},
                               UnitWords{"up", "", "up unit"},
                               UnitWords{"", "", "MLP unit"},
                               UnitWords{"", "token", "token"},
                               UnitWords{"", "expert", "expert"}};

const UnitWords& wordsOf(Unit unit)
{
    return unitWords[static_cast<std::size_t>(unit)];
}

Index rowsPerGroup(const Band& band, Index groups)
{
    return band.count / groups * band.width;
}

/// The units of one band that a range touches.
struct Touched {
    Range units;
    bool partly = false;

    bool operator==(const Touched&) const = default;
};

std::vector<Touched> touchedBy(const Bands& bands, Range held)
{
    const Index period = bands.length() / bands.groups;
    std::vector<Touched> touched;
    Index offset = 0;
    for (const Band& band : bands.bands) {
        const Index each = rowsPerGroup(band, bands.groups);
        const auto rowsBefore = [&](Index place) {
            return place / period * each + std::clamp<Index>(place % period - offset, 0, each);
        };
        const Range rows{rowsBefore(held.begin), rowsBefore(held.end)};
        const Index width = band.width * band.repeats;
        touched.push_back(rows.length() == 0 ? Touched()
                                             : Touched{{rows.begin / width, ceilDiv(rows.end, width)},
                                                       rows.begin % band.width != 0 || rows.end % band.width != 0});
        offset += each;
    }
    return touched;
}

} // namespace

std::string_view labelOf(Unit unit)
{
    return wordsOf(unit).label;
}

std::string_view nounOf(Unit unit)
{
    return wordsOf(unit).noun;
}

Index Bands::length() const
{
    Index length = 0;
    for (const Band& band : bands)
        length += band.count * band.width;
    return length;
}

bool Bands::hasUnits() const
{
    return std::ranges::any_of(bands, [](const Band& band) { return band.unit != Unit::Plain; });
}

Stripe Bands::stripeAt(Index place) const
{
    const Index period = length() / groups;
    Index within = place % period;
    for (const Band& band : bands) {
        if (within < rowsPerGroup(band, groups)) {
            const Index begin = place - within % band.width;
            return {band.unit,
                    (place / period * (band.count / groups) + within / band.width) / band.repeats,
                    {begin, begin + band.width}};
        }
        within -= rowsPerGroup(band, groups);
    }
    return {};
}

Ranges Bands::placesOf(std::size_t band) const
{
    Index offset = 0;
    for (std::size_t earlier = 0; earlier < band; ++earlier)
        offset += rowsPerGroup(bands[earlier], groups);
    Ranges places;
    for (const Index total = length(); offset < total; offset += total / groups)
        append(places, {offset, offset + rowsPerGroup(bands[band], groups)});
    return places;
}

std::string Bands::text(Range held) const
{
    if (!hasUnits())
        return {};
    const std::vector<Touched> touched = touchedBy(*this, held);
    std::vector<std::string> parts;
    for (std::size_t at = 0; at < bands.size(); ++at) {
        const auto [units, partly] = touched[at];
        const UnitWords& words = wordsOf(bands[at].unit);
        if (units.length() == 0 || words.name.empty())
            continue;
        const bool withNext = !words.nameWithNext.empty() && at + 1 < bands.size() && touched[at + 1] == touched[at];
        parts.push_back(fmt::format("{}{}{}", partly ? "part of " : "", withNext ? words.nameWithNext : words.name,
                                    units.length() == 1 ? fmt::format(" {}", units.begin)
                                                        : fmt::format("s {}-{}", units.begin, units.end - 1)));
        at += withNext ? 1 : 0;
    }
    if (parts.size() < 2)
        return parts.empty() ? "" : parts.front();
    return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

} // namespace shardscope
