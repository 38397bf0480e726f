#include "core/pairing/forms.h"
#include "core/base/text.h"
#include "core/model/names.h"
#include "core/targets/targets.h"
#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <mutex>
#include <ranges>

namespace shardscope {
namespace {

/// Whether inference moves or repeats the weight's rows in a way that a mapping cannot follow.
bool isUnmappable(const Architecture& architecture, const Weight& weight)
{
    const std::vector<Bands> bands =
        architecture.form == Form::Inference ? architecture.bandsOf(weight) : std::vector<Bands>();
    return architecture.isShuffled(*weight.row)
           || (!bands.empty()
               && std::ranges::any_of(bands[0].bands, [](const Band& band) { return band.repeats > 1; }));
}

/// The two sides' architectures, each with the sizes that only the other knows.
struct Sides {
    Architecture from;
    Architecture to;

    static std::optional<Sides> of(const ShardedModel& source, const ShardedModel& target)
    {
        if (!source.architecture || !target.architecture)
            return std::nullopt;
        Sides sides{*source.architecture, *target.architecture};
        for (const auto& [own, other] : {std::pair(&sides.from, &sides.to), {&sides.to, &sides.from}})
            std::ranges::copy_if(other->settings, std::inserter(own->settings, own->settings.end()),
                                 [](const auto& setting) { return !isSwitch(setting.first); });
        return sides;
    }

    bool orderDifferently(std::string_view name) const
    {
        const std::optional<Weight> ours = from.find(name);
        const std::optional<Weight> theirs = to.find(name);
        if (!ours || !theirs)
            return ours ? isUnmappable(from, *ours) : theirs && isUnmappable(to, *theirs);
        if (ours->row->split == Split::Experts
            && (from.form != to.form || from.bandedDim(*ours) != to.bandedDim(*theirs)))
            return true;
        const bool sameTiles = from.tiles == to.tiles && from.expertTiles == to.expertTiles;
        if (from.isShuffled(*ours->row) || to.isShuffled(*theirs->row))
            return from.form != to.form || !sameTiles;
        if (!from.isTiled(*ours->row) && !to.isTiled(*theirs->row))
            return false;
        const std::vector<Bands> bands = from.bandsOf(*ours);
        return bands.empty() ? !sameTiles || from.isTiled(*ours->row) != to.isTiled(*theirs->row)
                             : bands != to.bandsOf(*theirs);
    }
};

/// Where one of Hugging Face's tensors lies within a weight.
struct PiecePlace {
    /// None for the whole weight.
    std::optional<Region> region;
    bool transposed = false;
};

/// None if no bands describe the place.
std::optional<PiecePlace> placeOfPiece(const Architecture& architecture, const Weight& weight, std::size_t piece,
                                       Index expert)
{
    const WeightRow& row = *weight.row;
    const bool stacked = row.split == Split::Experts;
    if (isUnmappable(architecture, weight))
        return std::nullopt;
    if (!architecture.isJoined(weight) || (row.pieces.size() == 1 && !stacked))
        return PiecePlace();
    const std::vector<Bands> bands = architecture.bandsOf(weight);
    const std::size_t dim = architecture.bandedDim(weight);
    if (bands.empty() || bands[dim].groups > limits::rangesPerRank)
        return std::nullopt;
    Region region = wholeRegion(*architecture.shapeOf(weight));
    region[dim] = bands[dim].placesOf(piece);
    if (stacked)
        region[0] = {{expert * bands[0].bands[0].width, (expert + 1) * bands[0].bands[0].width}};
    return PiecePlace{std::move(region), stacked && row.across && dim == architecture.shapeOf(weight)->size() - 1};
}

class FormMapping {
public:
    FormMapping(const ShardedModel& source, Sides sides, bool reorders)
        : m_source(source)
        , m_sides(std::move(sides))
        , m_reorders(reorders)
    {
    }

    std::vector<MappedPart> operator()(const std::string& target) const
    {
        const std::size_t prefix = statePrefixOf(target).size();
        const std::string_view name = std::string_view(target).substr(prefix);
        if (m_source.find(name) && !(m_reorders && m_sides.orderDifferently(name)))
            return byName(target);
        const std::optional<Weight> weight = m_sides.to.find(name);
        if (!weight)
            return byName(target);
        const bool stacked = weight->row->split == Split::Experts && m_sides.to.isJoined(*weight);
        std::call_once(m_holders->found, [&] { m_holders->byPiece = findHolders(); });
        const Holders& holders = m_holders->byPiece;
        std::vector<MappedPart> parts;
        for (const Index expert :
             std::views::iota(weight->expert, stacked ? m_sides.to[Setting::Experts] : weight->expert + 1)) {
            for (const std::size_t piece : piecesOf(m_sides.to, *weight)) {
                auto holder = holders.find(keyOf(*weight, piece, expert));
                if (holder == holders.end())
                    holder = holders.find(keyOf(*weight, piece, allExperts));
                if (holder == holders.end())
                    return byName(target);
                const auto& [sourceName, sourceWeight, sourcePiece] = holder->second;
                if (weight->joined && sourceWeight.joined
                    && m_sides.from.bandedDim(sourceWeight) == m_sides.to.bandedDim(*weight))
                    return {{target.substr(0, prefix).append(sourceName)}};
                std::optional<PiecePlace> from = placeOfPiece(m_sides.from, sourceWeight, sourcePiece, expert);
                std::optional<PiecePlace> to = placeOfPiece(m_sides.to, *weight, piece, expert);
                if (!from || !to)
                    return byName(target);
                parts.push_back({target.substr(0, prefix).append(sourceName), std::move(from->region),
                                 std::move(to->region), from->transposed != to->transposed});
            }
        }
        return parts.empty() ? byName(target) : parts;
    }

private:
    /// A piece's name, its layer, whether that predicts, and its expert.
    using PieceKey = std::tuple<std::string_view, Index, bool, Index>;
    static constexpr Index allExperts = -1;
    /// For each piece, the source's weight that has it.
    using Holders = std::map<PieceKey, std::tuple<std::string_view, Weight, std::size_t>>;

