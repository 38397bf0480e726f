#include "core/frameworks/mindspore/rank_files.h"

#include "core/frameworks/mindspore/file_choice.h"
#include "core/layout/sharding.h"
#include "core/model/saved_values.h"

#include <algorithm>

namespace shardscope {

std::span<const WeightFile> FileGroup::within(Range ranks) const
{
    return {std::ranges::lower_bound(files, ranks.begin, {}, &WeightFile::rank),
            std::ranges::lower_bound(files, ranks.end, {}, &WeightFile::rank)};
}

RankFiles::RankFiles(const Path& weights, const Progress& progress)
{
    path = weights;
    const FilesByRank byRank = chooseFiles(*this);
    WeightReader reader;
    std::optional<Finding> firstFailure;
    for (const auto& [rank, paths] : byRank) {
        progress.report("Reading weight headers", ranks.size() + unreadableRanks.size(), byRank.size());
        const std::size_t before = weightFiles.size();
        try {
            for (const Path& file : paths)
                weightFiles.emplace_back(reader.read(file)).rank = rank;
            ranks.push_back(rank);
        } catch (const InputError& failure) {
            weightFiles.resize(before);
            unreadableRanks.push_back(rank);
            findings.push_back(failure.finding);
            firstFailure = firstFailure.value_or(failure.finding);
        }
    }
    if (weightFiles.empty())
        throw InputError(*firstFailure);
    indexFiles();
}

void RankFiles::indexFiles()
{
    std::map<const WeightHeader*, std::size_t> order;
    for (const WeightFile& file : weightFiles)
        order.try_emplace(file.header.get(), order.size());
    std::ranges::stable_sort(weightFiles, {}, [&](const WeightFile& file) { return order[file.header.get()]; });
    for (auto first = weightFiles.begin(); first != weightFiles.end();) {
        const auto end = std::find_if(first, weightFiles.end(),
                                      [&](const WeightFile& file) { return file.header != first->header; });
        for (const TensorRecord& tensor : first->header->tensors)
            m_tensors[tensor.name].groups.push_back({&tensor, {first, end}});
        first = end;
    }
    for (const WeightFile& file : weightFiles)
        files.push_back(file.path);
    for (const auto& [name, tensor] : m_tensors)
        names.emplace_back(name);
}

void RankFiles::placeBy(const ShardedModel& model)
{
    m_stages = model.stages;
    for (auto& [name, tensor] : m_tensors) {
        if (const Parameter* parameter = model.find(name))
            tensor.parameter = *parameter;
    }
}

std::span<const FileGroup> RankFiles::groupsOf(std::string_view name) const
{
    const auto found = m_tensors.find(name);
    return found == m_tensors.end() ? std::span<const FileGroup>() : found->second.groups;
}

std::vector<FileRecord> RankFiles::recordsOf(std::string_view name, Range holders) const
{
    std::vector<FileRecord> records;
    for (const FileGroup& group : groupsOf(name)) {
        for (const WeightFile& file : group.within(holders))
            records.push_back({&file, group.tensor});
    }
    const auto rankOf = [](const FileRecord& record) { return record.file->rank; };
    std::ranges::stable_sort(records, {}, rankOf);
    records.erase(std::ranges::unique(records, {}, rankOf).begin(), records.end());
    return records;
}

Index RankFiles::holderCount(std::string_view name, Range holders) const
{
    Index count = 0;
    for (const FileGroup& group : groupsOf(name))
        count += std::ssize(group.within(holders));
    return count;
}

bool RankFiles::markedDeduplicated() const
{
    return std::ranges::any_of(weightFiles, [](const WeightFile& file) { return file.header->deduplicated; });
}

StoredSlice RankFiles::sliceOf(const FileRecord& record, Region region) const
{
    return {.region = std::move(region),
            .file = &record.file->path,
            .rank = perRank ? std::optional(record.file->rank) : std::nullopt,
            .extents = record.tensor->extents};
}

StoredTensor RankFiles::locate(std::string_view name) const
{
    const std::optional<Parameter>& parameter = m_tensors.at(name).parameter;
    const std::vector<FileRecord> records = recordsOf(name);
    const TensorRecord& first = *records.front().tensor;
    StoredTensor tensor{.checkpoint = this, .name = std::string(name), .dtype = first.type(), .shape = first.shape};
    if (parameter) {
        requireStored(*parameter, *this);
        tensor.shape = *parameter->tensor.shape;
    } else {
        // A tensor without a layout counts as whole if its ranks agree.
        const bool alike = std::ranges::all_of(records, [&](const FileRecord& record) {
            return record.tensor->shape == tensor.shape && record.tensor->type() == tensor.dtype;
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
        return tensor;
    }
    for (const FileRecord& record : records)
        (tensor.slices.empty() ? tensor.slices : tensor.replicas).push_back(sliceOf(record, wholeRegion(tensor.shape)));
    return tensor;
}

/// The slices come from the lowest stage that has files, and each from the lowest rank that saved it.
void RankFiles::addStage(StoredTensor& tensor, const Parameter& parameter, const StageLayout& entry) const
{
    const Range holders = m_stages.ranksOf(entry.stage);
    const std::vector<FileRecord> records = recordsOf(parameter.name, holders);
    const Layout whole(entry.layout->mesh(), std::vector<Cuts>(tensor.shape.size()));
    const Sharding sharding(parameter.storage == Storage::Whole ? whole : *entry.layout, tensor.shape);
    std::vector<bool> taken(sharding.layout().sliceCount(), records.empty() || !tensor.slices.empty());
    if (!taken.front())
        tensor.dtype = records.front().tensor->type();
    const auto add = [&](Rank rank, const FileRecord* record, bool replicaExpected) {
        const Position position = sharding.mesh().positionOf(rank).value_or(0);
        const Index slice = sharding.layout().sliceAt(position);
        if (!taken[slice] || replicaExpected)
            (taken[slice] ? tensor.replicas : tensor.slices)
                .push_back(record ? sliceOf(*record, sharding.regionAt(position))
                                  : StoredSlice{.region = sharding.regionAt(position), .rank = rank});
        taken[slice] = true;
    };
    std::vector<bool> saved(holders.length());
    for (const FileRecord& record : records) {
        add(record.file->rank, &record, true);
        saved[record.file->rank - holders.begin] = true;
    }
    // With remove_redundancy, ranks leave their replicas out on purpose.
    const bool everyRankSaves = !markedDeduplicated();
    for (Rank rank = holders.begin; rank < holders.end; ++rank) {
        if (!saved[rank - holders.begin])
            add(rank, nullptr, everyRankSaves);
    }
}

StoredSlice RankFiles::firstSlice(std::string_view name) const
{
    const FileRecord first = recordsOf(name).front();
    return sliceOf(first, wholeRegion(first.tensor->shape));
}

LostSlices RankFiles::lostSlices(std::string_view name) const
{
    const std::optional<Parameter>& parameter = m_tensors.at(name).parameter;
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
    return weights.crc ? std::optional(Checksum{*weights.crc, computeCrc(weights, report)}) : std::nullopt;
}

Likeness compareSamples(std::span<const FileRecord> records)
{
    const auto sample = [](const FileRecord& record) {
        constexpr Index window = 4096;
        const InputFile file(record.file->path);
        const Index bytes = lengthOf(record.tensor->extents);
        const Index width = record.tensor->dtype.bytes;
        const Index length = std::min(window, bytes);
        std::string sampled(3 * length, '\0');
        for (Index part = 0; part < 3; ++part)
            readExtents(file, record.tensor->extents, (bytes - length) / width * part / 2 * width,
                        std::span(sampled).subspan(part * length, length));
        return sampled;
    };
    const std::string first = sample(records.front());
    // Comparing the first record with the last, and with those at powers of two, crosses every mesh axis.
    for (std::size_t step = 1; step < 2 * records.size() - 1; step *= 2) {
        const FileRecord& other = records[std::min(step, records.size() - 1)];
        if (other.tensor->shape != records.front().tensor->shape || sample(other) != first)
            return Likeness::Different;
    }
    const std::size_t width = std::min<std::size_t>(records.front().tensor->dtype.bytes, first.size());
    return first.compare(width, std::string::npos, first, 0, first.size() - width) == 0 ? Likeness::Constant
                                                                                        : Likeness::Same;
}

} // namespace shardscope
