#include "core/targets/tile_rules.h"

#include "core/model/names.h"

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// MindSpore's default.
constexpr Index usualThreshold = 64 << 10;

/// MindFormers' rules are about its own names.
const Architecture* ruledArchitecture(const ShardedModel& source)
{
    return source.architecture && source.architecture->form != Form::HuggingFace ? &*source.architecture : nullptr;
}

Shape withoutOnes(Shape sizes)
{
    std::erase(sizes, 1);
    return sizes.empty() ? Shape{1} : sizes;
}

/// Whether the source shows that the table is wrong about this tensor. A model may have a family's names but other
/// cuts, and an optimizer may keep state of other shapes.
bool defiesTable(const Architecture& architecture, const Degrees& before, const Weight& weight,
                 const RuledTensor& tensor)
{
    if (tensor.dims != architecture.shapeFormula(weight).size())
        return true;
    const Split listed = weight.row->split;
    if (architecture.form == Form::Inference || before.tp == 1
        || (listed != Split::Whole && listed != Split::Rows && listed != Split::Columns))
        return false;
    // These are cut by more than tp.
    if ((weight.row->site == Site::Head && architecture.naming().spreadsHead)
        || (weight.row->site == Site::Embedding && architecture.naming().legacy && before.cp > 1))
        return false;
    // Only the embedding and the head may stay whole although the table cuts them.
    if (!tensor.cut)
        return !tensor.doubt.empty() || (listed != Split::Whole && weight.layer >= 0);
    return listed == Split::Whole || *tensor.cut != architecture.bandedDim(weight);
}

} // namespace

Index Tiling::tiles() const
{
    Index product = 1;
    for (std::size_t dim = 0; dim < map.size(); ++dim)
        product *= partsOf(dim);
    return product;
}

Degrees sourceDegrees(const ShardedModel& source)
{
    return source.degrees ? *source.degrees : likeliestDegrees(source);
}

std::pair<RuledTensor, std::optional<Weight>> ruledTensor(const ShardedModel& source, const Degrees& before,
                                                          const Parameter& parameter)
{
    const Architecture* architecture = ruledArchitecture(source);
    std::optional<Weight> weight = architecture ? architecture->find(weightNameOf(parameter)) : std::nullopt;
    RuledTensor tensor{.shape = parameter.tensor.shape,
                       .ofExperts = belongsToExperts(parameter.name),
                       .doubt = "the source's entry is invalid"};
    if (const Layout* layout = parameter.stages.front().layout.get()) {
        const SplitByDegrees split = splitByDegrees(source, *layout, before, tensor.ofExperts);
        tensor.dims = layout->tensorRank();
        tensor.cut = split.dim;
        tensor.doubt = split.doubt;
        if (weight && defiesTable(*architecture, before, *weight, tensor))
            weight.reset();
    }
    if (weight) {
        tensor.row = weight->row;
        tensor.dims = architecture->shapeFormula(*weight).size();
    }
    const Parameter* own = weight ? source.weightOf(parameter) : nullptr;
    const Parameter& followed = own ? *own : parameter;
    tensor.isGradient = followed.role == Role::Gradient;
    if (const Layout* layout = followed.stages.front().layout.get()) {
        tensor.earlierShards = splitByDegrees(source, *layout, before, belongsToExperts(followed.name)).optimizerShards;
        tensor.hadReplicas = layout->replicas() > 1;
    }
    return {std::move(tensor), weight};
}

TileRules::TileRules(const ShardedModel& source, const Job& job, std::optional<Index> askedShards)
    : m_architecture(ruledArchitecture(source))
    , m_before(sourceDegrees(source))
    , m_job(job)
    , m_degrees(job.degrees)
    , m_askedShards(askedShards)
    , m_dense{m_degrees.dp, m_degrees.cp, m_degrees.tp}
{
    if (serves() && m_degrees.pp > 1 && m_degrees.dp > 1)
        throw degreesError("inference with both dp and pp orders its ranks in a way that Shardscope cannot show");
    if (!m_architecture || isLegacy() || serves())
        m_dense = withoutOnes(m_dense);
    if (m_degrees.etp > 1 && !isLegacy())
        throw degreesError("etp needs Hugging Face's names or a legacy model, because MindFormers' other models "
                           "never cut an expert");
}

