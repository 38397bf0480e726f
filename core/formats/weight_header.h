#pragma once

#include "core/base/dtype.h"
#include "core/base/files.h"
#include "core/layout/region.h"

#include <memory>
#include <optional>

namespace shardscope {

// What the readers of .ckpt and safetensors files share.

/// The type and the shape of a tensor in a weight file.
struct TensorKind {
    /// As the file spells it, such as "Float32" or "BF16".
    std::string typeName;
    /// An opaque type has no name here.
    DType dtype;
    Shape shape;

    auto operator<=>(const TensorKind&) const = default;
};

/// Where a weight file keeps one tensor, or one rank's slice of it. It points into its header.
struct TensorRecord {
    std::string_view name;
    const TensorKind* kind = nullptr;
    /// The byte ranges of the file that hold the values. End to end, they are in row-major order.
    std::span<const Range> extents;

    const Shape& shape() const { return kind->shape; }
    /// An opaque type has the file's own name for it.
    DType type() const { return kind->dtype.opaque ? DType{kind->typeName, kind->dtype.bytes, true} : kind->dtype; }

    bool operator==(const TensorRecord& other) const;
};

/// What a weight file lists. It may have 200,000 tensors, so their records share memory.
class WeightHeader {
public:
    bool safetensors = false;
    /// Whether the file says that it was saved with remove_redundancy. Only safetensors since MindSpore 2.7 say so.
    bool deduplicated = false;
    /// Sorted by name, in text order.
    std::vector<TensorRecord> tensors;

    /// Appends a record with copies of these.
    void add(std::string_view name, TensorKind kind, std::span<const Range> extents);
    /// A copy that lives as long as this header.
    const TensorKind* keep(TensorKind kind);

    bool operator==(const WeightHeader& other) const;

private:
    struct Memory;
    Memory& memory();

    std::shared_ptr<Memory> m_memory;
};

/// Finds the type of that name, and throws InputError if the tensor's bytes do not fit its shape.
/// An unknown type becomes opaque. If its elements are not whole bytes, its shape counts bytes instead.
TensorKind kindOfTensor(std::string_view name, std::string typeName, Shape shape, Index bytes);

InputError damagedFile(std::string message);
/// `what` should end at byte `end`, but the file has only `size` bytes.
InputError truncatedFile(std::string_view what, Total end, Index size);

/// Reads from byte `offset` of the extents, laid end to end.
void readExtents(const InputFile& file, std::span<const Range> extents, Index offset, std::span<char> into);

} // namespace shardscope
