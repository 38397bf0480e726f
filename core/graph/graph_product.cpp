#include "core/graph/graph_product.h"

#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace shardscope {
namespace {

/// The last two parts of a dotted name, as in "w1_weight".
std::string operandName(const std::string& name)
{
    const std::size_t last = name.rfind('.');
    std::string brief = last == std::string::npos || last == 0 ? name : name.substr(name.rfind('.', last - 1) + 1);
    std::ranges::replace(brief, '.', '_');
    return brief;
}

} // namespace

std::optional<ProductText> productOf(const Graph& graph, const Analysis& analysis, OperatorId id)
{
    const OperatorAnalysis& result = analysis.operators[id];
    if (!result.rule || result.rule->scoring != Rule::Scoring::Product || !result.placement
        || result.status != OperatorAnalysis::Status::Placed)
        return std::nullopt;
    const Signature signature = result.rule->bind(callOf(graph, analysis, id));
    const GraphOperator& node = graph.operators[id];
    std::map<std::string, Index> sizes;
    const auto textOf = [&](TensorId tensor, const Term& term, const Layout& layout, bool transposed = false) {
        DimNames names;
        std::vector<Cuts> dims;
        for (std::size_t dim = 0; dim < term.size(); ++dim) {
            if (term[dim].broadcast)
                continue;
            // The mesh's axes have the factors' names, so the indices get capitals.
            std::string& name = names.emplace_back(signature.factors[*term[dim].factor].name);
            name.front() = static_cast<char>(std::toupper(name.front()));
            sizes[name] = term[dim].size;
            dims.push_back(layout.dims()[dim]);
        }
        if (transposed) {
            std::iter_swap(names.rbegin(), names.rbegin() + 1);
            std::iter_swap(dims.rbegin(), dims.rbegin() + 1);
        }
        return notation::asTyped(operandName(graph.tensors[tensor].name) + (transposed ? "ᵀ" : ""))
               + notation::subscriptsText({layout.mesh(), dims}, names);
    };
    const OperatorPlacement& placement = *result.placement;
    ProductText text{
        .expression = fmt::format(
            "{} * {} -> {}",
            textOf(node.inputs[0], signature.inputs[0], placement.inputs[0].layout(), isTransposed(node, 0)),
            textOf(node.inputs[1], signature.inputs[1], placement.inputs[1].layout(), isTransposed(node, 1)),
            textOf(node.outputs[0], signature.outputs[0], placement.outputs[0].layout())),
        .mesh = fieldsOf(Layout(placement.inputs[0].mesh(), {})).mesh};
    for (const auto& [name, size] : sizes)
        text.sizes += fmt::format("{}{}={}", text.sizes.empty() ? "" : ", ", name, size);
    return text;
}

bool isTransposed(const GraphOperator& node, std::size_t input)
{
    const auto found = node.attributes.find(input == 0 ? "transpose_a" : "transpose_b");
    return node.type.find("MatMul") != std::string::npos && input < 2 && found != node.attributes.end()
           && found->second == Attribute(true);
}

} // namespace shardscope
