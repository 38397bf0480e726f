#include "core/training/activations.h"

#include <algorithm>

// docs/training.md lists these formulas with their sources.

namespace shardscope {
namespace {

double sizeOf(const TrainedModel& model, Setting setting)
{
    return static_cast<double>(model[setting]);
}

bool isLatent(const TrainedModel& model)
{
    return model[Setting::KvRank] > 0;
}

bool normsHeads(const TrainedModel& model)
{
    return std::ranges::any_of(model.architecture->rows(), [](const WeightRow& row) {
        return row.pieces.front().name == "self_attn.q_norm.weight";
    });
}

} // namespace

double KeptBytes::onDevice(const Setup& setup) const
{
    return bySequence / static_cast<double>(setup.sequenceShards()) + byTensor / static_cast<double>(setup.degrees.tp)
           + whole;
}

double queryWidth(const TrainedModel& model)
{
    using enum Setting;
    return sizeOf(model, Heads)
           * (isLatent(model) ? sizeOf(model, NopeSize) + sizeOf(model, RopeSize) : sizeOf(model, HeadSize));
}

double keyWidth(const TrainedModel& model)
{
    using enum Setting;
    return isLatent(model) ? sizeOf(model, Heads) * sizeOf(model, ValueSize)
                           : sizeOf(model, KvHeads) * sizeOf(model, HeadSize);
}

KeptBytes keptByLayer(const TrainedModel& model, const Setup& setup, bool hasExperts)
{
    using enum Setting;
    const bool plain = setup.plainKernels;
    const double hidden = sizeOf(model, Hidden);
    const double heads = sizeOf(model, Heads);
    const double scores = 5 * heads * static_cast<double>(setup.sequence);
    if (model[Positions] > 0)
        return {10 * hidden, 8 * hidden + 4 * sizeOf(model, MlpWidth) + (plain ? scores : 0)};

    const double attended = queryWidth(model) + keyWidth(model);
    KeptBytes kept =
        plain ? KeptBytes{12 * hidden + 8, 4 * (attended + heads), 4 * hidden} : KeptBytes{8 * hidden, 4 * attended};
    if (setup.keepsScores)
        kept.byTensor += scores;
    if (normsHeads(model))
        kept.byTensor += plain ? 6 * attended + 4 * (heads + sizeOf(model, KvHeads)) : 2 * attended;
    kept.bySequence += (plain ? 8 : 4) * (sizeOf(model, QueryRank) + sizeOf(model, KvRank));
    const double perUnit = plain ? 8 : 6;
    if (!hasExperts)
        kept.byTensor += perUnit * sizeOf(model, MlpWidth);
    else
        kept.byTensor += sizeOf(model, ActiveExperts) * (perUnit * sizeOf(model, ExpertWidth) + (perUnit - 2) * hidden)
                         + sizeOf(model, SharedExperts) * perUnit * sizeOf(model, ExpertWidth);
    return kept;
}

KeptBytes keptByRecomputedLayer(const TrainedModel& model, const Setup& setup)
{
    const double input = 2 * sizeOf(model, Setting::Hidden);
    KeptBytes kept;
    (setup.recomputation.slicesInputs ? kept.byTensor : kept.bySequence) = input;
    if (setup.degrees.tp > 1 && !setup.recomputation.repeatsCollectives) {
        kept.bySequence += 2 * input;
        kept.whole += setup.sequenceParallel ? 2 * input : 0;
    }
    return kept;
}

KeptBytes keptByHead(const TrainedModel& model)
{
    return {8 * sizeOf(model, Setting::Hidden), 4 * sizeOf(model, Setting::Vocabulary)};
}

} // namespace shardscope
