#include "core/family/architecture.h"
#include "core/family/wrappers.h"
#include "core/formats/strategy_file.h"
#include <algorithm>
#include <charconv>
#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr std::string_view huggingFaceLayers = "model.layers.";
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
        return pattern == name && !name.empty() ? std::optional<Index>(0) : std::nullopt;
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
    changed.form = family->legacy && other == Form::Inference ? Form::Training : other;
    return changed;
}

bool Architecture::applies(const WeightRow& row) const
{
    return std::ranges::all_of(row.when,
                               [&](Condition condition) { return ((*this)[condition.setting] != 0) == condition.on; });
}

bool Architecture::hasExperts() const
{
    return std::ranges::count(family->rows, Split::Experts, &WeightRow::split) > 0;
}

std::set<Setting> Architecture::lacking() const
{
    std::set<Setting> unknown = Formula(Setting::Layers).unknownsIn(settings);
    for (const WeightRow& row : family->rows) {
        for (const Formula& length :
             applies(row) ? inForm(Form::Training).shapeFormula({&row}) : std::vector<Formula>())
            unknown.merge(length.unknownsIn(settings));
    }
    return unknown;
}

std::vector<Weight> Architecture::weights() const
{
    std::vector<Weight> all;
    const auto add = [&](const WeightRow& row, Index layer, bool predicts) {
        if (form != Form::HuggingFace && !row.name.empty())
            all.push_back({&row, layer, predicts});
        for (std::size_t piece = 0;
             form == Form::HuggingFace && piece < row.pieces.size() && !row.pieces[piece].name.empty(); ++piece) {
            for (Index expert = 0; expert < (row.split == Split::Experts ? (*this)[Setting::Experts] : 1); ++expert)
                all.push_back({&row, layer, predicts, piece, expert});
        }
        checkEntryCount(all.size());
    };
    const Index layers = (*this)[Setting::Layers];
    const Index dense = hasExperts() ? std::min((*this)[Setting::DenseLayers], layers) : layers;
    for (const WeightRow& row : family->rows) {
        if (!applies(row))
            continue;
        if (!isInLayer(row.site)) {
            add(row, -1, false);
            continue;
        }
        const Range own = row.site == Site::EveryLayer    ? Range{0, layers}
                          : row.site == Site::DenseLayer  ? Range{0, dense}
                          : row.site == Site::ExpertLayer ? Range{dense, layers}
                                                          : Range{};
        for (Index layer = own.begin; layer < own.end; ++layer)
            add(row, layer, false);
        // A prediction layer is like the last layer, with some weights more.
        const bool inLast = own.end == layers && own.length() > 0;
        for (Index layer = 0;
             (inLast || row.site == Site::PredictionLayer) && layer < (*this)[Setting::PredictionLayers]; ++layer)
            add(row, layer, true);
    }
    return all;
}

std::string Architecture::nameOf(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    if (form == Form::HuggingFace) {
        const std::string own = fmt::format(fmt::runtime(row.pieces[weight.piece].name), weight.expert);
        return weight.layer < 0 ? own
                                : fmt::format("{}{}.{}", huggingFaceLayers,
                                              weight.layer + (weight.predicts ? (*this)[Setting::Layers] : 0), own);
    }
    if (weight.layer < 0)
        return std::string(row.name);
    return fmt::format("{}{}.{}{}", weight.predicts ? predictionLayers : family->layerPrefix(), weight.layer,
                       weight.predicts && row.site != Site::PredictionLayer ? predictedLayer : "", row.name);
}

std::optional<Weight> Architecture::find(std::string_view name) const
{
    std::optional<Weight> found = findExactly(name);
    if (!found && form == Form::HuggingFace)
        found = findExactly(unwrappedName(name));
    // A model that was saved without its head's wrapper has no "model." in front.
    return found || name.starts_with("model.") || (form != Form::HuggingFace && !family->legacy)
               ? found
               : findExactly("model." + std::string(name));
}

std::optional<Weight> Architecture::findExactly(std::string_view name) const
{
    const bool pieces = form == Form::HuggingFace;
    Weight weight{.layer = takeNumbered(name, pieces ? huggingFaceLayers : family->layerPrefix()).value_or(-1)};
    if (const Index layers = (*this)[Setting::Layers];
        pieces && weight.layer >= layers && (*this)[Setting::PredictionLayers] > 0) {
        weight = {.layer = weight.layer - layers, .predicts = true};
    } else if (const auto layer = pieces || weight.layer >= 0 ? std::nullopt : takeNumbered(name, predictionLayers)) {
        weight = {.layer = *layer, .predicts = true};
        name.remove_prefix(name.starts_with(predictedLayer) ? predictedLayer.size() : 0);
    }
    // Several rows can have the name. The one that applies wins.
    std::optional<Weight> found;
    for (const WeightRow& row : family->rows) {
        if (isInLayer(row.site) != (weight.layer >= 0))
            continue;
        for (std::size_t piece = 0; piece < (pieces ? row.pieces.size() : 1); ++piece) {
            const std::optional<Index> expert = matchPiece(pieces              ? row.pieces[piece].name
                                                           : name == row.alias ? row.alias
                                                                               : row.name,
                                                           name);
            if (expert && (!found || applies(row)))
                found = Weight{&row, weight.layer, weight.predicts, piece, *expert};
        }
    }
    return found;
}

std::size_t Architecture::bandedDim(const WeightRow& row) const
{
    if (row.split == Split::Experts)
        return form == Form::HuggingFace ? 0 : form == Form::Training ? 1 : 2;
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
    return {row.split == Split::Experts ? Setting::Experts * *row.across : *row.across, joined};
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
    return std::ranges::any_of(family->rows, [&](const WeightRow& row) { return applies(row) && isTiled(row); });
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
    if (isTiled(row))
        joined.groups = row.split == Split::Experts ? expertTiles : row.split == Split::Whole ? 1 : tiles;
    else if (!alone)
        joined.groups = *row.groups.valueFor(settings);
    if (std::ranges::any_of(joined.bands, [&](const Band& band) { return band.count % joined.groups != 0; }))
        return {};
    if (row.split == Split::Experts && !alone)
        dims[0].bands = {{Unit::Expert, (*this)[Setting::Experts], shape->front() / (*this)[Setting::Experts]}};
    return dims;
}

} // namespace shardscope
