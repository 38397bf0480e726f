#include "core/plan/mindspore/converter_view.h"

#include "core/base/text.h"
#include "core/layout/digits.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// A nested map with its shape, on the way to a flat one.
struct NestedLayout {
    Shape devMatrix;
    std::vector<TensorMap> tensorMap;
    Shape shape;

    Index sizeOf(Index entry) const { return entry == notSplit ? 1 : devMatrix.rbegin()[entry]; }

    Shape sliceGrid() const
    {
        Shape parts;
        for (const TensorMap& entries : tensorMap) {
            parts.push_back(1);
            for (const Index entry : entries)
                parts.back() *= sizeOf(entry);
        }
        return parts;
    }

    /// The entries of the unused axes above size 1, from the right.
    TensorMap replicaAxes() const
    {
        TensorMap unused;
        for (Index entry = 0; entry < std::ssize(devMatrix); ++entry) {
            const auto uses = [&](const TensorMap& entries) { return std::ranges::count(entries, entry) > 0; };
            if (sizeOf(entry) > 1 && std::ranges::none_of(tensorMap, uses))
                unused.push_back(entry);
        }
        return unused;
    }

    /// Views dimension 0 as its tiles, followed by a dimension for what these axes split within a tile.
    void splitTilesBy(TensorMap axes)
    {
        const Index tiles = sliceGrid().front();
        shape.insert(shape.begin() + 1, shape.front() / tiles);
        shape.front() = tiles;
        tensorMap.insert(tensorMap.begin() + 1, std::move(axes));
    }

    FlatLayout flattened() const
    {
        FlatLayout flat{.devMatrix = devMatrix};
        for (std::size_t dim = 0; dim < shape.size(); ++dim) {
            const TensorMap entries = tensorMap[dim].empty() ? TensorMap{notSplit} : tensorMap[dim];
            Index rest = shape[dim];
            for (const Index& entry : entries) {
                flat.tensorMap.push_back(entry);
                flat.shape.push_back(&entry == &entries.back() ? rest : sizeOf(entry));
                rest /= sizeOf(entry);
            }
        }
        return flat;
    }
};

InputError refusedShards(std::string_view side, std::string_view reason)
{
    return {"convert-opt-shard",
            fmt::format("MindSpore's converter refuses the {}'s optimizer shards: {}", side, reason),
            "Shard the optimizer over all replicas (optimizer_weight_shard_size=-1), or save with "
            "integrated_save=True."};
}

/// Takes replica axes from the right until they make up the shards, cutting the last one taken if need be.
void shardAlongReplicaAxes(NestedLayout& layout, Index shards, std::string_view side)
{
    TensorMap taken;
    Index left = shards;
    for (const Index axis : layout.replicaAxes()) {
        const Index size = layout.sizeOf(axis);
        if (std::max(left, size) % std::min(left, size) != 0)
            throw refusedShards(side, fmt::format("MindSpore builds the {} shards from the unused axes of {}, starting "
                                                  "on the right, and an axis of size {} does not fit",
                                                  shards, listText(layout.devMatrix), size));
        if (left < size) {
            layout.devMatrix.rbegin()[axis] = left;
            layout.devMatrix.insert(layout.devMatrix.end() - axis - 1, size / left);
            for (TensorMap& entries : layout.tensorMap) {
                for (Index& entry : entries)
                    entry += entry > axis ? 1 : 0;
            }
        }
        taken.insert(taken.begin(), axis);
        left /= std::min(left, size);
        if (left == 1)
            break;
    }
    layout.splitTilesBy(std::move(taken));
}

/// Builds a new device matrix from the strategy. That is right only if the old one had its axes in the order of the
/// dimensions that they split.
void shardAlongNewMatrix(NestedLayout& layout, Index shards, Index replicas)
{
    layout.devMatrix = layout.sliceGrid();
    const Index dims = std::ssize(layout.shape);
    for (Index dim = 0; dim < dims; ++dim)
        layout.tensorMap[dim] = {dims - 1 - dim};
    layout.devMatrix.insert(layout.devMatrix.begin(), {replicas / shards, shards});
    layout.splitTilesBy({dims});
}

