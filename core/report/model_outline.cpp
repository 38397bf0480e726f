#include "core/report/model_outline.h"
#include "core/base/text.h"
#include "core/model/held_units.h"
#include "core/model/names.h"
#include <algorithm>
#include <array>
#include <cctype>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <set>

namespace shardscope {
namespace {

constexpr std::size_t mostInSection = 5;

std::optional<Weight> weightOf(const ShardedModel& model, std::string_view name)
{
    return model.architecture ? model.architecture->find(name) : std::nullopt;
}

bool isMatrix(const Parameter& parameter)
{
    const Layout* layout = parameter.stages.front().layout.get();
    return layout && layout->tensorRank() > 1;
}

/// The part of the name that follows the layer's number: "self_attention". Experts are a module of their own.
std::string moduleOf(std::string_view name)
{
    const std::optional<Layer> layer = layerOfName(name);
    const std::vector<std::string_view> parts = nameParts(name.substr(layer ? layer->stack.size() : name.size()));
    const std::size_t at = parts.size() > 3 && parts[1] == "transformer_layer" ? 2 : 1;
    const bool ofExperts = name.find(".experts.") != std::string_view::npos;
    return parts.size() <= at + 1 + (parts.back() == "weight" ? 1 : 0)
               ? ""
               : fmt::format("{}{}", parts[at], ofExperts ? " experts" : "");
}

/// "32 query heads, 8 KV heads". It is empty for a section without heads or experts.
std::string contentText(const ShardedModel& model, const BlockSection& section)
{
    for (const std::size_t at : section.weights) {
        const std::optional<Weight> weight = weightOf(model, model.parameters[at].name);
        if (!weight)
            continue;
        const Architecture& sizes = *model.architecture;
        const Unit unit = weight->row->pieces.front().unit;
        if (weight->row->split == Split::Experts && sizes[Setting::Experts] > 0)
            return countText(sizes[Setting::Experts], "expert")
                   + (sizes.isJoined(*weight) ? "" : ". Each is like this one");
        if (unit == Unit::Head && sizes[Setting::Heads] > 0)
            return countText(sizes[Setting::Heads], "head");
        if (unit == Unit::Query && sizes[Setting::Heads] > 0 && sizes[Setting::KvHeads] > 0)
            return countText(sizes[Setting::Heads], "query head") + ", "
                   + countText(sizes[Setting::KvHeads], "KV head");
    }
    return {};
}

bool isLaterExpert(const ShardedModel& model, const Parameter& parameter)
{
    const std::optional<Weight> weight = weightOf(model, parameter.name);
    return weight && weight->row->split == Split::Experts && weight->expert > 0;
}

std::string heldText(const ModelOutline& outline, const ModelOutline::Block& block, const BlockSection& section,
                     Rank rank)
{
    const ShardedModel& model = *outline.model;
    if (!model.provenance.knowsDevices())
        return contentText(model, section);
    std::vector<std::string> units;
    std::set<Index> shares;
    for (const std::size_t weight : section.weights) {
        const Parameter& parameter = model.parameters[weight];
        const Layout tiles = outline.layoutOf(block, weight)->tiles();
        shares.insert(tiles.sliceCount());
        const std::vector<Bands> bands = bandsOf(model, parameter.name, parameter.tensor.shape);
        const std::optional<Region> region =
            bands.empty() ? std::nullopt : Sharding(tiles, *parameter.tensor.shape).regionOf(rank);
        // Whatever cuts the columns repeats what has been said of the rows.
        if (const std::string text = region ? unitsText(bands, *region) : "";
            !text.empty() && (units.empty() || (tiles.parts(0) > 1 && std::ranges::count(units, text) == 0)))
            units.push_back(text);
    }
    if (!units.empty())
        return fmt::format("{}", fmt::join(units, ", "));
    const std::string_view which = section.weights.size() == 1 ? "this weight" : "each weight";
    if (shares.size() > 1)
        return "the outlined parts";
    return *shares.begin() == 1 ? fmt::format("{} whole", which) : fmt::format("1/{} of {}", *shares.begin(), which);
}

} // namespace

std::string ModelOutline::Block::title() const
{
    std::string text = number ? fmt::format("{} {}", kind, *number) : kind;
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    return text;
}

ModelOutline::ModelOutline(std::shared_ptr<const ShardedModel> of)
    : model(std::move(of))
{
    enum Order { Tower, Embedding, Layers, Predictions, Other, Head };
    std::map<std::tuple<Index, Order, std::string_view, Index>, Block> found;
    const bool hasTower = model->architecture && model->architecture->hasTower();
    const bool layered = std::ranges::any_of(
        model->parameters, [](const Parameter& parameter) { return layerOfName(parameter.name).has_value(); });
    for (const Parameter& parameter : model->parameters) {
        if (parameter.role != Role::Weight || isKnownState(parameter.name))
            continue;
        const std::optional<Weight> weight =
            hasTower || !layerOfName(parameter.name) ? weightOf(*model, parameter.name) : std::nullopt;
        const auto isAt = [&](Site site) { return weight && weight->row->site == site; };
        const std::optional<Layer> layer = isAt(Site::Tower) ? std::nullopt : layerOfName(parameter.name);
        const std::string name = layer ? "" : lowerCase(parameter.name);
        const auto has = [&](std::string_view word) { return layered && name.find(word) != std::string::npos; };
        Order order = Other;
        if (layer)
            order = (layer->stack.starts_with("mtp.") ? Predictions : Layers);
        else if (isAt(Site::Tower))
            order = Tower;
        else if (weight ? isAt(Site::Embedding) : has("embed"))
            order = Embedding;
        else if (weight || has("head") || has("output_layer") || (model->architecture && has("norm")))
            order = Head;
        constexpr std::array kinds{"vision", "embedding", "layer", "prediction", "other", "head"};
        for (const StageLayout& entry : parameter.stages) {
            Block& block = found[{entry.stage, order, layer ? layer->stack : "", layer ? layer->number : 0}];
            if (block.weights.empty())
                block = {layered ? kinds[order] : "weights", layer ? std::optional(layer->number) : std::nullopt,
                         entry.stage};
            block.weights.push_back(&parameter - model->parameters.data());
        }
    }
    for (auto& [key, block] : found) {
        // Matrices come first: in the order of the family's table, or else those that are split, by rows before
        // columns.
        std::vector<std::tuple<bool, const WeightRow*, std::size_t, bool, bool, std::size_t>> order;
        for (const std::size_t at : block.weights) {
            const Parameter& parameter = model->parameters[at];
            const std::optional<Weight> weight = weightOf(*model, parameter.name);
            const Layout* layout = isMatrix(parameter) ? layoutOf(block, at) : nullptr;
            const auto isCut = [&](std::size_t dim) {
                return layout && !layout->dims()[dim].empty() && !layout->dims()[dim][0].byOptimizer;
            };
            order.emplace_back(!layout, weight ? weight->row : nullptr, weight ? weight->piece : 0,
                               !isCut(0) && !isCut(1), !isCut(0), at);
        }
        std::ranges::sort(order);
        std::ranges::transform(order, block.weights.begin(), [](const auto& keys) { return std::get<5>(keys); });
        blocks.push_back(std::move(block));
    }
}

const Layout* ModelOutline::layoutOf(const Block& block, std::size_t weight) const
{
    return model->parameters[weight].inStage(block.stage)->layout.get();
}

std::size_t ModelOutline::blockFor(std::string_view name, Index stage) const
{
    const Parameter* named = model->find(name);
    const Parameter* weight = named ? model->weightOf(*named) : nullptr;
    const auto own = std::ranges::equal_range(blocks, stage, {}, &Block::stage);
    auto found = std::ranges::find_if(own, [&](const Block& block) {
        return weight && std::ranges::count(block.weights, weight - model->parameters.data()) > 0;
    });
    if (found == own.end())
        found = std::ranges::find_if(own, [](const Block& block) { return block.number.has_value(); });
    return std::min<std::size_t>((found == own.end() ? own.begin() : found) - blocks.begin(), blocks.size() - 1);
}

OpenedBlock openBlock(const ModelOutline& outline, const ModelOutline::Block& block, Rank rank)
{
    constexpr std::size_t mostSections = 64;
    const ShardedModel& model = *outline.model;
    const bool hasMatrix = isMatrix(model.parameters[block.weights.front()]);
    OpenedBlock opened;
    std::map<std::string, std::size_t> modules;
    Index others = 0;
    bool wholeVectors = true;
    for (const std::size_t weight : block.weights) {
        const Parameter& parameter = model.parameters[weight];
        const Layout* layout = outline.layoutOf(block, weight);
        if (!layout || layout->tensorRank() == 0 || (hasMatrix && !isMatrix(parameter))
            || opened.sections.size() == mostSections
            || (!model.provenance.knowsDevices() && isLaterExpert(model, parameter))) {
            ++others;
            wholeVectors = wholeVectors && layout && layout->tensorRank() == 1
                           && layout->sliceCount() == layout->optimizerShards();
            continue;
        }
        const auto [place, isNew] = modules.try_emplace(moduleOf(parameter.name));
        if (isNew || opened.sections[place->second].weights.size() == mostInSection) {
            place->second = opened.sections.size();
            opened.sections.emplace_back();
        }
        opened.sections[place->second].weights.push_back(weight);
    }
    for (BlockSection& section : opened.sections)
        section.held = heldText(outline, block, section, rank);
    // What is cut comes first, since a small picture shows only the first sections. Without devices, heads and experts
    // do.
    std::ranges::stable_partition(opened.sections, [&](const BlockSection& section) {
        if (!model.provenance.knowsDevices())
            return !section.held.empty();
        return std::ranges::any_of(section.weights, [&](std::size_t weight) {
            return outline.layoutOf(block, weight)->tiles().sliceCount() > 1;
        });
    });
    if (others > 0)
        opened.rest = wholeVectors && model.provenance.knowsDevices()
                          ? countText(others, "vector is", "vectors are") + " not cut"
                          : countText(others, "more tensor");
    return opened;
}

std::string_view briefName(std::string_view name)
{
    const std::string_view stem = name.ends_with(".weight") ? name.substr(0, name.size() - 7) : name;
    return stem.substr(stem.rfind('.') + 1);
}

} // namespace shardscope
