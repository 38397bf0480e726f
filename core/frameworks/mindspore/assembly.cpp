#include "core/frameworks/mindspore/assembly.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/file_names.h"
#include "core/layout/digits.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace shardscope {
namespace {

/// What one file says about one stage: by name, without prefixes or duplicates.
struct StagePart {
    const ReadFile* file = nullptr;
    std::vector<LayoutRecord> records;

    std::string fileName() const { return file->paths.front().filename().string(); }
};

/// 0 for an invalid mesh.
Index devicesOf(const MindSporeLayout& written)
{
    Index devices = 1;
    for (const Index size : written.devMatrix) {
        if (size < 1 || size > limits::devices / devices)
            return 0;
        devices *= size;
    }
    return devices;
}

/// The optimizer state of a manually split table has the table's uneven rows, although its entry does not list them.
/// JSON gives both a row count that depends on the rank that wrote the file.
void completeManualSplits(std::vector<LayoutRecord>& records)
{
    std::unordered_map<std::string_view, std::shared_ptr<const MindSporeLayout>> tables;
    for (const LayoutRecord& record : records) {
        if (record.entry->written && !record.entry->written->splitRows.empty())
            tables.emplace(record.name, record.entry->written);
    }
    if (tables.empty())
        return;
    for (LayoutRecord& record : records) {
        auto table = tables.find(record.name);
        if (table == tables.end())
            table = tables.find(std::string_view(record.name).substr(record.name.find('.') + 1));
        if (table == tables.end() || !record.entry->written)
            continue;
        MindSporeLayout completed = *record.entry->written;
        if (completed.splitRows.empty())
            completed.splitRows = table->second->splitRows;
        if (completed != *table->second)
            continue;
        LayoutEntry entry = *record.entry;
        entry.written = table->second;
        Total rows = 0;
        for (const Index block : completed.splitRows)
            rows += block;
        if (entry.shape && !entry.shape->empty())
            entry.shape->front() = static_cast<Index>(rows);
        record.listed = std::exchange(record.entry, std::make_shared<const LayoutEntry>(std::move(entry)));
    }
}

/// Of two files of one run, only the JSON has shapes.
void adoptShape(LayoutRecord& record, const LayoutEntry& other)
{
    if (record.entry->shape || !other.shape
        || other.written->tensorMap.size() != record.entry->written->tensorMap.size())
        return;
    LayoutEntry entry = *record.entry;
    entry.shape = other.shape;
    record.entry = std::make_shared<const LayoutEntry>(std::move(entry));
}

class Assembler {
public:
    Assembler(ShardedModel& model, MindSporeRun& run, const Progress& progress)
        : m_model(model)
        , m_run(run)
        , m_progress(progress)
    {
    }

