#include "core/graph/placement.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace shardscope {
namespace {

using FactorRole = Factor::Role;
/// Per tensor dimension, the mesh axis that cuts it, counted from the left.
using AxisMap = std::vector<std::optional<std::size_t>>;

InputError invalid(std::string message, std::string remedy = {})
{
    return {"strategy-invalid", std::move(message), std::move(remedy)};
}

Mesh meshWithRepeat(std::vector<MeshAxis> axes, Index devices, RepeatSide side = RepeatSide::Right)
{
    Shape sizes(axes.size());
    std::ranges::transform(axes, sizes.begin(), &MeshAxis::size);
    const Index used = checkedProduct(sizes);
    if (devices % used != 0)
        throw invalid(
            fmt::format("the device matrix {} needs {}, which does not divide the {} of the operator's stage",
                        listText(sizes), countText(used, "device"), numberText(devices)),
            fmt::format("Choose cuts whose product divides {}. A dimension that two inputs share counts once.",
                        devices));
    if (used < devices || axes.empty())
        axes.insert(side == RepeatSide::Left ? axes.begin() : axes.end(), {std::string(repeatAxis), devices / used});
    return Mesh(std::move(axes));
}

Sharding shardingOn(const Mesh& mesh, const AxisMap& axes, const Shape& shape)
{
    std::vector<Index> map;
    for (const auto& axis : axes)
        map.push_back(axis ? static_cast<Index>(mesh.axes().size() - 1 - *axis) : -1);
    return {resolve(MindSporeLayout::flat(mesh.sizes(), map), mesh), shape};
}

std::string axesText(const Mesh& mesh, const std::vector<SubAxis>& axes)
{
    std::vector<std::string> names;
    names.reserve(axes.size());
    for (const SubAxis& axis : axes)
        names.push_back(mesh.nameOf(axis));
    return fmt::format("{}", fmt::join(names, " and "));
}

/// Adds the AllReduce that completes an output, unless the group is a single device.
void addReduction(OperatorPlacement& placement, std::size_t output, std::vector<SubAxis> axes,
                  std::string_view reduction)
{
    std::erase_if(axes, [](const SubAxis& axis) { return axis.size == 1; });
    if (axes.empty())
        return;
    const Sharding& whole = placement.outputs[output];
    const Layout partial(whole.mesh(), whole.layout().dims(), axes, std::string(reduction));
    placement.exchanges.push_back({.axes = axes,
                                   .index = output,
                                   .before = {partial, whole.shape()},
                                   .after = whole,
                                   .reason = fmt::format("The operator reduces over a dimension that is cut {} ways "
                                                         "along {}. So each device has only a partial result ({}).",
                                                         groupSize(axes), axesText(whole.mesh(), axes), reduction)});
}

void scatterTo(OperatorPlacement& placement, const Sharding& scattered)
{
    placement.outputs[0] = scattered;
    for (Exchange& exchange : placement.exchanges) {
        exchange.kind = StepKind::ReduceScatter;
        exchange.after = scattered;
        exchange.reason += " Each device keeps one piece of the total.";
    }
}

/// The output with dimension 0 cut once more, along the axes of its partial results.
Sharding scatteredRows(const OperatorPlacement& placement)
{
    const Sharding& whole = placement.outputs[0];
    std::vector<Cuts> dims = whole.layout().dims();
    for (const Exchange& exchange : placement.exchanges) {
        for (const SubAxis& axis : exchange.axes)
            dims[0].push_back({.axis = axis});
    }
    return {Layout(whole.mesh(), std::move(dims)), whole.shape()};
}

/// The same where those axes follow the rows' own. MindSpore joins the first two axes of the matrix for it.
Sharding scatteredOnJoinedAxes(const OperatorPlacement& placement, AxisMap map)
{
    std::vector<MeshAxis> axes = placement.mesh.axes();
    axes[1] = {axes[0].name + "_" + axes[1].name, axes[0].size * axes[1].size};
    axes.erase(axes.begin());
    map[0] = 0;
    return shardingOn(Mesh(std::move(axes)), map, placement.outputs[0].shape());
}

/// Whether `asked` names the scattered cuts rather than the output's own. Throws if it names neither.
bool asksToScatter(const std::optional<ShardStrategy>& asked, const Shape& own, const Shape& scattered)
{
    if (!asked || *asked == ShardStrategy{own})
        return false;
    if (*asked == ShardStrategy{scattered})
        return true;
    throw invalid(
        fmt::format("out_strategy {} is not possible. Use {}{}", strategyText(*asked), strategyText({own}),
                    own == scattered ? "" : fmt::format(", or {} for a ReduceScatter", strategyText({scattered}))));
}

void validateCuts(const std::vector<Term>& terms, const ShardStrategy& strategy, const Call& call, bool onOutput)
{
    if (strategy.size() != terms.size())
        throw invalid(fmt::format("the strategy has {} for {}", countText(strategy.size(), "tuple"),
                                  countText(terms.size(), "input")),
                      "Give one tuple per input. For a scalar, write ().");
    for (std::size_t input = 0; input < terms.size(); ++input) {
        const auto tensor = [&] {
            return fmt::format("{} {}", onOutput && input == 0 ? "the output" : fmt::format("input {}", input),
                               listText(shapeOf(terms[input])));
        };
        if (strategy[input].size() != terms[input].size())
            throw invalid(fmt::format("tuple {} of the strategy has {}, but {} has {}", input,
                                      countText(strategy[input].size(), "cut"), tensor(),
                                      countText(terms[input].size(), "dimension")));
        for (std::size_t dim = 0; dim < terms[input].size(); ++dim) {
            const Index cut = strategy[input][dim];
            if (cut < 1 || terms[input][dim].size % cut != 0)
                throw invalid(fmt::format("dimension {} of {} cannot be cut into {} equal pieces", dim, tensor(), cut),
                              fmt::format("Choose a divisor of {}. MindSpore does not pad.", terms[input][dim].size));
            if (std::has_single_bit<std::uint64_t>(call.allDevices) && !std::has_single_bit<std::uint64_t>(cut))
                throw invalid(
                    fmt::format("dimension {} of {} is cut {} ways, but on {} every cut must be a power of two", dim,
                                tensor(), cut, countText(call.allDevices, "device")));
        }
    }
}

/// How each factor is cut, given how each dimension is: by a number of pieces, or by a list of axes.
template <typename How, typename Describe>
std::vector<How> cutsOfFactors(const Signature& signature, const std::vector<Term>& terms,
                               const std::vector<std::vector<How>>& given, const How& whole, Describe describe)
{
    std::vector<How> cuts(signature.factors.size(), whole);
    std::vector<std::optional<std::pair<std::size_t, std::size_t>>> setBy(cuts.size());
    for (std::size_t input = 0; input < terms.size(); ++input) {
        for (std::size_t dim = 0; dim < terms[input].size(); ++dim) {
            const auto& [size, factor, broadcast] = terms[input][dim];
            const How& cut = given[input][dim];
            if (cut != whole && (!factor || signature.factors[*factor].role == FactorRole::Pinned))
                throw invalid(fmt::format("dimension {} of input {} is cut {}, but this operator needs it whole", dim,
                                          input, describe(cut)));
            if (!factor || broadcast)
                continue;
            if (setBy[*factor] && cuts[*factor] != cut)
                throw invalid(fmt::format("dimension {} of input {} is cut {}, and dimension {} of input {} is cut {}. "
                                          "These two dimensions belong together and must be cut alike",
                                          setBy[*factor]->second, setBy[*factor]->first, describe(cuts[*factor]), dim,
                                          input, describe(cut)));
            cuts[*factor] = cut;
            setBy[*factor] = {input, dim};
        }
    }
    return cuts;
}

void addReductions(OperatorPlacement& placement, const Rule& rule, const Signature& signature, const Call& call,
                   const std::vector<Cuts>& cuts)
{
    // With cross_batch the user wants each device's own result; a mean grants it only under pure data parallelism.
    if (rule.equation.markedRole == FactorRole::Reduced && call.flag("cross_batch")
        && (rule.reduction != "avg" || (!cuts.empty() && placement.inputs[0].layout().parts(0) == call.devices)))
        return;
    for (const FactorRole role : {FactorRole::Reduced, FactorRole::Averaged}) {
        std::vector<SubAxis> axes;
        for (std::size_t factor = 0; factor < cuts.size(); ++factor) {
            if (signature.factors[factor].role == role)
                std::ranges::transform(cuts[factor], std::back_inserter(axes), &Cut::axis);
        }
        addReduction(placement, role == FactorRole::Reduced ? 0 : 1, std::move(axes), rule.reduction);
    }
}

OperatorPlacement placeFactors(const Rule& rule, const Signature& signature, const Call& call,
                               const ShardStrategy& strategy)
{
    const Shape cuts = cutsOfFactors<Index>(signature, signature.described(), strategy, 1,
                                            [](Index cut) { return countText(cut, "way"); });
    std::vector<MeshAxis> axes;
    AxisMap axisOf;
    for (std::size_t factor = 0; factor < cuts.size(); ++factor) {
        axisOf.push_back(signature.factors[factor].hasAxis ? std::optional(axes.size()) : std::nullopt);
        if (axisOf.back())
            axes.push_back({signature.factors[factor].name, cuts[factor]});
    }
    OperatorPlacement placement{.strategy = strategy, .mesh = meshWithRepeat(std::move(axes), call.devices)};
    const auto place = [&](const Term& term, bool dropOnes) {
        AxisMap map;
        for (const Dim& dim : term) {
            const bool whole = !dim.factor || (dim.broadcast && cuts[*dim.factor] > 1) || (dropOnes && dim.size == 1);
            if (!whole && dim.size % cuts[*dim.factor] != 0)
                throw invalid(fmt::format("{} has size {}, which cannot be cut into {} equal pieces",
                                          signature.factors[*dim.factor].name, dim.size, cuts[*dim.factor]));
            map.push_back(whole ? std::nullopt : axisOf[*dim.factor]);
        }
        return shardingOn(placement.mesh, map, shapeOf(term));
    };
    for (const Term& term : signature.inputs)
        placement.inputs.push_back(
            place(term, rule.ones == Rule::Ones::All || (rule.ones != Rule::Ones::None && !placement.inputs.empty())));
    for (const Term& term : signature.outputs)
        placement.outputs.push_back(place(term, false));

    std::vector<Cuts> factorCuts;
    for (const auto& axis : axisOf)
        factorCuts.push_back(axis ? Cuts{{.axis = placement.mesh.subAxis(*axis)}} : Cuts());
    addReductions(placement, rule, signature, call, factorCuts);
    return placement;
}

/// Both matrices and the result are tiled alike; A is gathered along its rows' devices and B along its columns'.
OperatorPlacement placeTiledProduct(const Signature& signature, const Call& call, const ShardStrategy& strategy)
{
    OperatorPlacement placement{.strategy = strategy, .mesh = Mesh({{"m", strategy[0][0]}, {"n", strategy[0][1]}})};
    placement.outputs = {shardingOn(placement.mesh, {0, 1}, shapeOf(signature.outputs[0]))};
    for (const std::size_t input : {0, 1}) {
        placement.inputs.push_back(shardingOn(placement.mesh, {0, 1}, call.shapes[input]));
        const SubAxis axis = placement.mesh.subAxis(1 - input);
        AxisMap gathered{0, 1};
        gathered[1 - input].reset();
        if (axis.size > 1)
            placement.exchanges.push_back(
                {.kind = StepKind::AllGather,
                 .axes = {axis},
                 .onInput = true,
                 .index = input,
                 .before = placement.inputs.back(),
                 .after = shardingOn(placement.mesh, gathered, call.shapes[input]),
                 .reason = "Both inputs have the same cuts and use all devices, so MindSpore gathers the contracted "
                           "dimension before it multiplies."});
    }
    return placement;
}

OperatorPlacement placeProduct(const Rule& rule, const Signature& signature, const Call& call,
                               const ShardStrategy& strategy, const std::optional<ShardStrategy>& outStrategy)
{
    if (strategy[0].size() == 2 && strategy[0] == strategy[1] && checkedProduct(strategy[0]) == call.devices
        && call.devices > 1 && !call.flag("transpose_a") && !call.flag("transpose_b")) {
        asksToScatter(outStrategy, strategy[0], strategy[0]);
        return placeTiledProduct(signature, call, strategy);
    }
    OperatorPlacement placement = placeFactors(rule, signature, call, strategy);
    const Shape own = placement.outputs[0].layout().sliceGrid();
    Shape scattered = own;
    scattered[own.size() - 2] *= placement.mesh.axes()[own.size() - 1].size;
    if (!asksToScatter(outStrategy, own, scattered))
        return placement;
    if (own.size() == 2) {
        scatterTo(placement, scatteredOnJoinedAxes(placement, {0, 1}));
        return placement;
    }
    scatterTo(placement, scatteredRows(placement));
    placement.warnings.push_back(
        fmt::format("out_strategy asks for {}, but MindSpore scatters dimension 0 of a batched product, which gives {}",
                    strategyText({scattered}), strategyText({placement.outputs[0].layout().sliceGrid()})));
    return placement;
}

/// Each device looks up the entries that it owns and leaves zeros for the others; the results are then summed.
OperatorPlacement placeCutLookup(const Signature& signature, const Call& call, const ShardStrategy& strategy,
                                 std::size_t axis, const std::optional<ShardStrategy>& outStrategy)
{
    const Shape& table = strategy[0];
    const Shape& indices = strategy[1];
    const Index tableParts = checkedProduct(table);
    const Index indexParts = checkedProduct(indices);
    const bool fillsDevices = checkedProduct(tableParts, indexParts) == call.devices;
    const bool usable = table.size() <= 2 && !indices.empty() && call.integer("batch_dims", 0) == 0;
    const Shape outputShape = shapeOf(signature.outputs[0]);

    OperatorPlacement placement{.strategy = strategy};
    AxisMap tableMap(table.size());
    AxisMap indexMap(indices.size());
    AxisMap outputMap(outputShape.size());
    bool scatters = false;
    if (usable && axis == 0 && table.size() == 2 && table[1] == 1 && indices.size() == 2 && indices[0] > 1
        && fillsDevices) {
        std::vector<MeshAxis> axes{{"i0", indices[0]}, {"i1", indices[1]}, {"t0", table[0]}};
        indexMap[0] = outputMap[0] = 0;
        if (indices[1] == 1)
            axes.erase(axes.begin() + 1);
        else
            indexMap[1] = outputMap[1] = 1;
        tableMap[0] = axes.size() - 1;
        placement.mesh = Mesh(std::move(axes));
    } else if (usable && indexParts == 1
               && (axis == 0 ? fillsDevices || tableParts == table[0]
                             : fillsDevices && call.shapes[0][0] % tableParts == 0)) {
        std::vector<MeshAxis> axes;
        for (const Index cut : table)
            axes.push_back({fmt::format("t{}", axes.size()), cut});
        placement.mesh = meshWithRepeat(std::move(axes), call.devices, RepeatSide::Left);
        for (std::size_t dim = 0; dim < table.size(); ++dim)
            tableMap[dim] = placement.mesh.axes().size() - table.size() + dim;
        if (table.size() == 2)
            (axis == 0 ? outputMap.back() : outputMap.front()) = tableMap[1 - axis];
        scatters = axis == 1 || outputShape[0] % table[0] == 0;
    } else {
        throw invalid(fmt::format("MindSpore cannot run Gather along a cut axis with strategy {} on {}",
                                  strategyText(strategy), countText(call.devices, "device")),
                      "Leave the indices whole and cut only the table, or use ((a, 1), (d, s)) with a×d×s devices.");
    }
    placement.inputs = {shardingOn(placement.mesh, tableMap, call.shapes[0]),
                        shardingOn(placement.mesh, indexMap, call.shapes[1])};
    placement.outputs = {shardingOn(placement.mesh, outputMap, outputShape)};
    addReduction(placement, 0, {placement.mesh.subAxis(*tableMap[axis])}, "sum");
    placement.exchanges[0].reason = fmt::format("The table is cut {} ways along the axis that is looked up. Each "
                                                "device finds only its own entries, so the results are summed.",
                                                table[axis]);

    const Shape own = placement.outputs[0].layout().sliceGrid();
    Shape scattered = own;
    scattered[0] *= table[axis];
    if (outStrategy)
        scatters = asksToScatter(outStrategy, axis == 1 ? scattered : own, scattered) || axis == 1;
    if (scatters) {
        const bool joined = outputMap[0] == 0 && tableMap[axis] == 1;
        scatterTo(placement, joined ? scatteredOnJoinedAxes(placement, outputMap) : scatteredRows(placement));
    }
    return placement;
}

std::vector<Sharding> shardingsOf(const std::vector<Layout>& layouts, const std::vector<Shape>& shapes, Index devices,
                                  std::string_view side)
{
    if (layouts.size() != shapes.size())
        throw invalid(fmt::format("the operator has {} for {}", countText(layouts.size(), "layout"),
                                  countText(shapes.size(), side)));
    std::vector<Sharding> shardings;
    for (std::size_t index = 0; index < layouts.size(); ++index) {
        const Layout& layout = layouts[index];
        if (layout.mesh().size() != devices)
            throw invalid(fmt::format("the layout of {} {} has {}, but the operator runs on {}", side, index,
                                      countText(layout.mesh().size(), "device"), numberText(devices)));
        try {
            shardings.emplace_back(layout, shapes[index]);
        } catch (const InputError& error) {
            throw invalid(fmt::format("the layout of {} {} does not fit: {}", side, index, error.finding.message),
                          error.finding.remedy);
        }
        if (!layout.partialAxes().empty() || !shardings.back().isEven() || !spellForMindSpore(layout))
            throw invalid(fmt::format("MindSpore's operators cannot take the layout of {} {}", side, index),
                          "Use even cuts, devices in rank order and no partial sums.");
    }
    return shardings;
}

OperatorPlacement placeInputs(const Call& call, const std::vector<Layout>& inputs)
{
    OperatorPlacement placement{.inputs = shardingsOf(inputs, call.shapes, call.devices, "input")};
    for (const Layout& layout : inputs)
        placement.strategy.push_back(layout.sliceGrid());
    if (!inputs.empty())
        placement.mesh = inputs[0].mesh();
    return placement;
}

} // namespace

