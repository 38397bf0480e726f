#include "app/product_input.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {

ProductChain parseTypedProduct(const ProductText& text)
{
    ProductChain chain = parseProduct(text);
    if (!chain.straySizes.empty())
        throw InputError(
            "text-invalid",
            fmt::format("the product has no index {}, and some of its indices have no size", someOf(chain.straySizes)),
            "Correct that name in --sizes, or remove it.");
    return chain;
}

} // namespace shardscope
