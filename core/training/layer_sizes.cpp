#include "core/training/layer_sizes.h"

namespace shardscope {
namespace {

void readRow(const Architecture& trained, const WeightRow& row, LayerSizes& sizes)
{
    const Family& family = *trained.family;
    const HuggingFaceTensor& piece = row.pieces.front();
    const bool isNorm = !row.across && piece.name.ends_with("norm.weight");
    sizes.normsHeads = sizes.normsHeads || piece.name == "self_attn.q_norm.weight";
    if (piece.unit == Unit::Query || piece.unit == Unit::Head)
        sizes.cutsAttention = sizes.cutsAttention || (family.isCutByTp(row) && !family.gathersHeads);
    sizes.norms += isNorm && piece.name.find('.') == piece.name.rfind('.') ? 1 : 0;
    sizes.gated = sizes.gated || piece.unit == Unit::Gate;
    const bool beginsMlp = piece.unit == Unit::Gate || (piece.unit == Unit::MlpUnit && row.split == Split::Rows);
    if (beginsMlp && row.across && row.split != Split::Experts)
        (row.split == Split::Whole || family.isCutByTp(row) ? sizes.cutWidth : sizes.wholeWidth) +=
            static_cast<double>((piece.count * piece.width).valueFor(trained.settings).value_or(0));
}

} // namespace

LayerSizes layerSizesOf(const Architecture& architecture, bool hasExperts)
{
    using enum Setting;
    const Architecture trained = architecture.inForm(Form::Training);
    const auto size = [&](Setting setting) { return static_cast<double>(architecture[setting]); };
    const bool latent = architecture.hasLatentAttention();
    LayerSizes sizes{.hidden = size(Hidden),
                     .heads = size(Heads),
                     .kvHeads = size(KvHeads),
                     .queries = size(Heads) * (latent ? size(NopeSize) + size(RopeSize) : size(HeadSize)),
                     .keys = latent ? size(Heads) * size(ValueSize) : size(KvHeads) * size(HeadSize),
                     .attended = size(Heads) * size(latent ? ValueSize : HeadSize),
                     .latent = size(QueryRank) + size(KvRank),
                     .isGpt = architecture[Positions] > 0,
                     .activeExperts = hasExperts ? size(ActiveExperts) : 0,
                     .expertWidth = size(architecture[ExpertWidth] > 0 ? ExpertWidth : MlpWidth)};
    const Site other = hasExperts ? Site::DenseLayer : Site::ExpertLayer;
    for (const WeightRow& row : trained.rows()) {
        if (isInLayer(row.site) && row.site != other && row.site != Site::PredictionLayer && trained.applies(row))
            readRow(trained, row, sizes);
    }
    if (sizes.isGpt)
        sizes.cutWidth = size(MlpWidth);
    return sizes;
}

} // namespace shardscope