void shardByOptimizer(NestedLayout& layout, Index shards, Index step, bool nested, std::string_view side)
{
    const TensorMap axes = layout.replicaAxes();
    const Index replicas = checkedProduct(layout.devMatrix) / checkedProduct(layout.sliceGrid());
    if (axes.empty() || shards > replicas)
        throw refusedShards(
            side, fmt::format("the shard size is {}, but each slice has {}", shards, countText(replicas, "replica")));
    const Index matrixAxes = std::ssize(layout.devMatrix);
    const bool allReplicate = std::ssize(axes) == matrixAxes;
    if (!nested && (axes.size() == 1 || allReplicate)) {
        const Index stride = checkedProduct(std::span(layout.devMatrix).last(axes.front()));
        if (stride != step)
            throw refusedShards(side, fmt::format("the shard step is {}, but the replicas are {} ranks apart", step,
                                                  countText(stride, "rank")));
        if (axes.back() == matrixAxes - 1)
            return shardAlongNewMatrix(layout, shards, replicas);
    }
    shardAlongReplicaAxes(layout, shards, side);
}

InputError inexpressible(const Layout& layout, std::string_view side)
{
    std::string_view what = "order of devices";
    if (!layout.partialAxes().empty())
        what = (layout.reduction() == "sum" ? "partial sums" : "partial values");
    else if (layout.mesh().inRankOrder())
        what = "strided or listed shards";
    return {"convert-inexpressible", fmt::format("MindSpore's layouts cannot express the {}'s {}", side, what),
            "Use another planner."};
}

} // namespace

ConverterView converterView(const Layout& layout, const Shape& shape, std::string_view side)
{
    const auto written = spellForMindSpore(layout);
    if (!written)
        throw inexpressible(layout, side);
    NestedLayout view{written->devMatrix, written->tensorMap, shape};
    const bool nested =
        written->nested || std::ranges::any_of(view.tensorMap, [](const TensorMap& axes) { return axes.size() > 1; });
    const Index shards = written->optShardSize != -1
                             ? written->optShardSize
                             : checkedProduct(view.devMatrix) / checkedProduct(view.sliceGrid());
    if (shards > 1 && written->optShardStep == 0)
        throw refusedShards(side, fmt::format("the shard size is {} and the step is 0, so MindSpore expects sharded "
                                              "files but plans for unsharded ones",
                                              shards));
    if (shards > 0 && written->optShardStep != 0 && !shape.empty())
        shardByOptimizer(view, shards, written->optShardStep, nested, side);
    return {.flat = view.flattened(), .reshapes = nested || shards > 0};
}

bool isSplitManually(const Sharding& sharding)
{
    const MindSporeLayout* written = sharding.layout().written();
    return written && !written->splitRows.empty() && !sharding.isEven();
}

std::optional<Finding> misreading(const Sharding& truth, std::string_view side, Rank firstRank)
{
    const Layout& layout = truth.layout();
    const MindSporeLayout* written = layout.written();
    if (!written)
        return std::nullopt;
    if (isSplitManually(truth))
        return Finding{.code = "convert-manual-split",
                       .message = fmt::format(
                           "MindSpore's converter ignores the {}'s manual split into {} rows, and assumes equal blocks",
                           side, listText(written->splitRows)),
                       .remedy =
                           "Merge to whole tensors, which MindSpore does correctly. Then cut the table yourself."};
    const Sharding belief = *reshaped(converterView(layout, truth.shape(), side).flat.on(truth.mesh()), truth.shape());
    if (sameOwners(belief, truth))
        return std::nullopt;
    if (written->field != 0)
        return Finding{.code = "convert-field",
                       .message = fmt::format("MindSpore's converter ignores the {}'s field of {}, and assumes that "
                                              "each rank's rows are one contiguous block",
                                              side, written->field),
                       .remedy =
                           "Merge this tensor with merge_sliced_parameter, which puts the rows in the right order."};
    Rank rank = 0;
    while (rank + 1 < truth.mesh().size() && belief.layout().sliceAt(rank) == layout.sliceAt(rank))
        ++rank;
    return Finding{.code = "convert-axis-order",
                   .message = fmt::format("with optimizer sharding, MindSpore's converter assumes that the axes split "
                                          "the dimensions in mesh order. The {0}'s tensor map {1} has another order. "
                                          "So MindSpore thinks that {0} rank {2} holds the slice of rank {3}",
                                          side, written->tensorMapText(), firstRank + rank,
                                          firstRank + layout.firstHolder(belief.layout().sliceAt(rank))),
                   .remedy = "Turn optimizer sharding off for this tensor (parallel_optimizer=False). Or give it a "
                             "layout whose axes are in the order of its dimensions."};
}

} // namespace shardscope
