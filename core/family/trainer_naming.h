#pragma once

#include "core/family/architecture.h"

namespace shardscope {

/// Which rows of a trainer's weight one of Hugging Face's tensors is.
enum class TakenRows : std::uint8_t {
    All,
    First, ///< the others pad the vocabulary
    Query, ///< each KV head has its queries, its key and its value together
    Key,
    Value,
    FirstHalf,
    SecondHalf,
    FirstOfTwo, ///< two weights are stacked on the dimension before the rows
    SecondOfTwo,
};

struct NamingRow {
    /// Hugging Face's names, below the layer if there is one. An expert's number is "{}".
    std::vector<std::string_view> names;
    /// The trainer's names. Each may be the one that a checkpoint has.
    std::vector<std::pair<std::string_view, TakenRows>> sources;
    /// In these families, the two rows of a head that the rotary embedding turns together are neighbours. Hugging Face
    /// has them half a head apart.
    std::vector<std::string_view> pairsRotaryRows;
};

/// How a PyTorch trainer names and joins the weights of Hugging Face's families. It is only read, and never written. A
/// name without the layer's or the expert's number has those stacked on a first dimension.
struct TrainerNaming {
    std::string_view title;
    std::string_view layerPrefix;
    /// Of PyTorch's trainers, only this one has a name with one of these parts.
    std::vector<std::string_view> marks;
    /// A weight of every layer. MindFormers' names can have the marks too, but never this name.
    std::string_view ownWeight;
    /// The model types for which the rows are known to be right.
    std::vector<std::string_view> families;
    std::vector<NamingRow> rows;
    /// Tensors that the model computes by itself.
    std::vector<std::string_view> computed;
};

const std::vector<TrainerNaming>& trainerNamings();

} // namespace shardscope
