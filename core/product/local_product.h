#pragma once

#include "core/product/product.h"

#include <map>

namespace shardscope {

/// The axes that split each index while the devices multiply, major first. No axis splits two indices.
using IndexSplits = std::map<std::string, std::vector<SubAxis>>;

/// The mesh's axes, cut wherever a tensor of the product uses only a factor of one. Major first. Throws InputError if
/// those factors do not fit together.
std::vector<SubAxis> finestAxes(const Product& product);

/// What the four cases of "How to Scale Your Model" do with each axis.
IndexSplits textbookSplits(const Product& product);

/// How one of the tensors lies while the devices multiply. The result is a partial sum along the axes that split
/// contracted indices.
Layout localLayout(const Product& product, const IndexSplits& splits, Product::Role role);

/// The result as the textbook's local product leaves it, with its sums finished.
Layout derivedLayout(const Product& product);

} // namespace shardscope
