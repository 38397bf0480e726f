#include "core/graph/collective_rows.h"

#include "core/base/text.h"
#include "core/graph/scopes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace shardscope {
namespace {

using Why = Collective::Why;

std::string layerAt(const Graph& graph, OperatorId id)
{
    return graph.operators[id].scope.empty() ? graph.operators[id].name : layerOf(graph.operators[id].scope);
}

const std::string& placeOf(const Graph& graph, const Collective& collective)
{
    const bool ofParameter = collective.why == Why::Optimizer || collective.why == Why::Gradient;
    return ofParameter ? graph.tensors[collective.tensor].name : graph.operators[collective.at].name;
}

bool isOfExperts(std::string_view place)
{
    return place.find(".experts") != std::string_view::npos;
}

/// Past the Casts, to the operator that the parameter is for.
OperatorId userOf(const Graph& graph, const Analysis& analysis, TensorId parameter)
{
    OperatorId id = analysis.tensors[parameter].consumers.front().consumer;
    while (analysis.operators[id].status == OperatorAnalysis::Status::Follows) {
        const std::vector<Port>& consumers = analysis.tensors[graph.operators[id].outputs[0]].consumers;
        if (consumers.empty())
            break;
        id = consumers.front().consumer;
    }
    return id;
}

std::string sizesOf(const CompiledCollective& compiled)
{
    if (!compiled.bytes || !compiled.dtype)
        return "a dynamic shape";
    const bool resizes = compiled.resultBytes && compiled.resultBytes != compiled.bytes && !compiled.isTransfer();
    return fmt::format("{} of {}{}", bytesText(*compiled.bytes), compiled.dtype->name,
                       resizes ? " → " + bytesText(*compiled.resultBytes) : "");
}

/// Pairs compiled collectives with derived ones that have the same place, primitive and group.
class Matcher {
public:
    Matcher(const GraphSource& source, const Analysis& analysis)
        : m_source(source)
        , m_analysis(analysis)
    {
        const Graph& graph = source.graph;
        const Index stage = graph.stageOf(source.rank);
        for (std::size_t index = 0; index < analysis.collectives.size(); ++index) {
            const Collective& each = analysis.collectives[index];
            if (each.why == Why::Pipeline && (each.stage == stage || analysis.tensors[each.tensor].stage == stage))
                m_sends.push_back(index);
            else if (each.stage == stage && (each.why == Why::Optimizer || each.why == Why::Gradient))
                m_byParameter[each.tensor].push_back(index);
            else if (each.stage == stage)
                m_byCell[graph.operators[each.at].scope].push_back(index);
        }
    }

    std::optional<std::size_t> find(const CompiledCollective& compiled)
    {
        if (compiled.isTransfer())
            return m_sends.size() == 1 ? std::optional(m_sends[0]) : std::nullopt;
        if (const auto own = compiled.parameter
                                 ? among(m_byParameter[*compiled.parameter], compiled, compiled.primitive)
                                 : std::nullopt)
            return own;
        const bool mirrored = compiled.backward && !compiled.forwardPrimitive.empty();
        return among(m_byCell[compiled.cell], compiled, mirrored ? compiled.forwardPrimitive : compiled.primitive);
    }

    /// For a group whose members are unknown: the axes of the cell's derived collectives of that size, if they all
    /// agree.
    std::vector<SubAxis> likelyAxes(const CompiledCollective& compiled)
    {
        std::set<std::vector<SubAxis>> candidates;
        for (const std::size_t index : m_byCell[compiled.cell]) {
            if (const std::vector<SubAxis>& axes = m_analysis.collectives[index].axes;
                groupSize(axes) == compiled.group.size)
                candidates.insert(axes);
        }
        return candidates.size() == 1 ? *candidates.begin() : std::vector<SubAxis>();
    }

private:
    /// A cell can have several that fit. They are taken in turn, those of the right size first.
    std::optional<std::size_t> among(const std::vector<std::size_t>& candidates, const CompiledCollective& compiled,
                                     std::string_view primitive)
    {
        std::optional<std::tuple<bool, Index, std::size_t>> best;
        for (const std::size_t index : candidates) {
            const Collective& each = m_analysis.collectives[index];
            if (primitiveName(each.kind) != primitive || !compiled.group.membersKnown()
                || groupOf(m_source.graph, each, m_source.rank) != compiled.group.ranks)
                continue;
            const std::tuple rating(each.bytes
                                        != (primitive == compiled.primitive ? compiled.bytes : compiled.resultBytes),
                                    m_uses[{index, compiled.backward}], index);
            best = std::min(best.value_or(rating), rating);
        }
        if (!best)
            return std::nullopt;
        ++m_uses[{std::get<2>(*best), compiled.backward}];
        return std::get<2>(*best);
    }

    const GraphSource& m_source;
    const Analysis& m_analysis;
    std::vector<std::size_t> m_sends;
    std::map<TensorId, std::vector<std::size_t>> m_byParameter;
    std::map<std::string, std::vector<std::size_t>> m_byCell;
    std::map<std::pair<std::size_t, bool>, Index> m_uses;
};

} // namespace