    void run(std::vector<ReadFile>& files)
    {
        // Per-rank files come before a merged one that lies beside them, since it was made from them.
        std::ranges::stable_partition(files, [](const ReadFile& file) { return !isMerged(file.content); });
        std::ranges::stable_partition(
            files, [](const ReadFile& file) { return file.content.format != StrategyFormat::Metadata; });
        m_run.format = files.front().content.format;
        m_run.saveCounter = files.front().content.saveCounter;
        m_run.merged = m_run.format != StrategyFormat::Metadata && isMerged(files.front().content);
        m_model.stages.devicesEach = usualDevices(files.front().content);
        for (ReadFile& file : files) {
            // Metadata describes the same run in other terms, and is right about gradients where they are not.
            if (file.content.format == StrategyFormat::Metadata && m_run.format != StrategyFormat::Metadata)
                continue;
            m_progress.report("Comparing files", &file - files.data(), files.size());
            addFile(file);
        }
        m_model.stages.count = m_stages.rbegin()->first + 1;
        makeParameters();
        reportMissingStages(files);
        std::ranges::move(m_findings.take(), std::back_inserter(m_model.findings));
    }

private:
    void addFile(ReadFile& file)
    {
        const bool merged = isMerged(file.content);
        m_anyMerged = m_anyMerged || merged;
        const Index ownStage = merged ? 0 : stageOf(file);
        std::map<Index, StagePart> parts;
        for (LayoutRecord& record : m_progress.over("Finding stages", file.content.layouts)) {
            Index stage = record.entry->mesh ? record.entry->mesh->firstRank() / record.entry->mesh->size() : ownStage;
            if (const auto [prefix, name] = splitStagePrefix(record.name); prefix && !record.entry->mesh) {
                stage = *prefix;
                record.name = std::string(name);
            }
            if (stage < 0 || stage >= limits::devices / m_model.stages.devicesEach)
                throw fileError(
                    file.paths.front(), "limit-exceeded",
                    fmt::format("names stage {}, and each stage has {}. That is past the highest rank allowed, {}",
                                stage, countText(m_model.stages.devicesEach, "device"), limits::devices - 1));
            parts[stage].records.push_back(std::move(record));
        }
        file.content.layouts = std::vector<LayoutRecord>();
        std::set<Index> newStages;
        for (auto& [stage, part] : parts) {
            part.file = &file;
            dropDuplicates(part);
            completeManualSplits(part.records);
            if (const auto first = m_stages.find(stage); first != m_stages.end()) {
                compare(stage, first->second, part);
            } else {
                m_stages[stage] = std::move(part);
                newStages.insert(stage);
            }
        }
        if (m_run.operators.empty())
            m_run.operators.reserve(file.content.operators.size());
        for (OperatorStrategy& op : file.content.operators) {
            op.stage = merged ? op.stage : ownStage;
            if (newStages.contains(op.stage) || newStages.size() == parts.size())
                m_run.operators.push_back(std::move(op));
        }
        file.content.operators = std::vector<OperatorStrategy>();
        if (merged && parts.size() < m_stages.size())
            m_findings.add({.code = "stage-missing",
                            .file = file.paths.front().string(),
                            .message = fmt::format("is merged from {}, but the files beside it have {}",
                                                   countText(std::ssize(parts), "stage"), m_stages.size()),
                            .remedy = "Run merge_pipeline_strategys again, on a folder with a file of every stage."});
    }

    /// The stage of the first operator, unless automatic search left that at 0 in a file of other parameters.
    Index stageOf(const ReadFile& file)
    {
        const Index recorded = file.content.operators.empty() ? 0 : file.content.operators.front().stage;
        const Path& path = file.paths.front();
        const Rank rank = rankInName(path).value_or(rankOfFolder(path.parent_path()).value_or(0));
        const Index byRank = rank / usualDevices(file.content);
        const auto first = m_stages.find(0);
        if (recorded != 0 || first == m_stages.end() || usualDevices(file.content) != m_model.stages.devicesEach)
            return recorded;
        const std::vector<LayoutRecord>& known = first->second.records;
        const auto shared = std::ranges::count_if(file.content.layouts, [&](const LayoutRecord& record) {
            return std::ranges::binary_search(known, record.name, naturalLess, &LayoutRecord::name);
        });
        if (byRank == 0 || shared == std::ssize(file.content.layouts))
            return 0;
        m_findings.add({.code = "stage-unrecorded",
                        .severity = Severity::Warning,
                        .file = m_model.path.string(),
                        .message = "files with different tensors all claim stage 0, as they do after automatic "
                                   "strategy search. Shardscope takes their stages from the ranks in the file names",
                        .remedy = "merge_pipeline_strategys would keep only one of these files, with no warning. "
                                  "Convert stage by stage, or put the stage in front of each tensor's name yourself."});
        return byRank;
    }

    void dropDuplicates(StagePart& part)
    {
        std::vector<LayoutRecord>& records = part.records;
        sortByName(records, m_progress);
        std::size_t kept = 0;
        for (LayoutRecord& record : records) {
            if (kept > 0 && records[kept - 1].name == record.name) {
                const bool alike = agree(*records[--kept].entry, *record.entry);
                m_findings.add(
                    {.code = "name-duplicate",
                     .severity = alike ? Severity::Warning : Severity::Error,
                     .file = part.file->paths.front().string(),
                     .message = alike ? "a tensor is listed twice in one stage, with the same layout"
                                      : "a tensor is listed twice in one stage, with different layouts. MindSpore "
                                        "takes the last one with no warning, and Shardscope shows that one",
                     .remedy = "Give every tensor a name of its own, and compile again."},
                    record.name);
            }
            std::swap(records[kept++], record);
        }
        records.resize(kept);
    }

