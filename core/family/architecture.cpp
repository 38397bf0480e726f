#include "core/family/architecture.h"
#include "core/base/text.h"
#include "core/family/wrappers.h"
#include "core/formats/strategy_file.h"
#include <algorithm>
#include <charconv>
#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr std::string_view predictionLayers = "mtp.layers.";
constexpr std::string_view predictedLayer = "transformer_layer.";

bool isInLayer(Site site)
{
    return site != Site::Embedding && site != Site::FinalNorm && site != Site::Head;
}

/// Takes "<prefix><number>." from the front of the text.
std::optional<Index> takeNumbered(std::string_view& text, std::string_view prefix)
{
    Index number = 0;
    if (!text.starts_with(prefix))
        return std::nullopt;
    const char* const first = text.data() + prefix.size();
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(first, end, number);
    if (error != std::errc() || number < 0 || number > limits::entries || stop == end || *stop != '.'
        || (*first == '0' && stop > first + 1))
        return std::nullopt;
    text = {stop + 1, end};
    return number;
}

/// The expert's number, or 0 for a piece that belongs to no expert. None if the name is another one.
std::optional<Index> matchPiece(std::string_view pattern, std::string_view name)
{
    const std::size_t gap = pattern.find("{}.");
    if (gap == std::string_view::npos)
        return pattern == name ? std::optional<Index>(0) : std::nullopt;
    const std::optional<Index> expert = takeNumbered(name, pattern.substr(0, gap));
    return name == pattern.substr(gap + 3) ? expert : std::nullopt;
}

} // namespace

Index Architecture::operator[](Setting setting) const
{
    const bool serves = form == Form::Inference;
    if (setting == Setting::Inference)
        return serves ? 1 : 0;
    if (serves && (setting == Setting::FusedLatent || setting == Setting::PredictionLayers))
        return 0;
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
    return std::ranges::all_of(row.when,
                               [&](Condition condition) { return ((*this)[condition.setting] != 0) == condition.on; });
}

bool Architecture::hasExperts() const
{
    return std::ranges::count(rows(), Split::Experts, &WeightRow::split) > 0;
}

bool Architecture::hasLatentAttention() const
{
    const auto isLatent = [](const WeightRow& row) {
        return row.across && row.across->unknownsIn({}).contains(Setting::KvRank);
    };
    return std::ranges::any_of(rows(), isLatent);
}

Range Architecture::layersWith(const WeightRow& row) const
{
    const Index layers = (*this)[Setting::Layers];
    const Index dense = hasExperts() ? std::min((*this)[Setting::DenseLayers], layers) : layers;
    switch (row.site) {
    case Site::EveryLayer:
        return {0, layers};
    case Site::DenseLayer:
        return {0, dense};
    case Site::ExpertLayer:
        return {dense, layers};
    default:
        return {};
    }
}

Index Architecture::elementsOf(const WeightRow& row) const
{
    Architecture joined = *this;
    joined.form = Form::Training;
    return checkedProduct(*joined.shapeOf({&row}));
}

std::set<Setting> Architecture::lacking() const
{
    Architecture joined = *this;
    joined.form = Form::Training;
    std::set<Setting> unknown = Formula(Setting::Layers).unknownsIn(settings);
    for (const WeightRow& row : rows()) {
        if (!applies(row))
            continue;
        for (const Formula& length : joined.shapeFormula({&row}))
            unknown.merge(length.unknownsIn(settings));
    }
    return unknown;
}

void Architecture::addWeights(std::vector<Weight>& all, Weight weight) const
{
    const WeightRow& row = *weight.row;
    if (form != Form::HuggingFace) {
        if (!row.name.empty())
            all.push_back(weight);
    } else {
        const Index experts = row.split == Split::Experts ? (*this)[Setting::Experts] : 1;
        for (; weight.piece < row.pieces.size() && !row.pieces[weight.piece].name.empty(); ++weight.piece) {
            for (weight.expert = 0; weight.expert < experts; ++weight.expert)
                all.push_back(weight);
        }
    }
    checkEntryCount(all.size());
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
        const Range own = layersWith(row);
        for (Index layer = own.begin; layer < own.end; ++layer)
            addWeights(all, {&row, layer});
        // A prediction layer is like the last layer, with some weights more.
        const bool inLast = own.end == (*this)[Setting::Layers] && own.length() > 0;
        if (!inLast && row.site != Site::PredictionLayer)
            continue;
        for (Index layer = 0; layer < (*this)[Setting::PredictionLayers]; ++layer)
            addWeights(all, {&row, layer, true});
    }
    return all;
}