std::vector<CollectiveRow> derivedCollectives(const Graph& graph, const Analysis& analysis, Rank rank,
                                              const std::optional<GraphDegrees>& degrees)
{
    std::vector<CollectiveRow> entries;
    std::map<std::pair<Index, std::vector<SubAxis>>, std::string> groups;
    for (const Collective& each : analysis.collectives) {
        const bool send = each.why == Why::Pipeline;
        std::string& group = groups[{each.stage, each.axes}];
        if (group.empty() && !send)
            group =
                ranksText(groupOf(graph, each, graph.stageOf(rank) == each.stage ? rank : graph.firstRank(each.stage)));
        std::string axis;
        if (degrees)
            axis = send ? "pp" : degrees->nameOf(each.axes, isOfExperts(placeOf(graph, each)));
        entries.push_back(
            {.primitive = std::string(primitiveName(each.kind)),
             .pass = each.why == Why::Gradient ? "backward" : "forward",
             .group = send ? fmt::format("stage {} → {}", analysis.tensors[each.tensor].stage, each.stage) : group,
             .groupSize = send ? 2 : groupSize(each.axes),
             .dtype = each.dtype,
             .received = each.received,
             .place = placeOf(graph, each),
             .layer = layerAt(graph, each.at),
             .at = each.at,
             .derived = entries.size(),
             .axis = std::move(axis)});
    }
    return entries;
}

std::vector<CollectiveRow> compiledCollectives(const GraphSource& source, const Analysis& analysis,
                                               const std::optional<GraphDegrees>& degrees)
{
    const Graph& graph = source.graph;
    std::map<std::string_view, OperatorId> firstInCell;
    for (OperatorId id = 0; id < graph.operators.size(); ++id) {
        if (!graph.operators[id].scope.empty() && graph.operators[id].stage == graph.stageOf(source.rank))
            firstInCell.emplace(graph.operators[id].scope, id);
    }
    Matcher matcher(source, analysis);
    std::vector<CollectiveRow> entries;
    for (const CompiledCollective& each : *source.compiled) {
        CollectiveRow entry{.primitive = each.primitive,
                            .pass = each.pass(),
                            .group = each.group.text(),
                            .groupSize = each.group.size,
                            .dtype = each.dtype,
                            .received = each.received,
                            .runs = each.runs,
                            .place = dottedName(cellsOf(each.cell)),
                            .layer = each.isTransfer() ? "pipeline" : layerOf(each.cell),
                            .derived = matcher.find(each)};
        if (entry.derived) {
            const Collective& derived = analysis.collectives[*entry.derived];
            entry.at = derived.at;
            entry.place = placeOf(graph, derived);
        } else if (each.parameter) {
            entry.at = userOf(graph, analysis, *each.parameter);
            entry.place = graph.operators[*entry.at].name;
        } else if (firstInCell.contains(each.cell)) {
            entry.at = firstInCell.at(each.cell);
        }
        if (entry.place.empty())
            entry.place = each.scope;
        entry.shapes = sizesOf(each);
        entry.remark = "For " + entry.place;
        if (const std::string_view source = entry.at ? graph.operators[*entry.at].source : std::string_view();
            !source.empty())
            entry.source = source.substr(0, source.find(": "));
        if (entry.layer.empty())
            entry.layer = entry.at ? layerAt(graph, *entry.at) : "outside the model";
        if (degrees && each.isTransfer())
            entry.axis = "pp";
        else if (degrees && each.group.membersKnown())
            entry.axis = degrees->nameOf(each.group.ranks, isOfExperts(entry.place));
        else if (degrees)
            entry.axis = degrees->nameOf(matcher.likelyAxes(each), isOfExperts(entry.place));
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::vector<AxisTraffic> trafficByAxis(const std::vector<CollectiveRow>& entries)
{
    std::vector<AxisTraffic> totals;
    for (const CollectiveRow& entry : entries) {
        const std::string_view dtype = entry.dtype.value_or(DType()).name;
        auto own = std::ranges::find_if(
            totals, [&](const AxisTraffic& total) { return total.axis == entry.axis && total.dtype == dtype; });
        own = own == totals.end() ? totals.insert(own, {entry.axis, dtype}) : own;
        own->bytes += entry.receivedInAllRuns();
        own->unknown += entry.received ? 0 : 1;
    }
    std::erase_if(totals, [](const AxisTraffic& total) { return total.bytes == 0 && total.unknown == 0; });
    std::ranges::stable_sort(totals, std::greater(), &AxisTraffic::bytes);
    return totals;
}

CollectiveTotals totalsOf(const std::vector<CollectiveRow>& entries, std::size_t mostLayers)
{
    // By the graph's order, since a compiled program gathers its weights in any order.
    std::map<std::string_view, std::pair<OperatorId, Total>> layers;
    CollectiveTotals totals;
    for (const CollectiveRow& entry : entries) {
        auto& [first, bytes] = layers.try_emplace(entry.layer, OperatorId(-1), 0).first->second;
        first = std::min(first, entry.at.value_or(-1));
        bytes += entry.receivedInAllRuns();
        if (std::ranges::count(totals.primitives, entry.primitive) == 0 && entry.received > 0)
            totals.primitives.push_back(entry.primitive);
    }
    std::ranges::sort(totals.primitives);
    for (const auto& [layer, figures] : layers)
        totals.layers.emplace_back(layer);
    const bool summed = layers.size() > mostLayers;
    std::ranges::stable_sort(totals.layers, std::greater(),
                             [&](const std::string& layer) { return layers.at(layer).second; });
    totals.layers.resize(summed ? mostLayers - 1 : layers.size());
    std::ranges::stable_sort(totals.layers, {}, [&](const std::string& layer) { return layers.at(layer).first; });
    const std::size_t named = totals.layers.size();
    if (summed)
        totals.layers.push_back(countText(layers.size() - named, "other"));

    totals.bytes.assign(totals.primitives.size(), std::vector<Total>(totals.layers.size()));
    for (const CollectiveRow& entry : entries) {
        const auto layer =
            std::find(totals.layers.begin(), totals.layers.begin() + static_cast<Index>(named), entry.layer);
        if (entry.received > 0)
            totals.bytes[std::ranges::find(totals.primitives, entry.primitive) - totals.primitives.begin()]
                        [layer - totals.layers.begin()] += *entry.received * entry.runs;
    }
    return totals;
}

} // namespace shardscope
