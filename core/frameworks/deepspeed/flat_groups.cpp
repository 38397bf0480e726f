#include "core/frameworks/deepspeed/flat_groups.h"

#include "core/base/text.h"
#include "core/frameworks/deepspeed/rank_checks.h"
#include "core/frameworks/numbered_name.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::deepspeed {
namespace {

/// One rank's run of one tensor, and where the rank has it.
struct Holding {
    std::string name;
    const Shape* shape = nullptr;
    Range elements;
    /// The flat tensor, and the run's first element in it.
    std::size_t group = 0;
    Index first = 0;
};

/// What one rank holds. `lengths` are the least and the most elements of each of its flat tensors.
struct RankShare {
    std::vector<Holding> holdings;
    std::vector<Range> lengths;
};

/// An expert rank numbers its own experts from 0. This gives their numbers in the whole model.
std::string globalExpertName(const std::string& name, const NamedShapes& group, Index expertRank)
{
    const std::size_t mark = name.find(expertMark);
    if (mark == std::string::npos || expertRank == 0)
        return name;
    const std::size_t digits = mark + expertMark.size();
    const auto numberIn = [&](std::string_view text) {
        return std::min(numberOf(text.substr(digits)).value_or(0), limits::entries);
    };
    Index local = 0;
    for (const auto& [other, shape] : group) {
        if (other.compare(0, digits, name, 0, digits) == 0)
            local = std::max(local, numberIn(other) + 1);
    }
    const std::string_view rest = std::string_view(name).substr(digits);
    return fmt::format("{}{}{}", name.substr(0, digits), numberIn(name) + expertRank * local,
                       rest.substr(leadingDigits(rest).size()));
}

/// ZeRO 1 and 2 lay a group's tensors end to end, and cut them into equal runs. Experts have fewer runs than ranks.
RankShare shareOfGroups(const ModelFile& model, const OptimizerFile& sample, Index ranks, Rank rank)
{
    NamedShapes experts;
    for (const NamedShapes& group : model.groups)
        std::ranges::copy_if(group, std::back_inserter(experts),
                             [](const auto& entry) { return entry.first.find(expertMark) != std::string::npos; });
    RankShare share;
    for (std::size_t group = 0; group < model.groups.size(); ++group) {
        const NamedShapes& shapes = model.groups[group];
        const Index parts = sample.partitions[std::min(group, sample.partitions.size() - 1)];
        const Index expertRanks = std::max<Index>(1, ranks / parts);
        const bool padded = group < sample.paddings.size() && sample.paddings[group].size() == shapes.size();
        Shape starts{0};
        for (std::size_t at = 0; at < shapes.size(); ++at) {
            const Index padding = padded ? std::clamp<Index>(sample.paddings[group][at], 0, limits::entries) : 0;
            starts.push_back(starts.back() + torchElements(shapes[at].second) + padding);
            torchElements({starts.back()});
        }
        const Index length = 2 * ceilDiv(starts.back(), 2 * parts);
        const Index begin = rank / expertRanks * length;
        Index needed = 0;
        for (std::size_t at = 0; at < shapes.size(); ++at) {
            const auto& [name, shape] = shapes[at];
            const Range own{std::max(starts[at], begin), std::min(starts[at] + torchElements(shape), begin + length)};
            if (own.length() <= 0)
                continue;
            share.holdings.push_back({globalExpertName(name, experts, rank % expertRanks),
                                      &shape,
                                      {own.begin - starts[at], own.end - starts[at]},
                                      group,
                                      own.begin - begin});
            needed = own.end - begin;
        }
        share.lengths.push_back({needed, length});
    }
    return share;
}

/// ZeRO 3 cuts each tensor by itself. A rank lays its padded runs end to end, in flat tensors of the sample's lengths.
RankShare shareOfTensors(const ModelFile& model, const OptimizerFile& sample, Index ranks, Rank rank)
{
    const std::vector<ArchivedTensor>& flat = sample.flat.at("");
    RankShare share;
    Index filled = 0;
    for (const NamedShapes& group : model.groups) {
        for (const auto& [name, shape] : group) {
            const Index padded = ceilDiv(torchElements(shape), ranks);
            while (padded > 0 && share.lengths.size() + 1 < flat.size()
                   && filled == flat[share.lengths.size()].shape[0])
                share.lengths.push_back({filled, std::exchange(filled, 0)});
            share.holdings.push_back(
                {name, &shape, runOfRank(torchElements(shape), ranks, rank), share.lengths.size(), filled});
            filled += padded;
            torchElements({filled});
        }
    }
    share.lengths.push_back({filled, filled});
    return share;
}

/// What is wrong with the file's flat tensors. It is empty if they fit.
std::string misfitOf(const OptimizerFile& file, const OptimizerFile& sample, const RankShare& share)
{
    for (const auto& [kind, expected] : sample.flat) {
        const auto own = file.flat.find(kind);
        if (own == file.flat.end() || own->second.size() != share.lengths.size())
            return fmt::format("has {} of {}, but the model file calls for {}",
                               countText(own == file.flat.end() ? 0 : std::ssize(own->second), "flat group"),
                               kind.empty() ? "weights" : kind, share.lengths.size());
        for (std::size_t group = 0; group < share.lengths.size(); ++group) {
            if (const Index length = own->second[group].shape[0];
                length < share.lengths[group].begin || length > share.lengths[group].end)
                return fmt::format("has {} in flat group {}, but the model file calls for {}",
                                   countText(length, "element"), group, numberText(share.lengths[group].end));
        }
    }
    return {};
}

} // namespace

Range runOfRank(Index elements, Index ranks, Rank rank)
{
    const Index padded = ceilDiv(elements, ranks);
    return {std::min(elements, rank * padded), std::min(elements, (rank + 1) * padded)};
}

void addFlatGroups(const ModelFile& model, std::vector<std::optional<OptimizerFile>>& ranks, ZeroTensors& tensors,
                   BlockCheckpoint& checkpoint)
{
    const auto first = std::ranges::find_if(ranks, [](const auto& file) { return file.has_value(); });
    if (first == ranks.end())
        return;
    const OptimizerFile sample = **first;
    const Index count = std::ssize(ranks);
    Total runs = 0;
    for (const NamedShapes& group : model.groups)
        runs += Total{count} * std::ssize(group);
    if (runs > Total{16} * limits::savedSlices)
        throw InputError("limit-exceeded", fmt::format("has more than {} slices", numberText(limits::savedSlices)));
    for (Rank rank = 0; rank < count; ++rank) {
        std::optional<OptimizerFile>& file = ranks[rank];
        const RankShare share = (sample.stage == 3 ? shareOfTensors : shareOfGroups)(model, sample, count, rank);
        if (std::string misfit = file ? misfitOf(*file, sample, share) : ""; !misfit.empty()) {
            reportLostFile(checkpoint, file->path, "slice-shape-wrong", std::move(misfit));
            file.reset();
        }
        for (const auto& [kind, usual] : sample.flat) {
            for (const Holding& held : share.holdings)
                tensors.addRun(held.name, kind, *held.shape, usual.empty() ? parseDType("f32") : usual.front().dtype,
                               {held.elements, rank, file ? file->place : -1,
                                file ? &file->flat.at(kind)[held.group] : nullptr, held.first});
        }
    }
}

} // namespace shardscope::deepspeed
