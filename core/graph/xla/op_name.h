#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shardscope::xla {

/// Where in the user's function an instruction comes from.
struct OpName {
    /// "forward", "recomputed", "backward" or "optimizer"
    std::string_view pass = "forward";
    /// The user's named scopes: "layers/mlp".
    std::string scope;
    /// JAX's primitive: "dot_general".
    std::string primitive;
    /// An einsum's equation, or nothing.
    std::string equation;

    /// "dot_general bsd,df->bsf"
    std::string operation() const { return equation.empty() ? primitive : primitive + ' ' + equation; }
};

/// Reads the op_name that JAX gives an instruction. A combined collective can have one for each operand. The list is
/// never empty.
std::vector<OpName> parseOpName(std::string_view text);

} // namespace shardscope::xla
