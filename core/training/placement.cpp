#include "core/training/placement.h"

#include <algorithm>

namespace shardscope {

double StageContent::largestLayer(const Degrees& degrees) const
{
    return std::max(largestLayers[0].onDevice(degrees), largestLayers[1].onDevice(degrees));
}

std::vector<StageContent> placeModel(const TrainedModel& model, const Setup& setup)
{
    std::vector<StageContent> stages(setup.degrees.pp);
    for (Index index = 0; StageContent& stage : stages) {
        stage.index = index++;
        stage.inLayers.matrices =
            model.architecture ? 0 : static_cast<double>(model.parameters) / real(setup.degrees.pp);
    }
    const Job job = jobFor(model, setup);
    // A pipeline that turns back ends in its first stage.
    (job.turnsBack ? stages.front() : stages.back()).hasLoss = true;
    if (!model.architecture)
        return stages;

    for (Index layer = 0; const Index index : stagesOfLayers(job, std::ssize(model.layers))) {
        StageContent& stage = stages[index];
        const ParameterCounts& counts = model.layers[layer];
        const bool hasExperts = counts.experts > 0;
        append(stage.layers, {layer, layer + 1});
        ++stage.layerCount;
        stage.expertLayers += hasExperts ? 1 : 0;
        stage.attentionLayers += model.architecture->inLayer(Site::AttentionLayer, layer) ? 1 : 0;
        stage.inLayers.add(counts);
        if (ParameterCounts& largest = stage.largestLayers[hasExperts ? 1 : 0]; counts.total() > largest.total())
            largest = counts;
        if (setup.adapters)
            stage.inAdapters.add(setup.adapters->layers[layer]);
        ++layer;
    }
    StageContent& last = *std::ranges::find(stages, true, &StageContent::hasLoss);
    stages.front().inEnds.add(model.embedding);
    last.inEnds.add(model.head);
    last.inEnds.add(model.tiedCopy, last.index > 0 ? 1 : 0);
    if (setup.adapters)
        last.inAdapters.add(setup.adapters->head);
    return stages;
}

void keepDistinctStages(std::vector<StageContent>& stages)
{
    const auto keyOf = [last = std::ssize(stages) - 1](const StageContent& stage) {
        return std::tuple(stage.index == 0, stage.index == last, stage.expertLayers, stage.attentionLayers,
                          stage.layerCount, stage.inLayers.total(), stage.inAdapters.total());
    };
    std::vector<StageContent> distinct;
    for (StageContent& stage : stages) {
        if (const auto same = std::ranges::find(distinct, keyOf(stage), keyOf); same != distinct.end())
            ++same->copies;
        else
            distinct.push_back(std::move(stage));
    }
    stages = std::move(distinct);
}

} // namespace shardscope
