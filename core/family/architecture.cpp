#include "core/family/architecture.h"
#include "core/formats/strategy_file.h"

#include <algorithm>

namespace shardscope {

Index Architecture::operator[](Setting setting) const
{
    const bool serves = form == Form::Inference;
    if (setting == Setting::Inference)
        return serves ? 1 : 0;
    if (serves && (setting == Setting::FusedLatent || setting == Setting::PredictionLayers))
        return 0;
    // A trainer may join weights in ways that Hugging Face's model has no switch for.
    if (const auto fixed = family->fixed.find(setting);
        form == Form::HuggingFace && naming().legacy && fixed != family->fixed.end())
        return fixed->second.valueFor(settings).value_or(0);
    for (const Settings* values : {&settings, &family->usual}) {
        if (const auto found = values->find(setting); found != values->end())
            return found->second;
    }
    return setting == Setting::InterleavedMlp ? 1 : 0;
}

Architecture Architecture::inForm(Form other) const
{
    Architecture changed = *this;
    changed.form = other;
    if (naming().legacy && other == Form::Inference)
        changed.form = Form::Training;
    if (naming().keepsNames)
        changed.form = Form::HuggingFace;
    return changed;
}

bool Architecture::applies(const WeightRow& row) const
{
    if (row.site == Site::Head && head != Head::Tokens)
        return false;
    return std::ranges::all_of(row.when,
                               [&](Condition condition) { return ((*this)[condition.setting] != 0) == condition.on; });
}

bool Architecture::hasExperts() const
{
    const auto experts = settings.find(Setting::Experts);
    return (experts == settings.end() || experts->second > 0)
           && std::ranges::any_of(rows(),
                                  [this](const WeightRow& row) { return row.split == Split::Experts && applies(row); });
}

bool Architecture::hasTower() const
{
    return std::ranges::count(rows(), Site::Tower, &WeightRow::site) > 0;
}

bool Architecture::hasLatentAttention() const
{
    const auto isLatent = [](const WeightRow& row) {
        return row.across && row.across->settings().contains(Setting::KvRank);
    };
    return std::ranges::any_of(rows(), isLatent);
}

bool Architecture::inLayer(Site site, Index layer) const
{
    const auto marks = layerKinds.find(site);
    const std::optional<bool> marked = marks != layerKinds.end() && layer < std::ssize(marks->second)
                                           ? std::optional<bool>(marks->second[layer])
                                           : std::nullopt;
    switch (site) {
    case Site::EveryLayer:
        return true;
    case Site::ExpertLayer:
        return marked.value_or(layer >= (*this)[Setting::DenseLayers]) && hasExperts();
    case Site::DenseLayer:
        return !inLayer(Site::ExpertLayer, layer);
    case Site::LinearLayer:
        return marked.value_or(false);
    case Site::AttentionLayer:
        return !inLayer(Site::LinearLayer, layer);
    case Site::IndexerLayer:
        return marked.value_or(true);
    default:
        return false;
    }
}

Index Architecture::layersWith(Site site) const
{
    Index count = 0;
    for (Index layer = 0; layer < (*this)[Setting::Layers]; ++layer)
        count += inLayer(site, layer) ? 1 : 0;
    return count;
}

bool Architecture::isUsed(const WeightRow& row) const
{
    if (!applies(row) || row.site == Site::PredictionLayer)
        return applies(row) && (*this)[Setting::PredictionLayers] > 0;
    return !isInLayer(row.site) || layersWith(row.site) > 0
           || (!settings.contains(Setting::Layers) && inLayer(row.site, 0));
}

Index Architecture::copiesOf(const WeightRow& row) const
{
    return row.split == Split::Experts ? (*this)[Setting::Experts] : row.repeats.valueFor(settings).value_or(0);
}

bool Architecture::has(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    if (!applies(row)
        || (!isJoined(weight) && weight.expert >= std::max<Index>(row.split == Split::Experts ? 1 : 0, copiesOf(row))))
        return false;
    if (weight.layer < 0 || row.site == Site::PredictionLayer)
        return weight.layer < 0 || weight.predicts;
    // A prediction layer is like the last layer, with some weights more.
    return inLayer(row.site, weight.predicts ? std::max<Index>(0, (*this)[Setting::Layers] - 1) : weight.layer);
}

bool Architecture::isTiedHead(const Weight& weight) const
{
    return weight.row->site == Site::Head && head == Head::Tokens && (*this)[Setting::TiedHead] != 0;
}

const WeightRow& Architecture::embedding() const
{
    const auto used = std::ranges::find_if(
        rows(), [this](const WeightRow& row) { return row.site == Site::Embedding && applies(row); });
    return used != rows().end() ? *used : *std::ranges::find(rows(), Site::Embedding, &WeightRow::site);
}

Index Architecture::elementsOf(const WeightRow& row) const
{
    if (!isUsed(row))
        return 0;
    return checkedProduct(checkedProduct(*shapeOf({.row = &row, .joined = true})), *row.repeats.valueFor(settings));
}

std::set<Setting> Architecture::lacking() const
{
    std::set<Setting> unknown = Formula(Setting::Layers).unknownsIn(settings);
    for (const WeightRow& row : rows()) {
        if (!isUsed(row))
            continue;
        unknown.merge((row.repeats + row.groups).unknownsIn(settings));
        for (const Formula& length : shapeFormula({.row = &row, .joined = true}))
            unknown.merge(length.unknownsIn(settings));
    }
    return unknown;
}

void Architecture::addWeights(std::vector<Weight>& all, Weight weight) const
{
    const WeightRow& row = *weight.row;
    weight.joined = form == Form::HuggingFace
                    && (row.alwaysJoined || (!row.joinedName.empty() && (*this)[Setting::PackedExperts] != 0));
    if (isJoined(weight)) {
        if (weight.joined || !row.name.empty())
            all.push_back(weight);
        return checkEntryCount(all.size());
    }
    const Index copies = copiesOf(row);
    for (; weight.piece < row.pieces.size() && !row.pieces[weight.piece].name.empty(); ++weight.piece) {
        checkEntryCount(all.size() + copies);
        for (weight.expert = 0; weight.expert < copies; ++weight.expert)
            all.push_back(weight);
    }
}

std::vector<Weight> Architecture::weights() const
{
    std::vector<Weight> all;
    for (const WeightRow& row : rows()) {
        if (!applies(row))
            continue;
        if (!isInLayer(row.site)) {
            addWeights(all, {&row});
            continue;
        }
        for (const auto& [count, predicts] : {std::pair(Setting::Layers, false), {Setting::PredictionLayers, true}}) {
            for (Index layer = 0; layer < (*this)[count]; ++layer) {
                if (const Weight weight{&row, layer, predicts}; has(weight))
                    addWeights(all, weight);
            }
        }
    }
    return all;
}

std::size_t Architecture::bandedDim(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    if (row.split != Split::Experts || !isJoined(weight))
        return row.split == Split::Columns ? 1 : 0;
    if (form == Form::HuggingFace || naming().legacy)
        return row.across && (*this)[Setting::TurnedExperts] != 0 ? 2 : 1;
    return row.across && (form == Form::Inference || (*this)[Setting::Dynamic] != 0) ? 2 : 1;
}

std::vector<Formula> Architecture::shapeFormula(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    Formula joined = row.pieces[weight.piece].count * row.pieces[weight.piece].width;
    for (std::size_t piece = 1; isJoined(weight) && piece < row.pieces.size(); ++piece)
        joined = joined + row.pieces[piece].count * row.pieces[piece].width;
    if (row.split == Split::Experts && isJoined(weight)) {
        if (!row.across)
            return {Setting::Experts, joined};
        if (bandedDim(weight) == 2)
            return {Setting::Experts, *row.across, joined};
        if (form == Form::HuggingFace || naming().legacy)
            return {Setting::Experts, joined, *row.across};
        return {Formula(Setting::Experts) * *row.across, joined};
    }
    if (!row.across)
        return {joined};
    std::vector<Formula> dims{joined, *row.across};
    if (row.split == Split::Columns)
        std::swap(dims[0], dims[1]);
    dims.insert(dims.end(), row.further.begin(), row.further.end());
    return dims;
}

std::optional<Shape> Architecture::shapeOf(const Weight& weight) const
{
    // Inference gives each tile at least one KV head.
    Settings repeated;
    const bool repeats =
        form == Form::Inference && settings.contains(Setting::KvHeads) && tiles > settings.at(Setting::KvHeads);
    if (repeats) {
        repeated = settings;
        repeated[Setting::KvHeads] = tiles;
    }
    Shape shape;
    for (const Formula& formula : shapeFormula(weight)) {
        const std::optional<Index> length = formula.valueFor(repeats ? repeated : settings);
        if (!length)
            return std::nullopt;
        shape.push_back(*length);
    }
    return shape;
}

bool Architecture::isTiled(const WeightRow& row) const
{
    if (form == Form::HuggingFace || row.pieces.size() == 1)
        return false;
    return form == Form::Inference || (row.tiledIf && ((*this)[row.tiledIf->setting] != 0) == row.tiledIf->on);
}

bool Architecture::hasTiledRows() const
{
    return std::ranges::any_of(rows(), [&](const WeightRow& row) { return applies(row) && isTiled(row); });
}

bool Architecture::isShuffled(const WeightRow& row) const
{
    // With expert parallelism, each rank's router has that rank's own experts first.
    return form == Form::Inference && (row.shuffledInInference || (row.split == Split::Router && expertTiles != tiles));
}

std::vector<Bands> Architecture::bandsOf(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    const std::optional<Shape> shape = shapeOf(weight);
    if (!shape)
        return {};
    std::vector<Bands> dims(shape->size());
    Bands& joined = dims[bandedDim(weight)];
    const bool alone = !isJoined(weight);
    for (const HuggingFaceTensor& piece :
         alone ? std::span(row.pieces).subspan(weight.piece, 1) : std::span(row.pieces)) {
        Band band{isShuffled(row) && piece.unit != Unit::Head ? Unit::Plain : piece.unit,
                  *piece.count.valueFor(settings), *piece.width.valueFor(settings)};
        if (form == Form::Inference && (band.unit == Unit::Key || band.unit == Unit::Value) && tiles > band.count)
            band = {band.unit, tiles, band.width, tiles / band.count};
        joined.bands.push_back(band);
    }
    if (isTiled(row) && row.split != Split::Whole)
        joined.groups = row.split == Split::Experts ? expertTiles : tiles;
    else if (!isTiled(row) && !alone)
        joined.groups = std::max<Index>(1, row.groups.valueFor(settings).value_or(1));
    if (std::ranges::any_of(joined.bands, [&](const Band& band) { return band.count % joined.groups != 0; }))
        return {};
    if (row.split == Split::Experts && !alone && (*this)[Setting::Experts] > 0)
        dims[0].bands = {{Unit::Expert, (*this)[Setting::Experts], shape->front() / (*this)[Setting::Experts]}};
    return dims;
}

} // namespace shardscope
