#pragma once

#include "core/frameworks/frameworks.h"
#include "core/training/layer_sizes.h"

namespace shardscope {

class StoredStates;

inline double real(Index number)
{
    return static_cast<double>(number);
}

/// Numbers of parameters, by how devices divide them.
struct ParameterCounts {
    /// Norms and routers.
    double whole = 0;
    /// tp divides these.
    double matrices = 0;
    /// ep and etp divide these, and tp does not.
    double experts = 0;

    double total() const { return whole + matrices + experts; }
    void add(const ParameterCounts& other, double times = 1);

    // What one device has of them, before ZeRO.
    double denseShare(const Degrees& degrees) const { return whole + matrices / real(degrees.tp); }
    double expertShare(const Degrees& degrees) const { return experts / real(degrees.ep * degrees.etp); }
    double onDevice(const Degrees& degrees) const { return denseShare(degrees) + expertShare(degrees); }
};

/// What an estimate needs to know of a model.
struct TrainedModel {
    std::string title;
    Total parameters = 0;
    /// Complete. Without it, only the model states are estimated.
    std::optional<Architecture> architecture;
    /// Null unless the model is a run or a YAML. Its own types and sharding then give the model states.
    std::shared_ptr<const ShardedModel> run;
    /// Null unless there is a run.
    std::shared_ptr<const StoredStates> stored;
    /// The job that the files come from. Without one, it has one device.
    Job job;
    /// Over how many replicas a PyTorch checkpoint's job shards everything, as ZeRO 3 does.
    Index zeroShards = 1;
    Index usualSequence = 4096;
    /// What is wrong with the model's files. After an error, there is no verdict on whether a step fits.
    std::vector<Finding> problems;

    /// With any vision tower.
    ParameterCounts embedding;
    std::vector<ParameterCounts> layers;
    /// The final norm, the head, and any layers that predict further tokens.
    ParameterCounts head;
    /// What a last stage of its own has more, if the head is tied to the embedding.
    ParameterCounts tiedCopy;

    LayerSizes denseLayer;
    LayerSizes expertLayer;
    /// The share of the experts that a token passes through.
    double activeShare = 0;
    /// The weights after the layers that a token is multiplied with.
    double headProducts = 0;
    double logitsPerToken = 0;
    /// Whether there are formulas for the activations of all its layers.
    bool knowsActivations = false;
    bool hasTower = false;
    bool hasExperts = false;

    Index operator[](Setting setting) const { return architecture ? (*architecture)[setting] : 0; }
    /// Whether its files are those of a MindFormers job.
    bool isJob() const { return run || job.trainer == Trainer::Dynamic; }
};

// These throw InputError.

/// A preset, a number of parameters, or else a path. A path that exists comes first.
TrainedModel openTrainedModel(const OpenRequest& request, const Progress& progress = {});
/// A preset or a number of parameters.
TrainedModel namedModel(std::string_view name);
TrainedModel trainedModelOf(const std::shared_ptr<const ShardedModel>& model);

} // namespace shardscope
