#include "core/checkpoint/reading.h"

#include "core/base/cast.h"
#include "core/base/workers.h"
#include "core/checkpoint/chunks.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace shardscope {

namespace {

/// Each worker has inputs and outputs open, and half of the process's limit is left for the rest.
std::size_t mostOpenFiles()
{
    static const std::size_t most = [] {
        rlimit limit{};
        ::getrlimit(RLIMIT_NOFILE, &limit);
        // The usual soft limit of 1,024 is less than one file for each rank.
        limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 16));
        ::setrlimit(RLIMIT_NOFILE, &limit);
        return std::clamp<long>(::sysconf(_SC_OPEN_MAX) / (4 * mostWorkers), 1, 4096);
    }();
    return most;
}

/// Files are used in turn, so closing the last one keeps most of the others useful.
template <typename File>
void makeRoom(std::map<const Path*, File>& files)
{
    if (files.size() == mostOpenFiles())
        files.erase(std::prev(files.end()));
}

/// Goes through the part in the order in which the file has it, and puts each element in its place.
void readStrided(const StoredTensor& tensor, const StoredSlice& slice, const Region& places, std::span<char> into,
                 OpenFiles& files)
{
    const Index width = tensor.dtype.bytes;
    const Index stored = lengthOf(slice.extents);
    std::vector<std::size_t> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t dim) { return slice.strides[dim]; });
    Shape steps(places.size(), width);
    for (std::size_t dim = places.size() - 1; dim-- > 0;)
        steps[dim] = steps[dim + 1] * lengthOf(places[dim + 1]);
    // A window spans one run, or many runs if they lie close together.
    const bool dense = order.size() < 2 || slice.strides[order[order.size() - 2]] < 1024 / width;
    std::vector<char> window;
    Index start = 0;
    const auto walk = [&](const auto& self, std::size_t depth, Index from, Index to) -> void {
        const std::size_t dim = order[depth];
        for (const Range& range : places[dim]) {
            for (Index index = range.begin; index < range.end; ++index, to += steps[dim]) {
                const Index at = from + index * slice.strides[dim] * width;
                if (depth + 1 < order.size()) {
                    self(self, depth + 1, at, to);
                    continue;
                }
                if (at < start || at + width > start + std::ssize(window)) {
                    start = at;
                    const Index run = ((range.end - 1 - index) * slice.strides[dim] + 1) * width;
                    window.resize(std::min({Index{1} << 16, stored - at, dense ? stored : run}));
                    files.read(tensor, slice, start, window);
                }
                std::memcpy(&into[to], &window[at - start], width);
            }
        }
    };
    walk(walk, 0, 0, 0);
}

} // namespace

void OpenFiles::read(const StoredTensor& tensor, const StoredSlice& slice, Index offset, std::span<char> into)
{
    // Each frame keeps a window of some megabytes.
    constexpr std::size_t mostFrames = 16;
    if (slice.inlined) {
        slice.inlined->copy(into.data(), into.size(), slice.extents.front().begin + offset);
        return;
    }
    const InputFile& file = open(*slice.file, *tensor.checkpoint);
    if (!slice.packed)
        return readExtents(file, slice.extents, offset, into);
    const std::pair key(slice.file, slice.packed->begin);
    if (m_frames.size() == mostFrames && !m_frames.contains(key))
        m_frames.clear();
    m_frames.try_emplace(key, *slice.packed).first->second.read(file, slice.extents.front().begin + offset, into);
}

const OutputFile& OpenFiles::openOutput(const Path& path, const Path& shownPath)
{
    if (!m_outputs.contains(&path))
        makeRoom(m_outputs);
    return m_outputs.try_emplace(&path, path, OutputFile::Existing, shownPath).first->second;
}

const InputFile& OpenFiles::open(const Path& path, const Checkpoint& checkpoint)
{
    if (const auto known = m_files.find(&path); known != m_files.end())
        return known->second;
    makeRoom(m_files);
    const InputFile& file = m_files.try_emplace(&path, path).first->second;
    try {
        checkpoint.requireUnchanged(path, file.stamp());
    } catch (const InputError&) {
        m_files.erase(&path);
        throw;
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
    if (slice.narrowType != nullptr) {
        StoredSlice stored = slice;
        const StoredTensor narrow{tensor.checkpoint, tensor.name, *std::exchange(stored.narrowType, nullptr)};
        std::vector<char> values(elementsIn(part) * narrow.dtype.bytes);
        readSlice(narrow, stored, part, values, files);
        castValues(values, narrow.dtype, into, tensor.dtype);
        return;
    }
    if (!slice.strides.empty())
        return readStrided(tensor, slice, placesIn(slice.region, part), into, files);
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
                return files.read(tensor, slice, offset, run);
            windowStart = offset;
            window.resize(std::min(windowBytes, stored - offset));
            files.read(tensor, slice, offset, window);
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
    return ceilDiv(std::clamp<Index>(sideBySide << 16, 1 << 19, mostChunkBytes), tensor.dtype.bytes);
}

} // namespace shardscope
