#include "core/base/sizes.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {

Index checkedProduct(Index left, Index right)
{
    Index product = 0;
    if (__builtin_mul_overflow(left, right, &product))
        throw InputError("size-overflow", fmt::format("{} × {} is 2^63 or more, which is past the limit", left, right));
    return product;
}

Index checkedProduct(std::span<const Index> factors)
{
    Index product = 1;
    for (const Index factor : factors) {
        if (__builtin_mul_overflow(product, factor, &product))
            throw InputError(
                "size-overflow",
                fmt::format("the sizes {} multiply to 2^63 or more, which is past the limit", listText(factors)));
    }
    return product;
}

void validateShape(const Shape& shape)
{
    if (std::ssize(shape) > limits::tensorRank)
        throw InputError("limit-exceeded", fmt::format("the tensor has {} dimensions; the limit is {}", shape.size(),
                                                       limits::tensorRank));
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (shape[dim] < 1)
            throw InputError("shape-invalid",
                             fmt::format("dimension {} of shape {} has size {}; sizes must be positive", dim,
                                         listText(shape), shape[dim]));
    }
    checkedProduct(shape);
}

} // namespace shardscope
