#include "core/frameworks/mindspore/file_choice.h"

#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/file_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

/// The epoch and the step; empty where a name has none.
using TrainingStep = std::vector<Index>;

/// In a rank's folder a damaged file counts too, so that it is reported. Elsewhere ".ckpt" may as well be a strategy.
bool isWeightFile(const Path& path)
{
    const std::string suffix = lowerCase(path.extension().string());
    if (suffix != ".ckpt")
        return suffix == ".safetensors";
    FileKind kind = FileKind::Unknown;
    try {
        kind = kindOf(InputFile(path).read(0, kindBytes));
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): reading it reports the cause
    }
    if (kind == FileKind::Unknown || kind == FileKind::Empty)
        return rankOfFolder(path.parent_path())
               && lowerCase(path.stem().string()).find("strategy") == std::string::npos;
    return kind == FileKind::WeightProto || kind == FileKind::Safetensors || kind == FileKind::Encrypted;
}

std::vector<Path> weightFilesIn(const Listing& listing)
{
    std::vector<Path> files;
    std::ranges::copy_if(listing.files, std::back_inserter(files), isWeightFile);
    return files;
}

/// The two numbers of "…-<first><separator><second>", which may be followed by a word.
std::vector<Index> trailingPair(const Path& path, char separator)
{
    const std::string stem = path.stem().string();
    const std::vector<Index> numbers = numbersIn(stem);
    const std::string shape = stem.substr(0, stem.find_last_of("0123456789") + 1);
    const std::size_t middle = shape.find_last_not_of("0123456789");
    if (numbers.size() < 2 || shape[middle] != separator)
        return {};
    const std::size_t start = shape.find_last_not_of("0123456789", middle - 1);
    if (start == std::string::npos || start + 1 == middle || shape[start] != '-')
        return {};
    return {numbers.end() - 2, numbers.end()};
}

TrainingStep stepOf(const Path& path)
{
    return trailingPair(path, '_');
}

/// MindFormers' "…-<rank>-<world size>.safetensors", or a name with "rank" in it.
std::optional<Rank> rankOfFile(const Path& path)
{
    if (const std::vector<Index> pair = trailingPair(path, '-'); !pair.empty() && pair[0] < pair[1])
        return pair[0];
    return lowerCase(path.stem().string()).find("rank") != std::string::npos ? rankInName(path) : std::nullopt;
}

/// Whether the file is one of several that belong together, rather than one of several steps.
bool isPart(const Path& path)
{
    return path.stem().string().find("_part") != std::string::npos || !trailingPair(path, '-').empty();
}

bool hasRankFolders(const Listing& listing)
{
    return std::ranges::any_of(listing.folders, [](const Path& folder) {
        return rankOfFolder(folder) && std::ranges::any_of(listFolder(folder).files, isWeightFile);
    });
}

/// The folder itself or, where MindFormers keeps one per iteration, the newest.
std::optional<Path> checkpointAt(const Path& folder)
{
    const Listing listing = listFolder(folder);
    if (hasRankFolders(listing) || std::ranges::any_of(listing.files, isWeightFile))
        return folder;
    for (auto inner = listing.folders.rbegin(); inner != listing.folders.rend(); ++inner) {
        if (inner->filename().string().starts_with("iteration_")
            && std::ranges::any_of(listFolder(*inner).files, isWeightFile))
            return *inner;
    }
    return std::nullopt;
}

FilesByRank listWeights(RankFiles& weights)
{
    std::error_code ignored;
    if (!std::filesystem::is_directory(weights.path, ignored)) {
        weights.perRank = false;
        return {{0, {weights.path}}};
    }
    const std::optional<Path> folder = findWeights(weights.path);
    if (!folder)
        throw fileError(weights.path, "weights-not-found", "is a folder with no weight files in it",
                        "Give the folder that holds rank_0, rank_1 and so on, or a folder of unified safetensors.");
    weights.path = *folder;
    const Listing listing = listFolder(*folder);
    FilesByRank byRank;
    for (const Path& inner : listing.folders) {
        const std::optional<Rank> rank = rankOfFolder(inner);
        if (std::vector<Path> files = rank ? weightFilesIn(listFolder(inner)) : std::vector<Path>(); !files.empty())
            byRank[*rank] = std::move(files);
    }
    if (!byRank.empty())
        return byRank;
    const std::vector<Path> files = weightFilesIn(listing);
    if (const std::optional<Rank> rank = rankOfFolder(*folder / "" == *folder ? folder->parent_path() : *folder))
        return {{*rank, files}};
    weights.perRank = std::ranges::all_of(files, [](const Path& path) { return rankOfFile(path).has_value(); });
    for (const Path& path : files)
        byRank[weights.perRank ? *rankOfFile(path) : 0].push_back(path);
    return byRank;
}

