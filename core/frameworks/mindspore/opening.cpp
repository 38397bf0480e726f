#include "core/base/folders.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/assembly.h"
#include "core/frameworks/mindspore/file_choice.h"
#include "core/frameworks/mindspore/file_names.h"

#include <fmt/format.h>

#include <algorithm>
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

/// A folder may hold anything beside its strategy files. Only a file that is named like one must be readable.
void readFolder(const Path& folder, StrategyReader& reader, ShardedModel& model, const Progress& progress)
{
    const std::vector<Path> paths = listFolder(folder).files;
    for (const Path& path : paths) {
        progress.report("Reading strategy files", &path - paths.data(), paths.size());
        const std::string suffix = lowerCase(path.extension().string());
        const bool namedLikeOne = (suffix == ".ckpt" || suffix == ".json" || suffix == ".pb");
        try {
            reader.read(path, paths.size() == 1 ? progress : Progress{.stop = progress.stop});
        } catch (const InputError& error) {
            const bool otherKind = error.finding.code == "file-wrong-kind" || error.finding.code == "file-encrypted";
            if (namedLikeOne && (!otherKind || lowerCase(path.stem().string()).find("strategy") != std::string::npos))
                model.findings.push_back(error.finding);
        }
    }
}

/// A run's output has its strategy files at the top, or in folders named for them, or in one folder per rank, or as
/// the metadata beside its weights.
void readRun(const Path& folder, StrategyReader& reader, ShardedModel& model, const Progress& progress)
{
    const auto hasLayouts = [&] {
        return std::ranges::any_of(reader.files, [](const ReadFile& file) { return !file.content.layouts.empty(); });
    };
    const auto named = [](const Path& path, std::string_view word) {
        return lowerCase(path.filename().string()).find(word) != std::string::npos;
    };
    readFolder(folder, reader, model, progress);
    const std::vector<Path> folders = listFolder(folder).folders;
    // Of several, such as strategy and strategy_json, the first is the run's own.
    if (const auto own = std::ranges::find_if(folders, [&](const Path& path) { return named(path, "strateg"); });
        own != folders.end())
        readFolder(*own, reader, model, progress);
    const bool found = hasLayouts();
    for (const Path& path : folders) {
        if (named(path, "group") || (!found && rankOfFolder(path)))
            readFolder(path, reader, model, progress);
    }
    if (const auto weights = hasLayouts() ? std::nullopt : findWeights(folder); weights && *weights != folder)
        readFolder(*weights, reader, model, progress);
}

/// A file without layouts says little about the job's size: this is the least that fits what it lists.
void takeSizeFromListings(ShardedModel& model, const MindSporeRun& run)
{
    model.devicesKnown = false;
    const auto atLeast = [&](std::span<const Index> factors) {
        Index devices = 1;
        for (const Index factor : factors)
            devices = std::min(devices * std::clamp<Index>(factor, 1, limits::devices), limits::devices);
        model.stages.devicesEach = std::max(model.stages.devicesEach, devices);
    };
    for (const OperatorStrategy& op : run.operators) {
        std::ranges::for_each(op.strategy, atLeast);
        for (const OperatorLayout& layout : op.layouts) {
            const std::span sizes(layout.written.devMatrix);
            atLeast(layout.interleaved && !sizes.empty() ? sizes.first(sizes.size() - 1) : sizes);
        }
        model.stages.count = std::max(model.stages.count, std::clamp<Index>(op.stage, 0, limits::devices - 1) + 1);
    }
    for (const RankGroup& group : run.groups) {
        for (const Rank rank : group.ranks)
            atLeast(std::array{std::min(rank, limits::devices) + 1});
    }
}

