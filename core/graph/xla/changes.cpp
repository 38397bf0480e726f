#include "core/graph/xla/changes.h"

#include "core/base/text.h"
#include "core/graph/xla/device_index.h"
#include "core/notation/notation.h"
#include "core/notation/tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace shardscope::xla {
namespace {

using notation::Tiles;

constexpr Index mostEvaluatedDevices = 65'536;

Mesh plainMesh(Index devices)
{
    return Mesh({{"device", devices}});
}

Layout parseEvenLayout(std::string_view sharding, Index tensorRank, Index devices)
{
    const Mesh all = plainMesh(devices);
    const Layout padded = parseLayout(sharding, tensorRank, &all).layout;
    return evenLayout(padded.mesh(), tilesOf(padded), padded.partialAxes());
}

/// A gather joins the smallest pieces of a dimension, so its axes must be that dimension's last.
bool removeLastAxes(std::vector<SubAxis>& cuts, const std::vector<SubAxis>& gathered)
{
    std::vector<SubAxis> left = cuts;
    for (const SubAxis& axis : std::views::reverse(gathered)) {
        if (left.empty() || left.back().stride != axis.stride || left.back().size % axis.size != 0)
            return false;
        left.back() = {axis.stride * axis.size, left.back().size / axis.size};
        if (left.back().size == 1)
            left.pop_back();
    }
    cuts = left;
    return true;
}

/// The layout in which each device holds what it slices out of the whole tensor.
std::optional<Layout> layoutOfSlices(const Instruction& slice, const std::vector<Index>& dims, const Shape& whole,
                                     Index devices)
{
    const Shape block = arrayOf(slice.type).value_or(ArrayType()).shape;
    if (block.size() != dims.size() || slice.operands.size() != dims.size() + 1)
        return std::nullopt;
    Shape grid(whole.size(), 1);
    std::vector<Index> tileOf(devices);
    for (std::size_t dim = 0; dim < whole.size(); ++dim) {
        const std::size_t place = std::ranges::find(dims, static_cast<Index>(dim)) - dims.begin();
        if (place == dims.size() || block[place] == whole[dim])
            continue;
        const auto starts = valuesByDevice(*slice.operands[place + 1], devices);
        if (!starts || block[place] < 1 || whole[dim] % block[place] != 0)
            return std::nullopt;
        grid[dim] = whole[dim] / block[place];
        for (Index device = 0; device < devices; ++device) {
            if ((*starts)[device] % block[place] != 0 || (*starts)[device] >= whole[dim])
                return std::nullopt;
            tileOf[device] = tileOf[device] * grid[dim] + (*starts)[device] / block[place];
        }
    }
    const Index tiles = checkedProduct(grid);
    if (devices % tiles != 0)
        return std::nullopt;
    std::vector<Rank> ids(devices);
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::stable_sort(ids, {}, [&](Rank device) { return tileOf[device]; });
    for (Index place = 0; place < devices; ++place) {
        if (tileOf[ids[place]] != place / (devices / tiles))
            return std::nullopt;
    }
    grid.push_back(devices / tiles);
    const std::string text =
        fmt::format("{{devices=[{}]{} last_tile_dim_replicate}}", fmt::join(grid, ","), fmt::join(ids, ","));
    return parseEvenLayout(text, std::ssize(whole), devices);
}

bool changesOnlyValues(const Instruction& operation)
{
    constexpr std::array opcodes{"copy", "convert", "tanh", "exponential", "log",  "negate",  "abs",
                                 "sqrt", "rsqrt",   "sine", "cosine",      "sign", "logistic"};
    return std::ranges::count(opcodes, operation.opcode) > 0;
}

} // namespace

std::optional<Tensor> tensorOf(const Instruction& instruction, Index devices, bool isBlock)
{
    const std::optional<ArrayType> array = arrayOf(instruction.type);
    const std::string_view text = instruction.attribute("sharding");
    if (!array || array->bytes == 0 || containsAny(text, {"manual", "unknown"}) || (text.empty() && !isBlock))
        return std::nullopt;
    const std::string_view stated = text.empty() ? "{replicated}" : text;
    Shape shape = array->shape;
    const Layout layout = parseEvenLayout(stated, std::ssize(shape), devices);
    if (layout.tensorRank() != std::ssize(shape))
        throw InputError("program-invalid", fmt::format("the sharding has {}, but the array has {}",
                                                        countText(layout.tensorRank(), "dimension"), shape.size()));
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (isBlock)
            shape[dim] = checkedProduct(shape[dim], layout.parts(dim));
        else if (shape[dim] % layout.parts(dim) != 0)
            return std::nullopt;
    }
    return Tensor{instruction.metadata("op_name"), findDType(array->dtype), Sharding(layout, shape)};
}

std::optional<Change> changeOfGather(const Tensor& before, const Groups& groups)
{
    const Layout& layout = before.sharding.layout();
    if (!groups.order() || groups.size() == 1 || !layout.mesh().inRankOrder() || !layout.partialAxes().empty())
        return std::nullopt;
    Tiles tiles = tilesOf(layout);
    for (std::vector<SubAxis>& cuts : tiles) {
        if (removeLastAxes(cuts, *groups.order()))
            return Change{before, evenLayout(plainMesh(layout.mesh().size()), tiles)};
    }
    return std::nullopt;
}

