#include "core/family/family_file.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <ranges>

namespace shardscope {
namespace {

template <typename T>
using Words = std::map<std::string_view, T>;

const Words<std::string_view> blockFiles{
#include "family_blocks.inc"
};
const Words<std::string_view> namingFiles{
#include "family_namings.inc"
};

const Words<Site> siteNames{{"embedding", Site::Embedding},
                            {"layer", Site::EveryLayer},
                            {"dense_layer", Site::DenseLayer},
                            {"expert_layer", Site::ExpertLayer},
                            {"final_norm", Site::FinalNorm},
                            {"head", Site::Head},
                            {"prediction_layer", Site::PredictionLayer}};
const Words<Split> splitNames{{"whole", Split::Whole},     {"rows", Split::Rows},     {"columns", Split::Columns},
                              {"experts", Split::Experts}, {"router", Split::Router}, {"count", Split::Count}};
const Words<Unit> unitNames{{"plain", Unit::Plain}, {"query", Unit::Query},  {"key", Unit::Key}, {"value", Unit::Value},
                            {"head", Unit::Head},   {"gate", Unit::Gate},    {"up", Unit::Up},   {"mlp", Unit::MlpUnit},
                            {"token", Unit::Token}, {"expert", Unit::Expert}};

template <typename T>
const T& meaningOfWord(const Words<T>& words, std::string_view word, std::string_view what)
{
    const auto found = words.find(word);
    if (found == words.end())
        throw InputError("family-invalid", fmt::format("{} \"{:.60}\" is unknown", what, word),
                         fmt::format("Use one of: {}.", fmt::join(std::views::keys(words), ", ")));
    return found->second;
}

/// The members of one object of a family's file. A key that is not listed is an error.
class Members {
public:
    Members(const Json& object, std::string_view what, std::initializer_list<std::string_view> keys)
        : m_object(object)
        , m_what(what)
    {
        for (const auto& item : jsonObject(object, what).items()) {
            if (std::ranges::count(keys, item.key()) == 0)
                throw InputError("family-invalid", fmt::format("{} has the unknown key \"{:.60}\"", what, item.key()),
                                 fmt::format("Its keys are: {}.", fmt::join(keys, ", ")));
        }
    }

    const Json* find(std::string_view key) const { return optionalMember(m_object, key); }
    const Json& required(std::string_view key) const { return jsonMember(m_object, key, m_what); }
    std::string text(std::string_view key) const { return jsonString(required(key), key); }
    std::string text(std::string_view key, const char* usual) const { return find(key) ? text(key) : usual; }
    bool flag(std::string_view key, bool usual) const { return find(key) ? configuredSwitch(*find(key), key) : usual; }
    Formula length(std::string_view key) const { return find(key) ? parseFormula(text(key)) : Formula(); }
    Json object(std::string_view key) const { return find(key) ? jsonObject(*find(key), key) : Json::object(); }

    std::vector<std::string> texts(std::string_view key) const
    {
        return find(key) ? jsonStrings(*find(key), key) : std::vector<std::string>();
    }

    Settings settings(std::string_view key) const
    {
        const Json values = object(key);
        for (const auto& item : values.items())
            settingNamed(item.key());
        Settings read;
        readSettings(values, read);
        return read;
    }

private:
    const Json& m_object;
    std::string_view m_what;
};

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

WeightRow rowOf(const Json& json)
{
    const Members members(json, "a row",
                          {"name", "alias", "site", "split", "tensors", "across", "when", "groups", "tiled_if",
                           "shuffled_in_inference", "trained", "optimizer_shards"});
    WeightRow row{.site = meaningOfWord(siteNames, members.text("site", "layer"), "the site"),
                  .name = members.text("name", ""),
                  .split = meaningOfWord(splitNames, members.text("split", "whole"), "the split"),
                  .groups = members.length("groups"),
                  .shuffledInInference = members.flag("shuffled_in_inference", false),
                  .trained = members.flag("trained", true),
                  .optimizerShards = members.flag("optimizer_shards", true),
                  .alias = members.text("alias", "")};
    for (const Json& tensor : jsonList(members.required("tensors"), "tensors"))
        row.pieces.push_back(tensorOf(tensor));
    if (row.pieces.empty())
        throw InputError("family-invalid", "a row has no tensors", "List at least one.");
    if (members.find("across") || row.split == Split::Columns || row.split == Split::Experts)
        row.across = parseFormula(members.text("across"));
    for (const std::string& condition : members.texts("when"))
        row.when.push_back(conditionOf(condition));
    if (members.find("tiled_if"))
        row.tiledIf = conditionOf(members.text("tiled_if"));
    return row;
}

/// Families share their blocks, so each block is parsed once.
const std::vector<WeightRow>& rowsOfBlock(std::string_view name)
{
    static const Words<std::vector<WeightRow>> blocks = [] {
        Words<std::vector<WeightRow>> parsed;
        for (const auto& [block, text] : blockFiles) {
            for (const Json& row : parseJson(text))
                parsed[block].push_back(rowOf(row));
        }
        return parsed;
    }();
    return meaningOfWord(blocks, name, "the block");
}

/// Each entry of the list is the name of a block, or a row.
Naming namingOf(const std::string& name, const Json& entries)
{
    const Json file = parseJson(meaningOfWord(namingFiles, name, "the naming"));
    const Members members(file, "a naming", {"order", "layers", "legacy", "keeps_names"});
    Naming naming{.name = name,
                  .order = jsonInteger(members.required("order"), "order"),
                  .layerPrefix = members.text("layers", ""),
                  .legacy = members.flag("legacy", false),
                  .keepsNames = members.flag("keeps_names", false)};
    for (const Json& entry : jsonList(entries, name)) {
        if (entry.is_string())
            std::ranges::copy(rowsOfBlock(jsonString(entry, name)), std::back_inserter(naming.rows));
        else
            naming.rows.push_back(rowOf(entry));
    }
    if (std::ranges::count(naming.rows, Site::Embedding, &WeightRow::site) == 0)
        throw InputError("family-invalid", fmt::format("the naming {} has no embedding", name),
                         "Add the block frame, or a row with the site embedding.");
    return naming;
}

} // namespace

Family familyFromJson(const Json& json)
{
    const Members members(json, "a family",
                          {"model_type", "title", "class", "layers", "namings", "keys", "usual", "derived", "fixed",
                           "standard", "assumed", "computes_with", "unsupported"});
    Family family{.modelType = lowerCase(members.text("model_type")),
                  .title = members.text("title"),
                  .modelClass = members.text("class"),
                  .layerPrefix = members.text("layers", "model.layers."),
                  .usual = members.settings("usual"),
                  .fixed = members.settings("fixed"),
                  .standard = members.settings("standard"),
                  .assumed = members.settings("assumed"),
                  .unsupported = members.texts("unsupported")};
    if (members.find("computes_with"))
        family.computesWith = members.object("computes_with");
    for (const auto& [name, entries] : jsonObject(members.required("namings"), "namings").items())
        family.namings.push_back(namingOf(name, entries));
    if (family.namings.empty())
        throw InputError("family-invalid", "the family has no naming", "Add the naming hugging_face.");
    std::ranges::sort(family.namings, {}, &Naming::order);
    for (const Json keys = members.object("keys"); const auto& [key, setting] : keys.items())
        family.keys[key] = settingNamed(jsonString(setting, key));
    for (const Json derived = members.object("derived"); const auto& [key, length] : derived.items())
        family.derived[settingNamed(key)] = parseFormula(jsonString(length, key));
    return family;
}

} // namespace shardscope
