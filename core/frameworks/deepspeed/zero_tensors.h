#pragma once

#include "core/frameworks/deepspeed/state_files.h"

namespace shardscope::deepspeed {

/// Adds the tiles of AutoTP's ranks to a checkpoint as whole tensors. Without AutoTP there is one such rank.
class ZeroTensors {
public:
    /// `models` has the model file of each tensor-parallel rank. With `widens`, 16-bit tensors become f32.
    ZeroTensors(BlockCheckpoint& checkpoint, std::span<const ModelFile> models, bool widens);

    /// Which tile the following calls are about.
    void setTensorRank(Index tensorRank) { m_tensorRank = tensorRank; }

    /// `kind` is empty for the weight itself, and otherwise names a kind of its optimizer state.
    void addWhole(const std::string& name, std::string_view kind, const ArchivedTensor& saved, std::int32_t file);
    /// Some elements of a flattened tile. They begin at `first` in `flat`, which is null if the rank's file is lost.
    struct Run {
        Range elements;
        Rank rank = 0;
        std::int32_t file = -1;
        const ArchivedTensor* flat = nullptr;
        Index first = 0;
    };
    /// `dtype` counts for a lost run.
    void addRun(const std::string& name, std::string_view kind, const Shape& tile, DType dtype, const Run& run);

    /// Whether the current tile has been added.
    bool has(const std::string& name) const { return m_added.contains({m_tensorRank, name}); }
    /// Gives the stored tensor a second name.
    void tie(const std::string& name, const std::string& stored);

private:
    /// The tensor, with the tile's place in `slice`. Null if an earlier rank has the same tile.
    SavedTensor* tensorOf(const std::string& name, std::string_view kind, DType dtype, SavedSlice& slice);

    BlockCheckpoint& m_checkpoint;
    std::span<const ModelFile> m_models;
    bool m_widens;
    /// For each tensor-parallel rank.
    std::vector<std::map<std::string, Shape, std::less<>>> m_tiles;
    Index m_tensorRank = 0;
    std::set<std::pair<Index, std::string>> m_added;
};

} // namespace shardscope::deepspeed