void addRemarks(MindSporeRun& run, const std::vector<ReadFile>& files)
{
    const auto remark = [&](const auto& applies, Finding finding) {
        const auto file = std::ranges::find_if(files, applies, &ReadFile::content);
        if (file == files.end())
            return;
        finding.file = file->paths.front().string();
        run.remarks.push_back(std::move(finding));
    };
    remark([](const StrategyFile& file) { return file.lacksOptimizerFields; },
           {.code = "strategy-old",
            .severity = Severity::Warning,
            .message = "lacks the optimizer fields, as files of MindSpore 1.2.0 and earlier do. The converters can "
                       "read this file, but the compiler of later versions cannot",
            .remedy = "Compile again before you pass the file to strategy_ckpt_load_file."});
    remark([](const StrategyFile& file) { return file.saveCounter > 2; },
           {.code = "strategy-overwritten",
            .severity = Severity::Note,
            .message = "has a save counter above 2. Either the job loaded an earlier strategy, or a later compile "
                       "overwrote the file, for example for evaluation",
            .remedy = "Make sure that the file describes the graph that saved the weights."});
    const bool oneFolder = std::ranges::all_of(files, [&](const ReadFile& file) {
        return file.paths.front().parent_path() == files.front().paths.front().parent_path();
    });
    remark(
        [&](const StrategyFile& file) { return oneFolder && file.format != files.front().content.format; },
        {.code = "formats-mixed",
         .severity = Severity::Warning,
         .message = "has a different format from the files beside it. merge_pipeline_strategys refuses such a folder",
         .remedy = "Keep protobuf and JSON files in separate folders."});
    for (const ReadFile& file : files) {
        const bool json = file.content.format == StrategyFormat::Json;
        if (file.content.format != StrategyFormat::Metadata && json != (file.paths.front().extension() == ".json"))
            run.remarks.push_back(
                {.code = "suffix-wrong",
                 .severity = Severity::Warning,
                 .file = file.paths.front().string(),
                 .message = fmt::format(
                     "is {}, but its suffix says otherwise. MindSpore trusts the suffix, and fails to read the file",
                     json ? "JSON" : "protobuf"),
                 .remedy = fmt::format("Rename it to end in {}.", json ? ".json" : ".ckpt")});
    }
}

void assemble(ShardedModel& model, std::vector<ReadFile> files, const Progress& progress)
{
    MindSporeRun run{.format = files.front().content.format};
    std::vector<ReadFile> withLayouts;
    std::vector<OperatorStrategy> graphOperators;
    std::set<RankGroup> groups;
    for (ReadFile& file : files) {
        model.files.insert(model.files.end(), file.paths.begin(), file.paths.end());
        for (Finding& finding : file.content.findings) {
            finding.file = file.paths.front().string();
            addRemedy(finding);
            model.findings.push_back(std::move(finding));
        }
        groups.insert(file.content.groups.begin(), file.content.groups.end());
        if (!file.content.layouts.empty())
            withLayouts.push_back(std::move(file));
        else if (file.content.format == StrategyFormat::Protobuf)
            model.findings.push_back(
                fileError(
                    file.paths.front(), "strategy-empty", "lists operators but no layouts",
                    "The file is cut short, or is from MindSpore 0.6 or earlier. Copy it again, or compile again.")
                    .finding);
        else
            std::ranges::move(file.content.operators, std::back_inserter(graphOperators));
    }
    run.groups.assign(groups.begin(), groups.end());
    std::ranges::sort(run.groups, {}, [](const RankGroup& group) { return std::tie(group.standIns, group.ranks); });
    if (!withLayouts.empty()) {
        addRemarks(run, withLayouts);
        assembleLayouts(model, run, std::move(withLayouts), progress);
    } else if (graphOperators.empty() && groups.empty()) {
        throw InputError(model.findings.back());
    }
    std::ranges::move(graphOperators, std::back_inserter(run.operators));
    sortByName(run.operators, progress);
    if (!std::ranges::is_sorted(run.operators, {}, &OperatorStrategy::stage))
        std::ranges::stable_sort(run.operators, {}, &OperatorStrategy::stage);
    if (model.parameters.empty())
        takeSizeFromListings(model, run);
    model.mindspore = std::make_shared<const MindSporeRun>(std::move(run));
}

} // namespace

ShardedModel openMindSporeRun(const OpenRequest& request, const Progress& progress)
{
    const auto& [path, weights] = request;
    ShardedModel model{.path = path};
    StrategyReader reader;
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
        readRun(path, reader, model, progress);
    else
        reader.read(path, progress);
    if (reader.files.empty() && !model.findings.empty())
        throw InputError(model.findings.front());
    if (reader.files.empty())
        throw fileError(path, "strategy-not-found",
                        findWeights(path) ? "holds weights but no strategy file"
                                          : "is a folder with no strategy file in it",
                        "Open the file that strategy_ckpt_save_file names, or the folder of those files. Pass a folder "
                        "of weights with --weights.");
    assemble(model, std::move(reader.files), progress);
    if (weights) {
        attachRankFiles(model, *weights, progress);
    } else if (const auto found = model.parameters.empty() ? std::nullopt : findWeights(path)) {
        try {
            attachRankFiles(model, *found, progress);
        } catch (const InputError& error) {
            model.findings.push_back(error.finding);
        }
    }
    return model;
}

} // namespace shardscope
