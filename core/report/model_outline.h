#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// A model's weights as a stack of blocks, stage by stage, for a picture of the whole model.
struct ModelOutline {
    /// A layer, the embedding, or the weights that come after the layers.
    struct Block {
        /// "layer", "embedding", "head" or "other"
        std::string kind;
        std::optional<Index> number;
        Index stage = 0;
        /// Indexes into ShardedModel::parameters. The first is the one that stands for the block.
        std::vector<std::size_t> weights;

        /// "Layer 12"
        std::string title() const;
    };

    explicit ModelOutline(std::shared_ptr<const ShardedModel> of);

    std::shared_ptr<const ShardedModel> model;
    /// By stage, and within a stage in the order of the forward pass.
    std::vector<Block> blocks;

    /// The block of this tensor or of its weight, if the stage has it. Otherwise the stage's first layer.
    /// There must be a block.
    std::size_t blockFor(std::string_view name, Index stage) const;
    /// The weight's layout in the block's stage. Null if the entry is invalid.
    const Layout* layoutOf(const Block& block, std::size_t weight) const;
};

/// Matrices of one block that belong together, such as those of its attention.
struct BlockSection {
    std::vector<std::size_t> weights;
    /// What the rank holds: "query heads 40-47 and KV head 5". If the devices are unknown, what the matrices are.
    std::string held;
};

/// What a rank computes with in one block.
struct OpenedBlock {
    std::vector<BlockSection> sections;
    /// About the weights that no section has: "4 vectors are not cut".
    std::string rest;
};

OpenedBlock openBlock(const ModelOutline& outline, const ModelOutline::Block& block, Rank rank);

/// "linear_qkv" for "decoder.layers.3.self_attention.linear_qkv.weight"
std::string_view briefName(std::string_view name);

} // namespace shardscope
