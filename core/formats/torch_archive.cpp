#include "core/formats/torch_archive.h"

#include "core/base/text.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

namespace shardscope {
namespace {

/// A little-endian number in a record of a zip.
Index zipField(std::string_view record, std::size_t offset, std::size_t bytes)
{
    if (offset + bytes > record.size())
        throw damagedFile("has a zip directory that is cut short");
    std::uint64_t value = 0;
    std::memcpy(&value, record.data() + offset, bytes);
    // Sums of two fields must not overflow. No file is that large.
    return static_cast<Index>(std::min(value, std::uint64_t{1} << 60));
}

/// Past 4 GiB, the first extra field has the numbers that did not fit.
void widenZipFields(std::string_view extra, const std::array<Index*, 3>& fields)
{
    for (std::size_t at = 0; at + 4 <= extra.size(); at += 4 + zipField(extra, at + 2, 2)) {
        std::size_t next = at + 4;
        for (Index* field : fields) {
            if (zipField(extra, at, 2) == 1 && *field == 0xffffffff)
                *field = zipField(extra, std::exchange(next, next + 8), 8);
        }
    }
}

DType storageType(std::string_view name)
{
    static const std::map<std::string_view, std::string_view> types{{"Long", "i64"},
                                                                    {"Int", "i32"},
                                                                    {"Short", "i16"},
                                                                    {"Char", "i8"},
                                                                    {"Byte", "u8"},
                                                                    {"ComplexFloat", "complex64"},
                                                                    {"ComplexDouble", "complex128"}};
    name = name.substr(0, name.rfind("Storage"));
    return parseDType(types.contains(name) ? types.at(name) : name.substr(0, 40));
}

} // namespace

DType torchType(PickleValue global)
{
    return parseDType(global.name().substr(0, 40));
}

Index torchElements(const Shape& shape)
{
    Index bound = 16;
    for (const Index length : shape) {
        if (length < 0)
            throw damagedFile("has the impossible shape " + listText(shape));
        bound = checkedProduct(bound, std::max<Index>(1, length));
    }
    return std::ranges::count(shape, 0) > 0 ? 0 : bound / 16;
}

TorchArchive::TorchArchive(const InputFile& file, Range range, bool packed)
    : m_file(file)
    , m_range(packed ? Range{0, m_frame.emplace(range).size(file)} : range)
{
    readDirectory();
    if (m_members.contains("byteorder") && m_members["byteorder"].size != std::ssize(std::string_view("little")))
        throw InputError("format-unsupported", "was saved on a big-endian machine, which is not supported",
                         "Load it with PyTorch on a little-endian machine, and save it again.");
}

std::string TorchArchive::bytesAt(Range range)
{
    if (range.begin < m_range.begin || range.end > m_range.end)
        throw damagedFile("has a zip whose directory points outside it");
    if (range.length() > limits::pickleBytes)
        throw InputError("limit-exceeded", fmt::format("has a pickle or a zip directory of {}; the limit is {}",
                                                       bytesText(range.length()), bytesText(limits::pickleBytes)));
    std::string bytes(range.length(), '\0');
    m_frame ? m_frame->read(m_file, range.begin, bytes) : m_file.read(range.begin, bytes);
    return bytes;
}

void TorchArchive::readDirectory()
{
    // The end record has 22 bytes. A zip64 end record of 56 and its locator of 20 may come before it.
    const std::string tail = bytesAt({std::max(m_range.begin, m_range.end - 98), m_range.end});
    const std::string_view end = std::string_view(tail).substr(std::max<std::size_t>(tail.size(), 22) - 22);
    if (!end.starts_with("PK\5\6"))
        throw damagedFile(fmt::format("has no zip of torch.save that ends at byte {}", numberText(m_range.end)));
    const bool wide = tail.size() == 98 && tail.starts_with("PK\6\6");
    const Index start = m_range.begin + (wide ? zipField(tail, 48, 8) : zipField(end, 16, 4));
    const std::string directory = bytesAt({start, start + (wide ? zipField(tail, 40, 8) : zipField(end, 12, 4))});
    for (std::string_view entry = directory; !entry.empty();) {
        const std::size_t nameEnd = 46 + zipField(entry, 28, 2);
        const std::size_t extraEnd = nameEnd + zipField(entry, 30, 2);
        const std::size_t entryEnd = extraEnd + zipField(entry, 32, 2);
        if (!entry.starts_with("PK\1\2") || entryEnd > entry.size())
            throw damagedFile("has a damaged zip directory");
        if (zipField(entry, 10, 2) != 0)
            throw InputError("format-unsupported", "has a zip with compressed members, which torch.save does not write",
                             "Use the file as PyTorch saved it.");
        Member member{zipField(entry, 42, 4), zipField(entry, 24, 4),
                      static_cast<std::uint32_t>(zipField(entry, 16, 4))};
        Index storedSize = zipField(entry, 20, 4);
        widenZipFields(entry.substr(nameEnd, extraEnd - nameEnd), {&member.size, &storedSize, &member.header});
        const std::string_view name = entry.substr(46, nameEnd - 46);
        m_folder = name.substr(0, name.find('/'));
        if (!m_members.emplace(name.substr(name.find('/') + 1), member).second)
            throw damagedFile(fmt::format("has a zip with two members called {:.80}", name));
        entry.remove_prefix(entryEnd);
    }
}

Range TorchArchive::dataOf(std::string_view name)
{
    const auto member = m_members.find(name);
    if (member == m_members.end())
        throw damagedFile(fmt::format("has a zip without the member {:.80}", name));
    const Index start = m_range.begin + member->second.header;
    const std::string header = bytesAt({start, start + 30});
    const Index begin = start + 30 + zipField(header, 26, 2) + zipField(header, 28, 2);
    if (!header.starts_with("PK\3\4") || begin + member->second.size > m_range.end)
        throw damagedFile(fmt::format("has a zip whose member {:.80} is not where its directory says", name));
    return {begin, begin + member->second.size};
}

std::string TorchArchive::pickled()
{
    return bytesAt(dataOf("data.pkl"));
}

std::optional<ArchivedTensor> TorchArchive::tensorOf(PickleValue value)
{
    if (value.name().starts_with("_rebuild_parameter"))
        value = value.arguments()[0];
    // A tensor with attributes of its own has its usual call inside another one.
    const bool wrapped = value.name() == "_rebuild_from_type_v2" && value.arguments()[1].name() == "Tensor";
    const std::string_view maker = (wrapped ? value.arguments()[0] : value).name();
    const bool typed = maker == "_rebuild_tensor_v3";
    if (!typed && maker != "_rebuild_tensor_v2")
        return std::nullopt;
    const PickleValue arguments = wrapped ? value.arguments()[2] : value.arguments();
    const PickleValue storage = arguments[0];
    // The last argument marks a view whose values PyTorch negates or conjugates as it reads them.
    if (const Index flags = typed ? 7 : 6; arguments.size() > flags
                                           && arguments[flags].kind() == PickleValue::Kind::Dictionary
                                           && arguments[flags].size() > 0)
        throw InputError("format-unsupported", "has a negated or conjugated view of a tensor",
                         "Call resolve_conj() and resolve_neg() before saving.");
    ArchivedTensor tensor{typed ? torchType(arguments[6]) : storageType(storage[1].name()), arguments[2].integers(),
                          arguments[3].integers()};
    const Range data = dataOf(fmt::format("data/{:.200}", storage[2].text()));
    const Index start = arguments[1].integer();
    if (torchElements(tensor.shape) == 0)
        return ArchivedTensor{tensor.dtype, tensor.shape, {}, {data.begin, data.begin}};
    const Index stored = data.length() / tensor.dtype.bytes;
    bool fits = start >= 0 && tensor.strides.size() == tensor.shape.size();
    bool rowMajor = true;
    Total end = Total{start} + 1;
    Index dense = 1;
    for (std::size_t dim = tensor.shape.size(); fits && dim-- > 0; dense *= tensor.shape[dim]) {
        end += Total{tensor.shape[dim] - 1} * tensor.strides[dim];
        fits = tensor.strides[dim] >= 0 && end <= stored;
        rowMajor = rowMajor && (tensor.shape[dim] == 1 || tensor.strides[dim] == dense);
    }
    if (!fits || end > stored)
        throw damagedFile(fmt::format("has a tensor of shape {} with strides {} that does not fit its storage of {}",
                                      listText(tensor.shape), listText(tensor.strides), countText(stored, "element")));
    if (rowMajor)
        tensor.strides.clear();
    tensor.bytes = {data.begin + start * tensor.dtype.bytes, data.begin + static_cast<Index>(end) * tensor.dtype.bytes};
    return tensor;
}

void TorchArchive::forEachChecksum(const std::function<void(std::uint32_t, std::uint32_t)>& visit,
                                   const std::function<void(Index)>& report)
{
    constexpr Index step = 1 << 18;
    for (const auto& [name, member] : m_members) {
        // set_crc32_options(False) makes PyTorch record zeros.
        if (member.crc == 0)
            continue;
        const Range data = dataOf(name);
        uLong crc = 0;
        for (Index at = data.begin; at < data.end; at += step) {
            report(at);
            const std::string bytes = bytesAt({at, std::min(at + step, data.end)});
            crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
        }
        visit(member.crc, static_cast<std::uint32_t>(crc));
    }
}

} // namespace shardscope
