#pragma once

#include "core/plan/plan.h"
#include "core/product/product.h"

namespace shardscope {

/// One thing that all ranks do for a product.
struct ProductStep {
    /// The tensor that moves. For the local product, it is the result.
    Product::Role role = Product::Result;
    /// Indexes that tensor's plan. None for the local product.
    std::optional<std::size_t> step;
};

struct ProductPlan {
    Product product;
    /// By role. The operands' plans lead to the local product, and the result's plan leads on from there.
    std::array<Plan, 3> plans;
    /// Set if the search for the least traffic stopped at its limit.
    bool searchStopped = false;

    /// In the order in which they run.
    std::vector<ProductStep> steps() const;
    /// Null for the local product.
    const Step* stepOf(const ProductStep& step) const;
    /// How a tensor lies while the devices multiply.
    const Sharding& local(Product::Role role) const;

    /// The buffer of a step's collective: the block after an all-gather, and the block before any other.
    Index bufferOf(const ProductStep& step) const;
    /// In elements on the busiest device, by the ring's formulas.
    Total received(const ProductStep& step) const;
    Total received() const;
    /// Whether all three plans are verified, and the local blocks fit each other and cover every term once.
    bool verified() const;
};

/// The textbook's plan, or else the one with the least traffic. Throws InputError.
ProductPlan planProduct(const Product& product, bool cheapest, const Progress& progress = {});
std::vector<ProductPlan> planProducts(const std::vector<Product>& products, bool cheapest,
                                      const Progress& progress = {});

Total receivedIn(std::span<const ProductPlan> plans);

/// One step by itself, without the devices that only repeat it.
PlanRequest stepAlone(const ProductPlan& plan, const ProductStep& step);

} // namespace shardscope
