#include "core/training/adapters.h"

#include "core/family/adapter_targets.h"

namespace shardscope {
namespace {

Architecture adaptedArchitecture(const TrainedModel& model)
{
    if (!model.architecture)
        throw InputError("config-incomplete", "LoRA needs the sizes of the model's layers, which are unknown",
                         "Choose a preset, or open a model of a known family.");
    return model.architecture->inForm(Form::Training);
}

/// An adapter has a matrix for each side of the weight. tp cuts the one on the side that it cuts. With `joined`, one
/// adapter serves all pieces of the row.
ParameterCounts adapterOfRow(const Architecture& trained, const WeightRow& row, Index rank, bool joined)
{
    const auto sizeOf = [&](const Formula& formula) { return real(formula.valueFor(trained.settings).value_or(0)); };
    double along = 0;
    for (const HuggingFaceTensor& piece : row.pieces)
        along += real(rank) * sizeOf(piece.count * piece.width);
    const double across = real(rank) * sizeOf(*row.across) * real(joined ? 1 : std::ssize(row.pieces));
    if (row.split == Split::Experts)
        return {.experts = real(trained[Setting::Experts]) * (along + across)};
    if (trained.family->isCutByTp(row))
        return {.whole = across, .matrices = along};
    return {.whole = along + across};
}

} // namespace

double Adapters::total() const
{
    double sum = head.total();
    for (const ParameterCounts& layer : layers)
        sum += layer.total();
    return sum;
}

Adapters adaptersOnAllLayers(const TrainedModel& model, Index rank)
{
    const Architecture trained = adaptedArchitecture(model);
    Adapters adapters{rank, std::vector<ParameterCounts>(model.layers.size())};
    for (const WeightRow& row : trained.rows()) {
        const bool isMatrix = isLinearRow(row) || (row.split == Split::Experts && row.across);
        if (!isMatrix || !isInLayer(row.site) || trained.elementsOf(row) == 0)
            continue;
        const ParameterCounts counts = adapterOfRow(trained, row, rank, row.alwaysJoined);
        for (Index layer = 0; layer < std::ssize(adapters.layers); ++layer)
            adapters.layers[layer].add(counts, trained.inLayer(row.site, layer) ? 1 : 0);
    }
    return adapters;
}

Adapters adaptersOfJob(const TrainedModel& model)
{
    const Architecture trained = adaptedArchitecture(model);
    const AdapterTargets targets(model.job);
    Adapters adapters{model.job.adapter.rank, std::vector<ParameterCounts>(model.layers.size())};
    for (const Weight& weight : trained.weights()) {
        if (targets.adapts(*weight.row, trained.nameOf(weight)))
            (weight.layer < 0 || weight.predicts ? adapters.head : adapters.layers[weight.layer])
                .add(adapterOfRow(trained, *weight.row, adapters.rank, true));
    }
    if (adapters.total() == 0)
        throw targets.noMatch();
    return adapters;
}

} // namespace shardscope
