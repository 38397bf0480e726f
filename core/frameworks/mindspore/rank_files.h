#pragma once

#include "core/formats/weight_file.h"
#include "core/model/sharded_model.h"

#include "core/frameworks/mindspore/file_choice.h"
#include "core/model/finding_list.h"
#include <limits>
#include <set>

namespace shardscope {

/// One file's record of a tensor.
struct FileRecord {
    const WeightFile* file = nullptr;
    const TensorRecord* tensor = nullptr;

    Rank rank() const { return file->rank; }
};

/// Files that have the same record of a tensor: the same shape, at the same place. By ascending rank.
struct FileGroup {
    const TensorRecord* tensor = nullptr;
    std::span<const WeightFile> files;

    std::span<const WeightFile> within(Range ranks) const;
};

/// MindSpore's checkpoint. The files say nothing about where a rank's slice belongs, so that comes from the layouts.
/// Files that are not per rank hold whole tensors, and all count as rank 0's.
class RankFiles : public Checkpoint {
public:
    static constexpr Range allRanks{0, std::numeric_limits<Rank>::max()};

    /// Reads a folder of rank_N folders, a folder of MindFormers' or unified safetensors, or one file of whole tensors.
    /// Throws InputError if no file can be read.
    RankFiles(const Path& weights, const TrainingStep& asked, const Progress& progress = {},
              std::string_view stripPrefix = {});

    /// Which files were chosen, and why. The tensors of its index are dropped once they are checked.
    FileChoice choice;
    /// Parallel to `files`.
    std::vector<WeightFile> weightFiles;
    /// The ranks that have a file which cannot be read, ascending.
    std::vector<Rank> unreadableRanks;
    /// What was wrong while reading.
    std::vector<Finding> findings;

    /// Takes note of the layouts and storage of the model's parameters, which locate() needs.
    void placeBy(const ShardedModel& model);

    std::span<const FileGroup> groupsOf(std::string_view name) const;
    /// One record for each of these ranks that has the tensor, by ascending rank.
    std::vector<FileRecord> recordsOf(std::string_view name, Range holders = allRanks) const;
    /// How many of these ranks have the tensor.
    Index holderCount(std::string_view name, Range holders) const;
    /// Whether the index, or every file, says that replicas were left out on purpose.
    bool markedDeduplicated() const { return m_deduplicated; }
    /// Whether the name map of whole tensors leaves this one out. Unifying copies such tensors from rank 0, unmerged.
    bool isLeftOver(std::string_view name) const { return m_leftOver.contains(name); }

    StoredTensor locate(std::string_view name) const override;
    StoredSlice firstSlice(std::string_view name) const override;
    Survey survey(std::string_view name) const override;
    bool savesEveryReplica() const override;
    LostSlices lostSlices(std::string_view name) const override;
    std::optional<Checksum> checksumOf(std::size_t file, const std::function<void(double)>& report) const override;

private:
    struct Tensor {
        std::vector<FileGroup> groups;
        /// Null if the strategy does not list the tensor. It has no name, since tensors that are alike share it.
        std::shared_ptr<const Parameter> parameter;
    };

    void addUnreadable(const Path& file, Finding finding);
    void indexFiles(std::string_view stripPrefix);
    /// Null if no file has the tensor.
    const Tensor* findTensor(std::string_view name) const;
    /// Every record of the tensor, by ascending rank. A rank may have several.
    std::vector<FileRecord> allRecordsOf(std::string_view name, Range holders) const;
    void checkCopies(FindingList& found, const Progress& progress);
    void checkNameMap(FindingList& found);
    void addLostReplicas(StoredTensor& tensor, std::span<const FileRecord> records) const;
    StoredSlice sliceOf(const FileRecord& record, Region region) const;
    void addStage(StoredTensor& tensor, const Parameter& parameter, const StageLayout& entry) const;

    /// Parallel to `names`.
    std::vector<Tensor> m_tensors;
    std::set<std::string_view> m_leftOver;
    Stages m_stages;
    bool m_deduplicated = false;
    bool m_hasCopies = false;
};

/// What samples of a few kilobytes show, taken from the start, the middle and the end of some records.
enum class Likeness { Different, Same, Constant };
std::string sampleOf(const FileRecord& record);
/// Whether all values in the record's sample are equal.
bool isConstant(std::string_view sample, const FileRecord& record);
Likeness compareSamples(std::span<const FileRecord> records);

} // namespace shardscope
