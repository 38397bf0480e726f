#include "core/formats/ckpt.h"

#include "core/base/text.h"
#include "core/formats/strategy_file.h"
#include "core/formats/wire.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

struct CkptTensor {
    std::string name;
    std::string typeName;
    Shape shape;
    Ranges extents;
};

/// Reads the record at `offset` up to its payload, and moves past it. A hash table counts as plain bytes.
CkptTensor readRecord(const InputFile& file, Index& offset, Index end, Index headBytes)
{
    const std::string head = file.read(offset, std::min(headBytes, end - offset));
    WireCursor cursor(head);
    const WireCursor::Field record = cursor.field();
    if (record.key != bytesField(1) || record.value < 0)
        throw damagedFile(fmt::format("has no tensor record at byte {}", numberText(offset)));
    if (record.value > end - offset - cursor.offset())
        throw truncatedFile("a tensor", Total{offset} + cursor.offset() + record.value, end);
    const Index length = cursor.offset() + record.value;

    const auto malformed = [&] {
        return damagedFile(fmt::format("has a malformed tensor record at byte {}", numberText(offset)));
    };
    CkptTensor tensor;
    for (bool inTensor = false; cursor.offset() < length && tensor.extents.empty();) {
        const auto [key, value] = cursor.field();
        if (!inTensor && key == bytesField(1)) {
            tensor.name = cursor.take(value);
        } else if (!inTensor && key == bytesField(2)) {
            inTensor = true;
        } else if (!inTensor) {
            tensor.typeName = "hash table";
            tensor.shape = {0};
            tensor.extents.push_back({offset + cursor.offset(), offset + length});
        } else if (key == numberField(1)) {
            tensor.shape.push_back(value);
        } else if (key == bytesField(1)) {
            for (WireCursor packed(cursor.take(value)); packed.left() > 0;)
                tensor.shape.push_back(packed.number());
        } else if (key == bytesField(2)) {
            tensor.typeName = cursor.take(value);
        } else if (key == bytesField(3) && value >= 0 && value <= length - cursor.offset()) {
            tensor.extents.push_back({offset + cursor.offset(), offset + cursor.offset() + value});
        } else {
            throw malformed();
        }
    }
    // The head may hold the next records too, but no field may reach into them.
    if (cursor.offset() > length)
        throw malformed();
    offset += length;
    return tensor;
}

CkptTensor readRecord(const InputFile& file, Index& offset, Index end)
{
    // Nearly every head fits the first length.
    for (const Index headBytes : {Index{512}, Index{1} << 16}) {
        try {
            return readRecord(file, offset, end, headBytes);
        } catch (const protozero::exception&) {
            if (end - offset <= headBytes)
                throw truncatedFile("a tensor's description", Total{end} + 1, end);
        }
    }
    throw damagedFile(fmt::format("has a malformed tensor record at byte {}", numberText(offset)));
}

void addTensor(WeightHeader& header, const CkptTensor& tensor)
{
    const Index bytes = lengthOf(tensor.extents);
    // Up to MindSpore 2.2 a scalar has the shape [0].
    const bool isOldScalar = tensor.shape == Shape{0} && bytes > 0;
    header.add(tensor.name, kindOfTensor(tensor.name, tensor.typeName, isOldScalar ? Shape() : tensor.shape, bytes),
               tensor.extents);
}

} // namespace

std::optional<std::uint32_t> recordedCkptCrc(const InputFile& file)
{
    // The trailer is "crc_num" and ten bytes. It is not protobuf.
    const std::string trailer = file.read(std::max<Index>(0, file.size() - crcTrailerBytes), crcTrailerBytes);
    if (std::ssize(trailer) < crcTrailerBytes || !trailer.starts_with("crc_num"))
        return std::nullopt;
    std::uint32_t crc = 0;
    for (const char byte : trailer)
        crc = crc << 8 | static_cast<unsigned char>(byte);
    return crc;
}

WeightHeader readCkptHeader(const InputFile& file)
{
    const Index end = file.size() - (recordedCkptCrc(file) ? crcTrailerBytes : 0);
    WeightHeader header;
    std::optional<CkptTensor> last;
    for (Index offset = 0; offset < end;) {
        CkptTensor tensor = readRecord(file, offset, end);
        if (tensor.extents.empty())
            tensor.extents.push_back({offset, offset});
        // A large tensor goes on in the next record.
        if (last && last->name == tensor.name)
            last->extents.push_back(tensor.extents[0]);
        else if (const std::optional<CkptTensor> finished = std::exchange(last, std::move(tensor)))
            addTensor(header, *finished);
        checkEntryCount(std::max(header.tensors.size() + 1, last->extents.size()));
    }
    if (last)
        addTensor(header, *last);
    return header;
}

} // namespace shardscope
