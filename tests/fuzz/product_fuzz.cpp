#include "core/product/product_plan.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A product, its mesh and its sizes, with "|" between them. Whatever parses must have a plan that proves right.
void readInput(std::string_view bytes)
{
    const ProductChain chain = parseProduct({takeField(bytes), takeField(bytes), takeField(bytes)});
    for (const Product& product : chain.backward())
        require(planProduct(product, false).verified(), "not verified: " + product.text());
}

} // namespace shardscope::fuzz