    /// One run has one mesh in protobuf and another in JSON, and JSON may flatten, so only owners count.
    bool agree(const LayoutEntry& left, const LayoutEntry& right)
    {
        if (!left.written || !right.written)
            return left.written == right.written;
        if (left.shape && right.shape && left.shape != right.shape)
            return false;
        if (*left.written == *right.written)
            return true;
        Parameter ours{.tensor = {.shape = left.shape}, .stages = {m_resolver.resolveEntry(left.written, 0, 0)}};
        Parameter theirs{.tensor = {.shape = right.shape}, .stages = {m_resolver.resolveEntry(right.written, 0, 0)}};
        const auto tensorRank = std::min(std::ssize(left.written->tensorMap), std::ssize(right.written->tensorMap));
        return m_resolver.regroup(ours, tensorRank) && m_resolver.regroup(theirs, tensorRank)
               && sameOwners(*ours.stages[0].layout, *theirs.stages[0].layout);
    }

    void compare(Index stage, StagePart& first, const StagePart& other)
    {
        Finding finding{.code = "ranks-disagree", .file = other.file->paths.front().string()};
        auto ours = first.records.begin();
        for (const LayoutRecord& record : m_progress.over("Comparing files", other.records)) {
            for (; ours != first.records.end() && naturalLess(ours->name, record.name); ++ours)
                finding.parameters.push_back(ours->name);
            const bool both = ours != first.records.end() && ours->name == record.name;
            if (!both || !agree(*ours->entry, *record.entry))
                finding.parameters.push_back(record.name);
            else
                adoptShape(*ours, *record.entry);
            ours += both ? 1 : 0;
        }
        for (; ours != first.records.end(); ++ours)
            finding.parameters.push_back(ours->name);
        if (finding.parameters.empty())
            return;
        const Index others = std::ssize(other.file->paths) - 1;
        finding.message =
            fmt::format("{}differs from {} in {} of stage {}. Shardscope shows that other file. MindSpore's merge "
                        "takes whichever file it meets first",
                        others > 0 ? fmt::format("together with {}, this file ", countText(others, "other file")) : "",
                        first.fileName(), countText(std::ssize(finding.parameters), "entry", "entries"), stage);
        finding.remedy = "All ranks of a stage write the same layouts. So these files are from different runs or "
                         "compiles, or one is cut short. Keep each run's files in a folder of their own.";
        // A folder of unrelated files would otherwise name every parameter for every file.
        if (++m_disagreements <= 16)
            m_findings.add(finding);
    }

    void makeParameters()
    {
        struct Placed {
            std::string_view name;
            LayoutRecord* record;
            Index stage;
        };
        std::vector<Placed> all;
        for (auto& [stage, part] : m_stages) {
            for (LayoutRecord& record : part.records)
                all.push_back({record.name, &record, stage});
        }
        checkEntryCount(all.size());
        if (m_stages.size() > 1)
            sortByName(all, m_progress);
        m_model.parameters.reserve(all.size());
        std::set<StageList> lists;
        for (auto placed = all.begin(); placed != all.end();) {
            m_progress.step("Resolving layouts", m_model.parameters.size(), placed - all.begin(), all.size());
            const auto end =
                std::find_if(placed, all.end(), [&](const Placed& next) { return next.name != placed->name; });
            const LayoutEntry& first = *placed->record->entry;
            Parameter parameter{.name = std::move(placed->record->name), .tensor = {.dtype = first.dtype}};
            std::vector<StageLayout>& entries = parameter.stages.edit();
            entries.reserve(end - placed);
            for (; placed != end; ++placed) {
                const LayoutRecord& record = *placed->record;
                entries.push_back(resolveRecord(*record.entry, placed->stage));
                entries.back().listed = record.listed ? record.listed : record.entry;
            }
            if (first.shape) {
                m_resolver.setRecordedShape(parameter, *first.shape);
                m_model.tensorSource = m_run.format == StrategyFormat::Metadata ? "shapes and types from the metadata"
                                                                                : "shapes from the strategy";
            }
            reportErrors(parameter);
            parameter.stages = *lists.insert(parameter.stages).first;
            m_model.parameters.push_back(std::move(parameter));
        }
    }

