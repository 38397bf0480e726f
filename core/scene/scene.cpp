#include "core/scene/scene.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/notation/notation.h"
#include "core/scene/model_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shardscope {
namespace {

constexpr std::string_view versionKey = "shardscope_scene";
constexpr Index version = 1;
constexpr Index largestFile = Index{512} << 20;
constexpr Index mostSlides = 200;

constexpr auto slideKeys = std::to_array<std::string_view>(
    {"caption", "page", "name",  "tensor",      "to_shape",  "layout",   "target",       "notes",   "refusal",
     "edited",  "rank", "side",  "plane",       "planner",   "in_graph", "all_to_all",   "rewrite", "cluster",
     "step",    "play", "open",  "open_target", "parameter", "model",    "target_model", "pages",   "hops",
     "product", "mesh", "sizes", "backward",    "cheapest",  "training", "timeline"});

InputError invalid(std::string message)
{
    return {"scene-invalid", std::move(message)};
}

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
            throw invalid(
                fmt::format("{} must list its layouts by ascending first_rank, with at most one for each stage", what));
    }
    if (json.contains("fault"))
        side.error = findingFromJson(json["fault"]);
    if (json.contains("written"))
        side.written = writtenFromJson(json["written"]);
    return side;
}

std::string textOr(const Json& object, const char* key, const std::string& otherwise = {})
{
    return object.contains(key) ? jsonString(object[key], key) : otherwise;
}

bool flagOf(const Json& object, const char* key)
{
    if (object.contains(key) && !object[key].is_boolean())
        throw invalid(fmt::format("{} must be true or false", key));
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
    if (shownTensor.refusal)
        json["refusal"] = savedFindingJson(*shownTensor.refusal);
}

double numberOr(const Json& object, const char* key, double otherwise, double least)
{
    if (object.contains(key) && !(object[key].is_number() && object[key] >= least))
        throw invalid(fmt::format("{} must be a number from {} up", key, least));
    return object.value(key, otherwise);
}

Json objectOf(const Json& object, const char* key)
{
    if (object.contains(key) && !object[key].is_object())
        throw invalid(fmt::format("{} must be an object", key));
    return object.value(key, Json::object());
}

Cluster clusterFromJson(const Json& json)
{
    const Cluster usual;
    return {.devicesPerHost =
                jsonCount(json.value("devices_per_host", Json(usual.devicesPerHost)), "devices_per_host", 1),
            .hostSpeed = numberOr(json, "host_speed", usual.hostSpeed, 0.1),
            .networkSpeed = numberOr(json, "network_speed", usual.networkSpeed, 0.1),
            .latency = numberOr(json, "latency", usual.latency, 0),
            .memory = numberOr(json, "memory", usual.memory, 0.001)};
}

Viewpoint viewpointFromJson(const Json& json)
{
    const std::string side = lowerCase(textOr(json, "side", "source"));
    if (side != "source" && side != "target" && side != "training")
        throw invalid(fmt::format("side is \"{}\"; it must be source, target or training", side));
    Viewpoint viewpoint{.page = lowerCase(textOr(json, "page", "layout")),
                        .rank = json.contains("rank") ? jsonCount(json["rank"], "rank", 0) : 0,
                        .showsTarget = side == "target"};
    if (json.contains("plane")) {
        const std::vector<Index> dims = jsonIntegers(json["plane"], "plane");
        if (dims.size() != 2 || dims[0] == dims[1] || std::min(dims[0], dims[1]) < 0)
            throw invalid("plane must list two different dimensions");
        viewpoint.plane = {dims[0], dims[1]};
    }
    viewpoint.form = {flagOf(json, "in_graph"), flagOf(json, "all_to_all"), flagOf(json, "rewrite")};
    viewpoint.cluster = clusterFromJson(objectOf(json, "cluster"));
    viewpoint.hopByHop = flagOf(json, "hops");
    viewpoint.backward = flagOf(json, "backward");
    viewpoint.cheapest = flagOf(json, "cheapest");
    viewpoint.showsTimeline = flagOf(json, "timeline");
    viewpoint.showsTraining = side == "training";
    if (json.contains("training"))
        viewpoint.training = requestFromJson(objectOf(json, "training"));
    if (json.contains("product"))
        viewpoint.product = {textOr(json, "product"), textOr(json, "mesh"), textOr(json, "sizes")};
    const std::string name = lowerCase(textOr(json, "planner"));
    for (const Planner planner : {Planner::MindSpore, Planner::Collective, Planner::Direct})
        viewpoint.planner = name == nameOf(planner) ? planner : viewpoint.planner;
    if (!name.empty() && !viewpoint.planner)
        throw invalid(fmt::format("planner is \"{}\"; it must be mindspore, collective or direct", name));
    return viewpoint;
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
            throw invalid(fmt::format("{} needs {} too", key, needed));
    }
    Slide slide{.viewpoint = viewpointFromJson(json),
                .caption = textOr(json, "caption"),
                .plays = flagOf(json, "play"),
                .parameter = textOr(json, "parameter")};
    slide.time = numberOr(json, "step", 0, 0);
    if (json.contains("layout"))
        slide.shownTensor = shownTensorFromJson(json);

    if (json.contains("open"))
        slide.sourceFile = (folder / textOr(json, "open")).lexically_normal();
    slide.targetFile = textOr(json, "open_target");
    if (std::error_code ignored;
        !slide.targetFile.empty() && std::filesystem::exists(folder / slide.targetFile, ignored))
        slide.targetFile = (folder / slide.targetFile).lexically_normal().string();
    const Json pages = objectOf(json, "pages");
    for (const auto& entry : pages.items())
        slide.pageStates[entry.key()] = jsonText(entry.value());
    return slide;
}

