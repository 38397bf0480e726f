#include "core/formats/weight_header.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <set>

namespace shardscope {
namespace {

constexpr std::string_view copyAgain = "Copy the file again. If it is still being written, wait for the job.";

} // namespace

bool TensorRecord::operator==(const TensorRecord& other) const
{
    return name == other.name && *kind == *other.kind && std::ranges::equal(extents, other.extents);
}

struct WeightHeader::Memory {
    std::pmr::monotonic_buffer_resource bytes;
    std::set<TensorKind> kinds;

    template <typename Item>
    const Item* copyOf(std::span<const Item> items)
    {
        Item* copy = std::pmr::polymorphic_allocator<Item>(&bytes).allocate(items.size());
        std::uninitialized_copy(items.begin(), items.end(), copy);
        return copy;
    }
};

WeightHeader::Memory& WeightHeader::memory()
{
    if (!m_memory)
        m_memory = std::make_shared<Memory>();
    return *m_memory;
}

void WeightHeader::add(std::string_view name, TensorKind kind, std::span<const Range> extents)
{
    tensors.push_back({.name = {memory().copyOf<char>(name), name.size()},
                       .kind = keep(std::move(kind)),
                       .extents = {memory().copyOf(extents), extents.size()}});
}

const TensorKind* WeightHeader::keep(TensorKind kind)
{
    return &*memory().kinds.insert(std::move(kind)).first;
}

bool WeightHeader::operator==(const WeightHeader& other) const
{
    return safetensors == other.safetensors && deduplicated == other.deduplicated && tensors == other.tensors;
}

InputError damagedFile(std::string message)
{
    return {"file-damaged", std::move(message), std::string(copyAgain)};
}

InputError truncatedFile(std::string_view what, Total end, Index size)
{
    return {
        "file-truncated",
        fmt::format("is cut short: {} ends at byte {}, but the file has {}", what, numberText(end), numberText(size)),
        std::string(copyAgain)};
}

TensorKind kindOfTensor(std::string_view name, std::string typeName, Shape shape, Index bytes)
{
    TensorKind tensor{.typeName = std::move(typeName), .shape = std::move(shape)};
    if (std::ssize(tensor.shape) > limits::tensorRank
        || std::ranges::any_of(tensor.shape, [](Index n) { return n < 0; }))
        throw damagedFile(fmt::format("gives {} the impossible shape {}", name, listText(tensor.shape)));
    const Index elements = checkedProduct(tensor.shape);
    const std::optional<DType> known = findDType(tensor.typeName);
    if (known && bytes == Total{elements} * known->bytes) {
        tensor.dtype = *known;
        return tensor;
    }
    if (known && Total{bytes} * 8 != Total{elements} * bitsOf(*known))
        throw damagedFile(fmt::format("has {} for {}, but {}{} takes {}", countText(bytes, "byte"), name, known->name,
                                      listText(tensor.shape), numberText(Total{elements} * known->bytes)));
    // Several values share a byte. The last dimension then counts bytes, as PyTorch's shapes do.
    if (known && Total{tensor.shape.back()} * bitsOf(*known) % 8 == 0) {
        tensor.shape.back() = static_cast<Index>(Total{tensor.shape.back()} * bitsOf(*known) / 8);
        tensor.dtype = findDType(fmt::format("{}x2", known->name)).value_or(DType{.bytes = 1, .opaque = true});
        return tensor;
    }
    constexpr Index widest = 1 << 20; // a text is one long element
    const bool wholeBytes = elements > 0 && bytes > 0 && bytes % elements == 0 && bytes / elements <= widest;
    tensor.dtype = {.bytes = wholeBytes ? static_cast<int>(bytes / elements) : 1, .opaque = true};
    if (!wholeBytes)
        tensor.shape = {bytes};
    return tensor;
}

void readExtents(const InputFile& file, std::span<const Range> extents, Index offset, std::span<char> into)
{
    for (const Range& extent : extents) {
        const Index count = std::min(extent.length() - offset, std::ssize(into));
        if (count > 0) {
            file.read(extent.begin + offset, into.first(count));
            into = into.subspan(count);
        }
        offset = std::max<Index>(0, offset - extent.length());
    }
}

} // namespace shardscope
