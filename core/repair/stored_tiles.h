#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// What the ranks of a stage really saved of one tensor. It is known from headers and samples, without any layout.
struct StoredTiles {
    struct Tile {
        /// Within the stage.
        Position position = 0;
        Shape shape;
        /// Tiles with equal samples have the same number. Numbers count from 0.
        Index values = 0;
        /// All its sampled values are equal, as in new optimizer state. Such tiles can be alike without being replicas.
        bool constant = false;
    };

    /// Of a large stage, only some ranks are here. Empty without weights for each rank.
    std::vector<Tile> tiles;
    /// Each rank sums its own gradients, and may save them without the optimizer's cuts.
    bool ofGradient = false;

    /// The shape that the tiles make up under this layout. None if they have another number of dimensions.
    std::optional<Shape> shapeUnder(const Layout& layout) const;
    /// Whether the layout gives each rank a tile of its shape, and makes replicas of just the ranks that are alike.
    bool fit(const Layout& layout, const Shape& shape) const;
};

StoredTiles storedTilesOf(const ShardedModel& model, const Parameter& parameter);

} // namespace shardscope
