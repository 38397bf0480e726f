#pragma once

#include "core/model/sharded_model.h"

#include <functional>

namespace shardscope {

/// Some elements of one source tensor, and their place in a target tensor. The two regions have equal shapes, apart
/// from dimensions of length 1 and from transposing.
struct MappedPart {
    std::string source;
    /// No region means the whole tensor.
    std::optional<Region> from;
    std::optional<Region> to;
    /// The rows of `from` become the columns of `to`.
    bool transposed = false;
};

/// Says which source elements make the target tensor of that name. The parts' `to` regions are disjoint and cover it.
/// A target has no source if it has no parts, or if the source lacks a part's tensor.
/// A mapping is about whole tensors, and knows no ranks. For example, a fused QKV weight has three parts.
using TensorMapping = std::function<std::vector<MappedPart>(const std::string& target)>;

/// Each target tensor is the source tensor of the same name.
std::vector<MappedPart> byName(const std::string& target);

/// Whether the target is one whole source tensor, perhaps under another name.
bool isWholeTensor(const std::vector<MappedPart>& parts);

/// Throws InputError unless the parts lie within their tensors, and fill the target exactly.
/// `sourceShapes` runs parallel to the parts.
void checkParts(const std::vector<MappedPart>& parts, const std::vector<Shape>& sourceShapes, const Shape& targetShape);

} // namespace shardscope
