#pragma once

#include "core/graph/analysis.h"
#include "core/product/product.h"

namespace shardscope {

/// A MatMul, BatchMatMul or TensorDot with the layouts that its strategy gives it. None for other operators, and for
/// one that has no layouts.
std::optional<ProductText> productOf(const Graph& graph, const Analysis& analysis, OperatorId id);

/// Whether the operator swaps the last two dimensions of this input before it multiplies.
bool isTransposed(const GraphOperator& node, std::size_t input);

} // namespace shardscope