/// The models of a scene, which are read while the rest of it is parsed.
class SceneModels {
public:
    JsonRoutes routes()
    {
        const auto useOf = [](JsonPath path, bool) {
            return path.size() == 5 && path[0] == "slides" && isModelKey(path[2]) && ModelReader::takes(path[3])
                       ? JsonUse::Visit
                       : JsonUse::Keep;
        };
        return {useOf,
                [this](JsonPath path, const Json& element) { m_readers[{path[1], path[2]}].add(path[3], element); }};
    }

    /// A model can be large, so it is shared by the slides that inherit it.
    void update(std::shared_ptr<const ShardedModel>& model, const Json& slide, std::size_t index, const char* key,
                const Progress& progress)
    {
        if (slide.contains(key))
            model = slide[key].is_null()
                        ? nullptr
                        : std::make_shared<ShardedModel>(
                              std::move(m_readers[{std::to_string(index), key}]).finish(slide[key], progress));
    }

    static bool isModelKey(std::string_view key) { return key == "model" || key == "target_model"; }

private:
    std::map<std::pair<std::string, std::string>, ModelReader> m_readers;
};

/// A model's key is there, but its text is left for writeSlide().
Json slideJson(const Slide& slide)
{
    const Viewpoint& viewpoint = slide.viewpoint;
    Json json{{"page", viewpoint.page},
              {"caption", slide.caption},
              {"rank", viewpoint.rank},
              {"step", slide.time},
              {"side", viewpoint.showsTraining ? "training"
                       : viewpoint.showsTarget ? "target"
                                               : "source"}};
    if (const auto& [inGraph, allToAll, rewrite] = viewpoint.form; viewpoint.form != MindSporeForm())
        json.update({{"in_graph", inGraph}, {"all_to_all", allToAll}, {"rewrite", rewrite}});
    if (const Cluster& cluster = viewpoint.cluster; cluster != Cluster())
        json["cluster"] = {{"devices_per_host", cluster.devicesPerHost},
                           {"host_speed", cluster.hostSpeed},
                           {"network_speed", cluster.networkSpeed},
                           {"latency", cluster.latency},
                           {"memory", cluster.memory}};
    if (viewpoint.plane)
        json["plane"] = *viewpoint.plane;
    if (viewpoint.planner)
        json["planner"] = nameOf(*viewpoint.planner);
    for (const auto& [key, set] : {std::pair("play", slide.plays),
                                   {"hops", viewpoint.hopByHop},
                                   {"backward", viewpoint.backward},
                                   {"cheapest", viewpoint.cheapest},
                                   {"timeline", viewpoint.showsTimeline}}) {
        if (set)
            json[key] = true;
    }
    if (viewpoint.page == "training" || viewpoint.showsTraining || viewpoint.training != Viewpoint().training)
        json["training"] = requestJson(viewpoint.training);
    if (const auto& [expression, mesh, sizes] = viewpoint.product;
        viewpoint.page == "multiply" || viewpoint.product != Viewpoint().product)
        json.update({{"product", expression}, {"mesh", mesh}, {"sizes", sizes}});
    for (const auto& [key, text] : {std::pair("open", slide.sourceFile.string()),
                                    {"open_target", slide.targetFile},
                                    {"parameter", slide.parameter}}) {
        if (!text.empty())
            json[key] = text;
    }
    if (slide.shownTensor)
        addShownTensor(json, *slide.shownTensor);
    if (slide.source)
        json["model"] = true;
    if (slide.target)
        json["target_model"] = true;
    for (const auto& [page, state] : slide.pageStates)
        json["pages"][page] = parseJson(state);
    return json;
}