ShardStrategy strategyOfFactors(const Signature& signature, const Shape& cuts)
{
    ShardStrategy strategy;
    for (const Term& term : signature.described()) {
        Shape& tuple = strategy.emplace_back();
        for (const Dim& dim : term)
            tuple.push_back(dim.factor && !dim.broadcast ? cuts[*dim.factor] : 1);
    }
    return strategy;
}

Index devicesNeeded(const Rule& rule, const Signature& signature, const ShardStrategy& strategy)
{
    const std::vector<Term> terms = signature.described();
    const bool tiled = rule.kind == Rule::Kind::Product && strategy.size() == 2 && strategy[0] == strategy[1]
                       && strategy[0].size() == 2 && terms[1].size() == 2
                       && terms[0].back().factor == terms[1][0].factor && strategy[0][0] != strategy[0][1];
    Shape cuts(signature.factors.size(), 1);
    for (std::size_t input = 0; input < std::min(tiled ? 1 : terms.size(), strategy.size()); ++input) {
        for (std::size_t dim = 0; dim < std::min(terms[input].size(), strategy[input].size()); ++dim) {
            if (const auto factor = terms[input][dim].factor)
                cuts[*factor] = std::max(cuts[*factor], strategy[input][dim]);
        }
    }
    return checkedProduct(cuts);
}

