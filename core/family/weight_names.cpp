#include "core/base/text.h"
#include "core/family/architecture.h"
#include "core/family/wrappers.h"
#include "core/formats/strategy_file.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>

// The members of Architecture that turn a weight into its name, and back.

namespace shardscope {
namespace {

constexpr std::string_view predictionLayers = "mtp.layers.";
constexpr std::string_view predictedLayer = "transformer_layer.";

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

/// A model without its head lacks this first part of its names, such as "model.".
std::string_view baseOf(const Family& family)
{
    return std::string_view(family.layerPrefix).substr(0, family.layerPrefix.find('.') + 1);
}

} // namespace

std::string Architecture::nameOf(const Weight& weight) const
{
    const WeightRow& row = *weight.row;
    if (form == Form::HuggingFace) {
        std::string name = weight.joined
                               ? row.joinedName
                               : replacedText(row.pieces[weight.piece].name, "{}", std::to_string(weight.expert));
        if (weight.layer >= 0)
            name = fmt::format("{}{}.{}", family->layerPrefix,
                               (weight.predicts ? (*this)[Setting::Layers] : 0) + weight.layer, name);
        return head == Head::None && name.starts_with(baseOf(*family)) ? name.substr(baseOf(*family).size()) : name;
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
    if (const std::optional<Weight> found = findLoaded(name); found || form != Form::HuggingFace)
        return found;
    if (isAdapterTensor(name))
        return std::nullopt;
    const std::string plain = unwrappedName(name);
    const std::optional<Weight> found = plain == name ? std::nullopt : findLoaded(plain);
    // A script saves the model under a key.
    constexpr std::string_view key = "model.";
    return found || !plain.starts_with(key) ? found : findLoaded(std::string_view(plain).substr(key.size()));
}

std::optional<Weight> Architecture::findLoaded(std::string_view name) const
{
    if (const std::optional<Weight> found = findExactly(name); found || (form != Form::HuggingFace && !naming().legacy))
        return found;
    for (const auto& [other, saved] : family->renames) {
        const std::size_t at = name.find(other);
        if (form != Form::HuggingFace || at == std::string_view::npos || (at > 0 && !other.starts_with('.')))
            continue;
        if (const std::optional<Weight> found = findExactly(std::string(name).replace(at, other.size(), saved)))
            return found;
    }
    const std::string_view base = baseOf(*family);
    return base.empty() || name.starts_with(base) ? std::nullopt : findLoaded(std::string(base).append(name));
}

bool Architecture::passesOver(std::string_view name) const
{
    if (form != Form::HuggingFace)
        return false;
    const std::string plain = unwrappedName(name);
    std::string_view rest = plain;
    return isComputedBuffer(plain) || takeLayer(rest).predicts
           || std::ranges::any_of(family->ignored, [&](const std::string& pattern) {
                  return ::fnmatch(pattern.c_str(), plain.c_str(), 0) == 0;
              });
}

Weight Architecture::takeLayer(std::string_view& name) const
{
    if (form == Form::HuggingFace) {
        const Index layer = takeNumbered(name, family->layerPrefix).value_or(-1);
        const Index layers = (*this)[Setting::Layers];
        if (layer >= layers && layer < layers + (*this)[Setting::PredictionLayers])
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
    const auto take = [&](const WeightRow& row, std::size_t piece, Index expert, bool joined) {
        if (!found || applies(row))
            found = Weight{&row, place.layer, place.predicts, piece, expert, joined};
    };
    for (const WeightRow& row : rows()) {
        if (isInLayer(row.site) != (place.layer >= 0) || name.empty())
            continue;
        if (form != Form::HuggingFace) {
            if (name == row.name || name == row.alias)
                take(row, 0, 0, false);
            continue;
        }
        if (name == row.joinedName)
            take(row, 0, 0, true);
        for (std::size_t piece = 0; piece < row.pieces.size() && !row.alwaysJoined; ++piece) {
            if (const std::optional<Index> expert = matchPiece(row.pieces[piece].name, name))
                take(row, piece, *expert, false);
        }
    }
    return found;
}

} // namespace shardscope
