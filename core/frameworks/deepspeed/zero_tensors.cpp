#include "core/frameworks/deepspeed/zero_tensors.h"

#include <fmt/format.h>

namespace shardscope::deepspeed {
namespace {

/// Null unless the type is a 16-bit float.
const DType* narrowFloat(DType dtype)
{
    static const std::array types{parseDType("bf16"), parseDType("f16")};
    const auto* found = std::ranges::find(types, dtype);
    return found == types.end() ? nullptr : found;
}

} // namespace

ZeroTensors::ZeroTensors(BlockCheckpoint& checkpoint, std::span<const ModelFile> models, bool widens)
    : m_checkpoint(checkpoint)
    , m_models(models)
    , m_widens(widens)
{
    for (const ModelFile& model : models.first(models.size() > 1 ? models.size() : 0)) {
        if (!model.statesCuts)
            throw fileError(checkpoint.path, "format-unsupported",
                            "was saved with tensor parallelism, but does not say how its tensors are cut",
                            "Convert the checkpoint with DeepSpeed's ds_to_universal.py, and open the result.");
        auto& tiles = m_tiles.emplace_back(model.frozen.begin(), model.frozen.end());
        for (const NamedShapes& group : model.groups)
            tiles.insert(group.begin(), group.end());
        for (const auto& [name, saved] : model.module)
            tiles.emplace(name, saved.shape);
    }
}

SavedTensor* ZeroTensors::tensorOf(const std::string& name, std::string_view kind, DType dtype, SavedSlice& slice)
{
    if (kind.empty())
        m_added.emplace(m_tensorRank, name);
    const ModelFile& model = m_models.front();
    const std::size_t dim = model.cutByColumns.contains(name) ? 1 : 0;
    const bool isCut =
        !m_tiles.empty() && !model.uncut.contains(name) && !model.buffers.contains(name) && dim < slice.sizes.size();
    if (!isCut && m_tensorRank > 0)
        return nullptr;
    Shape shape = slice.sizes;
    for (Index rank = 0; isCut && rank < std::ssize(m_tiles); ++rank) {
        const auto tile = m_tiles[rank].find(name);
        if (tile == m_tiles[rank].end() || tile->second.size() != shape.size())
            throw fileError(m_checkpoint.path, "ranks-disagree",
                            fmt::format("has tensor-parallel ranks that do not all list {:.200} alike", name),
                            "Check that all files are from one save.");
        slice.offsets[dim] += rank < m_tensorRank ? tile->second[dim] : 0;
        shape[dim] += rank != m_tensorRank ? tile->second[dim] : 0;
        torchElements(shape);
    }
    slice.narrowType = m_widens ? narrowFloat(dtype) : nullptr;
    return &m_checkpoint.addTensor(kind.empty() ? name : fmt::format("optimizer.state.{}.{}", name, kind),
                                   slice.narrowType ? parseDType("f32") : dtype, shape);
}

void ZeroTensors::addWhole(const std::string& name, std::string_view kind, const ArchivedTensor& saved,
                           std::int32_t file)
{
    SavedSlice slice = pytorch::sliceOf(saved, file);
    if (SavedTensor* tensor = tensorOf(name, kind, saved.dtype, slice))
        m_checkpoint.addSlice(*tensor, std::move(slice));
}

void ZeroTensors::addRun(const std::string& name, std::string_view kind, const Shape& tile, DType dtype, const Run& run)
{
    dtype = run.flat ? run.flat->dtype : dtype;
    const Index begin = run.flat ? run.flat->bytes.begin + run.first * dtype.bytes : 0;
    SavedSlice slice{.offsets = Shape(tile.size()),
                     .sizes = tile,
                     .file = run.flat ? run.file : -1,
                     .rank = static_cast<std::int32_t>(run.rank * std::ssize(m_models) + m_tensorRank),
                     .bytes = {begin, begin}};
    if (SavedTensor* tensor = tensorOf(name, kind, dtype, slice))
        m_checkpoint.addFlatRun(*tensor, slice, run.elements);
}

void ZeroTensors::tie(const std::string& name, const std::string& stored)
{
    const auto found = m_checkpoint.tensors.find(stored);
    if (found == m_checkpoint.tensors.end() || m_checkpoint.tensors.contains(name))
        return;
    SavedTensor& copy = m_checkpoint.addTensor(name, found->second.dtype, found->second.shape);
    for (const SavedSlice& slice : found->second.slices)
        m_checkpoint.addSlice(copy, slice);
}

} // namespace shardscope::deepspeed
