#pragma once

#include "core/product/product_plan.h"
#include "core/report/table.h"

namespace shardscope {

/// "Multiply for Y" or "All-gather W"
std::string stepName(const ProductPlan& plan, const ProductStep& step);
/// What the step does and what it costs, without a full stop.
std::string stepSentence(const ProductPlan& plan, const ProductStep& step);
/// How the inputs of these products lie at first, without a full stop.
std::string startSentence(std::span<const ProductPlan> plans);

/// "Verified: every rank ends with its part of the whole product. The busiest device receives 16 elements"
std::string productVerdict(std::span<const ProductPlan> plans);
/// Sentences on a search that stopped, and on collectives that are counted twice.
std::vector<std::string> productNotes(std::span<const ProductPlan> plans);

/// "Y[1, 2]"
std::string elementText(const Product& product, std::span<const Index> element);
/// "Y[1, 2] is row 1 of H times column 2 of W", if that is short enough for a title.
std::string elementSentence(const Product& product, std::span<const Index> element);

/// One row per step.
Table productTable(std::span<const ProductPlan> plans);

} // namespace shardscope
