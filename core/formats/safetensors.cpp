#include "core/formats/safetensors.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace shardscope {
namespace {

/// The header's length comes first, in this many bytes.
constexpr Index lengthBytes = 8;

void addSafetensor(WeightHeader& header, const std::string& name, const Json& entry, Index start, Index size)
{
    const std::vector<Index> offsets = jsonIntegers(jsonMember(entry, "data_offsets", name), "data_offsets");
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
        throw damagedFile(fmt::format("gives {} the offsets {}", name, listText(offsets)));
    if (offsets[1] > size - start)
        throw truncatedFile(name, Total{start} + offsets[1], size);
    const Range extent{start + offsets[0], start + offsets[1]};
    std::string typeName = jsonString(jsonMember(entry, "dtype", name), "dtype");
    Shape shape = jsonIntegers(jsonMember(entry, "shape", name), "shape");
    header.add(name, kindOfTensor(name, std::move(typeName), std::move(shape), extent.length()), {&extent, 1});
}

/// The safetensors library refuses a file whose metadata is anything else than texts.
void checkMetadata(const Json& metadata)
{
    for (const auto& [key, value] : metadata.items()) {
        if (!metadata.is_object() || !value.is_string())
            throw InputError("file-damaged",
                             fmt::format("has the metadata \"{:.60}\": {:.60}, but safetensors allows only text there",
                                         key, jsonText(value)),
                             "Save the file again, with every value of its metadata as text.");
    }
}

void checkNoGaps(std::vector<TensorRecord>& tensors, Index start, Index size)
{
    std::ranges::sort(tensors, {}, [](const TensorRecord& tensor) { return tensor.extents[0]; });
    for (const TensorRecord& tensor : tensors) {
        if (tensor.extents[0].begin != start)
            throw damagedFile(fmt::format("puts {} at byte {}, but the data before it ends at byte {}", tensor.name,
                                          numberText(tensor.extents[0].begin), numberText(start)));
        start = tensor.extents[0].end;
    }
    if (start != size)
        throw damagedFile(fmt::format("has {} after its last tensor", countText(size - start, "byte")));
}

} // namespace

std::string safetensorsHeaderText(const InputFile& file)
{
    Index length = 0;
    std::memcpy(&length, file.read(0, lengthBytes).data(), lengthBytes);
    if (length > limits::safetensorsHeader)
        throw InputError("limit-exceeded", fmt::format("has a header of {}; the limit is {}", countText(length, "byte"),
                                                       numberText(limits::safetensorsHeader)));
    if (lengthBytes + length > file.size())
        throw truncatedFile("the header", lengthBytes + length, file.size());
    return file.read(lengthBytes, length);
}

SafetensorsHeader parseSafetensorsHeader(std::string_view text, Index fileSize)
{
    const Index start = lengthBytes + std::ssize(text);
    SafetensorsHeader header;
    header.contents.safetensors = true;
    std::vector<TensorRecord>& tensors = header.contents.tensors;
    Json metadata = Json::object();
    const auto visit = [&](JsonPath keys, const Json& entry) {
        if (keys[0] != "__metadata__")
            addSafetensor(header.contents, keys[0], entry, start, fileSize);
        else if (!entry.is_null())
            checkMetadata(metadata = entry);
    };
    readJson(text, {.useOf = [](JsonPath, bool) { return JsonUse::Visit; }, .visit = visit, .generated = true});
    checkNoGaps(tensors, start, fileSize);
    const auto note = [&](const std::string& name) { return metadata.value(name, ""); };
    for (TensorRecord& tensor : tensors) {
        if (tensor.type().bytes == 1 && note(std::string(tensor.name)) == "Int4")
            tensor.kind = header.contents.keep({tensor.kind->typeName, parseDType("Int4"), tensor.shape()});
    }
    header.contents.deduplicated = note("remove_redundancy") == "True";
    header.sharding = note("DCP_SHARDING_INFO");
    const std::string digits = note("crc_num");
    if (std::uint32_t crc = 0; std::from_chars(digits.data(), digits.data() + digits.size(), crc).ec == std::errc())
        header.crc = crc;
    return header;
}

} // namespace shardscope
