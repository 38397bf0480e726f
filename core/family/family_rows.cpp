#include "core/family/family_rows.h"

#include "core/family/family_members.h"

namespace shardscope {
namespace {

const Words<std::string_view> blockFiles{
#include "family_blocks.inc"
};

const Words<Site> siteNames{{"embedding", Site::Embedding},
                            {"tower", Site::Tower},
                            {"layer", Site::EveryLayer},
                            {"dense_layer", Site::DenseLayer},
                            {"expert_layer", Site::ExpertLayer},
                            {"attention_layer", Site::AttentionLayer},
                            {"linear_layer", Site::LinearLayer},
                            {"indexer_layer", Site::IndexerLayer},
                            {"prediction_layer", Site::PredictionLayer},
                            {"final_norm", Site::FinalNorm},
                            {"head", Site::Head}};
const Words<Split> splitNames{{"whole", Split::Whole},     {"rows", Split::Rows},     {"columns", Split::Columns},
                              {"experts", Split::Experts}, {"router", Split::Router}, {"count", Split::Count}};
const Words<Unit> unitNames{{"plain", Unit::Plain}, {"query", Unit::Query},  {"key", Unit::Key}, {"value", Unit::Value},
                            {"head", Unit::Head},   {"gate", Unit::Gate},    {"up", Unit::Up},   {"mlp", Unit::MlpUnit},
                            {"token", Unit::Token}, {"expert", Unit::Expert}};

Condition conditionOf(std::string_view text)
{
    constexpr std::string_view negation = "not ";
    const bool on = !text.starts_with(negation);
    return {settingNamed(text.substr(on ? 0 : negation.size())), on};
}

HuggingFaceTensor tensorOf(const Json& json)
{
    const Members tensor(json, "a tensor", {"name", "count", "width", "unit"});
    return {.name = tensor.text("name", ""),
            .unit = meaningOfWord(unitNames, tensor.text("unit", "plain"), "the unit"),
            .count = parseFormula(tensor.text("count")),
            .width = tensor.length("width")};
}

/// What a row and a group of weights have in common.
WeightRow placeOfRow(const Members& members)
{
    WeightRow row{.site = meaningOfWord(siteNames, members.text("site", "layer"), "the site"),
                  .split = meaningOfWord(splitNames, members.text("split", "whole"), "the split"),
                  .trained = members.flag("trained", true)};
    for (const std::string& condition : members.texts("when"))
        row.when.push_back(conditionOf(condition));
    return row;
}

void requireNumberPlace(const std::string& name, bool isRepeated)
{
    if ((name.find("{}.") != std::string::npos) != isRepeated)
        throw InputError(
            "family-invalid",
            fmt::format("the name \"{:.100}\" {} the place of a number", name, isRepeated ? "lacks" : "has"),
            "Write {}. where an expert or a repeated weight has its number, and nowhere else.");
}

WeightRow rowOf(const Json& json)
{
    const Members members(json, "a row",
                          {"name", "alias", "site", "split", "tensors", "joined", "across", "when", "groups",
                           "tiled_if", "shuffled_in_inference", "trained", "optimizer_shards"});
    WeightRow row = placeOfRow(members);
    row.name = members.text("name", "");
    row.alias = members.text("alias", "");
    row.joinedName = members.text("joined", "");
    row.groups = members.length("groups");
    row.shuffledInInference = members.flag("shuffled_in_inference", false);
    row.optimizerShards = members.flag("optimizer_shards", true);
    for (const Json& tensor : jsonList(members.required("tensors"), "tensors"))
        row.pieces.push_back(tensorOf(tensor));
    if (row.pieces.empty())
        throw InputError("family-invalid", "a row has no tensors", "List at least one.");
    row.alwaysJoined = !row.joinedName.empty() && row.pieces.front().name.empty();
    for (HuggingFaceTensor& piece : row.pieces) {
        if (row.alwaysJoined)
            piece.name = fmt::format("{} {}", row.joinedName, &piece - row.pieces.data());
        else if (!piece.name.empty())
            requireNumberPlace(piece.name, row.split == Split::Experts);
    }
    if (members.find("across") || row.split == Split::Columns)
        row.across = parseFormula(members.text("across"));
    if (members.find("tiled_if"))
        row.tiledIf = conditionOf(members.text("tiled_if"));
    return row;
}

/// Weights that only Hugging Face has, each with its shape.
std::vector<WeightRow> rowsOfGroup(const Json& json)
{
    const Members members(json, "a group", {"weights", "prefix", "site", "split", "unit", "when", "repeat", "trained"});
    std::vector<WeightRow> rows;
    for (const auto& [name, shape] : jsonObject(members.required("weights"), "weights").items()) {
        WeightRow& row = rows.emplace_back(placeOfRow(members));
        std::vector<Formula> dims;
        for (const std::string text = jsonString(shape, name); const auto length : std::views::split(text, ','))
            dims.push_back(parseFormula({length.begin(), length.end()}));
        if (dims.empty() || row.split == Split::Experts || (row.split == Split::Columns && dims.size() != 2))
            throw InputError(
                "family-invalid", fmt::format("the shape or the split of \"{:.100}\" does not suit a group", name),
                "Give each weight a shape. Only a matrix has columns, and experts need a row of their own.");
        if (row.split == Split::Columns)
            std::swap(dims[0], dims[1]);
        row.pieces = {{members.text("prefix", "") + name,
                       meaningOfWord(unitNames, members.text("unit", "plain"), "the unit"), dims[0]}};
        requireNumberPlace(row.pieces[0].name, members.find("repeat") != nullptr);
        row.repeats = members.length("repeat");
        if (dims.size() > 1) {
            row.across = dims[1];
            row.further.assign(dims.begin() + 2, dims.end());
        }
    }
    return rows;
}

void addRows(std::vector<WeightRow>& rows, const Json& entry)
{
    if (entry.contains("weights"))
        std::ranges::move(rowsOfGroup(entry), std::back_inserter(rows));
    else
        rows.push_back(rowOf(entry));
}

/// Families share their blocks, so each block is parsed once.
const std::vector<WeightRow>& rowsOfBlock(std::string_view name)
{
    static const Words<std::vector<WeightRow>> blocks = [] {
        Words<std::vector<WeightRow>> parsed;
        for (const auto& [block, text] : blockFiles) {
            for (const Json& entry : parseJson(text))
                addRows(parsed[block], entry);
        }
        return parsed;
    }();
    return meaningOfWord(blocks, name, "the block");
}

} // namespace

std::vector<WeightRow> rowsFromJson(const Json& entries, std::string_view what)
{
    std::vector<WeightRow> rows;
    for (const Json& entry : jsonList(entries, what)) {
        if (entry.is_string())
            std::ranges::copy(rowsOfBlock(jsonString(entry, what)), std::back_inserter(rows));
        else
            addRows(rows, entry);
    }
    return rows;
}

} // namespace shardscope