/// One key a line keeps the file readable without spreading a model over thousands of lines.
void writeSlide(const JsonWriter::Sink& sink, const Slide& slide, const Json& json, const Progress& progress)
{
    std::string_view opening = "    {\n";
    for (const auto& entry : json.items()) {
        sink(fmt::format("{}      \"{}\": ", std::exchange(opening, ",\n"), entry.key()));
        JsonWriter value(sink);
        if (entry.key() == "model" && slide.source)
            writeModel(value, *slide.source, slide.findings ? *slide.findings : slide.source->findings, progress);
        else if (entry.key() == "target_model" && slide.target)
            writeModel(value, *slide.target, slide.target->findings, progress);
        else
            value.value(entry.value());
    }
    sink("\n    }");
}

void writeScene(const JsonWriter::Sink& sink, const Scene& scene, const Progress& progress)
{
    sink(fmt::format("{{\n  \"{}\": {},\n  \"title\": {},\n  \"summary\": {},\n  \"slides\": [", versionKey, version,
                     jsonText(scene.title), jsonText(scene.summary)));
    Json dropped = Json::object();
    for (const Slide& slide : scene.slides) {
        // What the slide before had and this one lacks must be null, or it would be inherited.
        Json json = std::exchange(dropped, Json::object());
        json.update(slideJson(slide));
        for (const auto& entry : json.items()) {
            if (!entry.value().is_null())
                dropped[entry.key()] = nullptr;
        }
        sink(&slide == scene.slides.data() ? "\n" : ",\n");
        writeSlide(sink, slide, json, progress);
    }
    sink("\n  ]\n}\n");
}

} // namespace

bool showsTarget(const ShownTensor& shownTensor, const Viewpoint& viewpoint)
{
    return viewpoint.showsTarget && shownTensor.target != Side();
}

PlanRequest requestFor(const ShownTensor& shownTensor, const Viewpoint& viewpoint)
{
    PlanRequest request = requestFor(shownTensor, viewpoint.rank, viewpoint.planner);
    request.form = viewpoint.form;
    return request;
}

bool isSceneFile(const Path& path)
{
    try {
        return InputFile(path).read(0, Index{1} << 20).find(fmt::format("\"{}\"", versionKey)) != std::string::npos;
    } catch (const InputError&) {
        return false;
    }
}

Scene parseScene(std::string_view text, const Path& folder, const Progress& progress)
{
    SceneModels models;
    const Json json = readJson(text, models.routes(), progress);
    if (const Index saved = jsonInteger(jsonMember(json, versionKey, "a scene"), versionKey); saved != version)
        throw InputError(
            "scene-version",
            fmt::format("is a scene of format version {}; this Shardscope reads version {}", saved, version),
            "Open it with a newer Shardscope.");
    const Json& slides = jsonMember(json, "slides", "a scene");
    if (!slides.is_array() || slides.empty() || std::ssize(slides) > mostSlides)
        throw invalid(fmt::format("slides must be a list of 1 to {} slides", mostSlides));
    Scene scene{.title = textOr(json, "title"), .summary = textOr(json, "summary")};
    Json carried = Json::object();
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
    for (const Json& slide : slides) {
        try {
            if (!slide.is_object())
                throw invalid("it must be an object");
            // A slide says what differs from the one before, but for its words and its place in the plan.
            for (const char* key : {"caption", "step", "play"})
                carried.erase(key);
            for (const auto& entry : slide.items()) {
                if (entry.value().is_null())
                    carried.erase(entry.key());
                else if (!SceneModels::isModelKey(entry.key()))
                    carried[entry.key()] = entry.value();
            }
            models.update(source, slide, scene.slides.size(), "model", progress);
            models.update(target, slide, scene.slides.size(), "target_model", progress);
            if (target && !source)
                throw invalid("target_model needs model too");
            scene.slides.push_back(slideFromJson(carried, folder));
            scene.slides.back().source = source;
            scene.slides.back().target = target;
        } catch (InputError& error) {
            error.finding.message = fmt::format("slide {}: {}", scene.slides.size() + 1, error.finding.message);
            throw;
        }
    }
    return scene;
}

Scene readScene(const Path& path, const Progress& progress)
{
    return namingFile(path,
                      [&] { return parseScene(InputFile(path).readAll(largestFile), path.parent_path(), progress); });
}

std::string sceneText(const Scene& scene)
{
    std::string text;
    writeScene([&](std::string_view piece) { text += piece; }, scene, {});
    return text;
}

void saveScene(const Path& path, const Scene& scene, const Progress& progress)
{
    AtomicFile file(path);
    Index size = 0;
    const auto sink = [&](std::string_view piece) {
        size += std::ssize(piece);
        if (size > largestFile)
            throw fileError(path, "limit-exceeded",
                            fmt::format("would be larger than the limit of {} for a scene", bytesText(largestFile)),
                            "Close the target, or export a picture instead.");
        file.append(piece);
    };
    writeScene(sink, scene, progress);
    file.commit();
}

} // namespace shardscope
