#include "core/frameworks/mindspore/strategy_choice.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/file_choice.h"
#include "core/frameworks/mindspore/file_names.h"
#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace shardscope {
namespace {

/// Reads files, and parses each distinct content once: the ranks of a stage write the same bytes.
class StrategyReader {
public:
    void read(const Path& path, const Progress& progress)
    {
        readingFile(path, [&](const InputFile& file) {
            const std::string head = file.read(0, kindBytes);
            const FileKind kind = kindOf(head);
            if (kind != FileKind::StrategyProto && kind != FileKind::Json && kind != FileKind::GroupInfo)
                throw wrongKind(head, "a strategy file");
            const std::string bytes = file.readAll(limits::strategyBytes);
            const std::pair key(bytes.size(), std::hash<std::string>()(bytes));
            if (!m_places.contains(key)) {
                StrategyFile content = parseStrategyFile(bytes, progress);
                if (content.layouts.empty() && content.operators.empty() && content.groups.empty())
                    throw InputError("strategy-empty", "is a strategy file with no layouts",
                                     "MindSpore writes layouts only in semi_auto_parallel and auto_parallel mode.");
                m_places[key] = files.size();
                files.push_back({.content = std::move(content)});
            }
            files[m_places[key]].paths.push_back(path);
        });
    }

    std::vector<ReadFile> files;

private:
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> m_places;
};

bool hasLayouts(const StrategyReader& reader)
{
    return std::ranges::any_of(reader.files, [](const ReadFile& file) { return !file.content.layouts.empty(); });
}

/// A folder may hold anything beside its strategy files, such as logs and weights. Those are passed over.
void readFolder(const Path& folder, StrategyReader& reader, std::vector<Finding>& findings, const Progress& progress)
{
    const std::vector<Path> paths = listFolder(folder).files;
    std::set<std::string> patterns;
    std::vector<std::pair<Path, Finding>> failures;
    for (const Path& path : paths) {
        progress.report("Reading strategy files", &path - paths.data(), paths.size());
        try {
            reader.read(path, paths.size() == 1 ? progress : Progress{.stop = progress.stop});
            patterns.insert(NumberedName(path).pattern);
        } catch (const InputError& error) {
            failures.emplace_back(path, error.finding);
        }
    }
    for (const auto& [path, finding] : failures) {
        const std::string suffix = lowerCase(path.extension().string());
        if (suffix != ".ckpt" && suffix != ".json" && suffix != ".pb")
            continue;
        const NumberedName name(path);
        const bool otherKind = finding.code == "file-wrong-kind" || finding.code == "file-encrypted";
        if (isMeantAsStrategy(path) || (!name.numbers.empty() && patterns.contains(name.pattern))
            || (suffix != ".json" && !otherKind && !name.hasEpochAndStep()))
            findings.push_back(finding);
    }
}

bool nameContains(const Path& path, std::string_view word)
{
    return lowerCase(path.filename().string()).find(word) != std::string::npos;
}

/// Without a folder named "strategy", one that has the word in its name will do, if it is the only one.
void readOtherStrategyFolder(const Path& run, const std::vector<Path>& folders, StrategyReader& reader,
                             std::vector<Finding>& findings, const Progress& progress)
{
    std::vector<std::string> candidates;
    for (const Path& folder : folders) {
        if (nameContains(folder, "strateg") && !listFolder(folder).files.empty())
            candidates.push_back(folder.filename().string());
    }
    if (candidates.size() > 1)
        throw fileError(run, "strategy-ambiguous",
                        "has no strategy files in a folder named strategy, but several folders that may have them: "
                            + someOf(candidates),
                        "Open one of those folders, and pass the weights with --weights.");
    if (!candidates.empty())
        readFolder(run / candidates[0], reader, findings, progress);
}

/// A run has its strategy files in "strategy" and at the top. Failing that, they are in a folder with a similar name,
/// or in one folder per rank, or in the metadata beside the weights.
void readRun(const OpenRequest& request, StrategyReader& reader, std::vector<Finding>& findings,
             const Progress& progress)
{
    const std::vector<Path> folders = listFolder(request.path).folders;
    for (const Path& folder : folders) {
        if (lowerCase(folder.filename().string()) == "strategy")
            readFolder(folder, reader, findings, progress);
    }
    const bool damaged = !findings.empty();
    readFolder(request.path, reader, findings, progress);
    if (!hasLayouts(reader) && !damaged)
        readOtherStrategyFolder(request.path, folders, reader, findings, progress);
    const bool found = hasLayouts(reader);
    for (const Path& folder : folders) {
        if (nameContains(folder, "group") || (!found && rankOfFolder(folder)))
            readFolder(folder, reader, findings, progress);
    }
    if (const auto weights = hasLayouts(reader) ? std::nullopt : findWeights(request.path)) {
        if (const Path folder = iterationIn(*weights, request.step); folder != request.path)
            readFolder(folder, reader, findings, progress);
    }
}

/// A few files beside this one, or in the last rank's folder, that may be other stages'. The likeliest come first.
std::vector<Path> neighboursOf(const Path& path)
{
    constexpr std::size_t most = 8;
    constexpr Index largest = 4 << 20;
    std::error_code ignored;
    const Path folder = std::filesystem::absolute(path, ignored).parent_path();
    std::vector<Path> files = listFolder(folder).files;
    if (rankOfFolder(folder)) {
        std::vector<Path> ranks = listFolder(folder.parent_path()).folders;
        std::erase_if(ranks, [](const Path& other) { return !rankOfFolder(other); });
        files = ranks.empty() ? files : listFolder(ranks.back()).files;
    }
    const std::string pattern = NumberedName(path).pattern;
    std::erase_if(files, [&](const Path& file) {
        return file.extension() != path.extension() || file == folder / path.filename();
    });
    std::ranges::reverse(files);
    std::ranges::stable_partition(files, [&](const Path& file) { return NumberedName(file).pattern == pattern; });
    files.resize(std::min(most, files.size()));
    std::erase_if(files, [](const Path& file) { return stampOf(file).size > largest; });
    return files;
}

/// The file of stage 0 looks like that of a whole model. Only the files beside it show that there are more stages.
void lookForOtherStages(const ReadFile& own, std::vector<Finding>& findings, const Progress& progress)
{
    const auto stageOf = [](const StrategyFile& file) {
        return file.operators.empty() ? 0 : file.operators.front().stage;
    };
    if (own.content.layouts.empty() || stageOf(own.content) != 0 || isMerged(own.content))
        return;
    const Path& path = own.paths.front();
    StrategyReader others;
    try {
        for (const Path& neighbour : neighboursOf(path)) {
            try {
                others.read(neighbour, Progress{.stop = progress.stop});
            } catch (const InputError&) { // NOLINT(bugprone-empty-catch): that file was not asked for
            }
        }
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): a file can be readable in a folder that is not
    }
    for (const auto& [other, paths] : others.files) {
        const Index devices = usualDevices(other);
        const NumberedName name(paths.front());
        // After automatic search every stage claims to be stage 0.
        const bool laterRank = name.pattern == NumberedName(path).pattern
                               && name.rank().value_or(0) / devices != NumberedName(path).rank().value_or(0) / devices;
        if (isMerged(other) || (stageOf(other) == 0 && !laterRank) || devices != usualDevices(own.content))
            continue;
        std::set<std::string_view> lacking;
        for (const LayoutRecord& record : other.layouts)
            lacking.insert(record.name);
        for (const LayoutRecord& record : own.content.layouts)
            lacking.erase(record.name);
        if (lacking.empty())
            continue;
        return findings.push_back(
            {.code = "stage-alone",
             .severity = Severity::Warning,
             .file = path.string(),
             .message = fmt::format(
                 "describes only one stage of a pipeline. {} is another stage, with {} that this file lacks",
                 shortPath(paths.front()), countText(std::ssize(lacking), "tensor")),
             .remedy =
                 "Open the folder with all stages' files, and give MindSpore the result of merge_pipeline_strategys."});
    }
}

} // namespace

