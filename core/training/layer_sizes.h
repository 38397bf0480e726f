#pragma once

#include "core/family/architecture.h"

namespace shardscope {

/// The sizes of one kind of layer, on which its activations and its operations depend.
struct LayerSizes {
    double hidden = 0;
    double heads = 0;
    double kvHeads = 0;
    /// The widths of all queries together, of all keys or values, and of attention's result.
    double queries = 0;
    double keys = 0;
    double attended = 0;
    /// Of latent attention's two compressed vectors together.
    double latent = 0;
    bool normsHeads = false;
    bool cutsAttention = false;
    /// It is GPT-2's layer, with dropout.
    bool isGpt = false;
    /// The norms of the whole hidden size.
    double norms = 0;
    /// The widths of all MLPs that every token passes through, by whether tp cuts them.
    double cutWidth = 0;
    double wholeWidth = 0;
    /// Those with a gate keep one tensor more.
    bool gated = false;
    double activeExperts = 0;
    double expertWidth = 0;
};

/// The architecture must be complete.
LayerSizes layerSizesOf(const Architecture& architecture, bool hasExperts);

} // namespace shardscope
