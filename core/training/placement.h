#pragma once

#include "core/training/setup.h"

namespace shardscope {

/// The part of the model that one stage has, before its devices divide it.
struct StageContent {
    Index index = 0;
    /// Ascending.
    Ranges layers;
    Index layerCount = 0;
    Index expertLayers = 0;
    /// Those whose attention is not linear.
    Index attentionLayers = 0;
    bool hasLoss = false;
    /// For how many stages it stands.
    Index copies = 1;

    ParameterCounts inLayers;
    /// The embedding and the head, as far as the stage has them.
    ParameterCounts inEnds;
    /// Its largest layer without experts, and with them.
    std::array<ParameterCounts, 2> largestLayers;
    ParameterCounts inAdapters;

    double expertShare() const { return layerCount > 0 ? real(expertLayers) / real(layerCount) : 0; }
    /// On one device.
    double largestLayer(const Degrees& degrees) const;
};

/// Throws InputError if the layers do not fit the stages.
std::vector<StageContent> placeModel(const TrainedModel& model, const Setup& setup);

/// Leaves out each middle stage that has as many layers of each kind as an earlier one, which then stands for it. The
/// earlier one takes as long, and holds no fewer activations.
void keepDistinctStages(std::vector<StageContent>& stages);

} // namespace shardscope
