#pragma once

#include "core/graph/graph_degrees.h"
#include "core/graph/graph_source.h"

namespace shardscope {

/// One collective in a list of them, whether Shardscope derived it or the compiler recorded it.
struct CollectiveRow {
    std::string primitive;
    /// "forward", "recomputed", "backward" or "optimizer"
    std::string_view pass;
    /// The ranks of one of its groups as short text, and the size of the group. The size is 0 if it is unknown.
    std::string group;
    Index groupSize = 0;
    std::optional<DType> dtype;
    /// The bytes that one device receives in one run. Unknown if the shape is dynamic.
    std::optional<Total> received;
    Index runs = 1;
    /// The operator, parameter or cell that the collective serves, and the layer in which that lies.
    std::string place;
    std::string layer;
    /// Its place in the graph, where it has one.
    std::optional<OperatorId> at;
    /// An index into Analysis::collectives. For a compiled collective, it is the derived one that explains it or its
    /// forward counterpart.
    std::optional<std::size_t> derived;
    /// The degree whose group it runs in, such as "tp". Empty if that is unknown.
    std::string axis;

    // Only compiled collectives have the rest.

    /// If not, a loop whose count is unknown counts once in `runs`.
    bool runsKnown = true;
    /// One device's data before and after.
    std::string shapes;
    /// "model.py:131"
    std::string source;
    /// A few words on why it is there.
    std::string remark;
    /// Set if a rule finds that it sends more than is needed. The remark then names the rule.
    std::optional<Severity> waste;

    Total receivedInAllRuns() const { return received.value_or(0) * runs; }
    /// "tp: 0, 1, 2, 3"
    std::string groupText() const { return axis.empty() ? group : axis + ": " + group; }
};

/// Parallel to Analysis::collectives. Groups are those of `rank`, or in other stages those of the stage's first rank.
std::vector<CollectiveRow> derivedCollectives(const Graph& graph, const Analysis& analysis, Rank rank,
                                              const std::optional<GraphDegrees>& degrees = {});

/// Parallel to GraphSource::compiled. `analysis` is that of the source's graph, edited or not.
std::vector<CollectiveRow> compiledCollectives(const GraphSource& source, const Analysis& analysis,
                                               const std::optional<GraphDegrees>& degrees = {});

/// What one device receives in a step along one axis, in one element type.
struct AxisTraffic {
    /// Empty where the axis or the type is unknown.
    std::string axis;
    std::string_view dtype;
    Total bytes = 0;
    /// The collectives whose shapes are dynamic, and which `bytes` leaves out.
    Index unknown = 0;
};

/// The largest first.
std::vector<AxisTraffic> trafficByAxis(const std::vector<CollectiveRow>& entries);

/// What one device receives in a step, by layer and by primitive. Layers are in the order of the graph.
struct CollectiveTotals {
    std::vector<std::string> layers;
    std::vector<std::string> primitives;
    /// By primitive, then by layer.
    std::vector<std::vector<Total>> bytes;
};

/// Beyond `mostLayers`, the layers that receive least are summed as one.
CollectiveTotals totalsOf(const std::vector<CollectiveRow>& entries, std::size_t mostLayers);

} // namespace shardscope
