#pragma once

#include "core/base/progress.h"
#include "core/checkpoint/checkpoint.h"
#include "core/family/configuration.h"
#include "core/layout/layout.h"
#include "core/model/finding_list.h"

#include <mutex>

namespace shardscope::limits {
/// In one checkpoint of blocks.
inline constexpr Index savedSlices = Index{1} << 23;
inline constexpr Index nameBytes = 4096;
inline constexpr Index nestedKeys = 16;
} // namespace shardscope::limits

namespace shardscope {

/// One block of a tensor in a file. PyTorch calls it a chunk.
struct SavedSlice {
    enum class Packing : std::uint8_t { Values, Archive, ZstdArchive, ZstdValues };

    Shape offsets;
    Shape sizes;
    /// A place in the checkpoint's `files`, or -1 if no readable file has the slice.
    std::int32_t file = -1;
    /// The rank that wrote it, or -1.
    std::int32_t rank = -1;
    Packing packing = Packing::Values;
    Range bytes;
    Shape strides;
    /// These two are as in StoredSlice.
    const DType* narrowType = nullptr;
    std::shared_ptr<const std::string> inlined;

    bool isEmpty() const;
    Region region() const;
};

struct SavedTensor {
    DType dtype;
    Shape shape;
    std::vector<SavedSlice> slices;
    /// Null until the layout is stated or inferred.
    std::shared_ptr<const Layout> layout;
    /// What is wrong with its slices, as far as opening shows.
    std::optional<Finding> error;
};

/// Tensors as blocks with offsets. The formats that use it differ only in how they list the blocks.
class BlockCheckpoint : public Checkpoint {
public:
    StoredTensor locate(std::string_view name) const override;
    StoredSlice firstSlice(std::string_view name) const override;
    std::vector<StoredSlice> listedSlices(std::string_view name) const override;
    Survey survey(std::string_view name) const override;
    std::optional<Checksum> checksumOf(std::size_t file, const std::function<void(double)>& report) const override;

    /// Returns the file's place in `files`.
    std::int32_t addFile(const Path& file);
    /// Finds the tensor, or adds it. A second type or shape becomes its error. Throws InputError past a limit.
    SavedTensor& addTensor(std::string_view name, DType dtype, const Shape& shape);
    void addSlice(SavedTensor& tensor, SavedSlice slice);
    /// Adds some elements of a tile, by their row-major numbers in it. `tile` has the tile's place, and the bytes of
    /// the run.
    void addFlatRun(SavedTensor& tensor, const SavedSlice& tile, Range elements);
    /// Removes the prefix from the tensors' names. Throws InputError if two would then have one name.
    void stripPrefix(std::string_view prefix);
    /// Notes a file that is missing or cannot be read.
    void addUnreadable(const Finding& finding);
    /// Calls `read` for one of several files. If that file is missing or damaged, it is noted and the result is false.
    bool tryReading(const Path& file, const std::function<void()>& read);

    std::map<std::string, SavedTensor, std::less<>> tensors;
    /// For each file, its zips. Each has the name of its tensor, or null.
    struct Archive {
        Range bytes;
        bool packed = false;
        const std::string* tensor = nullptr;
    };
    std::vector<std::vector<Archive>> archives;
    /// How many ranks there were, at least.
    Index devices = 1;
    FindingList findings;
    /// How the job divided the tensors, as in "ZeRO 2 on 8 ranks". It may be empty.
    std::string arrangement;
    /// Those of Megatron's arguments that are whole numbers or switches.
    std::map<std::string, Index, std::less<>> arguments;

private:
    StoredSlice listed(const SavedSlice& saved) const;
    void requireCovered(const StoredTensor& tensor) const;

    Index m_slices = 0;
    /// Locating a packed tensor unpacks all of it, so that is done once.
    mutable std::map<std::string, StoredTensor, std::less<>> m_unpacked;
    mutable std::mutex m_mutex;
};

/// What a format's reader is given.
struct ReadContext {
    /// The files and folders in the checkpoint's folder.
    std::span<const Path> files;
    /// Null if the model has none.
    const Configuration* configuration = nullptr;
    const Progress& progress;
    /// The file that the user has opened. It is empty for a folder.
    Path given;
    /// accelerate saves the optimizer beside the model's folder. It is empty unless both are to be read.
    Path optimizerFolder;
};

} // namespace shardscope
