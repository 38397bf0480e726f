#pragma once

#include "core/base/dtype.h"
#include "core/base/files.h"
#include "core/formats/record.h"
#include "core/layout/region.h"

#include <functional>
#include <map>

namespace shardscope {

class Checkpoint;

/// When a checkpoint was saved: an epoch and a step, or one number. It is empty if that is unknown.
using TrainingStep = std::vector<Index>;

/// "epoch 1, step 10" or "step 10"
std::string trainingStepText(const TrainingStep& step);

/// Reads "10", or "1_10" for an epoch and a step. Other text gives an empty step.
TrainingStep parseTrainingStep(std::string_view text);

/// One part of a tensor in one file.
struct StoredSlice {
    /// Within the whole tensor.
    Region region;
    /// One of the checkpoint's `files`. Null if the slice should have been saved, but no readable file has it.
    const Path* file = nullptr;
    /// The rank that saved it. None where files do not belong to ranks.
    std::optional<Rank> rank;
    /// The byte ranges of the file that hold the values. End to end, they are in row-major order.
    std::vector<Range> extents;
    /// If the order is another one: for each dimension, how many elements apart neighbours lie.
    Shape strides;
    /// If the values are compressed: the zstd frame in the file. The extents then count its unpacked bytes.
    std::optional<Range> packed;
    /// If the file has the values inside a record of its own: their bytes. The extents then count these.
    std::shared_ptr<const std::string> inlined;
    /// Null unless the file has a narrower type than the tensor. The values are widened as they are read.
    const DType* narrowType = nullptr;
};

/// Where all the values of one tensor are. It points into its checkpoint.
struct StoredTensor {
    const Checkpoint* checkpoint = nullptr;
    std::string name;
    DType dtype;
    Shape shape;
    /// They are disjoint and cover the shape.
    std::vector<StoredSlice> slices;
    /// Parts that were saved again, by other ranks or stages. Only `verify` reads these.
    std::vector<StoredSlice> replicas;
    /// Ranks that saved a tensor of this name although they should hold none of it, ascending.
    std::vector<Rank> strayRanks;
};

/// All that the files have of a tensor, and should have, without any check.
struct Survey {
    /// Its `slices` have the replicas too. They may overlap, or leave gaps.
    StoredTensor listed;
    /// False if nothing says where the slices belong. Each region then gives only a shape.
    bool isPlaced = true;
};

struct LostSlices {
    Index count = 0;
    StoredSlice first;
};

struct Checksum {
    std::uint32_t recorded = 0;
    std::uint32_t computed = 0;
    /// Set if the program that wrote the file is known to record a wrong checksum. It says so.
    std::string knownFlaw;
    /// The tensors that are damaged, if the file has a checksum for each.
    std::vector<std::string> tensors;
};

/// Saved values: which tensors some files hold, and where. Each framework derives its own kind, which needs only
/// locate(). A checkpoint never changes once its model is open, so any thread may use it.
class Checkpoint {
public:
    Checkpoint() = default;
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;
    virtual ~Checkpoint() = default;

    /// The folder, or the only file.
    Path path;
    std::vector<Path> files;
    /// The file that lists them, if there is one.
    Path index;
    /// Null unless Shardscope wrote the files.
    std::shared_ptr<const Record> record;
    Path recordPath;
    /// How the files were when their headers were read. A file that has changed since is refused.
    std::map<Path, FileStamp> stamps;
    /// The files and folders beside them that were not read, such as other steps and logs.
    std::vector<Path> unread;
    /// The files of the checkpoint that are missing or damaged. Each has a finding.
    std::vector<Path> unreadable;
    /// The step that was read, and all the steps that the folder has, ascending.
    TrainingStep step;
    std::vector<TrainingStep> steps;
    /// Every tensor in the files, in text order. A tensor that cannot be located is still listed.
    std::vector<std::string> names;
    /// Entries that are not tensors, such as a learning rate. They are never read.
    std::vector<std::string> otherEntries;
    /// Whether every rank saved files of its own. `ranks` then lists those whose files can be read, ascending.
    bool perRank = false;
    std::vector<Rank> ranks;
    /// Whether a rank stores runs of a tensor's flattened elements, and not blocks of it.
    bool hasFlatRuns = false;
    /// Whether `verify` tests the files' checksums too. They have no replicas that would show a flipped bit.
    bool provesFiles = false;
    /// A file with the same weights in 16 bits, which can be opened if others are lost. Empty if there is none.
    Path narrowWeights;
    /// Why no values may be read: for example, the files are from different training steps.
    std::optional<Finding> error;

    bool holds(std::string_view name) const;
    std::optional<RowOrder> recordedOrder() const { return record ? record->rowOrder : std::nullopt; }

    // The tensor must be one of `names`.

    /// Works on demand, since 1,024 files of 3,411 tensors make 3.5 million slices.
    /// Throws InputError if the files do not say where the values belong.
    virtual StoredTensor locate(std::string_view name) const = 0;
    /// The slice of the lowest rank. Where locate() can throw, override this so that it does not. The region then
    /// gives only the slice's shape.
    virtual StoredSlice firstSlice(std::string_view name) const;
    /// The regions, files and ranks of all slices, without reading a file.
    virtual std::vector<StoredSlice> listedSlices(std::string_view name) const { return locate(name).slices; }
    /// Where locate() can throw, override this so that it does not.
    virtual Survey survey(std::string_view name) const;
    /// Whether each rank saved all that its layouts give it. Otherwise only listedSlices() tells who saved what.
    virtual bool savesEveryReplica() const { return false; }
    /// The slices that no file holds. Override it if that is quicker to tell than by locate().
    virtual LostSlices lostSlices(std::string_view name) const;

    /// Reads `files[file]` whole, if it records a checksum. `report` gets the fraction that is done.
    virtual std::optional<Checksum> checksumOf(std::size_t file, const std::function<void(double)>& report) const;

    /// Throws InputError if the file's stamp is not the one that it had when its header was read.
    void requireUnchanged(const Path& file, const FileStamp& now) const;
    /// The InputError for two tensors that have this name once a prefix is removed.
    InputError sameNameError(std::string_view name) const;

    /// An InputError about one tensor of this checkpoint.
    InputError tensorError(std::string_view name, std::string code, std::string message, std::string remedy) const;
};

} // namespace shardscope
