#include "core/frameworks/mindspore/rank_files.h"

#include "core/frameworks/completeness.h"
#include "core/layout/sharding.h"
#include "core/model/names.h"
#include "core/model/saved_values.h"

#include "core/base/text.h"
#include "core/frameworks/mindspore/file_names.h"
#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace shardscope {

std::span<const WeightFile> FileGroup::within(Range ranks) const
{
    return {std::ranges::lower_bound(files, ranks.begin, {}, &WeightFile::rank),
            std::ranges::lower_bound(files, ranks.end, {}, &WeightFile::rank)};
}

RankFiles::RankFiles(const Path& weights, const TrainingStep& asked, const Progress& progress,
                     std::string_view stripPrefix)
    : choice(chooseFiles(weights, asked, progress))
    , findings(choice.findings)
{
    path = choice.path;
    perRank = choice.perRank;
    unread = choice.unread;
    index = choice.index ? choice.index->path : Path();
    step = choice.step;
    steps = choice.steps;
    error = choice.error;
    if (choice.index && !stripPrefix.empty()) {
        for (const auto& [name, file] : std::exchange(choice.index->tensors, {}))
            choice.index->tensors.emplace(strippedName(name, stripPrefix), file);
    }
    const FilesByRank& byRank = choice.files;
    WeightReader reader;
    const std::size_t earlierFindings = findings.size();
    for (const auto& [rank, paths] : byRank) {
        progress.report("Reading weight headers", ranks.size() + unreadableRanks.size(), byRank.size());
        const std::size_t before = weightFiles.size();
        for (const Path& file : paths) {
            try {
                weightFiles.emplace_back(reader.read(file)).rank = rank;
            } catch (const InputError& failure) {
                addUnreadable(file, failure.finding);
            }
        }
        // A rank's save counts only if it is complete. Whole tensors in other files stay usable.
        const bool usable = !perRank || weightFiles.size() - before == paths.size();
        weightFiles.resize(usable ? weightFiles.size() : before);
        (usable ? ranks : unreadableRanks).push_back(rank);
    }
    if (weightFiles.empty())
        throw InputError(findings[earlierFindings]);
    indexFiles(stripPrefix);
    std::ranges::move(takeRecord(*this), std::back_inserter(findings));
    if (auto missing = choice.numbered && !record ? missingNumberedFiles(path, choice.files.at(0)) : std::nullopt)
        findings.push_back(std::move(*missing));
    m_deduplicated =
        (choice.index && choice.index->deduplicated)
        || std::ranges::all_of(weightFiles, [](const WeightFile& file) { return file.header->deduplicated; });
    FindingList found;
    checkCopies(found, progress);
    checkNameMap(found);
    std::ranges::move(found.take(), std::back_inserter(findings));
}

void RankFiles::addUnreadable(const Path& file, Finding finding)
{
    unreadable.push_back(file);
    if (choice.index) {
        const std::string own = file.filename().string();
        for (const auto& [name, holder] : choice.index->tensors) {
            if (holder == own)
                finding.parameters.push_back(name);
        }
    }
    findings.push_back(std::move(finding));
}

void RankFiles::checkCopies(FindingList& found, const Progress& progress)
{
    if (weightFiles.size() == ranks.size())
        return;
    // Samples of some copies are enough to open the files. Extracting and verifying compare all their bytes.
    Index samplesLeft = 20'000;
    for (const std::string& name : progress.over("Looking for copies", names)) {
        const std::vector<FileRecord> records = allRecordsOf(name, allRanks);
        for (std::size_t at = 1; at < records.size(); ++at) {
            const std::span pair = std::span(records).subspan(at - 1, 2);
            const Rank rank = pair[0].file->rank;
            if (pair[1].file->rank != rank)
                continue;
            m_hasCopies = true;
            const bool differ = pair[0].tensor->type() != pair[1].tensor->type()
                                || pair[0].tensor->shape() != pair[1].tensor->shape()
                                || (samplesLeft-- > 0 && compareSamples(pair) == Likeness::Different);
            // The files of one save may all have the counters.
            if (!differ && checkedProduct(pair[0].tensor->shape()) == 1)
                continue;
            std::vector<std::string> holders;
            for (const FileRecord& record : allRecordsOf(name, {rank, rank + 1}))
                holders.push_back(record.file->path.lexically_relative(path).string());
            found.addAlike({.code = "tensor-duplicate",
                            .severity = differ ? Severity::Error : Severity::Warning,
                            .file = path.string(),
                            .message = fmt::format("has {} copies of the same tensors in {}",
                                                   differ ? "different" : "several", someOf(holders)),
                            .remedy = perRank ? "Keep one save in each rank's folder, or choose a step with --step."
                                              : "If these files are from different ranks, move each into a folder "
                                                "rank_N. Otherwise name one file."},
                           name);
            if (differ)
                break;
        }
    }
}

