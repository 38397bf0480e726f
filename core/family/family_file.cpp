#include "core/family/family_file.h"

#include "core/base/text.h"
#include "core/family/family_members.h"
#include "core/family/family_rows.h"
#include "core/family/layer_kinds.h"

namespace shardscope {
namespace {

const Words<std::string_view> familyFiles{
#include "families.inc"
};
const Words<std::string_view> namingFiles{
#include "family_namings.inc"
};

InputError undeclared(Setting setting)
{
    return {"family-invalid", fmt::format("\"{:.60}\" is not a size or a switch that Shardscope knows", keyOf(setting)),
            "Correct the key. If it is the family's own, give it a value under \"defaults\"."};
}

Settings settingsOf(const Json& values)
{
    Settings read;
    for (const auto& [key, value] : values.items()) {
        if (!isSettingKey(key))
            throw undeclared(settingNamed(key));
        readSetting(settingNamed(key), value, key, read);
    }
    return read;
}

/// A value is a number, a switch or a length. Null takes back what a like family says.
std::map<Setting, Formula> lengthsOf(const Json& values)
{
    std::map<Setting, Formula> lengths;
    for (const auto& [key, value] : values.items()) {
        const Setting setting = settingNamed(key);
        Settings read;
        if (value.is_null())
            continue;
        if (!value.is_string())
            readSetting(setting, value, key, read);
        lengths[setting] = parseFormula(value.is_string() ? jsonString(value, key) : std::to_string(read[setting]));
    }
    return lengths;
}

/// A family that is like another has all keys of that one, apart from those that it gives itself.
Json withLikeFamily(const Json& json)
{
    const Json* like = optionalMember(jsonObject(json, "a family"), "like");
    if (!like)
        return json;
    Json merged =
        withLikeFamily(parseJson(meaningOfWord(familyFiles, lowerCase(jsonString(*like, "like")), "the family")));
    for (const char* own : {"model_type", "title", "class", "legacy_type", "legacy_class", "computes_with"})
        merged.erase(own);
    // Nobody has checked that a trainer has the new family.
    const Json namings = std::exchange(merged["namings"], Json::object());
    if (!json.contains("namings"))
        merged["namings"]["hugging_face"] = namings.front();
    merged.merge_patch(json);
    return merged;
}

Naming namingOf(const std::string& name, const Json& entries, const Members& family)
{
    const Json file = parseJson(meaningOfWord(namingFiles, name, "the naming"));
    const Members members(file, "a naming", {"order", "layers", "legacy", "spreads_head", "keeps_names"});
    Naming naming{.name = name,
                  .order = jsonInteger(members.required("order"), "order"),
                  .layerPrefix = members.text("layers", ""),
                  .legacy = members.flag("legacy", false),
                  .spreadsHead = members.flag("spreads_head", false),
                  .keepsNames = members.flag("keeps_names", false),
                  .rows = rowsFromJson(entries, name)};
    if (family.find("more"))
        std::ranges::move(rowsFromJson(family.required("more"), "more"), std::back_inserter(naming.rows));
    naming.rows.push_back(rowsFromJson(Json::array({"score"}), name).front());
    if (std::ranges::count(naming.rows, Site::Embedding, &WeightRow::site) == 0)
        throw InputError("family-invalid", fmt::format("the naming {} has no embedding", name),
                         "Add the block frame, or a row with the site embedding.");
    return naming;
}

/// The blocks have the names of a plain text model. This puts the family's own start in their place.
void movePrefixes(Family& family, const Json& prefixes)
{
    const auto move = [&](std::string& name) {
        for (const auto& [usual, own] : prefixes.items()) {
            if (name.starts_with(usual))
                return void(name.replace(0, usual.size(), jsonString(own, usual)));
        }
    };
    move(family.layerPrefix);
    for (Naming& naming : family.namings) {
        for (WeightRow& row : naming.rows) {
            if (!isInLayer(row.site) && row.site != Site::Tower)
                move(row.pieces.front().name);
        }
    }
}

void requireDeclaredSettings(const Family& family)
{
    std::set<Setting> used;
    for (const auto* lengths : {&family.defaults, &family.fixed}) {
        for (const auto& [setting, length] : *lengths)
            used.merge(length.settings());
    }
    for (const Naming& naming : family.namings) {
        for (const WeightRow& row : naming.rows) {
            Formula all = row.groups + row.repeats + row.across.value_or(Formula());
            for (const Formula& length : row.further)
                all = all + length;
            for (const HuggingFaceTensor& piece : row.pieces)
                all = all + piece.count + piece.width;
            used.merge(all.settings());
            for (const Condition& condition : row.when)
                used.insert(condition.setting);
        }
    }
    for (const Setting setting : used) {
        if (setting >= Setting::FirstOwn && !family.defaults.contains(setting) && !family.fixed.contains(setting))
            throw undeclared(setting);
    }
}

void readPlan(Family& family, const Json& json)
{
    const Members plan(json, "the plan", {"exists", "whole", "gathers_heads", "cuts_experts"});
    family.hasPlan = plan.flag("exists", true);
    family.wholeInPlan = plan.texts("whole");
    family.gathersHeads = plan.flag("gathers_heads", false);
    family.cutsExperts = plan.flag("cuts_experts", false);
}

} // namespace

Family familyFromJson(const Json& json)
{
    const Json whole = withLikeFamily(json);
    const Members members(whole, "a family",
                          {"model_type",   "title",         "class",       "like",    "legacy_type", "legacy_class",
                           "layers",       "prefixes",      "namings",     "more",    "text",        "text_at_top",
                           "keys",         "usual",         "defaults",    "fixed",   "layer_rules", "standard",
                           "assumed",      "computes_with", "unsupported", "renames", "ignored",     "turns_experts",
                           "trainer_only", "plan"});
    Family family{.modelType = lowerCase(trimmed(members.text("model_type"))),
                  .title = members.text("title"),
                  .modelClass = members.text("class", ""),
                  .legacyType = members.text("legacy_type", ""),
                  .legacyClass = members.text("legacy_class", ""),
                  .trainerOnly = members.flag("trainer_only", false),
                  .layerPrefix = members.text("layers", "model.layers."),
                  .textSection = members.text("text", ""),
                  .textMayBeAtTop = members.flag("text_at_top", false),
                  .usual = settingsOf(members.object("usual")),
                  .defaults = lengthsOf(members.object("defaults")),
                  .fixed = lengthsOf(members.object("fixed")),
                  .layerRules = members.texts("layer_rules"),
                  .standard = settingsOf(members.object("standard")),
                  .assumed = settingsOf(members.object("assumed")),
                  .unsupported = members.texts("unsupported"),
                  .ignored = members.texts("ignored"),
                  .turnsExperts = members.flag("turns_experts", false)};
    if (members.find("computes_with"))
        family.computesWith = members.object("computes_with");
    for (const auto& [name, entries] : jsonObject(members.required("namings"), "namings").items())
        family.namings.push_back(namingOf(name, entries, members));
    if (family.namings.empty())
        throw InputError("family-invalid", "the family has no naming", "Add the naming hugging_face.");
    std::ranges::sort(family.namings, {}, &Naming::order);
    for (const Json keys = members.object("keys"); const auto& [key, setting] : keys.items())
        family.keys[key] = settingNamed(jsonString(setting, key));
    for (const Json renames = members.object("renames"); const auto& [other, saved] : renames.items())
        family.renames.emplace_back(other, jsonString(saved, other));
    for (const std::string& rule : family.layerRules)
        requireLayerRule(rule);
    movePrefixes(family, members.object("prefixes"));
    readPlan(family, members.object("plan"));
    requireDeclaredSettings(family);
    return family;
}

std::vector<Family> builtInFamilies()
{
    std::vector<Family> all;
    for (const auto& [name, text] : familyFiles)
        all.push_back(familyFromJson(parseJson(text)));
    return all;
}

} // namespace shardscope
