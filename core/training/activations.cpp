#include "core/training/activations.h"

#include <algorithm>

// docs/training.md lists these formulas with their sources.

namespace shardscope {
namespace {

/// The loss keeps each logit in f32.
constexpr double keptLogitBytes = 4;

double keptByAttention(const LayerSizes& layer, const Setup& setup, unsigned again)
{
    const bool plain = setup.plainKernels;
    if ((again & Attention) != 0)
        return 0;
    if ((again & EveryOtherProduct) != 0)
        return 2 * (layer.queries + layer.keys + layer.attended);
    const double both = layer.queries + layer.keys;
    double bytes = 4 * both + (plain && !layer.isGpt ? 4 * layer.heads : 0);
    if ((setup.keepsScores || (plain && layer.isGpt)) && (again & AttentionCore) == 0)
        bytes += 5 * layer.heads * real(setup.sequence);
    if (layer.normsHeads)
        bytes += plain ? 6 * both + 4 * (layer.heads + layer.kvHeads) : 2 * both;
    // Each piece of a sequence keeps the keys and values of all pieces.
    return bytes + 4 * layer.keys * real(setup.schedule.pieces - 1);
}

/// For each unit of an MLP's width.
double keptByMlpUnit(const LayerSizes& layer, const Setup& setup, unsigned again)
{
    if ((again & Mlp) != 0)
        return 0;
    if ((again & EveryOtherProduct) != 0)
        return 2;
    if ((again & MlpProducts) != 0)
        return layer.gated ? 4 : 2;
    if (!layer.gated || layer.isGpt)
        return 4;
    return setup.plainKernels ? 8 : 6;
}

/// What the norms, the residuals and the inputs of the products take.
KeptBytes keptBetweenProducts(const LayerSizes& layer, const Setup& setup, const Habits& habits, unsigned again)
{
    const double hidden = layer.hidden;
    if ((again & EveryOtherProduct) != 0)
        return {(setup.sequenceShards() > 1 ? 6 : 4) * hidden};
    if (layer.isGpt)
        return {10 * hidden};
    const bool plain = setup.plainKernels;
    KeptBytes kept{plain ? 12 * hidden + 8 : 4 * hidden};
    // A frozen norm does not keep its normalised input.
    kept.bySequence -= plain && setup.adapters ? 4 * hidden : 0;
    (keepsSequenceGathers(setup, habits, again) ? kept.whole : kept.bySequence) += 4 * hidden;
    kept.bySequence += std::max(0.0, layer.norms - 2) * (plain ? 8 * hidden + 4 : 2 * hidden);
    kept.bySequence += (plain ? 8 : 4) * layer.latent;
    return kept;
}

} // namespace

double KeptBytes::onDevice(const Setup& setup) const
{
    return real(setup.tokens()) * setup.activationBytes / 2
           * (bySequence / real(setup.sequenceShards()) + byTensor / real(setup.degrees.tp) + whole);
}

bool keepsSequenceGathers(const Setup& setup, const Habits& habits, unsigned again)
{
    return (setup.plainKernels || (habits.keepsSequenceGathers && setup.sequenceShards() > 1))
           && (again & (SequenceGathers | EveryOtherProduct)) == 0;
}

KeptBytes keptByLayer(const LayerSizes& layer, const Setup& setup, const Habits& habits, unsigned again)
{
    KeptBytes kept = keptBetweenProducts(layer, setup, habits, again);
    (layer.cutsAttention || layer.isGpt ? kept.byTensor : kept.whole) += keptByAttention(layer, setup, again);
    const double perUnit = keptByMlpUnit(layer, setup, again);
    kept.byTensor += perUnit * layer.cutWidth;
    kept.whole += perUnit * layer.wholeWidth;
    if (const double perExpertUnit = setup.plainKernels ? 8 : 6; (again & (Mlp | EveryOtherProduct)) == 0)
        kept.byTensor += layer.activeExperts * (perExpertUnit * layer.expertWidth + (perExpertUnit - 2) * layer.hidden);
    return kept;
}

KeptBytes keptByRecomputedLayer(const LayerSizes& layer, const Setup& setup)
{
    KeptBytes kept;
    (setup.recomputation.slicesInputs ? kept.byTensor : kept.bySequence) = 2 * layer.hidden;
    return kept;
}

double StageActivations::activations() const
{
    return chunkActivations * real(alive) + headActivations * real(headsAlive) + working();
}

StageActivations activationsOf(const TrainedModel& model, const Setup& setup, const Habits& habits,
                               const StageContent& stage)
{
    const Schedule& schedule = setup.schedule;
    const double expertShare = stage.expertShare();
    const auto keptWith = [&](unsigned again) {
        const auto of = [&](const LayerSizes& layer) {
            return keptByLayer(layer, setup, habits, again).onDevice(setup);
        };
        return (expertShare < 1 ? (1 - expertShare) * of(model.denseLayer) : 0)
               + (expertShare > 0 ? expertShare * of(model.expertLayer) : 0);
    };
    const Index whole = setup.recomputedLayers(stage.index, stage.layerCount);
    double all = real(whole) * keptByRecomputedLayer(model.denseLayer, setup).onDevice(setup);
    bool recomputesMost = whole > 0;
    for (const auto& [layers, again] : setup.partlyRecomputed(stage.index, stage.layerCount, habits)) {
        all += layers > 0 ? real(layers) * keptWith(again) : 0;
        recomputesMost = recomputesMost || (again & (Attention | Mlp | EveryOtherProduct)) != 0;
    }
    StageActivations counted{.chunkActivations = all / real(schedule.chunks), .alive = schedule.peakAlive(stage.index)};
    if (const LayerSizes& layer = model.denseLayer; setup.adapters && !setup.followsJob)
        counted.adapterInputs =
            KeptBytes{16 * layer.hidden, 4 * layer.attended + 2 * layer.cutWidth}.onDevice(setup)
            * std::max(1.0, real((stage.layerCount - whole) * counted.alive) / real(schedule.chunks));
    if (recomputesMost)
        counted.recomputed =
            keptByLayer(expertShare > 0 ? model.expertLayer : model.denseLayer, setup, habits).onDevice(setup);
    if (stage.hasLoss) {
        counted.logits = real(setup.tokens()) * model.logitsPerToken / real(setup.degrees.tp);
        counted.headActivations =
            KeptBytes{8 * model.denseLayer.hidden}.onDevice(setup) + keptLogitBytes * counted.logits;
        counted.headsAlive = schedule.kind == ScheduleKind::GPipe ? schedule.passes() : schedule.pieces;
        counted.lossGradient = (habits.lossBytes - keptLogitBytes) * counted.logits;
    }
    return counted;
}

} // namespace shardscope
