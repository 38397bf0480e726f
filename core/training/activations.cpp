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
    return model.architecture && model.architecture->hasLatentAttention();
}

/// The rows of a layer with or without experts, in the form that is trained.
std::vector<const WeightRow*> rowsOfLayer(const TrainedModel& model, bool hasExperts)
{
    const Architecture trained = model.architecture->inForm(Form::Training);
    std::vector<const WeightRow*> rows;
    for (const WeightRow& row : trained.rows()) {
        const Site other = hasExperts ? Site::DenseLayer : Site::ExpertLayer;
        if (isInLayer(row.site) && row.site != other && row.site != Site::PredictionLayer && trained.applies(row))
            rows.push_back(&row);
    }
    return rows;
}

double widthOf(const TrainedModel& model, const HuggingFaceTensor& piece)
{
    return static_cast<double>((piece.count * piece.width).valueFor(model.architecture->settings).value_or(0));
}

/// What the rows of a layer show of its activations.
struct LayerShape {
    bool normsHeads = false;
    bool cutsAttention = false;
    /// The norms of the whole hidden size.
    double norms = 0;
    /// The widths of all MLPs that every token passes through, by whether tp cuts them.
    double cutWidth = 0;
    double wholeWidth = 0;
    /// Those with a gate keep one tensor more.
    bool gated = false;
};

LayerShape shapeOfLayer(const TrainedModel& model, bool hasExperts)
{
    const Family& family = *model.architecture->family;
    LayerShape shape;
    for (const WeightRow* row : rowsOfLayer(model, hasExperts)) {
        const HuggingFaceTensor& piece = row->pieces.front();
        const bool isNorm = !row->across && piece.name.ends_with("norm.weight");
        shape.normsHeads = shape.normsHeads || piece.name == "self_attn.q_norm.weight";
        shape.cutsAttention =
            shape.cutsAttention || ((piece.unit == Unit::Query || piece.unit == Unit::Head) && family.isCutByTp(*row));
        shape.norms += isNorm && piece.name.find('.') == piece.name.rfind('.') ? 1 : 0;
        shape.gated = shape.gated || piece.unit == Unit::Gate;
        const bool beginsMlp = piece.unit == Unit::Gate || (piece.unit == Unit::MlpUnit && row->split == Split::Rows);
        if (beginsMlp && row->across && row->split != Split::Experts)
            (row->split == Split::Whole || family.isCutByTp(*row) ? shape.cutWidth : shape.wholeWidth) +=
                widthOf(model, piece);
    }
    return shape;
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
    const LayerShape shape = shapeOfLayer(model, hasExperts);
    KeptBytes kept = plain ? KeptBytes{12 * hidden + 8, 0, 4 * hidden} : KeptBytes{8 * hidden};
    kept.bySequence += std::max(0.0, shape.norms - 2) * (plain ? 8 * hidden + 4 : 2 * hidden);
    kept.bySequence += (plain ? 8 : 4) * (sizeOf(model, QueryRank) + sizeOf(model, KvRank));

    double& attention = shape.cutsAttention && !model.architecture->family->gathersHeads ? kept.byTensor : kept.whole;
    attention += 4 * attended + (plain ? 4 * heads : 0) + (setup.keepsScores ? scores : 0);
    if (shape.normsHeads)
        attention += plain ? 6 * attended + 4 * (heads + sizeOf(model, KvHeads)) : 2 * attended;

    const double perUnit = plain ? 8 : 6;
    kept.byTensor += (shape.gated ? perUnit : 4) * shape.cutWidth;
    kept.whole += (shape.gated ? perUnit : 4) * shape.wholeWidth;
    if (hasExperts)
        kept.byTensor += sizeOf(model, ActiveExperts) * (perUnit * sizeOf(model, ExpertWidth) + (perUnit - 2) * hidden);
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
    const bool hasLogits = model.architecture->head == Head::Tokens || model.architecture->head == Head::Unknown;
    return {8 * sizeOf(model, Setting::Hidden), hasLogits ? 4 * sizeOf(model, Setting::Vocabulary) : 0};
}

} // namespace shardscope
