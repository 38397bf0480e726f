#pragma once

#include "core/checkpoint/reading.h"
#include "core/convert/mapping.h"

namespace shardscope {

/// The values that a target tensor should have, read from the source's checkpoint through a mapping.
class MappedTensor {
public:
    /// Gets a region of one source tensor, with its values in row-major order.
    using SourceVisitor = std::function<void(const StoredTensor&, const Region&, std::span<const char>)>;

    /// A whole source tensor keeps its own shape, which the caller may compare with the target's. Other parts must
    /// fill `targetShape`, and have one type. Throws InputError.
    MappedTensor(const ShardedModel& source, const std::vector<MappedPart>& parts, const Shape& targetShape);

    const Shape& shape() const { return m_shape; }
    DType dtype() const { return m_parts.front().source.dtype; }
    Index chunkElements() const;

    /// Fills `into` with the values of a region of the target. `visit` sees what was read from each source tensor.
    void read(const Region& region, std::span<char> into, OpenFiles& files, const SourceVisitor& visit = {}) const;

private:
    struct Part {
        StoredTensor source;
        Region from;
        Region to;
        bool transposed;
    };

    Shape m_shape;
    std::vector<Part> m_parts;
};

} // namespace shardscope
