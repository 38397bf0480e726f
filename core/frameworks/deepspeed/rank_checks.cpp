#include "core/frameworks/deepspeed/rank_checks.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/numbered_name.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::deepspeed {
namespace {

/// What most files say. A tie goes to `usual`, or else to the larger value.
template <typename Value, typename Of>
Value commonest(const std::map<Rank, OptimizerFile>& files, const Of& valueOf, const Value& usual)
{
    std::map<Value, Index> counts;
    for (const auto& [rank, file] : files)
        ++counts[valueOf(file)];
    const auto weight = [&](const auto& entry) { return std::tuple(entry.second, entry.first == usual, entry.first); };
    return std::ranges::max_element(counts, {}, weight)->first;
}

Index ranksOf(const OptimizerFile& file)
{
    return std::ranges::max(file.partitions);
}

/// The name of another rank's file.
Path siblingOf(const Path& file, Rank rank)
{
    const std::string name = file.filename().string();
    const std::size_t begin = lowerCase(name).find("pp_rank_") + std::string_view("pp_rank_").size();
    return file.parent_path() / fmt::format("{}{}{}", name.substr(0, begin), rank, name.substr(name.find('_', begin)));
}

} // namespace

void reportLostFile(BlockCheckpoint& checkpoint, const Path& file, std::string code, std::string message)
{
    std::string remedy = "Restore the right file, or go back to an earlier checkpoint.";
    if (!checkpoint.narrowWeights.empty())
        remedy += fmt::format(" The weights are also complete in {}, in the type of training. To convert those, open "
                              "that file instead of the folder.",
                              checkpoint.narrowWeights.string());
    checkpoint.addUnreadable(fileError(file, std::move(code), std::move(message), std::move(remedy)).finding);
}

std::vector<std::optional<OptimizerFile>> readSoundRanks(const std::map<Rank, Path>& paths, Index usualRanks,
                                                         BlockCheckpoint& checkpoint, const Progress& progress)
{
    std::map<Rank, OptimizerFile> files;
    for (const auto& [rank, path] : paths) {
        progress.report("Reading headers", static_cast<double>(files.size()), static_cast<double>(paths.size()));
        try {
            files.emplace(rank, namingFile(path, [&, &own = path] { return readOptimizerFile(own, checkpoint); }));
        } catch (const InputError& error) {
            if (error.finding.code == "format-unsupported" || error.finding.code == "limit-exceeded")
                throw;
            reportLostFile(checkpoint, path, error.finding.code, error.finding.message);
        }
    }
    if (files.empty())
        return {};
    const Index count = commonest(files, ranksOf, usualRanks);
    const std::optional<double> step =
        commonest<std::optional<double>>(files, [](const OptimizerFile& file) { return file.step; }, -1);
    const Index stage = commonest<Index>(files, [](const OptimizerFile& file) { return file.stage; }, 0);

    std::vector<std::optional<OptimizerFile>> ranks(count);
    for (auto& [rank, file] : files) {
        const NumberedName saved(Path(file.savedAs + ".pt"));
        const NumberedName named(file.path);
        if (rank >= count)
            checkpoint.findings.add(
                {.code = "ranks-beyond-devices",
                 .file = file.path.string(),
                 .message =
                     fmt::format("is the file of rank {}, but the job had only {}", rank, countText(count, "rank")),
                 .remedy = "It is probably left over from a larger job. Move it out of the folder."});
        else if (ranksOf(file) != count || file.stage != stage)
            reportLostFile(checkpoint, file.path, "rank-file-foreign",
                           fmt::format("is from a job with ZeRO {} on {}, but the other files have ZeRO {} on {}",
                                       file.stage, countText(ranksOf(file), "rank"), stage, count));
        else if (saved.pattern == named.pattern && saved.numbers != named.numbers)
            reportLostFile(checkpoint, file.path, "rank-file-foreign",
                           fmt::format("was saved as {:.200}.pt, so it holds another rank's part. zero_to_fp32 would "
                                       "not notice that",
                                       file.savedAs));
        else if (file.step != step)
            reportLostFile(checkpoint, file.path, "rank-file-foreign",
                           fmt::format("was saved after {} updates, but the other files after {}. zero_to_fp32 would "
                                       "not notice that",
                                       file.step.value_or(0), step.value_or(0)));
        else
            ranks[rank] = std::move(file);
    }
    constexpr Index mostNamed = 4096;
    for (Rank rank = 0, lost = 0; rank < count && lost < mostNamed; ++rank) {
        if (!paths.contains(rank)) {
            reportLostFile(checkpoint, siblingOf(paths.begin()->second, rank), "rank-file-missing",
                           fmt::format("is missing. It holds rank {}'s part of the f32 weights and of the optimizer "
                                       "state, which no other rank has",
                                       rank));
            ++lost;
        }
    }
    return ranks;
}

} // namespace shardscope::deepspeed
