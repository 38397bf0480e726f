#include "core/formats/weight_file.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/strategy_file.h"
#include "core/formats/wire.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace shardscope {
namespace {

constexpr std::string_view copyAgain = "Copy the file again. If it is still being written, wait for the job.";

InputError damaged(std::string message)
{
    return {"file-damaged", std::move(message), std::string(copyAgain)};
}

InputError cutShort(std::string_view what, Total end, Index size)
{
    return {
        "file-truncated",
        fmt::format("is cut short: {} ends at byte {}, but the file has {}", what, numberText(end), numberText(size)),
        std::string(copyAgain)};
}

void checkPayload(const StoredTensor& tensor)
{
    if (std::ssize(tensor.shape) > limits::tensorRank
        || std::ranges::any_of(tensor.shape, [](Index n) { return n < 0; }))
        throw damaged(fmt::format("gives {} the shape {}", tensor.name, listText(tensor.shape)));
    if (!tensor.dtype)
        return;
    const Total expected = Total{checkedProduct(tensor.shape)} * tensor.dtype->bytes;
    if (const Index bytes = lengthOf(tensor.extents); bytes != expected)
        throw damaged(fmt::format("has {} for {}, but {}{} takes {}", countText(bytes, "byte"), tensor.name,
                                  tensor.dtype->name, listText(tensor.shape), numberText(expected)));
}

/// Reads the record at `offset` up to its payload, and moves past it. A hash-table parameter gives no extents.
StoredTensor readRecord(const InputFile& file, Index& offset, Index end, Index headBytes)
{
    const std::string head = file.read(offset, std::min(headBytes, end - offset));
    WireCursor cursor(head);
    const WireCursor::Field record = cursor.field();
    if (record.key != bytesField(1) || record.value < 0)
        throw damaged(fmt::format("has no tensor record at byte {}", numberText(offset)));
    if (record.value > end - offset - cursor.offset())
        throw cutShort("a tensor", Total{offset} + cursor.offset() + record.value, end);
    const Index length = cursor.offset() + record.value;

    StoredTensor tensor;
    for (bool inTensor = false; cursor.offset() < length && tensor.extents.empty();) {
        const auto [key, value] = cursor.field();
        if (!inTensor && key == bytesField(1)) {
            tensor.name = cursor.take(value);
        } else if (!inTensor && key == bytesField(2)) {
            inTensor = true;
        } else if (!inTensor) {
            break;
        } else if (key == numberField(1)) {
            tensor.shape.push_back(value);
        } else if (key == bytesField(1)) {
            for (WireCursor packed(cursor.take(value)); packed.left() > 0;)
                tensor.shape.push_back(packed.number());
        } else if (key == bytesField(2)) {
            tensor.dtype = findDType(cursor.take(value));
        } else if (key == bytesField(3) && value >= 0 && value <= length - cursor.offset()) {
            tensor.extents.push_back({offset + cursor.offset(), offset + cursor.offset() + value});
        } else {
            throw damaged(fmt::format("has a malformed tensor record at byte {}", numberText(offset)));
        }
    }
    offset += length;
    return tensor;
}

StoredTensor readRecord(const InputFile& file, Index& offset, Index end)
{
    // Nearly every head fits the first length.
    for (const Index headBytes : {Index{512}, Index{1} << 16}) {
        try {
            return readRecord(file, offset, end, headBytes);
        } catch (const protozero::exception&) {
            if (end - offset <= headBytes)
                throw cutShort("a tensor's description", Total{end} + 1, end);
        }
    }
    throw damaged(fmt::format("has a malformed tensor record at byte {}", numberText(offset)));
}

/// "crc_num" and ten bytes, which are not protobuf.
std::optional<std::uint32_t> trailingCrc(const InputFile& file)
{
    const std::string trailer = file.read(std::max<Index>(0, file.size() - crcTrailerBytes), crcTrailerBytes);
    if (std::ssize(trailer) < crcTrailerBytes || !trailer.starts_with("crc_num"))
        return std::nullopt;
    std::uint32_t crc = 0;
    for (const char byte : trailer)
        crc = crc << 8 | static_cast<unsigned char>(byte);
    return crc;
}

WeightHeader readRecords(const InputFile& file, Index end)
{
    WeightHeader header;
    std::vector<StoredTensor>& tensors = header.tensors;
    for (Index offset = 0; offset < end;) {
        StoredTensor tensor = readRecord(file, offset, end);
        if (tensor.extents.empty())
            continue;
        // A large tensor goes on in the next record.
        if (!tensors.empty() && tensors.back().name == tensor.name)
            tensors.back().extents.push_back(tensor.extents[0]);
        else
            tensors.push_back(std::move(tensor));
        checkEntryCount(std::max(tensors.size(), tensors.back().extents.size()));
    }
    for (StoredTensor& tensor : tensors) {
        // Up to MindSpore 2.2 a scalar has the shape [0].
        if (tensor.shape == Shape{0} && lengthOf(tensor.extents) > 0)
            tensor.shape.clear();
        checkPayload(tensor);
    }
    return header;
}

StoredTensor readSafetensor(const std::string& name, const Json& entry, Index start, Index size)
{
    const std::vector<Index> offsets = jsonIntegers(jsonMember(entry, "data_offsets", name), "data_offsets");
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
        throw damaged(fmt::format("gives {} the offsets {}", name, listText(offsets)));
    if (offsets[1] > size - start)
        throw cutShort(name, Total{start} + offsets[1], size);
    StoredTensor tensor{.name = name,
                        .dtype = findDType(jsonString(jsonMember(entry, "dtype", name), "dtype")),
                        .shape = jsonIntegers(jsonMember(entry, "shape", name), "shape"),
                        .extents = {{start + offsets[0], start + offsets[1]}}};
    checkPayload(tensor);
    return tensor;
}

void checkNoGaps(std::vector<StoredTensor>& tensors, Index start, Index size)
{
    std::ranges::sort(tensors, {}, [](const StoredTensor& tensor) { return tensor.extents[0]; });
    for (const StoredTensor& tensor : tensors) {
        if (tensor.extents[0].begin != start)
            throw damaged(fmt::format("puts {} at byte {}, but what precedes it ends at {}", tensor.name,
                                      numberText(tensor.extents[0].begin), numberText(start)));
        start = tensor.extents[0].end;
    }
    if (start != size)
        throw damaged(fmt::format("has {} after its last tensor", countText(size - start, "byte")));
}

} // namespace

