#pragma once

#include "core/layout/sharding.h"
#include "core/layout/tensor_type.h"

#include <array>

namespace shardscope {

/// A product, or a chain of two, as it is typed.
struct ProductText {
    /// "A[I_x, J] * B[J, K] -> C[I_x, K]"
    std::string expression;
    /// "x=4"
    std::string mesh;
    /// "I=8, J=4". An index that is left out gets a small size.
    std::string sizes;

    bool operator==(const ProductText&) const = default;
};

struct Operand {
    std::string name;
    DimNames indices;
    Sharding sharding;

    std::optional<std::size_t> dimOf(const std::string& index) const;
    /// "A[I_x, J]"
    std::string text() const;
};

/// Every index is in at least two of the three tensors. The product sums over those that the result lacks.
struct Product {
    enum Role : std::uint8_t { Left, Right, Result };

    std::array<Operand, 3> tensors;

    const Mesh& mesh() const { return tensors[Left].sharding.mesh(); }
    /// Those of the result, and then the contracted ones.
    DimNames indices() const;
    DimNames contracted() const;
    Index sizeOf(const std::string& index) const;
    std::string text() const;
    /// Whether the tensor's last two dimensions must be swapped, so that rows times columns gives the result.
    bool isTransposed(Role role) const;
};

/// Each product's result is the left operand of the next.
struct ProductChain {
    static constexpr Index mostProducts = 2;

    std::vector<Product> products;
    /// For each product, whether its result's split was left out, and is derived.
    std::vector<bool> derived;
    /// Sentences on what was assumed or passed over.
    std::vector<std::string> notes;
    /// Names that have a size but are no index, while some index has no size. They may be typing mistakes.
    std::vector<std::string> straySizes;

    /// The gradients of both operands of each product, beginning with the last product. Each is split like its tensor,
    /// but is never partial.
    std::vector<Product> backward() const;
    /// The chain as text, with Layout::toggled() applied to one tensor.
    std::string expressionToggled(std::size_t product, Product::Role role, std::size_t dim, SubAxis axis) const;
};

/// Throws InputError. A ParseError names its field: "product", "mesh" or "sizes".
ProductChain parseProduct(const ProductText& text);

struct ProductExample {
    std::string title;
    ProductText text;
};

const std::vector<ProductExample>& productExamples();

} // namespace shardscope