ShardStrategy defaultStrategy(const Signature& signature, const Call& call)
{
    Shape cuts(signature.factors.size(), 1);
    if (signature.batchFactor) {
        Index& cut = cuts[*signature.batchFactor] = call.devices;
        for (const Term& term : signature.described()) {
            for (const Dim& dim : term)
                cut = dim.factor == signature.batchFactor && !dim.broadcast ? std::gcd(cut, dim.size) : cut;
        }
    }
    return strategyOfFactors(signature, cuts);
}

OperatorPlacement placeByStrategy(const Rule& rule, const Signature& signature, const Call& call,
                                  const ShardStrategy& strategy, const std::optional<ShardStrategy>& outStrategy)
{
    validateCuts(signature.described(), strategy, call, signature.strategyOnOutput);
    if (rule.kind == Rule::Kind::Product)
        return placeProduct(rule, signature, call, strategy, outStrategy);
    if (rule.kind == Rule::Kind::Lookup) {
        const std::size_t axis = dimensionAt(call.integer("axis", 0), strategy[0].size());
        if (strategy[0][axis] > 1)
            return placeCutLookup(signature, call, strategy, axis, outStrategy);
    } else if (outStrategy) {
        throw invalid("this operator takes no out_strategy", "Only MatMul, BatchMatMul and Gather do.");
    }
    OperatorPlacement placement = placeFactors(rule, signature, call, strategy);
    const Shape own = placement.outputs[0].layout().sliceGrid();
    asksToScatter(outStrategy, own, own);
    return placement;
}

