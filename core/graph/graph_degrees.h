#pragma once

#include "core/family/degrees.h"
#include "core/graph/analysis.h"

namespace shardscope {

/// The degrees of the job that a dump is from.
struct GraphDegrees {
    Degrees degrees;
    /// False if the dump's layouts name the axes.
    bool inferred = true;

    /// "tp" or "dp_tp". Empty if the axes are none of the degrees'.
    std::string nameOf(std::span<const SubAxis> axes, bool ofExperts) const;
    /// The same for the ranks of a group, ascending.
    std::string nameOf(std::span<const Rank> group, bool ofExperts) const;
    /// The same layout, on a mesh whose axes have the degrees' names.
    Layout named(const Layout& layout) const;
    /// "d0=4 (dp), d1=1, repeat=2 (tp)"
    std::string meshText(const Mesh& mesh) const;
};

/// None if the stages differ in size, or if neither the layouts nor the parameters show degrees.
std::optional<GraphDegrees> degreesOf(const Graph& graph, const Analysis& analysis);

} // namespace shardscope