void RankFiles::checkNameMap(FindingList& found)
{
    if (!choice.index || perRank)
        return;
    Finding finding{.code = "index-wrong",
                    .file = choice.index->path.string(),
                    .message = "lists tensors that are not in the file that it names",
                    .remedy = "The index and the files are from different conversions. Convert again."};
    const auto isIn = [&](std::string_view name, const std::string& file) {
        return std::ranges::any_of(allRecordsOf(name, allRanks),
                                   [&](const FileRecord& record) { return record.file->path.filename() == file; });
    };
    const auto listed = std::exchange(choice.index->tensors, {});
    for (const auto& [name, file] : listed) {
        if (!isIn(name, file) && std::ranges::count(unreadable, path / file) == 0)
            found.add(finding, name);
    }
    finding.severity = Severity::Warning;
    finding.message = "does not list tensors that its files hold. MindSpore's loader skips them, with no warning";
    for (const std::string& name : names) {
        if (listed.contains(name))
            continue;
        m_leftOver.insert(name);
        if (!isIn(name, "hyper_param.safetensors"))
            found.add(finding, name);
    }
}

void RankFiles::indexFiles(std::string_view stripPrefix)
{
    std::map<const WeightHeader*, std::size_t> order;
    for (const WeightFile& file : weightFiles)
        order.try_emplace(file.header.get(), order.size());
    std::ranges::stable_sort(weightFiles, {}, [&](const WeightFile& file) { return order[file.header.get()]; });
    std::map<std::string, std::vector<FileGroup>> byName;
    for (auto first = weightFiles.begin(); first != weightFiles.end();) {
        const auto end = std::find_if(first, weightFiles.end(),
                                      [&](const WeightFile& file) { return file.header != first->header; });
        for (const TensorRecord& tensor : first->header->tensors) {
            const std::string name = strippedName(tensor.name, stripPrefix);
            std::vector<FileGroup>& groups = byName[name];
            if (!groups.empty() && groups.front().tensor->name != tensor.name)
                throw sameNameError(name);
            groups.push_back({&tensor, {first, end}});
        }
        first = end;
    }
    for (const WeightFile& file : weightFiles) {
        files.push_back(file.path);
        stamps.emplace(file.path, file.stamp);
    }
    names.reserve(byName.size());
    m_tensors.reserve(byName.size());
    while (!byName.empty()) {
        auto node = byName.extract(byName.begin());
        names.push_back(std::move(node.key()));
        m_tensors.push_back({std::move(node.mapped())});
    }
}

void RankFiles::placeBy(const ShardedModel& model)
{
    m_stages = model.stages;
    std::map<std::pair<const Layout*, std::optional<Shape>>, std::shared_ptr<const Parameter>> latest;
    for (std::size_t at = 0; at < names.size(); ++at) {
        const Parameter* listed = model.find(names[at]);
        if (!listed)
            continue;
        Parameter parameter = *listed;
        parameter.name = std::string();
        auto& alike = latest[{parameter.stages.front().layout.get(), parameter.tensor.shape}];
        if (!alike || *alike != parameter)
            alike = std::make_shared<const Parameter>(std::move(parameter));
        m_tensors[at].parameter = alike;
    }
}

const RankFiles::Tensor* RankFiles::findTensor(std::string_view name) const
{
    const auto found = std::ranges::lower_bound(names, name);
    return found != names.end() && *found == name ? &m_tensors[found - names.begin()] : nullptr;
}

std::span<const FileGroup> RankFiles::groupsOf(std::string_view name) const
{
    const Tensor* tensor = findTensor(name);
    return tensor ? tensor->groups : std::span<const FileGroup>();
}

std::vector<FileRecord> RankFiles::allRecordsOf(std::string_view name, Range holders) const
{
    std::vector<FileRecord> records;
    for (const FileGroup& group : groupsOf(name)) {
        for (const WeightFile& file : group.within(holders))
            records.push_back({&file, group.tensor});
    }
    std::ranges::stable_sort(records, {}, &FileRecord::rank);
    return records;
}

std::vector<FileRecord> RankFiles::recordsOf(std::string_view name, Range holders) const
{
    std::vector<FileRecord> records = allRecordsOf(name, holders);
    records.erase(std::ranges::unique(records, {}, &FileRecord::rank).begin(), records.end());
    return records;
}

