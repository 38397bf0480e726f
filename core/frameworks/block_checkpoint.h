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
    enum class Packing : std::uint8_t { Values, Archive, ZstdArchive };

    Shape offsets;
    Shape sizes;
    /// A place in the checkpoint's `files`, or -1 if no readable file has the slice.
    std::int32_t file = -1;
    /// The rank that wrote it, or -1.
    std::int32_t rank = -1;
    Packing packing = Packing::Values;
    Range bytes;
    Shape strides;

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
    std::optional<Checksum> checksumOf(std::size_t file, const std::function<void(double)>& report) const override;

    /// Returns the file's place in `files`.
    std::int32_t addFile(const Path& file);
    /// Finds the tensor, or adds it. A second type or shape becomes its error. Throws InputError past a limit.
    SavedTensor& addTensor(std::string_view name, DType dtype, const Shape& shape);
    void addSlice(SavedTensor& tensor, SavedSlice slice);
    /// Removes the prefix from the tensors' names. Throws InputError if two would then have one name.
    void stripPrefix(std::string_view prefix);
    /// Notes a file that is missing or cannot be read.
    void addUnreadable(const Finding& finding);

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
};

} // namespace shardscope