OperatorPlacement placeByLayouts(const Rule& rule, const Signature& signature, const Call& call,
                                 const std::vector<Layout>& inputs, const std::vector<Layout>& outputs)
{
    OperatorPlacement placement = placeInputs(call, inputs);
    std::vector<std::vector<Cuts>> given;
    given.reserve(inputs.size());
    for (const Layout& layout : inputs)
        given.push_back(layout.dims());
    // A layout can cut a table along the axis that is looked up, which then acts like a contracted one.
    Signature loosened = signature;
    for (Factor& factor : loosened.factors)
        factor.role =
            rule.kind == Rule::Kind::Lookup && factor.role == FactorRole::Pinned ? FactorRole::Reduced : factor.role;
    const std::vector<Cuts> cuts = cutsOfFactors<Cuts>(loosened, signature.inputs, given, {}, [&](const Cuts& along) {
        std::vector<SubAxis> axes(along.size());
        std::ranges::transform(along, axes.begin(), &Cut::axis);
        return axes.empty() ? "along no axis" : "along " + axesText(placement.mesh, axes);
    });
    std::vector<Shape> shapes;
    for (const Term& term : signature.outputs) {
        std::vector<Cuts> dims;
        for (const Dim& dim : term)
            dims.push_back(dim.factor ? cuts[*dim.factor] : Cuts());
        shapes.push_back(shapeOf(term));
        placement.outputs.emplace_back(Layout(placement.mesh, std::move(dims)), shapes.back());
    }
    addReductions(placement, rule, loosened, call, cuts);
    if (outputs.empty())
        return placement;

    const std::vector<Sharding> asked = shardingsOf(outputs, shapes, call.devices, "output");
    if (!placement.exchanges.empty() && placement.exchanges[0].index == 0) {
        const std::vector<SubAxis> split = asked[0].layout().splitAxes();
        if (std::ranges::find_first_of(split, placement.exchanges[0].axes) != split.end())
            scatterTo(placement, asked[0]);
    }
    placement.outputs = asked;
    return placement;
}

OperatorPlacement placeAsGiven(const Call& call, const std::vector<Layout>& inputs,
                               const std::vector<Shape>& outputShapes, const std::vector<Layout>& outputs)
{
    OperatorPlacement placement = placeInputs(call, inputs);
    placement.outputs = shardingsOf(outputs, outputShapes, call.devices, "output");
    return placement;
}

Sharding cutByDimension(const Shape& shape, const Shape& cuts, Index devices, RepeatSide side)
{
    Term term;
    for (const Index size : shape)
        term.push_back({.size = size});
    const Attributes none;
    validateCuts({term}, {cuts}, {.attributes = none, .devices = devices, .allDevices = devices}, false);
    std::vector<MeshAxis> axes;
    for (const Index cut : cuts)
        axes.push_back({fmt::format("d{}", axes.size()), cut});
    const Mesh mesh = meshWithRepeat(std::move(axes), devices, side);
    AxisMap map;
    for (std::size_t dim = 0; dim < cuts.size(); ++dim)
        map.emplace_back(side == RepeatSide::Left ? mesh.axes().size() - cuts.size() + dim : dim);
    return shardingOn(mesh, map, shape);
}

} // namespace shardscope
