#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/formats/zstd_frame.h"

#include <map>

namespace shardscope {

/// Keeps some files open, but never more than a process may. Each thread needs its own.
class OpenFiles {
public:
    /// The path must outlive this object. Throws InputError if the file has changed since the checkpoint was opened.
    const InputFile& open(const Path& path, const Checkpoint& checkpoint);
    /// For a file that exists. The path must outlive this object.
    const OutputFile& openOutput(const Path& path, const Path& shownPath);
    /// Reads from byte `offset` of the slice's stored bytes.
    void read(const StoredTensor& tensor, const StoredSlice& slice, Index offset, std::span<char> into);

private:
    std::map<const Path*, InputFile> m_files;
    std::map<const Path*, OutputFile> m_outputs;
    /// By their files and first bytes.
    std::map<std::pair<const Path*, Index>, ZstdFrame> m_frames;
};

/// Fills `into` with the values of `region`, in row-major order. Throws InputError if a slice that it needs is lost.
void readRegion(const StoredTensor& tensor, const Region& region, std::span<char> into, OpenFiles& files);

/// The same for a part of one slice or replica.
void readSlice(const StoredTensor& tensor, const StoredSlice& slice, const Region& part, std::span<char> into,
               OpenFiles& files);

/// The most that is read at once. Each worker needs about three buffers of this size.
inline constexpr Index mostChunkBytes = 16 << 20;

/// How many elements to read at once. Chunks stay in the processor's cache, unless that would make tiny reads.
Index chunkElements(const StoredTensor& tensor);

} // namespace shardscope