std::string Architecture::nameOf(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    if (form == Form::HuggingFace) {
        std::string own = replacedText(row.pieces[weight.piece].name, "{}", std::to_string(weight.expert));
        if (weight.layer < 0)
            return own;
        const Index before = weight.predicts ? (*this)[Setting::Layers] : 0;
        return fmt::format("{}{}.{}", family->layerPrefix, before + weight.layer, own);
    }
    if (weight.layer < 0)
        return row.name;
    if (!weight.predicts)
        return fmt::format("{}{}.{}", naming().layerPrefix, weight.layer, row.name);
    return fmt::format("{}{}.{}{}", predictionLayers, weight.layer,
                       row.site == Site::PredictionLayer ? "" : predictedLayer, row.name);
}

std::optional<Weight> Architecture::find(std::string_view name) const
{
    std::optional<Weight> found = findExactly(name);
    if (!found && form == Form::HuggingFace)
        found = findExactly(unwrappedName(name));
    if (found || (form != Form::HuggingFace && !naming().legacy))
        return found;
    // A model that was saved without its head lacks the first part of its names, such as "model.".
    const std::string base = family->layerPrefix.substr(0, family->layerPrefix.find('.') + 1);
    return name.starts_with(base) ? std::nullopt : findExactly(base + std::string(name));
}

Weight Architecture::takeLayer(std::string_view& name) const
{
    if (form == Form::HuggingFace) {
        const Index layer = takeNumbered(name, family->layerPrefix).value_or(-1);
        const Index layers = (*this)[Setting::Layers];
        if (layer >= layers && (*this)[Setting::PredictionLayers] > 0)
            return {.layer = layer - layers, .predicts = true};
        return {.layer = layer};
    }
    if (const std::optional<Index> layer = takeNumbered(name, naming().layerPrefix))
        return {.layer = *layer};
    const std::optional<Index> layer = takeNumbered(name, predictionLayers);
    if (layer && name.starts_with(predictedLayer))
        name.remove_prefix(predictedLayer.size());
    return {.layer = layer.value_or(-1), .predicts = layer.has_value()};
}

std::optional<Weight> Architecture::findExactly(std::string_view name) const
{
    const Weight place = takeLayer(name);
    // Several rows can have the name. The one that applies wins.
    std::optional<Weight> found;
    const auto take = [&](const WeightRow& row, std::size_t piece, Index expert) {
        if (!found || applies(row))
            found = Weight{&row, place.layer, place.predicts, piece, expert};
    };
    for (const WeightRow& row : rows()) {
        if (isInLayer(row.site) != (place.layer >= 0) || name.empty())
            continue;
        if (form != Form::HuggingFace) {
            if (name == row.name || name == row.alias)
                take(row, 0, 0);
            continue;
        }
        for (std::size_t piece = 0; piece < row.pieces.size(); ++piece) {
            if (const std::optional<Index> expert = matchPiece(row.pieces[piece].name, name))
                take(row, piece, *expert);
        }
    }
    return found;
}

std::size_t Architecture::bandedDim(const WeightRow& row) const
{
    if (row.split == Split::Experts && form != Form::HuggingFace)
        return form == Form::Training ? 1 : 2;
    return row.split == Split::Columns ? 1 : 0;
}

std::vector<Formula> Architecture::shapeFormula(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    Formula joined = row.pieces[weight.piece].count * row.pieces[weight.piece].width;
    for (std::size_t piece = 1; form != Form::HuggingFace && piece < row.pieces.size(); ++piece)
        joined = joined + row.pieces[piece].count * row.pieces[piece].width;
    if (!row.across)
        return {joined};
    if (bandedDim(row) == 0)
        return {joined, *row.across};
    if (bandedDim(row) == 2)
        return {Setting::Experts, *row.across, joined};
    return {row.split == Split::Experts ? Formula(Setting::Experts) * *row.across : *row.across, joined};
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
    Bands& joined = dims[bandedDim(row)];
    const bool alone = form == Form::HuggingFace;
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
        joined.groups = *row.groups.valueFor(settings);
    if (std::ranges::any_of(joined.bands, [&](const Band& band) { return band.count % joined.groups != 0; }))
        return {};
    if (row.split == Split::Experts && !alone)
        dims[0].bands = {{Unit::Expert, (*this)[Setting::Experts], shape->front() / (*this)[Setting::Experts]}};
    return dims;
}

} // namespace shardscope
