#include "core/formats/zstd_frame.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>

namespace shardscope {

ZstdFrame::ZstdFrame(Range packed)
    : m_packed(packed)
    , m_context(ZSTD_createDCtx(), ZSTD_freeDCtx)
    , m_next(packed.begin)
{
}

bool ZstdFrame::advance(const InputFile& file)
{
    constexpr Index step = 1 << 18;
    if (m_ended)
        return false;
    const Index kept = std::min(step, std::ssize(m_window));
    m_windowStart += std::ssize(m_window) - kept;
    m_window.erase(0, m_window.size() - kept);
    m_window.resize(kept + step);
    const std::string packed = file.read(m_next, std::min(step, m_packed.end - m_next));
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    ZSTD_outBuffer output{m_window.data() + kept, step, 0};
    const std::size_t left = ZSTD_decompressStream(m_context.get(), &output, &input);
    m_window.resize(kept + output.pos);
    m_next += static_cast<Index>(input.pos);
    m_ended = left == 0;
    if (ZSTD_isError(left) != 0 || (!m_ended && input.pos + output.pos == 0))
        throw fileError(file.path(), "file-damaged",
                        fmt::format("has a damaged zstd frame at byte {}", numberText(m_packed.begin)),
                        "Copy the file again.");
    return true;
}

void ZstdFrame::read(const InputFile& file, Index offset, std::span<char> into)
{
    if (offset < m_windowStart)
        *this = ZstdFrame(m_packed);
    while (!into.empty()) {
        if (const Index count = std::min(m_windowStart + std::ssize(m_window) - offset, std::ssize(into)); count > 0) {
            m_window.copy(into.data(), count, offset - m_windowStart);
            into = into.subspan(count);
            offset += count;
        } else if (!advance(file)) {
            throw fileError(file.path(), "file-damaged",
                            fmt::format("has a zstd frame at byte {} that ends too early", numberText(m_packed.begin)),
                            "Copy the file again.");
        }
    }
}

Index ZstdFrame::size(const InputFile& file)
{
    while (advance(file)) {}
    return m_windowStart + std::ssize(m_window);
}

std::string unpackZstd(std::string_view frame, Index most)
{
    constexpr std::size_t step = 1 << 16;
    const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string bytes;
    ZSTD_inBuffer input{frame.data(), frame.size(), 0};
    for (std::size_t left = 1; left != 0;) {
        const std::size_t before = bytes.size();
        bytes.resize(before + std::min<std::size_t>(step, most + 1));
        ZSTD_outBuffer output{bytes.data(), bytes.size(), before};
        left = ZSTD_decompressStream(context.get(), &output, &input);
        bytes.resize(output.pos);
        if (ZSTD_isError(left) != 0 || std::ssize(bytes) > most
            || (left != 0 && output.pos == before && input.pos == input.size))
            throw InputError("file-damaged", "has a zstd frame that is damaged or too large", "Copy the file again.");
    }
    return bytes;
}

} // namespace shardscope
