#include "core/frameworks/mindspore/file_choice.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/file_names.h"
#include "core/frameworks/mindspore/step_choice.h"
#include <algorithm>
#include <fmt/format.h>
#include <ranges>
#include <set>

namespace shardscope {
namespace {

constexpr std::string_view iterationPattern = "iteration_#";

bool holdsWeights(FileKind kind)
{
    return kind == FileKind::WeightProto || kind == FileKind::Safetensors || kind == FileKind::Encrypted;
}

/// A damaged file counts too, so that it is reported. But a damaged ".ckpt" may as well be a strategy.
bool isWeightFile(const Path& path)
{
    const std::string suffix = lowerCase(path.extension().string());
    if (suffix != ".ckpt")
        return suffix == ".safetensors";
    const FileKind kind = kindOfFile(path);
    if (kind != FileKind::Unknown && kind != FileKind::Empty)
        return holdsWeights(kind);
    const NumberedName name(path);
    return name.hasEpochAndStep()
           || (rankOfFolder(path.parent_path()) && name.pattern.find("strategy") == std::string::npos);
}

bool hasWeightFiles(const Path& folder)
{
    return std::ranges::any_of(listFolder(folder).files, isWeightFile);
}

/// Null if the listing has no such file, in any letter case.
const Path* fileEndingIn(const Listing& listing, std::string_view ending)
{
    const auto found = std::ranges::find_if(
        listing.files, [&](const Path& file) { return lowerCase(file.filename().string()).ends_with(ending); });
    return found == listing.files.end() ? nullptr : &*found;
}

StepFolders iterationsIn(const Listing& listing)
{
    StepFolders iterations = stepFoldersIn(listing, iterationPattern);
    std::erase_if(iterations.folders, [](const auto& step) { return !hasWeightFiles(step.second); });
    return iterations;
}

bool hasRankFolders(const Listing& listing)
{
    return std::ranges::any_of(listing.folders,
                               [](const Path& inner) { return rankOfFolder(inner) && hasWeightFiles(inner); });
}

bool isCheckpointFolder(const Path& folder)
{
    const Listing listing = listFolder(folder);
    return hasRankFolders(listing) || !iterationsIn(listing).folders.empty()
           || std::ranges::any_of(listing.files, isWeightFile);
}

/// The weight files of one folder. The other entries are noted as unread.
std::vector<Path> takeWeightFiles(FileChoice& choice, const Listing& listing)
{
    std::vector<Path> files;
    for (const Path& file : listing.files) {
        if (isWeightFile(file))
            files.push_back(file);
        else if (holdsWeights(kindOfFile(file)))
            choice.aside.push_back(file);
        else if (file.filename() != "meta.json" && file.filename() != trackerName && file.filename() != recordName)
            choice.unread.push_back(file);
    }
    return files;
}

void chooseInRankFolders(FileChoice& choice, const Listing& listing)
{
    for (const Path& file : takeWeightFiles(choice, listing))
        choice.aside.push_back(file);
    for (const Path& folder : listing.folders) {
        const std::optional<Rank> rank = rankOfFolder(folder);
        if (!rank || !hasWeightFiles(folder)) {
            choice.unread.push_back(folder);
            continue;
        }
        if (choice.files.contains(*rank))
            throw fileError(choice.path, "weights-ambiguous",
                            fmt::format("has two folders for rank {}: {} and {}", *rank,
                                        choice.files[*rank][0].parent_path().filename().string(),
                                        folder.filename().string()),
                            "Move one of them away.");
        const Listing inner = listFolder(folder);
        choice.files[*rank] = takeWeightFiles(choice, inner);
        std::ranges::copy(inner.folders, std::back_inserter(choice.unread));
    }
}

void chooseByIndex(FileChoice& choice, const std::vector<Path>& files)
{
    const WeightIndex& index = *choice.index;
    std::erase(choice.unread, index.path);
    for (const auto& [name, rank] : index.files)
        choice.files[rank].push_back(choice.path / name);
    for (const Path& file : files) {
        if (!choice.perRank && file.filename() == "hyper_param.safetensors" && !index.files.contains(file.filename()))
            choice.files[0].push_back(file);
        else if (!index.files.contains(file.filename()))
            choice.aside.push_back(file);
    }
}

/// One name such as "lora_rank_8" is no rank. A step after the rank, or other ranks beside it, show that it is.
std::optional<Rank> rankOfFile(const Path& file, const std::vector<Path>& neighbours)
{
    const NumberedName name(file);
    if (name.isIterationFile())
        return name.numbers.rbegin()[1];
    const auto isRankZero = [](const Path& other) { return NumberedName(other).rank() == 0; };
    return name.rank() && (name.hasEpochAndStep() || std::ranges::any_of(neighbours, isRankZero)) ? name.rank()
                                                                                                  : std::nullopt;
}

/// transformers takes model.safetensors, even if an earlier save has left its index and its shards.
bool chooseAsTransformers(FileChoice& choice, const std::vector<Path>& files, const Listing& listing)
{
    const Path single = choice.path / "model.safetensors";
    const Path* index = fileEndingIn(listing, "model.safetensors.index.json");
    if (std::ranges::count(files, single) == 0 || (!index && !fileEndingIn(listing, "config.json")))
        return false;
    if (index) {
        const WeightIndex listed = readNameMap(*index);
        if (listed.files.size() == 1 && listed.files.contains("model.safetensors"))
            return false;
    }
    choice.perRank = false;
    choice.files[0] = {single};
    std::ranges::remove_copy(files, std::back_inserter(choice.aside), single);
    return true;
}

void chooseInOneFolder(FileChoice& choice, const Listing& listing, const Progress& progress)
{
    const std::vector<Path> files = takeWeightFiles(choice, listing);
    std::ranges::copy(listing.folders, std::back_inserter(choice.unread));
    if (const Path* metadata = fileEndingIn(listing, "metadata.json"); metadata && isMeantAsStrategy(*metadata)) {
        if (WeightIndex index = readStorageData(*metadata, progress); !index.files.empty()) {
            choice.index = std::move(index);
            return chooseByIndex(choice, files);
        }
    }
    if (chooseAsTransformers(choice, files, listing))
        return;
    for (const std::string_view ending :
         {"param_name_map.json", "model.safetensors.index.json", ".safetensors.index.json"}) {
        if (const Path* map = fileEndingIn(listing, ending)) {
            choice.perRank = false;
            choice.index = readNameMap(*map);
            return chooseByIndex(choice, files);
        }
    }
    if (const std::optional<Rank> rank = rankOfFolder(choice.path)) {
        choice.files[*rank] = files;
        return;
    }
    choice.perRank = std::ranges::any_of(files, [&](const Path& file) { return rankOfFile(file, files).has_value(); });
    for (const Path& file : files) {
        if (const std::optional<Rank> rank = choice.perRank ? rankOfFile(file, files) : 0)
            choice.files[*rank].push_back(file);
        else
            choice.aside.push_back(file);
    }
    const auto isWholePart = [](const Path& file) {
        const std::string pattern = NumberedName(file).pattern;
        return pattern == "part#" || pattern.ends_with("-#-of-#");
    };
    choice.numbered = !choice.perRank && std::ranges::any_of(files, isWholePart);
    if (std::ranges::none_of(files, isWholePart) && !fileEndingIn(listing, "config.json"))
        choice.wholeness = Wholeness::Unknown;
}

/// A converter writes whole tensors to rank_0 too, so that folder alone proves nothing.
bool isOneRanksFile(const Path& path)
{
    std::error_code ignored;
    const Path file = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    const Path folder = file.parent_path();
    const NumberedName name(file);
    if (const std::optional<Rank> rank = rankOfFolder(folder))
        return rank > 0 || name.hasEpochAndStep() || isFolder(folder.parent_path() / "rank_1");
    return rankOfFile(file, name.rank() ? listFolder(folder).files : std::vector<Path>()).has_value();
}

void warnOfFilesSetAside(FileChoice& choice)
{
    std::vector<std::string> names;
    names.reserve(choice.aside.size());
    for (const Path& file : choice.aside)
        names.push_back(file.lexically_relative(choice.path).string());
    if (!names.empty())
        choice.findings.push_back(
            {.code = "file-not-read",
             .severity = Severity::Warning,
             .file = choice.path.string(),
             .message = fmt::format("has weight files that are no part of the checkpoint, and were not read: {}",
                                    someOf(names)),
             .remedy = "If they belong to the checkpoint, restore their names and places. Otherwise move them away."});
    choice.unread.insert(choice.unread.begin(), choice.aside.begin(), choice.aside.end());
}

} // namespace

std::optional<Path> findWeights(const Path& run)
{
    if (!isFolder(run))
        return std::nullopt;
    const Listing listing = listFolder(run);
    if (hasRankFolders(listing) || !iterationsIn(listing).folders.empty())
        return run;
    // Beside its own checkpoints a run may have converted ones, which its strategy does not describe.
    for (const auto& names :
         {std::set<std::string>{"checkpoint"}, {"checkpoints", "weights", "ckpt"}, {"checkpoint_network"}}) {
        std::vector<std::string> found;
        for (const Path& folder : listing.folders) {
            if (names.contains(lowerCase(folder.filename().string())) && isCheckpointFolder(folder))
                found.push_back(folder.filename().string());
        }
        if (found.size() > 1)
            throw fileError(run, "weights-ambiguous", "has several folders of weights: " + someOf(found),
                            "Choose one with --weights.");
        if (!found.empty())
            return run / found[0];
    }
    return std::ranges::any_of(listing.files, isWeightFile) ? std::optional(run) : std::nullopt;
}

Path iterationIn(const Path& folder, const TrainingStep& asked)
{
    const Listing listing = listFolder(folder);
    const StepFolders iterations = iterationsIn(listing);
    if (iterations.folders.empty() || hasRankFolders(listing))
        return folder;
    return iterations.folders.at(iterations.choose(folder, asked));
}

FileChoice chooseFiles(const Path& path, const TrainingStep& asked, const Progress& progress)
{
    FileChoice choice{.path = path};
    if (!isFolder(path)) {
        choice.files = {{0, {path}}};
        choice.perRank = false;
        choice.wholeness = isOneRanksFile(path) ? Wholeness::OneRank : Wholeness::Unknown;
        keepOneStep(choice, asked);
        return choice;
    }
    const std::optional<Path> folder = isCheckpointFolder(path) ? path : findWeights(path);
    if (!folder)
        throw fileError(path, "weights-not-found", "is a folder with no weight files in it",
                        "Give the folder that holds rank_0, rank_1 and so on, or a folder of unified safetensors.");
    choice.path = iterationIn(*folder, asked);
    const Listing listing = listFolder(choice.path);
    if (hasRankFolders(listing))
        chooseInRankFolders(choice, listing);
    else
        chooseInOneFolder(choice, listing, progress);

    if (const std::optional<Index> iteration = stepOfFolder(choice.path, iterationPattern)) {
        choice.steps = {choice.step = {*iteration}};
        if (!asked.empty())
            findStep(choice.path, choice.steps, asked);
    } else {
        keepOneStep(choice, asked);
    }
    if (choice.path != *folder) {
        const Listing outer = listFolder(*folder);
        choice.steps = iterationsIn(outer).steps();
        std::ranges::remove_copy(outer.folders, std::back_inserter(choice.unread), choice.path);
        for (const Path& file : takeWeightFiles(choice, outer))
            choice.aside.push_back(file);
        if (choice.steps.size() > 1)
            choice.amongSteps = {choice.path, choice.path};
    }
    warnOfFilesSetAside(choice);
    return choice;
}

} // namespace shardscope
