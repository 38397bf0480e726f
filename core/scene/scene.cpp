#include "core/scene/scene.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/scene/model_json.h"
#include "core/scene/question.h"
#include "core/scene/slide_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shardscope {
namespace {

constexpr std::string_view versionKey = "shardscope_scene";
constexpr Index version = 1;
constexpr Index largestFile = Index{512} << 20;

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

/// What a slide gets from those before it.
class Inheritance {
public:
    /// What a slide on this page gets if it says nothing else. Without a page, it stays on the same one.
    const Json& begin(const std::string& page)
    {
        for (const char* key : {"title", "caption", "step", "play", "mark", "expect", "cover", "ask"})
            m_keys.erase(key);
        // Each page has its own panels.
        if (!page.empty() && !standsAlone(page) && page != lowerCase(textOr(m_keys, "page", "layout")))
            m_keys.erase("panels");
        return m_keys;
    }

    /// Returns all the slide's keys. The slide after a text slide or a question goes on from the page before it.
    Json add(const Json& slide)
    {
        std::string page = slide.value("page", Json()).is_null() ? "" : lowerCase(textOr(slide, "page"));
        if (optionalMember(slide, "ask") != nullptr)
            page = questionPage;
        begin(page);
        for (const auto& entry : slide.items()) {
            if (entry.value().is_null())
                m_keys.erase(entry.key());
            else if (!SceneModels::isModelKey(entry.key()) && (entry.key() != "page" || !standsAlone(page)))
                m_keys[entry.key()] = entry.value();
        }
        Json all = m_keys;
        if (standsAlone(page))
            all["page"] = page;
        if (page == questionPage) {
            for (const char* key : {"panels", "open", "open_target", "parameter", "pages"})
                all.erase(key);
        }
        return all;
    }

private:
    static bool standsAlone(const std::string& page) { return page == textPage || page == questionPage; }
    Json m_keys = Json::object();
};

/// The keys that the slide does not inherit. A model's key is there, but its text is left for writeSlide().
Json ownKeys(const Slide& slide, const Slide& before, const Json& inherited, const Path& folder)
{
    if (slide.isText())
        return {{"page", textPage}, {"title", slide.title}, {"caption", slide.caption}};
    Json json = slideJson(slide, folder);
    for (const auto& entry : inherited.items()) {
        if (!json.contains(entry.key()))
            json[entry.key()] = nullptr;
        else if (json[entry.key()] == entry.value() && entry.key() != "page")
            json.erase(entry.key());
    }
    if (slide.source != before.source || (slide.source && slide.findings != before.findings))
        json["model"] = nullptr;
    if (slide.target != before.target)
        json["target_model"] = nullptr;
    return json;
}

Path folderOf(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal().parent_path();
}

bool hasNothingToDraw(const Slide& slide)
{
    return (slide.viewpoint.page == "layout" || slide.viewpoint.page == "redistribute") && !slide.shownTensor
           && !slide.source && slide.sourceFile.empty();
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

void writeScene(const JsonWriter::Sink& sink, const Scene& scene, const Path& folder, const Progress& progress)
{
    sink(fmt::format("{{\n  \"{}\": {},\n  \"title\": {},\n  \"summary\": {},\n", versionKey, version,
                     jsonText(scene.title), jsonText(scene.summary)));
    for (const auto& [key, text] : {std::pair("track", scene.track), {"next", nameFrom(folder, scene.next)}}) {
        if (!text.empty())
            sink(fmt::format("  \"{}\": {},\n", key, jsonText(text)));
    }
    sink("  \"slides\": [");
    Inheritance inheritance;
    const Slide none;
    const Slide* before = &none;
    for (const Slide& slide : scene.slides) {
        const Json json = ownKeys(slide, *before, inheritance.begin(slide.viewpoint.page), folder);
        inheritance.add(json);
        before = slide.isText() ? before : &slide;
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

double Slide::readingSeconds() const
{
    constexpr double bytesPerSecond = 16; // about 180 words a minute
    return caption.empty() ? 0
                           : std::min(20.0, 1 + static_cast<double>(title.size() + caption.size()) / bytesPerSecond);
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
    if (!slides.is_array() || slides.empty() || std::ssize(slides) > limits::slides)
        throw invalidScene(fmt::format("slides must be a list of 1 to {} slides", limits::slides));
    Scene scene{.title = textOr(json, "title"), .summary = textOr(json, "summary"), .track = textOr(json, "track")};
    if (json.contains("next"))
        scene.next = pathFrom(folder, textOr(json, "next"));
    Inheritance inheritance;
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
    for (const Json& slide : slides) {
        try {
            if (!slide.is_object())
                throw invalidScene("it must be an object");
            models.update(source, slide, scene.slides.size(), "model", progress);
            models.update(target, slide, scene.slides.size(), "target_model", progress);
            if (target && !source)
                throw invalidScene("target_model needs model too");
            Slide& read = scene.slides.emplace_back(slideFromJson(inheritance.add(slide), folder));
            read.source = source;
            read.target = target;
            if (hasNothingToDraw(read))
                read.viewpoint.page = textPage;
        } catch (InputError& error) {
            error.finding.message = fmt::format("slide {}: {}", scene.slides.size() + 1, error.finding.message);
            throw;
        }
    }
    return scene;
}

Scene readScene(const Path& path, const Progress& progress)
{
    return namingFile(path, [&] { return parseScene(InputFile(path).readAll(largestFile), folderOf(path), progress); });
}

std::string sceneText(const Scene& scene)
{
    std::string text;
    writeScene([&](std::string_view piece) { text += piece; }, scene, {}, {});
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
    writeScene(sink, scene, folderOf(path), progress);
    file.commit();
}

} // namespace shardscope