/// A legacy model has no axis of its own for cp. It joins cp to tp for the embedding and the norms, and elsewhere to
/// dp.
Tiling TileRules::legacyTiling(const WeightRow& row, std::size_t dims) const
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = m_degrees;
    const Index vocabulary = (*m_architecture)[Setting::Vocabulary];
    const bool cutsVocabulary = !m_job.keepsVocabularyWhole || pp > 1;
    Tiling tiling{.sizes = withoutOnes({dp * cp, tp}), .map = Shape(dims, -1)};
    const auto cut = [&](std::size_t dim, Index parts) { tiling.map[dim] = parts > 1 ? 0 : -1; };
    if (row.split == Split::Experts)
        return {Tiling::Axes::LegacyExperts,
                {m_degrees.expertReplicas(), ep, etp},
                row.pieces.front().unit == Unit::Plain ? Shape{1, -1, 0} : Shape{1, 0, -1}};
    if (row.site == Site::Head && m_architecture->naming().spreadsHead) {
        const bool spreads = cutsVocabulary && vocabulary % m_degrees.stageDevices() == 0;
        if (spreads)
            tiling.sizes = {m_degrees.stageDevices()};
        if (spreads || m_job.sequenceParallel)
            cut(0, spreads ? m_degrees.stageDevices() : tp);
    } else if (row.site == Site::Head) {
        cut(0, cutsVocabulary && vocabulary % tp == 0 ? tp : 1);
    } else if (row.site == Site::FinalNorm) {
        tiling.sizes = m_dense;
    } else if (row.site == Site::Embedding || row.split == Split::Whole) {
        tiling.sizes = withoutOnes({dp, cp * tp});
        if (row.split == Split::Rows && cutsVocabulary && vocabulary % (cp * tp) == 0)
            cut(0, cp * tp);
    } else if (row.split != Split::Router) {
        cut(row.split == Split::Rows ? 0 : 1, tp);
    }
    return tiling;
}

Tiling TileRules::listedTiling(const WeightRow& row, std::size_t dims) const
{
    Tiling tiling{.sizes = m_dense, .map = Shape(dims, -1)};
    // Without its 1s, a device matrix may have no axis for tp.
    const Index tp = !serves() || m_degrees.tp > 1 ? 0 : -1;
    if (row.site == Site::Embedding || row.site == Site::Head) {
        tiling.map[0] = row.site == Site::Head || m_degrees.tp > 1 ? tp : -1;
    } else if (row.split == Split::Rows || row.split == Split::Columns) {
        tiling.map[row.split == Split::Rows ? 0 : 1] = tp;
    } else if (row.split == Split::Experts && serves()) {
        // The devices that ep leaves over cut each expert's width.
        tiling = {Tiling::Axes::ServedExperts,
                  {m_degrees.ep, m_degrees.stageDevices() / m_degrees.ep},
                  row.pieces.size() > 1 ? Shape{1, -1, 0} : Shape{1, 0, -1}};
    } else if (row.split == Split::Count) {
        tiling.sizes = {m_degrees.stageDevices()};
    } else if (row.split != Split::Whole && !serves()) {
        tiling.axes = Tiling::Axes::Experts;
        tiling.sizes = expertSizes();
        tiling.map[0] = row.split == Split::Experts ? 0 : -1;
    }
    return tiling;
}

