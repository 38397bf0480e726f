#include "core/model/memory.h"

#include "core/model/names.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

namespace shardscope {

namespace {

const Cut* listedRows(const Layout& layout)
{
    return layout.tensorRank() > 0 && layout.listedLength(0) ? layout.dims()[0].data() : nullptr;
}

double shareOf(const Layout& layout, Position position)
{
    const double even = 1.0 / static_cast<double>(layout.sliceCount());
    const Cut* blocks = listedRows(layout);
    if (!blocks)
        return even;
    return even * static_cast<double>(blocks->axis.size)
           * static_cast<double>(blocks->sizes[blocks->axis.coordinateAt(position)])
           / static_cast<double>(*layout.listedLength(0));
}

/// The name with a star for each part that is a number.
std::string patternOf(std::string_view name)
{
    std::string pattern;
    for (std::size_t begin = 0; begin <= name.size();) {
        const std::string_view part = name.substr(begin, name.find('.', begin) - begin);
        pattern.append(begin > 0 ? "." : "")
            .append(part.find_first_not_of("0123456789") == std::string_view::npos ? "*" : part);
        begin += part.size() + 1;
    }
    return pattern;
}

} // namespace

double largestShare(const Layout& layout)
{
    const Cut* blocks = listedRows(layout);
    return shareOf(
        layout, blocks ? (std::ranges::max_element(blocks->sizes) - blocks->sizes.begin()) * blocks->axis.stride : 0);
}

Footprint footprintOf(const Strategy& strategy, std::optional<DType> assumed)
{
    Footprint footprint{.measure = Measure(assumed), .perDevice = std::vector<RoleAmounts>(strategy.stages)};
    for (const Parameter& parameter : strategy.parameters)
        footprint.measure.count(parameter.tensor);
    std::map<Shape, Index> meshes;
    for (const Parameter& parameter : strategy.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout)
                continue;
            const double amount = footprint.measure.of(parameter.tensor);

            footprint.perDevice[entry.stage][parameter.role] += amount * largestShare(*entry.layout);
            footprint.stored += amount * static_cast<double>(entry.layout->replicas());

            if (&entry == parameter.stages.data()) {
                footprint.model[parameter.role] += amount;
                ++meshes[entry.written ? entry.written->devMatrix : entry.layout->mesh().sizes()];
            }
        }
    }
    for (const auto& [sizes, parameters] : meshes)
        footprint.meshes.push_back({sizes, parameters});
    std::ranges::stable_sort(footprint.meshes, std::greater(), &MeshUse::parameters);
    return footprint;
}

double Footprint::fullest() const
{
    return std::ranges::max(perDevice, {}, &RoleAmounts::total).total();
}

RoleAmounts storedOn(const Strategy& strategy, const Measure& measure, Rank rank)
{
    RoleAmounts amounts;
    for (const Parameter& parameter : strategy.parameters) {
        const StageLayout* entry = parameter.inStage(rank / strategy.devicesPerStage);
        if (const auto position = entry && entry->layout ? entry->layout->mesh().positionOf(rank) : std::nullopt)
            amounts[parameter.role] += measure.of(parameter.tensor) * shareOf(*entry->layout, *position);
    }
    return amounts;
}

std::vector<Redundancy> redundancyOf(const Strategy& strategy, const Measure& measure, std::size_t most)
{
    std::unordered_map<std::string, Redundancy> kinds;
    for (const Parameter& parameter : strategy.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout || entry.layout->replicas() == 1)
                continue;
            const std::string pattern = patternOf(parameter.weightName());
            Redundancy& kind = kinds[pattern];
            if (kind.pattern.empty() || (parameter.role == Role::Weight && roleByPrefix(kind.example) != Role::Weight))
                kind = {pattern, parameter.name, entry.layout->replicas(), kind.amount};
            kind.amount += measure.of(parameter.tensor) * static_cast<double>(entry.layout->replicas() - 1);
        }
    }
    std::vector<Redundancy> largest(std::min(most, kinds.size()));
    std::ranges::partial_sort_copy(
        kinds | std::views::values, largest, [](const Redundancy& left, const Redundancy& right) {
            return std::tie(right.amount, left.pattern) < std::tie(left.amount, right.pattern);
        });
    return largest;
}

std::vector<Rank> standInsFor(const Strategy& strategy, Rank rank)
{
    std::set<const Layout*> layouts;
    for (const Parameter& parameter : strategy.parameters) {
        if (const StageLayout* entry = parameter.inStage(rank / strategy.devicesPerStage); entry && entry->layout)
            layouts.insert(entry->layout.get());
    }
    if (layouts.empty())
        return {};
    const Layout& finest = *std::ranges::min(layouts, {}, &Layout::replicas);
    std::vector<Rank> ranks = finest.replicaGroup(*finest.mesh().positionOf(rank));
    std::erase(ranks, rank);
    for (const Layout* layout : layouts) {
        const auto sliceOf = [&](Rank holder) { return layout->sliceAt(*layout->mesh().positionOf(holder)); };
        std::erase_if(ranks, [&, own = sliceOf(rank)](Rank other) { return sliceOf(other) != own; });
    }
    return ranks;
}

} // namespace shardscope
