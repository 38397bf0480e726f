#include "core/frameworks/mindspore/rank_files.h"

#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

using FilesByRank = std::map<Rank, std::vector<Path>>;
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

FilesByRank listWeights(Weights& weights)
{
    std::error_code ignored;
    if (!std::filesystem::is_directory(weights.path, ignored)) {
        weights.perRank = false;
        return {{0, {weights.path}}};
    }
    const std::optional<Path> folder = findWeights(weights.path);
    if (!folder)
        throw fileError(weights.path, "weights-not-found", "is a folder with no weight files in it",
                        "Give the folder that holds rank_0, rank_1 and so on, or one of unified safetensors.");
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
std::optional<TrainingStep> commonStep(Weights& weights, const FilesByRank& byRank)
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
                      fmt::format("the newest file is {} on rank{} {}, but {} on {}; MindSpore silently mixes them",
                                  stepText(early), behind.size() == 1 ? "" : "s", ranksText(behind), stepText(late),
                                  ranksText(ahead)),
                      common ? fmt::format("All ranks have {}, which is read here. Move the other files away.",
                                           stepText(*common))
                             : "No step is complete. Restore the missing files, or go back to an earlier checkpoint.")
                .finding);
        weights.mixesSteps = !common;
    }
    return common;
}

void keepOneStep(Weights& weights, FilesByRank& byRank)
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

void indexFiles(Weights& weights)
{
    std::map<const WeightHeader*, std::size_t> order;
    for (const WeightFile& file : weights.files)
        order.try_emplace(file.header.get(), order.size());
    std::ranges::stable_sort(weights.files, {}, [&](const WeightFile& file) { return order[file.header.get()]; });
    for (auto first = weights.files.begin(); first != weights.files.end();) {
        const auto end = std::find_if(first, weights.files.end(),
                                      [&](const WeightFile& file) { return file.header != first->header; });
        for (const StoredTensor& tensor : first->header->tensors) {
            if (tensor.dtype && lengthOf(tensor.extents) > 0)
                weights.holdings[tensor.name].push_back({&tensor, {first, end}});
        }
        first = end;
    }
}

} // namespace

std::span<const Holding> Weights::holdingsOf(std::string_view name) const
{
    const auto found = holdings.find(name);
    return found == holdings.end() ? std::span<const Holding>() : found->second;
}

std::vector<Copy> Weights::copiesOf(std::string_view name, Rank first, Rank end) const
{
    std::vector<Copy> copies;
    for (const Holding& holding : holdingsOf(name)) {
        for (const WeightFile& file : holding.within(first, end))
            copies.push_back({&file, holding.tensor});
    }
    const auto rankOf = [](const Copy& copy) { return copy.file->rank; };
    std::ranges::stable_sort(copies, {}, rankOf);
    copies.erase(std::ranges::unique(copies, {}, rankOf).begin(), copies.end());
    return copies;
}

std::span<const WeightFile> Holding::within(Rank first, Rank end) const
{
    return {std::ranges::lower_bound(files, first, {}, &WeightFile::rank),
            std::ranges::lower_bound(files, end, {}, &WeightFile::rank)};
}

bool Weights::markedDeduplicated() const
{
    return std::ranges::any_of(files, [](const WeightFile& file) { return file.header->deduplicated; });
}

Total Weights::bytes() const
{
    Total total = 0;
    for (const auto& [name, all] : holdings) {
        for (const Holding& holding : all)
            total += Total{lengthOf(holding.tensor->extents)} * std::ssize(holding.files);
    }
    return total;
}

const Weights& requireWeights(const Strategy& strategy)
{
    if (!strategy.weights)
        throw fileError(strategy.path, "weights-not-found", "has no weights attached",
                        "Give their folder with --weights.");
    if (strategy.weights->mixesSteps)
        throw InputError(strategy.weights->findings.front());
    return *strategy.weights;
}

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

std::shared_ptr<const Weights> readWeights(const Path& path, const Progress& progress)
{
    auto weights = std::make_shared<Weights>();
    weights->path = path;
    FilesByRank byRank = listWeights(*weights);
    if (weights->perRank || !stepOf(byRank[0].front()).empty())
        keepOneStep(*weights, byRank);
    WeightReader reader;
    std::optional<Finding> firstFailure;
    for (const auto& [rank, files] : byRank) {
        progress.report("Reading weight headers", weights->ranks.size() + weights->unreadableRanks.size(),
                        byRank.size());
        const std::size_t before = weights->files.size();
        try {
            for (const Path& file : files) {
                weights->files.push_back(reader.read(file));
                weights->files.back().rank = rank;
            }
            weights->ranks.push_back(rank);
        } catch (const InputError& error) {
            weights->files.resize(before);
            weights->unreadableRanks.push_back(rank);
            weights->findings.push_back(error.finding);
            firstFailure = firstFailure.value_or(error.finding);
        }
    }
    if (weights->files.empty())
        throw InputError(*firstFailure);
    indexFiles(*weights);
    return weights;
}

Likeness compareSamples(std::span<const Copy> copies)
{
    const auto sample = [](const Copy& copy) {
        constexpr Index window = 4096;
        const InputFile file(copy.file->path);
        const Index bytes = lengthOf(copy.tensor->extents);
        const Index length = std::min(window, bytes);
        std::string sampled(3 * length, '\0');
        for (Index part = 0; part < 3; ++part)
            readStored(file, *copy.tensor,
                       (bytes - length) / copy.tensor->dtype->bytes * part / 2 * copy.tensor->dtype->bytes,
                       std::span(sampled).subspan(part * length, length));
        return sampled;
    };
    const std::string first = sample(copies.front());
    // Every mesh axis is crossed between the first copy and the last, or one of those at a power of two.
    for (std::size_t step = 1; step < 2 * copies.size() - 1; step *= 2) {
        const Copy& other = copies[std::min(step, copies.size() - 1)];
        if (other.tensor->shape != copies.front().tensor->shape || sample(other) != first)
            return Likeness::Different;
    }
    const std::size_t width = copies.front().tensor->dtype->bytes;
    return first.compare(width, std::string::npos, first, 0, first.size() - width) == 0 ? Likeness::Constant
                                                                                        : Likeness::Same;
}

} // namespace shardscope
