#pragma once

#include "core/base/json.h"
#include "core/base/sizes.h"

#include <map>
#include <optional>

namespace shardscope {

/// What a layer can compute again in its backward pass, instead of keeping it. These are bits.
enum LayerPart : unsigned {
    AttentionCore = 1,
    Attention = 2,
    MlpProducts = 4, ///< the activation function, and its product with the other branch
    Mlp = 8,
    SequenceGathers = 16, ///< the inputs that sequence parallelism gathers
    EveryOtherProduct = 32, ///< all but attention and every second matrix product
};

/// By the bit's number.
inline constexpr std::array<std::string_view, 6> layerPartNames{
    "attention_core", "attention", "mlp_products", "mlp", "sequence_gathers", "every_other_product"};

/// The details of a job's recomputation. The defaults are MindFormers'.
struct Recomputation {
    /// How many layers each stage recomputes wholly. It is empty if all do.
    Shape layers;
    /// In how many of its first layers each stage recomputes a part. An empty list stands for all.
    std::map<LayerPart, Shape> parts;
    /// tp divides the inputs that are kept.
    bool slicesInputs = false;
    /// Optimizer shards are gathered again. Otherwise the gathered weights are kept.
    bool gathersAgain = false;

    /// A part that is chosen twice gets the larger numbers.
    void choose(LayerPart part, const Shape& counts);
    bool operator==(const Recomputation&) const = default;
};

/// What MindFormers recomputes for a module's path or pattern. It is 0 if that frees next to nothing, and none if the
/// module is unknown.
std::optional<unsigned> partOfModule(std::string_view pattern);

/// Reads a static graph's recompute_config. Throws InputError.
Recomputation staticRecomputationOf(const Json& yaml, const Json& model, Index stages);

/// The patterns of a select_recompute or a select_module that name no known part.
std::vector<std::string> unknownModulesIn(const Json& selection);

} // namespace shardscope
