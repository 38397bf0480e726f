#include "app/console.h"
#include "app/inputs.h"
#include "core/base/text.h"
#include "core/layout/explain.h"

#include <fmt/format.h>

#include "app/runs.h"
#include "core/checkpoint/checkpoint.h"
#include "core/layout/shape_gap.h"
#include "core/model/held_units.h"
#include "core/report/model_text.h"
#include "core/report/rank_report.h"
#include <algorithm>

namespace shardscope {
namespace {

/// What one position holds of one dimension.
struct Piece {
    std::optional<Ranges> ranges;
    std::optional<Block> block;
};

Piece pieceOf(const Layout& layout, const std::optional<Shape>& shape, std::size_t dim, Position position)
{
    if (!shape)
        return {.block = layout.blockAt(dim, {}, position)};
    return {layout.rangesAt(dim, (*shape)[dim], position), layout.blockAt(dim, (*shape)[dim], position)};
}

std::vector<Rank> listedRanks(const Layout& layout, std::optional<Rank> only)
{
    if (!only)
        return layout.mesh().ranks();
    return layout.mesh().positionOf(*only) ? std::vector{*only} : std::vector<Rank>();
}

/// Empty unless the rank that was asked for is in another stage.
std::string absence(const SlicesInput& input)
{
    std::vector<std::string> holders;
    for (const Layout& layout : input.layouts) {
        if (!input.rank || layout.mesh().positionOf(*input.rank))
            return {};
        holders.push_back(ranksText(layout.mesh().ranks()));
    }
    return fmt::format("Rank {} holds nothing of {}. The tensor is on ranks {}.", *input.rank,
                       input.name.empty() ? "this tensor" : input.name, fmt::join(holders, " and "));
}

/// The heads or experts that the rank stores. Empty if that is unknown.
std::string unitsAt(const SlicesInput& input, const Layout& layout, Position position)
{
    return input.bands.empty() ? "" : unitsText(input.bands, Sharding(layout, *input.tensor.shape).regionAt(position));
}

void writeRank(JsonWriter& json, const SlicesInput& input, const Layout& layout, Rank rank)
{
    const std::optional<Shape>& shape = input.tensor.shape;
    const Position position = *layout.mesh().positionOf(rank);
    std::vector<Piece> pieces(layout.dims().size());
    for (std::size_t dim = 0; dim < pieces.size(); ++dim)
        pieces[dim] = pieceOf(layout, shape, dim, position);
    json.beginObject().key("rank").number(rank).key("ranges");
    if (shape) {
        json.beginList();
        for (const Piece& piece : pieces) {
            json.beginList();
            for (const Range& range : *piece.ranges)
                json.numbers(std::array{range.begin, range.end});
            json.end();
        }
        json.end();
    } else {
        json.value(nullptr);
    }
    json.key("blocks").beginList();
    for (const Piece& piece : pieces) {
        if (piece.block)
            json.numbers(std::array{piece.block->index, piece.block->count});
        else
            json.value(nullptr);
    }
    json.end();
    if (const std::string units = unitsAt(input, layout, position); !units.empty())
        json.key("units").value(units);
    json.end();
}

Json layoutJson(const SlicesInput& input, const Layout& layout)
{
    Json notations = Json::array();
    for (const auto& [notation, text, reason] :
         spellingsFor(layout, input.tensor, input.model && input.model->provenance.listsSlices())) {
        notations.push_back({{"notation", notation},
                             {"text", text.empty() ? Json() : Json(text)},
                             {"reason", reason.empty() ? Json() : Json(reason)}});
    }
    return {{"first_rank", layout.mesh().firstRank()},
            {"devices", layout.mesh().size()},
            {"slices", layout.sliceCount()},
            {"replicas", layout.replicas()},
            {"addends", groupSize(layout.partialAxes())},
            {"reduction", layout.partialAxes().empty() ? Json() : Json(layout.reduction())},
            {"notations", notations}};
}

void printSlicesJson(const SlicesInput& input)
{
    const TensorType& tensor = input.tensor;
    std::vector notes = input.notes;
    if (const std::string note = absence(input); !note.empty()) {
        printMessage(note);
        notes.push_back(note);
    }
    Json head{{"name", input.name.empty() ? Json() : Json(input.name)},
              {"shape", tensor.shape ? Json(*tensor.shape) : Json()},
              {"dtype", tensor.dtype ? Json(tensor.dtype->name) : Json()},
              {"notes", notes},
              {"inputs", input.model ? inputsJson(*input.model, nullptr) : Json()}};
    for (const Layout& layout : input.layouts)
        head["layouts"].push_back(layoutJson(input, layout));
    if (const Checkpoint* saved =
            input.model && input.model->provenance.listsSlices() ? input.model->checkpoint.get() : nullptr) {
        for (const StoredSlice& slice : saved->listedSlices(input.name)) {
            Json ranges = Json::array();
            for (const Ranges& held : slice.region)
                ranges.push_back(Json::array({Json::array({held[0].begin, held[0].end})}));
            head["stored"].push_back(
                {{"ranges", ranges},
                 {"file", slice.file ? Json(slice.file->lexically_relative(saved->path).string()) : Json()},
                 {"rank", slice.rank ? Json(*slice.rank) : Json()}});
        }
    }
    JsonWriter& json = beginAnswer().members(head).key("ranks").beginList();
    for (const Layout& layout : input.layouts) {
        for (const Rank rank : listedRanks(layout, input.rank))
            writeRank(json, input, layout, rank);
    }
    json.end();
    input.findings.empty() ? endAnswer() : endAnswer(input.findings);
}

std::string blockText(const Layout& layout, const Piece& piece, std::size_t dim, Position position)
{
    if (layout.parts(dim) == 1)
        return "all";
    if (piece.block)
        return fmt::format("block {} of {}", piece.block->index, piece.block->count);
    return fmt::format("{} {} of {}",
                       layout.listedLength(dim) && layout.dims()[dim][0].bands == 1 ? "uneven block" : "strided piece",
                       layout.pieceAt(dim, position), layout.parts(dim));
}

std::vector<std::string> rankRow(const SlicesInput& input, const Layout& layout, Rank rank)
{
    const std::optional<Shape>& shape = input.tensor.shape;
    const Position position = *layout.mesh().positionOf(rank);
    Region region;
    std::vector<std::string> blocks;
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        const Piece piece = pieceOf(layout, shape, dim, position);
        region.push_back(piece.ranges.value_or(Ranges()));
        blocks.push_back(blockText(layout, piece, dim, position));
    }
    std::vector row{std::to_string(rank), fmt::format("({})", fmt::join(layout.mesh().coordinatesAt(position), ", ")),
                    shape ? regionText(region) : fmt::format("[{}]", fmt::join(blocks, ", "))};
    if (shape)
        row.push_back(listText(shapeOf(region)));
    if (layout.replicas() > 1)
        row.push_back(ranksText(layout.replicaGroup(position)));
    row.push_back(unitsAt(input, layout, position));
    return row;
}

void printRanks(const SlicesInput& input, const Layout& layout, const std::vector<Rank>& ranks)
{
    constexpr std::size_t mostRows = 64;
    constexpr std::size_t firstRows = 16;
    std::vector<std::string> axes;
    for (const MeshAxis& axis : layout.mesh().axes())
        axes.push_back(axis.name);
    std::vector<std::vector<std::string>> rows{{"rank", fmt::format("({})", fmt::join(axes, ", ")), "holds"}};
    if (input.tensor.shape)
        rows[0].emplace_back("local shape");
    if (layout.replicas() > 1)
        rows[0].emplace_back("same on ranks");
    rows[0].emplace_back(unitsAt(input, layout, 0).empty() ? "" : "that is");
    const bool abbreviated = ranks.size() > mostRows;
    for (const Rank rank : std::span(ranks).first(abbreviated ? firstRows : ranks.size()))
        rows.push_back(rankRow(input, layout, rank));
    if (abbreviated) {
        rows.push_back({"…"});
        rows.push_back(rankRow(input, layout, ranks.back()));
    }
    printColumns(rows);
    if (abbreviated)
        printLine(fmt::format("{} are left out. Use --rank or --json to see them.",
                              countText(std::ssize(ranks) - static_cast<Index>(firstRows) - 1, "rank")));
}

void printSpellings(const SlicesInput& input, const Layout& layout)
{
    constexpr std::size_t longest = 400;
    std::vector<std::vector<std::string>> rows;
    for (const auto& [notation, text, reason] :
         spellingsFor(layout, input.tensor, input.model && input.model->provenance.listsSlices())) {
        if (text.empty())
            rows.push_back({notation, "cannot express this: " + reason});
        else
            rows.push_back({notation, text.size() <= longest ? text : fmt::format("{:.200}… (see --json)", text)});
    }
    printColumns(rows);
    if (layout.mesh().firstRank() != 0)
        printLine(fmt::format("These notations count devices from the start of the stage, which is rank {}.",
                              layout.mesh().firstRank()));
}

std::string slicesHeading(const SlicesInput& input, const Layout& layout)
{
    const std::string type = tensorTypeText(input.tensor);
    return fmt::format("{}{}{} on {}{}. {}.", input.name.empty() ? "Tensor" : input.name, type.empty() ? "" : " ", type,
                       countText(layout.mesh().size(), "device"),
                       layout.mesh().firstRank() == 0 ? "" : fmt::format(" from rank {}", layout.mesh().firstRank()),
                       slicesText(layout));
}

void printSlicesText(const SlicesInput& input)
{
    bool first = true;
    // Without a mesh, the notes list the stored slices.
    const bool meshless = input.model && input.model->provenance.hasOnlySlices();
    if (meshless)
        printLine(input.name + ' ' + tensorTypeText(input.tensor));
    for (const Layout& layout : input.layouts) {
        const std::vector<Rank> ranks = listedRanks(layout, input.rank);
        if (ranks.empty() || meshless)
            continue;
        if (!std::exchange(first, false))
            printLine();
        printLine(slicesHeading(input, layout));
        printLine();
        printRanks(input, layout, ranks);
        if (!input.bands.empty()) {
            for (const std::string& sentence :
                 {heldUnitsText(input.bands, Sharding(layout, *input.tensor.shape), ranks.front()),
                  rowOrderText(input.bands)}) {
                if (!sentence.empty())
                    printLine(sentence);
            }
        }
        printLine();
        printSpellings(input, layout);
    }
    if (first && !meshless)
        return printLine(absence(input));
    std::vector notes = input.notes;
    if (const std::string origin = input.model ? axisNamesText(*input.model) : ""; !origin.empty())
        notes.push_back(origin);
    if (!input.tensor.shape)
        notes.emplace_back("The shape is unknown. Pass --shape to see ranges.");
    else
        std::ranges::move(paddingNotes(input.layouts.front(), *input.tensor.shape), std::back_inserter(notes));
    if (!notes.empty() || input.model)
        printLine();
    std::ranges::for_each(notes, printLine);
    if (input.model)
        printInputs(*input.model, nullptr);
}

ExitStatus runSlices(const Arguments& arguments)
{
    const SlicesInput input = readSlicesInput(arguments);
    if (arguments.has(jsonOption))
        printSlicesJson(input);
    else
        printSlicesText(input);
    reportFindings(input.findings);
    return statusOf(input.findings);
}

std::vector<Option> slicesCommandOptions()
{
    std::vector<Option> all = slicesOptions();
    all.push_back(jsonOption);
    return all;
}

const bool slicesRegistered =
    registerCommand({"slices", "Show which part of a tensor each rank holds, and its layout in every notation",
                     slicesCommandOptions(), runSlices});

} // namespace
} // namespace shardscope
