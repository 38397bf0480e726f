#pragma once

#include "app/command.h"
#include "core/product/product.h"

namespace shardscope {

// The options that `multiply` shares with `render`.
inline const Option meshOption{"--mesh", "TEXT", "The mesh of a product, such as \"x=2, y=4\""};
inline const Option sizesOption{"--sizes", "I=8,J=8", "The sizes of a product's indices. The others get small sizes"};
inline const Option backwardOption{"--backward", "", "Show the two gradient products"};
inline const Option cheapestOption{"--cheapest", "", "Find the plan with the least traffic, instead of the textbook's"};

/// Refuses a size whose name may be a typing mistake. Throws InputError.
ProductChain parseTypedProduct(const ProductText& text);

} // namespace shardscope