    StageLayout resolveRecord(const LayoutEntry& record, Index stage)
    {
        if (!record.written)
            return {.stage = stage, .error = record.error};
        const Index usual = m_model.stages.devicesEach;
        StageLayout entry = m_resolver.resolveEntry(record.written, stage, stage * usual, record.mesh);
        if (entry.layout && entry.layout->mesh().size() != usual) {
            entry.error = std::make_shared<const Finding>(
                Finding{.code = "device-count-mixed",
                        .message = fmt::format("device matrix {} has {}, but the other entries have {}",
                                               listText(record.written->devMatrix),
                                               countText(entry.layout->mesh().size(), "device"), usual),
                        .remedy = "Every device matrix of a job must cover one whole stage. MindSpore would convert "
                                  "each entry on its own matrix, with no warning. Take all entries from one compile."});
            entry.layout = nullptr;
        }
        return entry;
    }

    void reportErrors(Parameter& parameter)
    {
        for (StageLayout& entry : parameter.stages.edit()) {
            if (!entry.error)
                continue;
            Finding finding = *entry.error;
            finding.file = m_stages[entry.stage].file->paths.front().string();
            addRemedy(finding);
            m_findings.add(finding, parameter.name);
            auto& shared = m_errors[{finding.file, finding.message}];
            if (!shared)
                shared = std::make_shared<const Finding>(std::move(finding));
            entry.error = shared;
        }
    }

    void reportMissingStages(const std::vector<ReadFile>& files)
    {
        std::vector<Index> missing;
        for (Index stage = 0; stage < m_model.stages.count; ++stage) {
            if (!m_stages.contains(stage))
                missing.push_back(stage);
        }
        if (missing.empty())
            return;
        const bool alone = m_stages.size() == 1 && m_model.path == files.front().paths.front() && !m_anyMerged;
        if (alone)
            m_findings.add({.code = "stage-alone",
                            .severity = Severity::Warning,
                            .file = m_model.path.string(),
                            .message = fmt::format("describes only stage {} of a pipeline. MindSpore's converters "
                                                   "would treat that stage as the whole model",
                                                   m_stages.begin()->first),
                            .remedy = "Open the folder with all stages' files, and give MindSpore the result of "
                                      "merge_pipeline_strategys."});
        else
            m_findings.add({.code = "stage-missing",
                            .file = m_model.path.string(),
                            .message = fmt::format("has stage {}, but lacks {} {}", m_model.stages.count - 1,
                                                   missing.size() == 1 ? "stage" : "stages", ranksText(missing)),
                            .remedy = fmt::format("Collect a strategy file from every stage, such as rank {}'s, and "
                                                  "merge again.",
                                                  m_model.stages.firstRank(missing[0]))});
    }

    ShardedModel& m_model;
    MindSporeRun& m_run;
    const Progress& m_progress;
    std::map<Index, StagePart> m_stages;
    EntryResolver m_resolver;
    FindingList m_findings;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const Finding>> m_errors;
    Index m_disagreements = 0;
    bool m_anyMerged = false;
};

} // namespace

Index usualDevices(const StrategyFile& file)
{
    std::map<Index, Index> votes;
    Index usual = 0;
    for (const LayoutRecord& record : file.layouts) {
        const Index devices = record.entry->written ? devicesOf(*record.entry->written) : 0;
        if (devices > 0 && ++votes[devices] > votes[usual])
            usual = devices;
    }
    return std::max<Index>(usual, 1);
}

bool isMerged(const StrategyFile& file)
{
    return file.format == StrategyFormat::Metadata || std::ranges::any_of(file.layouts, [](const LayoutRecord& record) {
               return splitStagePrefix(record.name).first.has_value();
           });
}

void assembleLayouts(ShardedModel& model, MindSporeRun& run, std::vector<ReadFile> files, const Progress& progress)
{
    Assembler(model, run, progress).run(files);
    model.marksOptimizerCuts = run.format != StrategyFormat::Metadata;
    assignRoles(model);
}

} // namespace shardscope
