#include "core/formats/weight_writer.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/safetensors.h"
#include "core/formats/wire.h"

#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>

namespace shardscope {
namespace {

struct TypeSpelling {
    std::string_view name;
    /// Empty where the container lacks the type.
    std::string_view safetensors;
    std::string_view ckpt;
};

constexpr auto typeSpellings = std::to_array<TypeSpelling>({
    {"bf16", "BF16", "BFloat16"},
    {"f16", "F16", "Float16"},
    {"f32", "F32", "Float32"},
    {"f64", "F64", "Float64"},
    {"f8e4m3", "F8_E4M3", "Float8E4M3FN"},
    {"f8e5m2", "F8_E5M2", "Float8E5M2"},
    {"f8e4m3fnuz", "F8_E4M3FNUZ", ""},
    {"f8e5m2fnuz", "F8_E5M2FNUZ", ""},
    {"f8e8m0", "F8_E8M0", ""},
    {"hif8", "", "HiFloat8"},
    {"f4e2m1x2", "F4", ""},
    {"i4", "I8", "Int4"}, // the metadata of safetensors gives the true type
    {"i8", "I8", "Int8"},
    {"i16", "I16", "Int16"},
    {"i32", "I32", "Int32"},
    {"i64", "I64", "Int64"},
    {"u8", "U8", "UInt8"},
    {"u16", "U16", "UInt16"},
    {"u32", "U32", "UInt32"},
    {"u64", "U64", "UInt64"},
    {"c64", "C64", "Complex64"},
    {"c128", "", "Complex128"},
    {"bool", "BOOL", "Bool"},
    {"str", "", "str"},
});

std::string_view spellingIn(Container container, DType dtype)
{
    const auto* const row = std::ranges::find(typeSpellings, dtype.name, &TypeSpelling::name);
    if (row == typeSpellings.end())
        return "";
    if (container == Container::Ckpt)
        return row->ckpt;
    return row->safetensors;
}

Index bytesIn(const TensorToWrite& tensor)
{
    return checkedProduct(checkedProduct(tensor.shape), tensor.dtype.bytes);
}

/// As a reader will have it.
TensorKind kindIn(Container container, const TensorToWrite& tensor)
{
    TensorKind kind{std::string(spellingIn(container, tensor.dtype)), tensor.dtype, tensor.shape};
    if (kind.dtype.opaque)
        kind.dtype.name = {};
    return kind;
}

std::string safetensorsJson(std::span<const TensorToWrite> tensors, std::string_view maker)
{
    Json metadata{{"format", maker}, {"written_by", "shardscope"}};
    for (const TensorToWrite& tensor : tensors) {
        // MindSpore reads a key that names a tensor as that tensor's type.
        const std::string name(tensor.name);
        metadata.erase(name);
        if (tensor.dtype.name == "i4")
            metadata[name] = "Int4";
    }
    // MindSpore refuses a header that is not in the order of the data, so no JSON object may sort these entries.
    std::string text = R"({"__metadata__":)" + jsonText(metadata);
    Index offset = 0;
    for (const TensorToWrite& tensor : tensors) {
        const std::string_view typeName = spellingIn(Container::Safetensors, tensor.dtype);
        Shape shape = tensor.shape;
        if (typeName == "F4" && !shape.empty())
            shape.back() *= 2;
        text += fmt::format(R"(,{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", jsonText(tensor.name),
                            typeName, fmt::join(shape, ","), offset, offset + bytesIn(tensor));
        offset += bytesIn(tensor);
    }
    text += '}';
    return text;
}

void layOutSafetensors(WeightFileLayout& file, std::span<TensorToWrite> tensors, std::string_view maker)
{
    // With wide types first, every tensor is aligned for readers that map the file.
    std::ranges::stable_sort(tensors, std::greater(), [](const TensorToWrite& tensor) { return tensor.dtype.bytes; });
    std::string text = safetensorsJson(tensors, maker);
    text.resize(ceilDiv(std::ssize(text), 8) * 8, ' ');
    const Index length = std::ssize(text);
    if (length > limits::safetensorsHeader)
        throw InputError("limit-exceeded",
                         fmt::format("a file of {} needs a header of {}, but the limit is {}",
                                     countText(std::ssize(tensors), "tensor"), bytesText(length),
                                     bytesText(limits::safetensorsHeader)),
                         "Pass --format ckpt.");
    text.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
    text.shrink_to_fit();
    file.size = std::ssize(text);
    file.frames.push_back({0, std::move(text)});
    for (const TensorToWrite& tensor : tensors) {
        const Range extent{file.size, file.size + bytesIn(tensor)};
        file.header.add(tensor.name, kindIn(Container::Safetensors, tensor), {&extent, 1});
        file.size = extent.end;
    }
}

/// The start of a protobuf field that holds `head` and then `rest` more bytes.
std::string openField(std::uint32_t number, const std::string& head, Index rest)
{
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, bytesField(number));
    protozero::add_varint_to_buffer(&bytes, head.size() + rest);
    return bytes + head;
}

void layOutCkpt(WeightFileLayout& file, std::span<const TensorToWrite> tensors)
{
    // A protobuf message cannot exceed 2 GiB. MindSpore cuts tensors into records of this size.
    constexpr Index recordBytes = 512 << 20;
    for (const TensorToWrite& tensor : tensors) {
        const TensorKind kind = kindIn(Container::Ckpt, tensor);
        std::string name;
        protozero::pbf_writer(name).add_string(1, tensor.name.data(), tensor.name.size());
        std::string description;
        protozero::pbf_writer fields(description);
        for (const Index length : kind.typeName == "str" ? Shape{0} : tensor.shape)
            fields.add_int64(1, length);
        fields.add_string(2, kind.typeName);
        Ranges extents;
        for (Index left = bytesIn(tensor); left > 0 || extents.empty(); left -= recordBytes) {
            const Index bytes = std::min(left, recordBytes);
            const std::string tensorField = openField(2, description + openField(3, "", bytes), bytes);
            const std::string head = openField(1, name + tensorField, bytes);
            file.frames.push_back({file.size, head});
            file.size += std::ssize(head) + bytes;
            extents.push_back({file.size - bytes, file.size});
        }
        file.header.add(tensor.name, kind, extents);
    }
}

} // namespace

std::string_view suffixOf(Container container)
{
    return container == Container::Ckpt ? ".ckpt" : ".safetensors";
}

const TensorRecord& WeightFileLayout::recordOf(std::string_view name) const
{
    return *std::ranges::lower_bound(header.tensors, name, {}, &TensorRecord::name);
}

bool canHold(Container container, DType dtype)
{
    return !spellingIn(container, dtype).empty();
}

WeightFileLayout layOutWeightFile(Container container, std::vector<TensorToWrite> tensors, std::string_view maker)
{
    WeightFileLayout file;
    file.header.safetensors = container == Container::Safetensors;
    file.header.tensors.reserve(tensors.size());
    if (file.header.safetensors)
        layOutSafetensors(file, tensors, maker);
    else
        layOutCkpt(file, tensors);
    std::ranges::sort(file.header.tensors, {}, &TensorRecord::name);
    return file;
}

} // namespace shardscope