std::optional<Change> changeThroughWhole(const std::vector<GatherLink>& gathers, const ArrayType& whole,
                                         const Instruction& slice, Index devices)
{
    if (devices > mostEvaluatedDevices || !gathers[0].dims)
        return std::nullopt;
    Tiles tiles(whole.shape.size());
    // For each dimension of the whole tensor, its number in the result of the gather at hand.
    std::vector<Index> own(whole.shape.size());
    std::iota(own.begin(), own.end(), 0);
    for (const GatherLink& gather : gathers) {
        if (!gather.dims || !gather.groups->order())
            return std::nullopt;
        if (&gather != gathers.data()) {
            for (Index& dim : own)
                dim = dim >= 0 && dim < std::ssize(*gather.dims) ? (*gather.dims)[dim] : -1;
        }
        const auto joined = std::ranges::find(own, gather.dimension);
        if (joined == own.end())
            return std::nullopt;
        std::ranges::copy(*gather.groups->order(), std::back_inserter(tiles[joined - own.begin()]));
    }
    // Otherwise the remaining axes may cut the tensor too, and the text does not say how.
    const std::vector<SubAxis> axes = notation::joined(tiles);
    if (std::ssize(axes) > limits::meshAxes || groupSize(axes) != devices)
        return std::nullopt;
    const std::optional<Layout> after = layoutOfSlices(slice, *gathers[0].dims, whole.shape, devices);
    if (!after)
        return std::nullopt;
    const Layout before = evenLayout(plainMesh(devices), tiles);
    return Change{{{}, findDType(whole.dtype), Sharding(before, whole.shape)}, *after, true};
}

Propagated::Propagated(std::string text, const Progress& progress)
    : m_module(std::move(text), progress)
{
    for (const Computation& computation : m_module.computations()) {
        for (const Instruction* instruction : computation.instructions) {
            const std::string joined = instruction->attribute("sharding").empty() || instruction->operands.empty()
                                           ? std::string()
                                           : instruction->metadata("op_name");
            for (const std::string_view name : splitOutsideBrackets(joined, ';'))
                m_byName[std::string(name)].push_back(instruction);
        }
    }
}

std::vector<const Instruction*> Propagated::operationsOf(const Collective& collective) const
{
    const auto named = m_byName.find(collective.opName);
    std::vector<const Instruction*> operations;
    if (named != m_byName.end() && !collective.borrowsName)
        std::ranges::copy_if(named->second, std::back_inserter(operations),
                             [&](const Instruction* each) { return m_module.sourceOf(*each) == collective.source; });
    return operations;
}

std::vector<Tensor> Propagated::tensorsOf(const Collective& collective) const
{
    std::vector<Tensor> agreed;
    for (const Instruction* operation : operationsOf(collective)) {
        std::vector<const Instruction*> values = operation->operands;
        values.push_back(operation);
        std::vector<Tensor> tensors;
        for (const Instruction* value : values) {
            const std::optional<Tensor> tensor = tensorOf(*value, devices(), false);
            if (!tensor)
                return {};
            tensors.push_back(*tensor);
            tensors.back().name = value == operation ? "result" : fmt::format("operand {}", tensors.size() - 1);
        }
        if (!agreed.empty() && !std::ranges::equal(agreed, tensors, {}, &Tensor::sharding, &Tensor::sharding))
            return {};
        agreed = std::move(tensors);
    }
    return agreed;
}

std::optional<Change> Propagated::reshardingOf(const Collective& collective, const std::vector<Tensor>& tensors) const
{
    const std::vector<const Instruction*> operations = operationsOf(collective);
    if (operations.size() != 1 || !changesOnlyValues(*operations[0]) || tensors.size() != 2
        || tensors[0].sharding.shape() != tensors[1].sharding.shape() || tensors[0].sharding == tensors[1].sharding)
        return std::nullopt;
    return Change{{{}, collective.dtype, tensors[0].sharding}, tensors[1].sharding.layout()};
}

std::optional<Change> changeAmong(const std::vector<Tensor>& tensors, const Collective& collective, const Shape& block)
{
    const auto hasBlock = [&](const Tensor& tensor) { return tensor.sharding.largestLocalShape() == block; };
    if (std::ranges::count_if(tensors, hasBlock) != 1)
        return std::nullopt;
    const auto found = std::ranges::find_if(tensors, hasBlock);
    const bool isResult = found == tensors.end() - 1;
    const Tensor tensor{{}, collective.dtype, found->sharding};
    if (collective.kind == StepKind::AllGather && !isResult)
        return changeOfGather(tensor, *collective.groups);
    const Layout& summed = tensor.sharding.layout();
    const auto& axes = collective.groups->order();
    if (collective.kind != StepKind::AllReduce || !isResult || !axes || !summed.mesh().inRankOrder()
        || !collective.opName.ends_with("dot_general"))
        return std::nullopt;
    for (const SubAxis& used : notation::usedAxes(summed)) {
        if (std::ranges::any_of(*axes, [&](SubAxis axis) { return axis.overlaps(used); }))
            return std::nullopt;
    }
    const Layout partial(plainMesh(summed.mesh().size()), summed.dims(), *axes);
    return Change{{{}, collective.dtype, Sharding(partial, tensor.sharding.shape())}, summed};
}

std::optional<Index> leastFor(const Change& change, const Progress& progress)
{
    const Sharding& before = change.before.sharding;
    if (!change.before.dtype || !before.layout().partialAxes().empty() || before.mesh().size() > mostEvaluatedDevices)
        return std::nullopt;
    const Plan plan = makePlan(
        {.from = before.layout(), .to = change.after, .shape = before.shape(), .planner = Planner::Direct}, progress);
    if (!plan.lowerBound)
        return std::nullopt;
    return static_cast<Index>(*plan.lowerBound * change.before.dtype->bytes / change.after.mesh().size());
}

} // namespace shardscope::xla