std::string_view TileRules::doubtAbout(const RuledTensor& tensor) const
{
    if (tensor.row)
        return {};
    if (tensor.dims > 1 && tensor.ofExperts && m_before.ep == 1 && m_degrees.ep > 1)
        return "the source has no expert parallelism, so nothing shows which dimension ep would split";
    if (tensor.dims > 1 && !tensor.ofExperts && m_before.tp == 1 && m_degrees.tp > 1)
        return "the source has no tensor parallelism, so nothing shows which dimension tp would split";
    return tensor.doubt;
}

Tiling TileRules::tilingOf(const RuledTensor& tensor) const
{
    if (tensor.row)
        return isLegacy() ? legacyTiling(*tensor.row, tensor.dims) : listedTiling(*tensor.row, tensor.dims);
    Tiling tiling{tensor.ofExperts ? Tiling::Axes::Experts : Tiling::Axes::Dense,
                  tensor.ofExperts ? expertSizes() : m_dense, Shape(tensor.dims, -1)};
    if (tensor.cut && (tensor.ofExperts ? m_degrees.ep : m_degrees.tp) > 1)
        tiling.map[*tensor.cut] = 0;
    return tiling;
}

Mesh TileRules::meshOf(const Tiling& tiling) const
{
    const Shape& sizes = tiling.sizes;
    if (tiling.axes == Tiling::Axes::LegacyExperts)
        return Mesh({{"edp", sizes[0]}, {"ep", sizes[1]}, {"etp", sizes[2]}});
    if (tiling.axes == Tiling::Axes::ServedExperts)
        return Mesh({{"ep", sizes[0]}, {"etp", sizes[1]}});
    return namedMesh(sizes, m_degrees, tiling.axes == Tiling::Axes::Experts);
}

/// Over how many replicas the job wants to shard a weight's tile.
Index TileRules::wantedShards(const RuledTensor& tensor, bool isLarge, Index replicas) const
{
    // A YAML states the rule.
    if (m_job.thresholdBytes)
        return isLarge ? m_job.optimizerSize : noShards;
    // A typed op applies to large weights, and to those that the source shards.
    if (m_askedShards && (tensor.earlierShards > 1 || (isLarge && !tensor.isGradient))) {
        if (tensor.row)
            return m_job.optimizerSize;
        return *m_askedShards == replicas ? allReplicas : *m_askedShards;
    }
    // Otherwise the target follows the source, as far as the new replicas allow.
    if (tensor.earlierShards <= 1)
        return noShards;
    if (tensor.row) {
        const bool wasFull = m_before.op == 1 || m_before.op == m_before.dp * m_before.cp;
        return wasFull ? allReplicas : std::gcd(m_before.op, m_degrees.dp * m_degrees.cp);
    }
    const Index common = std::gcd(tensor.earlierShards, replicas);
    return !tensor.hadReplicas || common == replicas ? allReplicas : common;
}

Index TileRules::optimizerSize(const RuledTensor& tensor, const Tiling& tiling) const
{
    if (tiling.map.empty() || serves() || (tensor.row && (!tensor.row->trained || !tensor.row->optimizerShards)))
        return noShards;
    const Index replicas = m_degrees.stageDevices() / tiling.tiles();
    // Without a shape, matrices count as large and vectors as small.
    bool isLarge = tiling.map.size() > 1;
    if (tensor.shape)
        isLarge = Total{checkedProduct(*tensor.shape)} * (m_job.dtype ? m_job.dtype->bytes : 4)
                  >= m_job.thresholdBytes.value_or(usualThreshold);
    const Index wanted = wantedShards(tensor, isLarge, replicas);
    const Index shards = wanted == allReplicas ? replicas : std::min(wanted, replicas);
    // The compiler leaves a tile alone whose replicas or rows do not divide.
    const Index rowPieces = shards * tiling.partsOf(0);
    if (shards <= 1 || replicas % shards != 0 || (tensor.shape && tensor.shape->front() % rowPieces != 0))
        return noShards;
    return wanted == allReplicas ? allReplicas : shards;
}

} // namespace shardscope
