#pragma once

#include "core/product/product.h"

#include <map>

namespace shardscope {

/// What the axes do while the devices multiply. No axis does two things.
struct LocalSplits {
    /// The axes that split each index, major first.
    std::map<std::string, std::vector<SubAxis>> indices;
    /// For each operand, the axes along which it stays a partial sum. Its terms then give terms of the result.
    std::array<std::vector<SubAxis>, 2> pending;
};

bool isPartialAlong(const Layout& layout, SubAxis axis);

/// The mesh's axes, cut wherever a tensor of the product uses only a factor of one. Major first. Throws InputError if
/// those factors do not fit together.
std::vector<SubAxis> finestAxes(const Product& product);

/// What the four cases of "How to Scale Your Model" do with each axis. An operand's partial sum is finished first,
/// unless the result is to be partial along that axis. Throws InputError if nothing can make it so.
LocalSplits textbookSplits(const Product& product);

/// How one of the tensors lies while the devices multiply. The result is a partial sum along the axes that split
/// contracted indices, and those along which an operand stays partial.
Layout localLayout(const Product& product, const LocalSplits& splits, Product::Role role);

/// The result as the textbook's local product leaves it, with its sums finished.
Layout derivedLayout(const Product& product);

} // namespace shardscope
