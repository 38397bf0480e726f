#include "core/checkpoint/saved_tensor.h"

#include "core/base/text.h"
#include "core/model/flattened_maps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace shardscope {
namespace {

InputError tensorError(const Weights& weights, std::string_view name, std::string code, std::string message,
                       std::string remedy)
{
    InputError error = fileError(weights.path, std::move(code), std::move(message), std::move(remedy));
    error.finding.parameters.emplace_back(name);
    return error;
}

} // namespace

void forEachChunk(const Shape& shape, Index mostElements, const std::function<void(const Chunk&)>& visit)
{
    Chunk chunk{.region = wholeRegion(shape)};
    const auto cover = [&](const auto& self, std::size_t dim, Index elements) -> void {
        if (elements <= mostElements) {
            chunk.elements = elements;
            visit(chunk);
            chunk.first += elements;
            return;
        }
        const Index inner = elements / shape[dim];
        const Index step = std::max<Index>(1, mostElements / inner);
        for (Index begin = 0; begin < shape[dim]; begin += step) {
            const Index end = std::min(begin + step, shape[dim]);
            chunk.region[dim] = {{begin, end}};
            self(self, dim + 1, (end - begin) * inner);
        }
    };
    cover(cover, 0, checkedProduct(shape));
}

void forEachRun(const Shape& shape, const Region& region, const std::function<void(Index, Index)>& visit)
{
    // Trailing dimensions that are whole lengthen the runs of the last one that is not.
    std::size_t dims = shape.size();
    Index inner = 1;
    for (; dims > 0 && lengthOf(region[dims - 1]) == shape[dims - 1]; --dims)
        inner *= shape[dims - 1];
    if (dims == 0)
        return visit(0, inner);
    const auto walk = [&](const auto& self, std::size_t dim, Index outer) -> void {
        for (const Range& range : region[dim]) {
            if (dim + 1 == dims)
                visit((outer * shape[dim] + range.begin) * inner, range.length() * inner);
            for (Index index = range.begin; dim + 1 < dims && index < range.end; ++index)
                self(self, dim + 1, outer * shape[dim] + index);
        }
    };
    walk(walk, 0, 0);
}

const InputFile& OpenFiles::open(const WeightFile& file)
{
    constexpr std::size_t most = 200;
    if (m_files.size() == most && !m_files.contains(&file))
        m_files.erase(std::prev(m_files.end()));
    return m_files.try_emplace(&file, file.path).first->second;
}

SavedTensor::SavedTensor(const Strategy& strategy, std::string_view name, OpenFiles& files)
    : m_name(name)
    , m_weights(requireWeights(strategy))
    , m_files(files)
{
    const std::vector<Copy> all = m_weights.copiesOf(name);
    const Parameter* parameter = all.empty() ? &requireParameter(strategy, name) : strategy.find(name);
    const auto wholeLayout = [&] { return Layout(Mesh(), std::vector<Cuts>(m_shape.size())); };
    if (!parameter) {
        m_shape = all[0].tensor->shape;
        m_dtype = *all[0].tensor->dtype;
        const bool alike = std::ranges::all_of(
            all, [&](const Copy& copy) { return copy.tensor->shape == m_shape && copy.tensor->dtype == m_dtype; });
        if (!alike || (checkedProduct(m_shape) > 1 && compareSamples(all) == Likeness::Different))
            throw tensorError(
                m_weights, name, "weight-unlisted",
                "the ranks hold different values of a tensor that has no layout, so its slices cannot be placed",
                "Save the strategy with only_trainable_params=False, so that it lists frozen weights.");
        addStage(wholeLayout(), all);
        return;
    }
    for (const StageLayout& entry : parameter->stages)
        requireLayout(*parameter, entry);
    if (parameter->storage == Storage::Absent)
        throw tensorError(m_weights, name, "weight-missing", "no file of the parameter's stage holds it",
                          "Check that the weights and the strategy are from the same job.");
    if (parameter->storage == Storage::Misfit)
        throw tensorError(m_weights, name, "slice-shape-wrong", "the files' shapes or types contradict the layout",
                          "`shardscope check` with the same weights gives the figures.");
    m_shape = *parameter->tensor.shape;
    m_dtype = *parameter->tensor.dtype;
    if (!m_weights.perRank) {
        addStage(wholeLayout(), all);
        return;
    }
    for (const StageLayout& entry : parameter->stages) {
        const Rank first = entry.stage * strategy.devicesPerStage;
        const std::vector<Copy> copies = m_weights.copiesOf(name, first, first + strategy.devicesPerStage);
        if (!copies.empty())
            addStage(parameter->storage == Storage::Whole ? wholeLayout() : *entry.layout, copies);
    }
}