Index RankFiles::holderCount(std::string_view name, Range holders) const
{
    if (m_hasCopies)
        return std::ssize(recordsOf(name, holders));
    Index count = 0;
    for (const FileGroup& group : groupsOf(name))
        count += std::ssize(group.within(holders));
    return count;
}

StoredSlice RankFiles::sliceOf(const FileRecord& record, Region region) const
{
    return {.region = std::move(region),
            .file = &files[record.file - weightFiles.data()],
            .rank = perRank ? std::optional(record.file->rank) : std::nullopt,
            .extents = {record.tensor->extents.begin(), record.tensor->extents.end()}};
}

StoredTensor RankFiles::locate(std::string_view name) const
{
    std::optional<Parameter> parameter;
    if (const auto& alike = findTensor(name)->parameter)
        parameter.emplace(*alike).name = name;
    const std::vector<FileRecord> records = allRecordsOf(name, allRanks);
    const TensorRecord& first = *records.front().tensor;
    StoredTensor tensor{.checkpoint = this, .name = std::string(name), .dtype = first.type(), .shape = first.shape()};
    if (parameter) {
        requireStored(*parameter, *this);
        tensor.shape = *parameter->tensor.shape;
    } else {
        // A tensor without a layout counts as whole if its ranks agree.
        const bool alike = std::ranges::all_of(records, [&](const FileRecord& record) {
            return record.tensor->shape() == tensor.shape && record.tensor->type() == tensor.dtype;
        });
        if (!alike || (checkedProduct(tensor.shape) > 1 && compareSamples(records) == Likeness::Different))
            throw tensorError(
                name, "weight-unlisted",
                "the ranks hold different values of a tensor that has no layout, so it cannot be put together",
                "Save the strategy with only_trainable_params=False, so that it lists frozen weights.");
    }
    if (parameter && perRank) {
        for (const StageLayout& entry : parameter->stages)
            addStage(tensor, *parameter, entry);
        for (const FileRecord& record : records) {
            if (!parameter->inStage(m_stages.stageOf(record.rank())))
                tensor.strayRanks.push_back(record.rank());
        }
        return tensor;
    }
    for (const FileRecord& record : records)
        (tensor.slices.empty() ? tensor.slices : tensor.replicas).push_back(sliceOf(record, wholeRegion(tensor.shape)));
    if (perRank && !m_deduplicated)
        addLostReplicas(tensor, records);
    return tensor;
}

/// A tensor without a layout belongs on every rank of each stage that has it.
void RankFiles::addLostReplicas(StoredTensor& tensor, std::span<const FileRecord> records) const
{
    std::set<Index> stages;
    for (const FileRecord& record : records)
        stages.insert(m_stages.stageOf(record.rank()));
    for (const Index stage : stages) {
        for (Rank rank = m_stages.firstRank(stage); stage < m_stages.count && rank < m_stages.firstRank(stage + 1);
             ++rank) {
            if (!std::ranges::binary_search(records, rank, {}, &FileRecord::rank))
                tensor.replicas.push_back({.region = wholeRegion(tensor.shape), .rank = rank});
        }
    }
}

/// The slices come from the lowest stage that has files, and each from the lowest rank that saved it.
void RankFiles::addStage(StoredTensor& tensor, const Parameter& parameter, const StageLayout& entry) const
{
    const Range holders = m_stages.ranksOf(entry.stage);
    const std::vector<FileRecord> records = allRecordsOf(parameter.name, holders);
    const Layout whole(entry.layout->mesh(), std::vector<Cuts>(tensor.shape.size()));
    const Sharding sharding(parameter.storage == Storage::Whole ? whole : *entry.layout, tensor.shape);
    const bool givesSlices = !records.empty() && tensor.slices.empty();
    if (givesSlices)
        tensor.dtype = records.front().tensor->type();
    std::vector<bool> taken(sharding.layout().sliceCount());
    const auto add = [&](Rank rank, const FileRecord* record) {
        const Position position = sharding.mesh().positionOf(rank).value_or(0);
        const Index slice = sharding.layout().sliceAt(position);
        // With remove_redundancy a stage saves each slice once. An index may leave a slice to another stage.
        const bool leftOut = m_deduplicated && (taken[slice] || (choice.index && !givesSlices));
        if (record || !leftOut)
            (givesSlices && !taken[slice] ? tensor.slices : tensor.replicas)
                .push_back(record ? sliceOf(*record, sharding.regionAt(position))
                                  : StoredSlice{.region = sharding.regionAt(position), .rank = rank});
        taken[slice] = true;
    };
    std::vector<bool> saved(holders.length());
    for (const FileRecord& record : records) {
        add(record.rank(), &record);
        saved[record.rank() - holders.begin] = true;
    }
    for (Rank rank = holders.begin; rank < holders.end; ++rank) {
        if (!saved[rank - holders.begin])
            add(rank, nullptr);
    }
}