    /// Two sides with the same names never need the holders.
    struct LazyHolders {
        std::once_flag found;
        Holders byPiece;
    };

    static PieceKey keyOf(const Weight& weight, std::size_t piece, Index expert)
    {
        return {weight.row->pieces[piece].name, weight.layer, weight.predicts, expert};
    }

    static std::vector<std::size_t> piecesOf(const Architecture& architecture, const Weight& weight)
    {
        std::vector<std::size_t> pieces;
        for (std::size_t piece = 0; piece < weight.row->pieces.size(); ++piece) {
            if (!weight.row->pieces[piece].name.empty() && (architecture.isJoined(weight) || piece == weight.piece))
                pieces.push_back(piece);
        }
        return pieces;
    }

    Holders findHolders() const
    {
        Holders holders;
        std::optional<std::string_view> tiedHead;
        const auto note = [&](std::string_view name) {
            const std::optional<Weight> weight = m_sides.from.find(name);
            if (!weight)
                return;
            if (m_sides.from.isTiedHead(*weight))
                tiedHead = name;
            for (const std::size_t piece : piecesOf(m_sides.from, *weight))
                holders.try_emplace(keyOf(*weight, piece, m_sides.from.isJoined(*weight) ? allExperts : weight->expert),
                                    name, *weight, piece);
        };
        for (const Parameter& parameter : m_source.parameters)
            note(parameter.name);
        // A strategy may leave out weights that are not trained.
        if (m_source.checkpoint) {
            for (const std::string& name : m_source.checkpoint->names)
                note(name);
        }
        // The tensor of a tied pair may be saved under either name.
        if (const Weight table{&m_sides.from.embedding()}; tiedHead)
            holders.try_emplace(keyOf(table, 0, allExperts), *tiedHead, table, 0);
        return holders;
    }

    const ShardedModel& m_source;
    Sides m_sides;
    bool m_reorders;
    std::shared_ptr<LazyHolders> m_holders = std::make_shared<LazyHolders>();
};

} // namespace

TensorMapping mappingBetween(const ShardedModel& source, const ShardedModel& target, bool reorders)
{
    std::optional<Sides> sides = Sides::of(source, target);
    TensorMapping mapping = byName;
    if (sides)
        mapping = FormMapping(source, std::move(*sides), reorders);
    if (target.wholeKind != WholeKind::HuggingFace)
        return mapping;
    return [mapping, wrapped = wrappedWeightsOf(source)](const std::string& name) {
        const auto found = wrapped.find(name);
        return found == wrapped.end() ? mapping(name) : std::vector<MappedPart>{{found->second}};
    };
}

std::function<bool(std::string_view)> orderTest(const ShardedModel& source, const ShardedModel& target)
{
    return [sides = Sides::of(source, target)](std::string_view name) {
        return sides && sides->orderDifferently(name.substr(statePrefixOf(name).size()));
    };
}

Finding rowOrderError(const ShardedModel& source, const ShardedModel& target)
{
    const bool serves = source.architecture->form == Form::Inference || target.architecture->form == Form::Inference;
    const std::string_view cause =
        !serves ? "With use_contiguous_weight_layout_attention, or without use_interleaved_weight_layout_mlp, the "
                  "order depends on tp"
                : "Inference keeps q, k and v, and gate and up, apart within each tile, so its order depends on tp";
    return {.code = "row-order-differs",
            .file = target.path.string(),
            .message = fmt::format("the two sides order the rows of these fused weights differently. {}. Cutting the "
                                   "tensors again would mix up their rows",
                                   cause),
            .remedy = serves ? "Do not convert to inference tiles. MindFormers' inference loads whole Hugging Face or "
                               "unified tensors, and cuts and reorders them itself."
                             : "Keep tp and both keys as in the source, or let Shardscope reorder the rows."};
}

std::optional<std::string> rowOrderDoubt(const ShardedModel& source, const ShardedModel& target)
{
    if (!source.provenance.rowOrderDoubt.empty())
        return source.provenance.rowOrderDoubt;
    const std::optional<Sides> sides = Sides::of(source, target);
    for (const Parameter& parameter : source.parameters) {
        if (parameter.role != Role::Weight)
            continue;
        const std::optional<Weight> weight = sides ? sides->from.find(parameter.name) : std::nullopt;
        const bool stated = (source.configuration && source.configuration->job)
                            || (source.checkpoint && source.checkpoint->recordedOrder());
        if (weight && weight->row->tiledIf && !stated && sides->from.form == Form::Training
            && sides->to.form != Form::Inference
            && (sides->from.tiles != sides->to.tiles || sides->to.form == Form::HuggingFace))
            return "Whether the job keeps MindFormers' default order of q, k, v, gate and up rows. Pass its YAML with "
                   "--config to check that.";
        const std::string name = weight ? "" : lowerCase(parameter.name);
        const auto words = {"qkv",        "query_key_value", "gate_up", "gate_hidden",
                            "linear_fc1", "c_attn",          "w_pack",  "in_proj"};
        if (!target.wholeKind
            && std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; }))
            return fmt::format("The order of rows inside fused weights, such as {}. No file records it, and the "
                               "model's family is unknown.",
                               parameter.name);
    }
    return std::nullopt;
}

} // namespace shardscope
