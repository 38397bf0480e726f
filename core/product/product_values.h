#pragma once

#include "core/plan/executor.h"
#include "core/plan/terms.h"
#include "core/product/product_plan.h"

namespace shardscope {

/// One product on real arrays, as the ranks run it.
struct ProductRun {
    /// By role. The result is put together from what the ranks end with.
    std::array<Array, 3> wholes;
    /// By role, what the ranks hold before the tensor's plan and after each of its steps.
    std::array<std::vector<Shards>, 3> states;
};

/// The operands hold integers. `leftShards` is what an earlier product left on the ranks. Without it, the terms of a
/// partial operand are made up.
ProductRun runProduct(const ProductPlan& plan, Array left, Array right, const Shards* leftShards = nullptr);

/// Runs the forward or the backward pass of a chain on made-up small integers. Empty if a tensor or the mesh is too
/// large to show them.
std::vector<ProductRun> runExample(const ProductChain& chain, std::span<const ProductPlan> plans, bool backward);

/// The terms that these shards hold. Empty unless the layout is a partial sum of few terms.
TermValues termValuesOf(const Shards& shards, const Sharding& sharding);

/// The share that one rank adds to an element of the result.
struct Addend {
    Rank rank = 0;
    /// Its number among the terms of the partial sum.
    Index term = 0;
    /// What it covers of the contracted indices.
    Region covered;
    /// The pairs of values that it multiplies. Empty without a run.
    std::vector<std::array<double, 2>> factors;

    double value() const;
};

/// The first `most` shares of an element of the result. `run` may be null.
std::vector<Addend> addendsOf(const ProductPlan& plan, const ProductRun* run, std::span<const Index> element,
                              Index most);

/// What an element of the result needs of a tensor: for a matrix product, a row, a column or the element itself.
Region regionBehind(const Product& product, Product::Role role, std::span<const Index> element);

} // namespace shardscope
