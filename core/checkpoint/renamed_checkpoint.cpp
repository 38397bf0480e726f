#include "core/checkpoint/renamed_checkpoint.h"

#include <algorithm>

namespace shardscope {

RenamedCheckpoint::RenamedCheckpoint(std::shared_ptr<const Checkpoint> stored,
                                     std::map<std::string, Origin, std::less<>> origins)
    : m_stored(std::move(stored))
    , m_origins(std::move(origins))
{
    path = m_stored->path;
    files = m_stored->files;
    index = m_stored->index;
    stamps = m_stored->stamps;
    unread = m_stored->unread;
    unreadable = m_stored->unreadable;
    step = m_stored->step;
    steps = m_stored->steps;
    otherEntries = m_stored->otherEntries;
    for (const auto& [name, origin] : m_origins) {
        names.push_back(name);
        if (!origin.stacked.empty())
            m_stacks[origin.name];
    }
}

std::shared_ptr<const StoredTensor> RenamedCheckpoint::located(const std::string& name) const
{
    const auto stack = m_stacks.find(name);
    if (stack == m_stacks.end())
        return std::make_shared<const StoredTensor>(m_stored->locate(name));
    const std::scoped_lock lock(m_mutex);
    if (!stack->second)
        stack->second = std::make_shared<const StoredTensor>(m_stored->locate(name));
    return stack->second;
}

void RenamedCheckpoint::carry(const StoredTensor& stored, const StoredSlice& slice, const Origin& origin,
                              std::vector<StoredSlice>& into) const
{
    const std::size_t dim = origin.stacked.size();
    Index block = 0;
    for (std::size_t outer = 0; outer < dim; ++outer) {
        const Range held = slice.region[outer].front();
        if (origin.stacked[outer] < held.begin || origin.stacked[outer] >= held.end)
            return;
        block = block * held.length() + origin.stacked[outer] - held.begin;
    }
    StoredSlice own = slice;
    own.file = slice.file ? &files[slice.file - m_stored->files.data()] : nullptr;
    if (dim == 0 && origin.rows.empty())
        return into.push_back(std::move(own));
    if (!slice.strides.empty() || slice.packed)
        throw tensorError(stored.name, "format-unsupported",
                          "is stored compressed or transposed, so its rows cannot be renamed",
                          "Save the checkpoint again without compression.");
    own.region.erase(own.region.begin(), own.region.begin() + static_cast<std::ptrdiff_t>(dim));
    const Range held = own.region.front().front();
    const Index rowBytes = elementsIn(own.region) / held.length() * stored.dtype.bytes;
    const Index start = slice.extents.empty() ? 0 : slice.extents.front().begin + block * held.length() * rowBytes;
    own.region.front().clear();
    own.extents.clear();
    for (const auto& [rows, first] : origin.rows.empty() ? std::vector{std::pair(held, held.begin)} : origin.rows) {
        const Range common{std::max(rows.begin, held.begin), std::min(rows.end, held.end)};
        if (common.length() <= 0)
            continue;
        append(own.region.front(), {first + common.begin - rows.begin, first + common.end - rows.begin});
        own.extents.push_back(
            {start + (common.begin - held.begin) * rowBytes, start + (common.end - held.begin) * rowBytes});
    }
    if (!own.extents.empty())
        into.push_back(std::move(own));
}

StoredTensor RenamedCheckpoint::locate(std::string_view name) const
{
    const Origin& origin = m_origins.find(name)->second;
    const std::shared_ptr<const StoredTensor> stored = located(origin.name);
    StoredTensor tensor{this, std::string(name), stored->dtype, origin.shape};
    for (const StoredSlice& slice : stored->slices)
        carry(*stored, slice, origin, tensor.slices);
    for (const StoredSlice& slice : stored->replicas)
        carry(*stored, slice, origin, tensor.replicas);
    return tensor;
}

std::optional<Checksum> RenamedCheckpoint::checksumOf(std::size_t file, const std::function<void(double)>& report) const
{
    return m_stored->checksumOf(file, report);
}

} // namespace shardscope
