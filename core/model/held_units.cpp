#include "core/model/held_units.h"
#include "core/base/text.h"
#include "core/model/names.h"
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {

std::vector<Bands> bandsOf(const ShardedModel& model, std::string_view name, const std::optional<Shape>& shape)
{
    const Parameter* parameter = model.find(name);
    const std::optional<Weight> weight =
        parameter && model.architecture ? model.architecture->find(weightNameOf(*parameter)) : std::nullopt;
    return weight && shape && model.architecture->shapeOf(*weight) == shape ? model.architecture->bandsOf(*weight)
                                                                            : std::vector<Bands>();
}

std::string unitsText(std::span<const Bands> bands, const Region& region)
{
    std::vector<std::string> parts;
    for (std::size_t dim = 0; dim < std::min(bands.size(), region.size()); ++dim) {
        if (region[dim].size() == 1 && bands[dim].hasUnits() && region[dim].front().length() < bands[dim].length())
            parts.push_back(bands[dim].text(region[dim].front()));
    }
    return fmt::format("{}", fmt::join(parts, ", with "));
}

std::string heldUnitsText(std::span<const Bands> bands, const Sharding& sharding, Rank rank)
{
    const std::optional<Region> stored = sharding.regionOf(rank);
    if (!stored || bands.empty())
        return {};
    const std::string tile = unitsText(bands, *Sharding(sharding.layout().tiles(), sharding.shape()).regionOf(rank));
    const std::string own = unitsText(bands, *stored);
    if (sharding.layout().optimizerShards() == 1 || tile.empty())
        return own.empty() ? "" : fmt::format("Rank {} holds {}.", rank, own);
    return fmt::format("Rank {} holds {} while it computes. Between steps it keeps only its optimizer shard: {}.", rank,
                       tile, own == tile ? "rows " + rangesText(stored->front()) : own);
}

std::string rowOrderText(std::span<const Bands> bands)
{
    const auto fused = std::ranges::find_if(
        bands, [](const Bands& dim) { return dim.bands.size() > 1 && !labelOf(dim.bands.front().unit).empty(); });
    if (fused == bands.end())
        return {};
    const std::string_view noun = fused == bands.begin() ? "rows" : "columns";
    std::vector<std::string> parts;
    for (const Band& band : fused->bands) {
        const Index each = band.count / fused->groups;
        parts.push_back(band.width > 1 ? countText(each, fmt::format("{} head", labelOf(band.unit)))
                                       : fmt::format("{} {} {}", numberText(each), labelOf(band.unit), noun));
    }
    if (fused->length() == 2 * fused->groups && fused->groups > 1)
        return fmt::format("Gate and up {} alternate.", noun);
    if (fused->groups == 1)
        return fmt::format("The {} are {}.", noun, fmt::join(parts, ", then "));
    return fmt::format("The {} form {} groups. Each has {}.", noun, fused->groups, fmt::join(parts, ", then "));
}

} // namespace shardscope
