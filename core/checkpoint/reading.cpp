#include "core/checkpoint/reading.h"

#include "core/checkpoint/chunks.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <unistd.h>

namespace shardscope {

const InputFile& OpenFiles::open(const Path& path, const Checkpoint& checkpoint)
{
    if (const auto known = m_files.find(&path); known != m_files.end())
        return known->second;
    // A quarter of the process's limit leaves room for other threads, and for the output.
    static const std::size_t most = std::clamp<long>(::sysconf(_SC_OPEN_MAX) / 4, 1, 256);
    if (m_files.size() == most)
        m_files.erase(std::prev(m_files.end()));
    const InputFile& file = m_files.try_emplace(&path, path).first->second;
    if (const auto stamp = checkpoint.stamps.find(path);
        stamp != checkpoint.stamps.end() && stamp->second != file.stamp()) {
        m_files.erase(&path);
        throw fileError(path, "file-changed", "has changed since it was opened",
                        "Wait until the job has finished writing, and try again.");
    }
    return file;
}

void readSlice(const StoredTensor& tensor, const StoredSlice& slice, const Region& part, std::span<char> into,
               OpenFiles& files)
{
    if (slice.file == nullptr)
        throw tensor.checkpoint->tensorError(
            tensor.name, "slice-missing", fmt::format("no readable file holds the slice {}", regionText(slice.region)),
            "Restore the missing files. No other file has this slice.");
    const InputFile& file = files.open(*slice.file, *tensor.checkpoint);
    const Index width = tensor.dtype.bytes;
    const Index stored = lengthOf(slice.extents);
    // Short runs, such as the rows of one column, are copied from a window. That saves a system call for each.
    constexpr Index windowBytes = 1 << 16;
    std::vector<char> window;
    Index windowStart = 0;
    forEachRun(shapeOf(slice.region), placesIn(slice.region, part), [&](Index first, Index length) {
        const Index offset = first * width;
        const std::span<char> run = into.first(length * width);
        into = into.subspan(run.size());
        if (offset + std::ssize(run) > windowStart + std::ssize(window)) {
            if (into.empty() || std::ssize(run) >= windowBytes / 16)
                return readExtents(file, slice.extents, offset, run);
            windowStart = offset;
            window.resize(std::min(windowBytes, stored - offset));
            readExtents(file, slice.extents, offset, window);
        }
        std::memcpy(run.data(), &window[offset - windowStart], run.size());
    });
}

void readRegion(const StoredTensor& tensor, const Region& region, std::span<char> into, OpenFiles& files)
{
    const Index width = tensor.dtype.bytes;
    for (const StoredSlice& slice : tensor.slices) {
        if (!overlaps(slice.region, region))
            continue;
        const Region part = intersect(slice.region, region);
        const std::size_t bytes = elementsIn(part) * width;
        if (part == region)
            return readSlice(tensor, slice, part, into.first(bytes), files);
        const auto values = std::make_unique_for_overwrite<char[]>(bytes);
        readSlice(tensor, slice, part, {values.get(), bytes}, files);
        scatter({values.get(), bytes}, part, into, region, width);
    }
}

Index chunkElements(const StoredTensor& tensor)
{
    const Index sideBySide = std::ranges::count_if(tensor.slices, [](const StoredSlice& slice) {
        return !slice.region.empty() && !slice.region[0].empty() && slice.region[0].front().begin == 0;
    });
    return ceilDiv(std::clamp<Index>(sideBySide << 16, 1 << 19, 64 << 20), tensor.dtype.bytes);
}

} // namespace shardscope