void SavedTensor::addStage(const Layout& layout, const std::vector<Copy>& copies)
{
    const Sharding sharding(layout, m_shape);
    Stage& stage = m_stages.emplace_back(Stage{sharding, Partition(sharding)});
    for (const Copy& copy : copies)
        stage.copiesBySlice[layout.sliceAt(layout.mesh().positionOf(copy.file->rank).value_or(0))].push_back(copy);
}

Index SavedTensor::chunkElements() const
{
    const Layout& layout = m_stages.front().sharding.layout();
    const Index sideBySide = m_shape.empty() ? 1 : layout.sliceCount() / layout.parts(0);
    return std::clamp<Index>(sideBySide << 16, 1 << 19, 64 << 20) / m_dtype.bytes;
}

void SavedTensor::forEachPiece(const Region& region, bool allStages,
                               const std::function<void(const Piece&)>& visit) const
{
    for (const Stage& stage : std::span(m_stages).first(allStages ? m_stages.size() : 1)) {
        stage.partition.forEachOverlap(region, [&](Index slice, const Region& overlap) {
            const auto copies = stage.copiesBySlice.find(slice);
            visit({.overlap = overlap,
                   .held = stage.sharding.regionAt(stage.sharding.layout().firstHolder(slice)),
                   .copies = copies == stage.copiesBySlice.end() ? std::span<const Copy>() : copies->second,
                   .leads = &stage == m_stages.data()});
        });
    }
}

void SavedTensor::requireCopy(const Piece& piece) const
{
    if (piece.copies.empty())
        throw tensorError(m_weights, m_name, "slice-missing",
                          fmt::format("no readable file holds the slice {}", regionText(piece.held)),
                          "Restore the missing rank files; no replica can stand in.");
}

void SavedTensor::read(const Piece& piece, const Copy& copy, std::span<char> into) const
{
    Index offset = 0;
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim)
        offset = offset * lengthOf(piece.held[dim])
                 + lengthOf(intersect(piece.held[dim], Ranges{{-1, piece.overlap[dim][0].begin}}));
    readStored(m_files.open(*copy.file), *copy.tensor, offset * m_dtype.bytes, into);
}

void SavedTensor::readChunk(const Chunk& chunk, const Region& wanted, std::span<char> into) const
{
    const Index width = m_dtype.bytes;
    forEachPiece(chunk.region, false, [&](const Piece& piece) {
        if (elementsIn(intersect(piece.overlap, wanted)) == 0)
            return;
        requireCopy(piece);
        const Index elements = elementsIn(piece.overlap);
        if (elements == chunk.elements)
            return read(piece, piece.copies[0], into.first(elements * width));
        m_scratch.resize(std::max<std::size_t>(m_scratch.size(), elements * width));
        read(piece, piece.copies[0], std::span(m_scratch).first(elements * width));
        const char* from = m_scratch.data();
        forEachRun(m_shape, piece.overlap, [&](Index first, Index length) {
            std::memcpy(&into[(first - chunk.first) * width], from, length * width);
            from += length * width;
        });
    });
}

} // namespace shardscope
