#pragma once

#include "core/base/dtype.h"
#include "core/base/files.h"
#include "core/layout/region.h"

#include <optional>

namespace shardscope {

// What the readers of .ckpt and safetensors files share.

/// Where a weight file keeps one tensor, or one rank's slice of it.
struct TensorRecord {
    std::string name;
    /// As the file spells it, such as "Float32" or "BF16".
    std::string typeName;
    /// Read it through type().
    DType dtype;
    Shape shape;
    /// The byte ranges of the file that hold the values. End to end, they are in row-major order.
    std::vector<Range> extents;

    /// An opaque type has the file's own name for it, which lives as long as this record.
    DType type() const { return dtype.opaque ? DType{typeName, dtype.bytes, true} : dtype; }

    bool operator==(const TensorRecord&) const = default;
};

/// What a weight file lists.
struct WeightHeader {
    bool safetensors = false;
    /// Whether the file says that it was saved with remove_redundancy. Only safetensors since MindSpore 2.7 say so.
    bool deduplicated = false;
    /// Sorted by name, in text order.
    std::vector<TensorRecord> tensors;

    bool operator==(const WeightHeader&) const = default;
};

/// Sets the record's type from its name, and throws InputError if its bytes do not fit its shape.
/// An unknown type becomes opaque. If its elements are not whole bytes, its shape counts bytes instead.
void settleType(TensorRecord& tensor);

InputError damagedFile(std::string message);
/// `what` should end at byte `end`, but the file has only `size` bytes.
InputError truncatedFile(std::string_view what, Total end, Index size);

/// Reads from byte `offset` of the extents, laid end to end.
void readExtents(const InputFile& file, std::span<const Range> extents, Index offset, std::span<char> into);

} // namespace shardscope