WeightFile WeightReader::read(const Path& path)
{
    WeightFile result = readingFile(path, [&](const InputFile& file) -> WeightFile {
        const std::string head = file.read(0, kindBytes);
        const FileKind kind = kindOf(head);
        if (kind == FileKind::Safetensors)
            return readSafetensors(file);
        // A file that is cut inside its first record has no kind yet, and its reader says so best.
        if (kind != FileKind::WeightProto && (kind != FileKind::Unknown || head[0] != '\x0a'))
            throw wrongKind(head, "a weight file");
        const std::optional<std::uint32_t> crc = trailingCrc(file);
        return {.header = share(readRecords(file, file.size() - (crc ? crcTrailerBytes : 0))), .crc = crc};
    });
    result.path = path;
    return result;
}

WeightFile WeightReader::readSafetensors(const InputFile& file)
{
    constexpr Index lengthBytes = 8;
    Index length = 0;
    std::memcpy(&length, file.read(0, lengthBytes).data(), lengthBytes);
    const Index start = lengthBytes + length;
    if (length > limits::safetensorsHeader)
        throw InputError("limit-exceeded", fmt::format("has a header of {}; the limit is {}", countText(length, "byte"),
                                                       numberText(limits::safetensorsHeader)));
    if (start > file.size())
        throw cutShort("the header", start, file.size());
    const std::string text = file.read(lengthBytes, length);
    const std::pair key(file.size(), std::hash<std::string>()(text));
    if (const auto known = m_safetensors.find(key); known != m_safetensors.end())
        return known->second;

    WeightHeader header{.safetensors = true};
    Json metadata = Json::object();
    const auto visit = [&](JsonPath keys, const Json& entry) {
        if (keys[0] != "__metadata__")
            header.tensors.push_back(readSafetensor(keys[0], entry, start, file.size()));
        else if (entry.is_object())
            metadata = entry;
    };
    readJson(text, {.useOf = [](JsonPath, bool) { return JsonUse::Visit; }, .visit = visit, .generated = true});
    checkNoGaps(header.tensors, start, file.size());
    const auto note = [&](const std::string& name) {
        const auto found = metadata.find(name);
        return found != metadata.end() && found->is_string() ? found->get<std::string>() : "";
    };
    for (StoredTensor& tensor : header.tensors) {
        if (tensor.dtype && tensor.dtype->bytes == 1 && note(tensor.name) == "Int4")
            tensor.dtype = findDType("Int4");
    }
    header.deduplicated = note("remove_redundancy") == "True";
    WeightFile result{.header = share(std::move(header))};
    const std::string digits = note("crc_num");
    if (std::uint32_t crc = 0; std::from_chars(digits.data(), digits.data() + digits.size(), crc).ec == std::errc())
        result.crc = crc;
    return m_safetensors[key] = result;
}

std::shared_ptr<const WeightHeader> WeightReader::share(WeightHeader header)
{
    std::ranges::stable_sort(header.tensors, {}, &StoredTensor::name);
    if (const auto twice = std::ranges::adjacent_find(header.tensors, {}, &StoredTensor::name);
        twice != header.tensors.end())
        throw damaged(fmt::format("holds two tensors named {}", twice->name));
    std::size_t hash = 0;
    for (const StoredTensor& tensor : header.tensors)
        hash = hash * 31 + std::hash<std::string>()(tensor.name) + tensor.extents[0].end;
    for (auto [known, end] = m_headers.equal_range(hash); known != end; ++known) {
        if (*known->second == header)
            return known->second;
    }
    return m_headers.emplace(hash, std::make_shared<const WeightHeader>(std::move(header)))->second;
}

void readStored(const InputFile& file, const StoredTensor& tensor, Index offset, std::span<char> into)
{
    for (const Range& extent : tensor.extents) {
        const Index count = std::min(extent.length() - offset, std::ssize(into));
        if (count > 0) {
            file.read(extent.begin + offset, into.first(count));
            into = into.subspan(count);
        }
        offset = std::max<Index>(0, offset - extent.length());
    }
}

} // namespace shardscope
