#pragma once

#include "core/checkpoint/reading.h"
#include "core/pairing/mapping.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// The values that a target tensor should have, read from the source's checkpoint through a mapping.
class MappedTensor {
public:
    /// Fills the span with a region of one source tensor, in row-major order.
    using Fetch = std::function<void(const StoredTensor&, const Region&, std::span<char>)>;

    /// The caller keeps them, because fresh memory for every chunk is slower than the copying.
    using Buffers = std::array<std::vector<char>, 2>;

    struct Part {
        std::shared_ptr<const StoredTensor> source;
        Region from;
        Region to;
        bool transposed = false;

        /// Where in the source the elements of `region`, a part of `to`, come from.
        Region originOf(const Region& region) const;
        /// Where in the target the elements of `region`, a part of `from`, go.
        Region placeOf(const Region& region) const;
    };

    /// A whole source tensor keeps its own shape, which the caller may compare with the target's. Other parts must
    /// fill `targetShape`, and have one type. Throws InputError.
    MappedTensor(const SourceValues& source, const std::vector<MappedPart>& parts, const Shape& targetShape);

    const Shape& shape() const { return m_shape; }
    DType dtype() const { return m_dtype; }
    const std::vector<Part>& parts() const { return m_parts; }
    /// How many elements to make at once. With `ofSource`, that is counted in the first part's source tensor.
    Index chunkElements(bool ofSource = false) const;

    /// Fills `into` with the values of a region of the target. Returns how many values the cast made infinite.
    Index assemble(const Region& region, std::span<char> into, Buffers& buffers, const Fetch& fetch) const;
    /// The same, from the source's files.
    Index read(const Region& region, std::span<char> into, OpenFiles& files) const;

private:
    Shape m_shape;
    DType m_dtype;
    std::vector<Part> m_parts;
};

} // namespace shardscope
