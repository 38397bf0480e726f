#pragma once

// A zstd frame is the bytes 28 B5 2F FD, a header, compressed blocks, and perhaps a checksum. A block refers to the
// blocks before it, so a frame can be read only from its start.

#include "core/base/files.h"
#include "core/layout/region.h"

#include <memory>

struct ZSTD_DCtx_s;

namespace shardscope {

/// The unpacked bytes of a zstd frame in a file. Only a window of them is in memory, so reading further back begins
/// again at the start. Every failure is an InputError.
class ZstdFrame {
public:
    explicit ZstdFrame(Range packed);

    void read(const InputFile& file, Index offset, std::span<char> into);
    /// Unpacks to the end, because a frame need not state its size.
    Index size(const InputFile& file);

private:
    /// False at the end of the frame.
    bool advance(const InputFile& file);

    Range m_packed;
    std::shared_ptr<ZSTD_DCtx_s> m_context;
    Index m_next;
    bool m_ended = false;
    std::string m_window;
    Index m_windowStart = 0;
};

/// A frame that is in memory. Throws InputError if it is damaged, or has more than `most` bytes.
std::string unpackZstd(std::string_view frame, Index most);

} // namespace shardscope