std::string stepText(const TrainingStep& step)
{
    return step.empty() ? "a file with no step in its name" : fmt::format("epoch {}, step {}", step[0], step[1]);
}

/// The newest step that every rank has, if there is one. Reports ranks whose newest steps differ.
std::optional<TrainingStep> commonStep(RankFiles& weights, const FilesByRank& byRank)
{
    std::map<TrainingStep, std::set<Rank>> holders;
    std::map<TrainingStep, std::vector<Rank>> newest;
    for (const auto& [rank, files] : byRank) {
        TrainingStep latest;
        for (const Path& path : files) {
            holders[stepOf(path)].insert(rank);
            latest = std::max(latest, stepOf(path));
        }
        newest[latest].push_back(rank);
    }
    std::optional<TrainingStep> common;
    for (const auto& [step, ranks] : holders) {
        if (ranks.size() == byRank.size())
            common = step;
    }
    if (newest.size() > 1) {
        const auto& [early, behind] = *newest.begin();
        const auto& [late, ahead] = *newest.rbegin();
        weights.findings.push_back(
            fileError(weights.path, "steps-disagree",
                      fmt::format("the ranks' newest files are from different steps: {} on rank{} {}, but {} on {}. "
                                  "MindSpore would mix them, with no warning",
                                  stepText(early), behind.size() == 1 ? "" : "s", ranksText(behind), stepText(late),
                                  ranksText(ahead)),
                      common
                          ? fmt::format("All ranks have {}, so Shardscope reads that step. Move the other files away.",
                                        stepText(*common))
                          : "No step is complete. Restore the missing files, or go back to an earlier checkpoint.")
                .finding);
        if (!common)
            weights.error = weights.findings.back();
    }
    return common;
}

void keepOneStep(RankFiles& weights, FilesByRank& byRank)
{
    const std::optional<TrainingStep> common = commonStep(weights, byRank);
    std::set<Path> suffixes;
    for (auto& [rank, files] : byRank) {
        for (const Path& path : files)
            suffixes.insert(path.extension());
        if (files.size() == 1 || std::ranges::all_of(files, isPart))
            continue;
        const Path read = *std::ranges::max_element(files.rbegin(), files.rend(), {}, [&](const Path& path) {
            return std::pair(stepOf(path) == common, stepOf(path));
        });
        std::erase_if(files, [&](const Path& path) { return path.extension() != read.extension(); });
        // For .ckpt MindSpore takes the last name in text order, where step 9 comes after step 10.
        const Path converted =
            read.extension() == ".ckpt" ? std::ranges::max(files) : std::ranges::max(files, {}, stepOf);
        if (files.size() > 1 && (!weights.steps || weights.steps->read == weights.steps->converted))
            weights.steps = {.read = read, .converted = stepOf(converted) == stepOf(read) ? read : converted};
        files = {read};
    }
    weights.mixesContainers = suffixes.size() > 1;
}

} // namespace

std::optional<Path> findWeights(const Path& folder)
{
    std::error_code ignored;
    if (!std::filesystem::is_directory(folder, ignored))
        return std::nullopt;
    if (auto own = checkpointAt(folder))
        return own;
    // Beside its own checkpoints a run may have converted ones, which its strategy does not describe.
    for (const std::string_view name : {"checkpoint", "checkpoints", "weights", "ckpt", "checkpoint_network"}) {
        if (auto inner =
                std::filesystem::is_directory(folder / name, ignored) ? checkpointAt(folder / name) : std::nullopt)
            return inner;
    }
    return std::nullopt;
}

FilesByRank chooseFiles(RankFiles& weights)
{
    weights.perRank = true;
    FilesByRank byRank = listWeights(weights);
    if (weights.perRank || !stepOf(byRank[0].front()).empty())
        keepOneStep(weights, byRank);
    return byRank;
}

} // namespace shardscope