bool mayHoldStrategy(const Path& run)
{
    const Listing listing = listFolder(run);
    const auto isOwnFolder = [](const Path& folder) {
        return nameContains(folder, "strateg") || nameContains(folder, "group") || rankOfFolder(folder);
    };
    const auto isOwnFile = [](const Path& file) {
        const std::string suffix = lowerCase(file.extension().string());
        return suffix == ".ckpt" || suffix == ".pb" || isMeantAsStrategy(file);
    };
    return std::ranges::any_of(listing.folders, isOwnFolder) || std::ranges::any_of(listing.files, isOwnFile)
           || findWeights(run) != run;
}

std::vector<ReadFile> readStrategyFiles(const OpenRequest& request, std::vector<Finding>& findings,
                                        const Progress& progress)
{
    StrategyReader reader;
    if (isFolder(request.path)) {
        readRun(request, reader, findings, progress);
    } else {
        reader.read(request.path, progress);
        lookForOtherStages(reader.files.front(), findings, progress);
    }
    if (reader.files.empty() && !findings.empty())
        throw InputError(findings.front());
    if (reader.files.empty())
        throw fileError(request.path, "strategy-not-found",
                        findWeights(request.path) ? "holds weights but no strategy file"
                                                  : "is a folder with no strategy file in it",
                        "Open the file that strategy_ckpt_save_file names, or the folder of those files. Pass a folder "
                        "of weights with --weights.");
    return std::move(reader.files);
}

} // namespace shardscope
