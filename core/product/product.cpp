#include "core/product/product.h"

#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

std::optional<std::size_t> Operand::dimOf(const std::string& index) const
{
    const auto found = std::ranges::find(indices, index);
    return found == indices.end() ? std::nullopt : std::optional<std::size_t>(found - indices.begin());
}

std::string Operand::text() const
{
    return notation::asTyped(name) + notation::subscriptsText(sharding.layout(), indices);
}

DimNames Product::indices() const
{
    DimNames all = tensors[Result].indices;
    std::ranges::copy(contracted(), std::back_inserter(all));
    return all;
}

DimNames Product::contracted() const
{
    DimNames names = tensors[Left].indices;
    std::erase_if(names, [&](const std::string& index) { return tensors[Result].dimOf(index).has_value(); });
    return names;
}

Index Product::sizeOf(const std::string& index) const
{
    const Operand& holder = tensors[tensors[Left].dimOf(index) ? Left : Right];
    return holder.sharding.shape()[*holder.dimOf(index)];
}

std::string Product::text() const
{
    return fmt::format("{} * {} -> {}", tensors[Left].text(), tensors[Right].text(), tensors[Result].text());
}

bool Product::isTransposed(Role role) const
{
    const DimNames& indices = tensors[role].indices;
    if (indices.size() < 2)
        return false;
    const std::string& rows = indices.end()[-2];
    const std::string& columns = indices.back();
    const auto isIn = [&](Role other, const std::string& index) { return tensors[other].dimOf(index).has_value(); };
    if (role == Left)
        return !isIn(Result, rows) && !isIn(Right, columns);
    if (role == Right)
        return !isIn(Result, columns) && !isIn(Left, rows);
    return !isIn(Left, rows) && !isIn(Right, columns);
}

std::vector<Product> ProductChain::backward() const
{
    const auto gradientOf = [](Operand tensor) {
        const bool isWord = tensor.name.size() > 1 && tensor.name[0] >= 'a' && tensor.name[0] <= 'z';
        tensor.name.insert(0, isWord ? "d_" : "d");
        // Every term of a sum has the gradient of the whole sum.
        tensor.sharding = {Layout(tensor.sharding.mesh(), tensor.sharding.layout().dims()), tensor.sharding.shape()};
        return tensor;
    };
    std::vector<Product> gradients;
    for (auto product = products.rbegin(); product != products.rend(); ++product) {
        const auto& [left, right, result] = product->tensors;
        gradients.push_back({{gradientOf(result), right, gradientOf(left)}});
        gradients.push_back({{left, gradientOf(result), gradientOf(right)}});
    }
    return gradients;
}

std::string ProductChain::expressionToggled(std::size_t product, Product::Role role, std::size_t dim,
                                            SubAxis axis) const
{
    // The tensor between two products is written once, as the first one's result.
    if (product > 0 && role == Product::Left)
        std::tie(product, role) = std::pair(product - 1, Product::Result);
    const auto textOf = [&](std::size_t at, Product::Role as) {
        const Operand& tensor = products[at].tensors[as];
        const Layout& layout = tensor.sharding.layout();
        const std::string name = notation::asTyped(tensor.name);
        if (at == product && as == role)
            return name + notation::subscriptsText(layout.toggled(axis, dim), tensor.indices);
        if (as != Product::Result || !derived[at])
            return tensor.text();
        return name
               + notation::subscriptsText({layout.mesh(), std::vector<Cuts>(tensor.indices.size())}, tensor.indices)
               + '?';
    };
    std::string text = textOf(0, Product::Left);
    for (std::size_t at = 0; at < products.size(); ++at)
        text += fmt::format(" * {} -> {}", textOf(at, Product::Right), textOf(at, Product::Result));
    return text;
}

const std::vector<ProductExample>& productExamples()
{
    static const std::vector<ProductExample> examples{
        {"Row parallel", {"H[batch, ff_tp] * W[ff_tp, model] -> Y[batch, model]", "tp=3", "batch=3, ff=6, model=4"}},
        {"Column parallel", {"X[batch, model] * W[model, ff_tp] -> H[batch, ff_tp]", "tp=3", "batch=3, model=4, ff=6"}},
        {"Megatron's MLP", {"X[B, D] * W1[D, F_tp] -> H[B, F_tp] * W2[F_tp, D] -> Y[B, D]", "tp=2", "B=2, D=3, F=4"}},
        {"Data parallel", {"X[batch_dp, model] * W[model, ff] -> H[batch_dp, ff]", "dp=2", "batch=4, model=3, ff=4"}},
        {"FSDP", {"X[batch_dp, model] * W[model_dp, ff] -> H[batch_dp, ff]", "dp=2", "batch=4, model=4, ff=3"}},
        {"Sequence parallel",
         {"X[S_tp, D] * W1[D, F_tp] -> H[S, F_tp] * W2[F_tp, D] -> Y[S_tp, D]", "tp=2", "S=4, D=2, F=4"}},
        {"Attention heads",
         {"Q[heads_tp, s, d] * K[heads_tp, d, t] -> L[heads_tp, s, t]", "tp=2", "heads=2, s=3, d=2, t=3"}},
        {"Experts", {"X[E, tokens_ep, D] * W[E_ep, D, F] -> H[E_ep, tokens, F]", "ep=2", "E=2, tokens=4, D=2, F=3"}},
    };
    return examples;
}

} // namespace shardscope