StoredSlice RankFiles::firstSlice(std::string_view name) const
{
    const FileRecord first = recordsOf(name).front();
    return sliceOf(first, wholeRegion(first.tensor->shape()));
}

Survey RankFiles::survey(std::string_view name) const
{
    try {
        return Checkpoint::survey(name);
    } catch (const InputError&) {
        Survey found{.listed = {this, std::string(name)}, .isPlaced = false};
        for (const FileRecord& record : allRecordsOf(name, allRanks)) {
            found.listed.dtype = record.tensor->type();
            found.listed.slices.push_back(sliceOf(record, wholeRegion(record.tensor->shape())));
        }
        return found;
    }
}

bool RankFiles::savesEveryReplica() const
{
    if (!perRank)
        return true;
    // Not every file that was saved with remove_redundancy says so.
    return !m_deduplicated && std::ranges::all_of(names, [&](const std::string& name) {
        const Parameter* parameter = findTensor(name)->parameter.get();
        const Range holders = parameter ? m_stages.ranksOf(parameter->stages.front().stage) : Range();
        const Index saved = holderCount(name, holders);
        return saved == 0
               || saved
                      >= std::ranges::lower_bound(ranks, holders.end) - std::ranges::lower_bound(ranks, holders.begin);
    });
}

LostSlices RankFiles::lostSlices(std::string_view name) const
{
    const Parameter* parameter = findTensor(name)->parameter.get();
    if (!perRank || !parameter || (parameter->storage != Storage::Slices && parameter->storage != Storage::Unsharded))
        return {};
    for (const StageLayout& entry : parameter->stages) {
        const Range holders = m_stages.ranksOf(entry.stage);
        if (const Index count = holderCount(name, holders); count == 0 || count >= holders.length())
            continue;
        const Layout& layout = *entry.layout;
        std::vector<bool> held(layout.sliceCount());
        for (const FileRecord& record : recordsOf(name, holders))
            held[layout.sliceAt(*layout.mesh().positionOf(record.file->rank))] = true;
        if (const auto lost = std::ranges::find(held, false); lost != held.end()) {
            const Position holder = layout.firstHolder(lost - held.begin());
            return {std::ranges::count(held, false),
                    {.region = Sharding(layout, *parameter->tensor.shape).regionAt(holder),
                     .rank = layout.mesh().rankAt(holder)}};
        }
    }
    return {};
}

std::optional<Checksum> RankFiles::checksumOf(std::size_t file, const std::function<void(double)>& report) const
{
    const WeightFile& weights = weightFiles[file];
    if (!weights.crc)
        return std::nullopt;
    const bool unified = !perRank && (choice.index || NumberedName(weights.path).pattern == "part#");
    return Checksum{*weights.crc, computeCrc(weights, report),
                    unified ? "unified_safetensors copies the checksum of a source rank's file into its output" : ""};
}

std::string sampleOf(const FileRecord& record)
{
    constexpr Index window = 4096;
    const InputFile file(record.file->path);
    const Index bytes = lengthOf(record.tensor->extents);
    const Index width = record.tensor->type().bytes;
    const Index length = std::min(window, bytes);
    std::string sampled(3 * length, '\0');
    for (Index part = 0; part < 3; ++part)
        readExtents(file, record.tensor->extents, (bytes - length) / width * part / 2 * width,
                    std::span(sampled).subspan(part * length, length));
    return sampled;
}

bool isConstant(std::string_view sample, const FileRecord& record)
{
    const std::size_t width = std::min<std::size_t>(record.tensor->type().bytes, sample.size());
    return sample.substr(width) == sample.substr(0, sample.size() - width);
}

Likeness compareSamples(std::span<const FileRecord> records)
{
    const std::string first = sampleOf(records.front());
    // Comparing the first record with the last, and with those at powers of two, crosses every mesh axis.
    for (std::size_t step = 1; step < 2 * records.size() - 1; step *= 2) {
        const FileRecord& other = records[std::min(step, records.size() - 1)];
        if (other.tensor->shape() != records.front().tensor->shape() || sampleOf(other) != first)
            return Likeness::Different;
    }
    return isConstant(first, records.front()) ? Likeness::Constant : Likeness::Same;
}

} // namespace shardscope
