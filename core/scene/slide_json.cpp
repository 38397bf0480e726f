#include "core/scene/slide_json.h"

#include "core/base/text.h"
#include "core/scene/model_json.h"
#include "core/scene/question.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace shardscope {
namespace {

constexpr auto slideKeys = std::to_array<std::string_view>(
    {"caption", "page",   "name",  "tensor",      "to_shape",  "layout",     "target",       "notes",   "refusal",
     "edited",  "rank",   "side",  "plane",       "planner",   "in_graph",   "all_to_all",   "rewrite", "cluster",
     "step",    "play",   "open",  "open_target", "parameter", "model",      "target_model", "pages",   "hops",
     "product", "mesh",   "sizes", "backward",    "cheapest",  "training",   "timeline",     "title",   "panels",
     "mark",    "expect", "cover", "terms",       "fit_table", "time_parts", "layer",        "colours", "ask"});

/// Puts the key in front of a complaint about its text.
template <typename Read>
auto inKey(std::string_view key, const Read& read)
{
    try {
        return read();
    } catch (InputError& error) {
        error.finding.message = fmt::format("{}: {}", key, error.finding.message);
        throw;
    }
}

Json sideJson(const Side& side)
{
    if (side.layouts.size() == 1 && side.layouts[0].mesh().firstRank() == 0) {
        Side plain = Side::of(side.layouts[0]);
        plain.typed = side.typed;
        plain.foreign = side.foreign;
        if (side == plain)
            return side.typed.empty() ? layoutText(side.layouts[0]) : side.typed;
    }
    Json json{{"stages", side.stages}, {"devices_per_stage", side.devicesPerStage}, {"layouts", Json::array()}};
    for (const Layout& layout : side.layouts)
        json["layouts"].push_back({{"first_rank", layout.mesh().firstRank()}, {"layout", layoutText(layout)}});
    if (side.error)
        json["fault"] = savedFindingJson(*side.error);
    if (side.written)
        json["written"] = writtenJson(*side.written);
    return json;
}

/// A layout may give the tensor's dimensions their names.
Side sideFromJson(const Json& json, std::string_view what, TensorType& tensor)
{
    const auto parsed = [&](const Json& text) {
        const std::string spelled = jsonString(text, what);
        return inKey(what, [&] {
            ParsedLayout layout = parseLayout(spelled, tensor);
            adoptNames(tensor.names, layout.tensor.names);
            return layout;
        });
    };
    if (!json.is_object())
        return Side().replacedBy(parsed(json), jsonString(json, what));
    Side side{.stages = jsonCount(jsonMember(json, "stages", what), "stages", 1),
              .devicesPerStage = jsonCount(jsonMember(json, "devices_per_stage", what), "devices_per_stage", 1)};
    jsonCount(side.stages * side.devicesPerStage, "the number of devices", 1);
    for (const Json& entry : jsonMember(json, "layouts", what))
        side.layouts.push_back(
            parsed(jsonMember(entry, "layout", what))
                .layout.startingAt(jsonCount(jsonMember(entry, "first_rank", what), "first_rank", 0)));
    Index nextStage = 0;
    for (const Layout& layout : side.layouts) {
        const Index stage = layout.mesh().firstRank() / side.devicesPerStage;
        if (stage < std::exchange(nextStage, stage + 1) || stage >= side.stages)
            throw invalidScene(
                fmt::format("{} must list its layouts by ascending first_rank, with at most one for each stage", what));
    }
    if (json.contains("fault"))
        side.error = findingFromJson(json["fault"]);
    if (json.contains("written"))
        side.written = writtenFromJson(json["written"]);
    return side;
}

bool flagOf(const Json& object, const char* key)
{
    if (object.contains(key) && !object[key].is_boolean())
        throw invalidScene(fmt::format("{} must be true or false", key));
    return object.value(key, false);
}

ShownTensor shownTensorFromJson(const Json& json)
{
    const std::string tensor = textOr(json, "tensor");
    ShownTensor shownTensor{.name = textOr(json, "name"),
                            .tensor = inKey("tensor", [&] { return parseTensorType(tensor); }),
                            .edited = flagOf(json, "edited")};
    if (json.contains("to_shape"))
        validateShape(shownTensor.toShape.emplace(jsonIntegers(json["to_shape"], "to_shape")));
    shownTensor.source = sideFromJson(json["layout"], "layout", shownTensor.tensor);
    TensorType reshaped{.shape = shownTensor.toShape};
    if (json.contains("target"))
        shownTensor.target =
            sideFromJson(json["target"], "target", shownTensor.toShape ? reshaped : shownTensor.tensor);
    if (json.contains("notes"))
        shownTensor.notes = jsonStrings(json["notes"], "notes");
    for (const Json& term : listOr(json, "terms")) {
        const auto& values = shownTensor.termValues.listed.emplace_back(jsonIntegers(term, "terms"));
        if (values.empty() || std::ranges::min(values) < 0 || std::ranges::max(values) > 1'000'000'000)
            throw invalidScene("terms must be lists of numbers from 0 to 1,000,000,000");
    }
    if (json.contains("refusal"))
        shownTensor.refusal = findingFromJson(json["refusal"]);
    return shownTensor;
}

void addShownTensor(Json& json, const ShownTensor& shownTensor)
{
    json.update({{"name", shownTensor.name},
                 {"tensor", tensorTypeText(shownTensor.tensor)},
                 {"layout", sideJson(shownTensor.source)},
                 {"notes", shownTensor.notes},
                 {"edited", shownTensor.edited}});
    if (shownTensor.toShape)
        json["to_shape"] = *shownTensor.toShape;
    if (shownTensor.target != Side())
        json["target"] = sideJson(shownTensor.target);
    if (!shownTensor.termValues.listed.empty())
        json["terms"] = shownTensor.termValues.listed;
    if (shownTensor.refusal)
        json["refusal"] = savedFindingJson(*shownTensor.refusal);
}

double numberOr(const Json& object, const char* key, double otherwise, double least)
{
    if (object.contains(key) && !(object[key].is_number() && object[key] >= least))
        throw invalidScene(fmt::format("{} must be a number from {} up", key, least));
    return object.value(key, otherwise);
}

Json objectOf(const Json& object, const char* key)
{
    if (object.contains(key) && !object[key].is_object())
        throw invalidScene(fmt::format("{} must be an object", key));
    return object.value(key, Json::object());
}

Cluster clusterFromJson(const Json& json)
{
    Cluster cluster;
    cluster.devicesPerHost =
        jsonCount(json.value("devices_per_host", Json(cluster.devicesPerHost)), "devices_per_host", 1);
    for (const auto& [key, member, least] : clusterRates)
        cluster.*member = numberOr(json, key, cluster.*member, least);
    return cluster;
}

Viewpoint viewpointFromJson(const Json& json)
{
    const std::string side = lowerCase(textOr(json, "side", "source"));
    if (side != "source" && side != "target" && side != "both" && side != "training")
        throw invalidScene(fmt::format("side is \"{}\"; it must be source, target, both or training", side));
    Viewpoint viewpoint{.page = lowerCase(textOr(json, "page", "layout")),
                        .rank = json.contains("rank") ? jsonCount(json["rank"], "rank", 0) : 0,
                        .showsTarget = side == "target",
                        .showsBoth = side == "both"};
    if (json.contains("plane")) {
        const std::vector<Index> dims = jsonIntegers(json["plane"], "plane");
        if (dims.size() != 2 || dims[0] == dims[1] || std::min(dims[0], dims[1]) < 0)
            throw invalidScene("plane must list two different dimensions");
        viewpoint.plane = {dims[0], dims[1]};
    }
    viewpoint.form = {flagOf(json, "in_graph"), flagOf(json, "all_to_all"), flagOf(json, "rewrite")};
    viewpoint.cluster = clusterFromJson(objectOf(json, "cluster"));
    viewpoint.hopByHop = flagOf(json, "hops");
    viewpoint.backward = flagOf(json, "backward");
    viewpoint.cheapest = flagOf(json, "cheapest");
    viewpoint.showsTimeline = flagOf(json, "timeline");
    viewpoint.showsFitTable = flagOf(json, "fit_table");
    viewpoint.showsTimeParts = flagOf(json, "time_parts");
    viewpoint.showsTraining = side == "training";
    viewpoint.mark = textOr(json, "mark");
    if (json.contains("layer"))
        viewpoint.layer = jsonCount(json["layer"], "layer", 0);
    const std::string colours = lowerCase(textOr(json, "colours", "source"));
    if (colours != "source" && colours != "target")
        throw invalidScene(fmt::format("colours is \"{}\"; it must be source or target", colours));
    viewpoint.coloursByTarget = colours == "target";
    if (json.contains("training"))
        viewpoint.training = requestFromJson(objectOf(json, "training"));
    if (json.contains("product"))
        viewpoint.product = {textOr(json, "product"), textOr(json, "mesh"), textOr(json, "sizes")};
    const std::string name = lowerCase(textOr(json, "planner"));
    for (const Planner planner : {Planner::MindSpore, Planner::Collective, Planner::Direct})
        viewpoint.planner = name == nameOf(planner) ? planner : viewpoint.planner;
    if (!name.empty() && !viewpoint.planner)
        throw invalidScene(fmt::format("planner is \"{}\"; it must be mindspore, collective or direct", name));
    return viewpoint;
}

void readPlaying(const Json& json, Slide& slide)
{
    slide.time = numberOr(json, "step", 0, 0);
    const Json play = json.value("play", Json(false));
    if (play.is_number() && play > slide.time)
        slide.until = play.get<double>();
    else if (!play.is_boolean())
        throw invalidScene(
            fmt::format("play must be true or false, or the step to stop at, which is after step {}", slide.time));
    slide.plays = play != false;
}

} // namespace

InputError invalidScene(std::string message)
{
    return {"scene-invalid", std::move(message)};
}

std::string textOr(const Json& object, const char* key, const std::string& otherwise)
{
    return object.contains(key) ? jsonString(object[key], key) : otherwise;
}

Path pathFrom(const Path& folder, const std::string& name)
{
    return name.starts_with(bundledPrefix) ? Path(name) : (folder / name).lexically_normal();
}

std::string nameFrom(const Path& folder, const Path& path)
{
    return (path.is_absolute() && folder.is_absolute() ? path.lexically_proximate(folder) : path).string();
}

Slide slideFromJson(const Json& json, const Path& folder)
{
    for (const auto& entry : json.items()) {
        if (std::ranges::find(slideKeys, entry.key()) == slideKeys.end())
            throw InputError("scene-invalid", fmt::format("\"{}\" is not a key of a slide", entry.key()),
                             fmt::format("The keys are {}.", fmt::join(slideKeys, ", ")));
    }
    for (const auto& [key, needed] : {std::pair("target", "layout"),
                                      {"open_target", "open"},
                                      {"product", "mesh"},
                                      {"mesh", "product"},
                                      {"sizes", "product"}}) {
        if (json.contains(key) && !json.contains(needed))
            throw invalidScene(fmt::format("{} needs {} too", key, needed));
    }
    Slide slide{.viewpoint = viewpointFromJson(json),
                .title = textOr(json, "title"),
                .caption = textOr(json, "caption"),
                .expected = textOr(json, "expect"),
                .isCover = flagOf(json, "cover"),
                .parameter = textOr(json, "parameter")};
    readPlaying(json, slide);
    if (json.contains("panels"))
        std::ranges::transform(jsonStrings(json["panels"], "panels"), std::back_inserter(slide.panels),
                               [](const std::string& name) { return lowerCase(name); });
    if (json.contains("layout"))
        slide.shownTensor = shownTensorFromJson(json);
    if (slide.viewpoint.page == questionPage) {
        const Json& ask = jsonMember(json, "ask", "a question");
        static_cast<void>(Question(ask, slide.shownTensor ? &*slide.shownTensor : nullptr));
        slide.viewpoint.ask = jsonText(ask);
    }

    if (json.contains("open"))
        slide.sourceFile = pathFrom(folder, textOr(json, "open"));
    slide.targetFile = textOr(json, "open_target");
    if (std::error_code ignored;
        !slide.targetFile.empty() && std::filesystem::exists(folder / slide.targetFile, ignored))
        slide.targetFile = (folder / slide.targetFile).lexically_normal().string();
    const Json pages = objectOf(json, "pages");
    for (const auto& entry : pages.items())
        slide.pageStates[entry.key()] = jsonText(entry.value());
    return slide;
}

Json slideJson(const Slide& slide, const Path& folder)
{
    const Viewpoint& viewpoint = slide.viewpoint;
    const char* side = "source";
    if (viewpoint.showsTraining)
        side = "training";
    else if (viewpoint.showsTarget)
        side = "target";
    else if (viewpoint.showsBoth)
        side = "both";
    Json json{{"page", viewpoint.page},
              {"caption", slide.caption},
              {"rank", viewpoint.rank},
              {"step", slide.time},
              {"side", side}};
    if (const auto& [inGraph, allToAll, rewrite] = viewpoint.form; viewpoint.form != MindSporeForm())
        json.update({{"in_graph", inGraph}, {"all_to_all", allToAll}, {"rewrite", rewrite}});
    if (const Cluster& cluster = viewpoint.cluster; cluster != Cluster()) {
        json["cluster"] = {{"devices_per_host", cluster.devicesPerHost}};
        for (const ClusterRate& rate : clusterRates)
            json["cluster"][rate.key] = cluster.*rate.member;
    }
    if (viewpoint.plane)
        json["plane"] = *viewpoint.plane;
    if (viewpoint.planner)
        json["planner"] = nameOf(*viewpoint.planner);
    for (const auto& [key, set] : {std::pair("play", slide.plays),
                                   {"cover", slide.isCover},
                                   {"hops", viewpoint.hopByHop},
                                   {"backward", viewpoint.backward},
                                   {"cheapest", viewpoint.cheapest},
                                   {"timeline", viewpoint.showsTimeline},
                                   {"fit_table", viewpoint.showsFitTable},
                                   {"time_parts", viewpoint.showsTimeParts}}) {
        if (set)
            json[key] = true;
    }
    if (slide.until)
        json["play"] = *slide.until;
    if (!slide.panels.empty())
        json["panels"] = slide.panels;
    if (viewpoint.layer)
        json["layer"] = *viewpoint.layer;
    if (viewpoint.coloursByTarget)
        json["colours"] = "target";
    if (viewpoint.page == questionPage && viewpoint.ask.empty())
        json["page"] = textPage;
    else if (viewpoint.page == questionPage)
        json["ask"] = parseJson(viewpoint.ask);
    if (viewpoint.page == "training" || viewpoint.page == "layer" || viewpoint.showsTraining
        || viewpoint.training != Viewpoint().training)
        json["training"] = requestJson(viewpoint.training);
    if (const auto& [expression, mesh, sizes] = viewpoint.product;
        viewpoint.page == "multiply" || viewpoint.product != Viewpoint().product)
        json.update({{"product", expression}, {"mesh", mesh}, {"sizes", sizes}});
    for (const auto& [key, text] : {std::pair("open", nameFrom(folder, slide.sourceFile)),
                                    {"open_target", nameFrom(folder, slide.targetFile)},
                                    {"title", slide.title},
                                    {"mark", viewpoint.mark},
                                    {"expect", slide.expected},
                                    {"parameter", slide.parameter}}) {
        if (!text.empty())
            json[key] = text;
    }
    if (slide.shownTensor)
        addShownTensor(json, *slide.shownTensor);
    for (const auto& [page, state] : slide.pageStates)
        json["pages"][page] = parseJson(state);
    return json;
}

} // namespace shardscope
