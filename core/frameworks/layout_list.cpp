#include "core/frameworks/layout_list.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/job_mesh.h"
#include "core/layout/sharding.h"
#include "core/model/description.h"
#include "core/model/names.h"
#include "core/model/parallelism.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

constexpr std::string_view listVersionKey = "shardscope_layouts";
constexpr Index listVersion = 1;
constexpr Index largestList = Index{256} << 20;

void requireKnownKeys(const Json& object, std::string_view what, const std::vector<std::string_view>& keys)
{
    for (const auto& item : jsonObject(object, what).items()) {
        if (std::ranges::count(keys, item.key()) == 0)
            throw InputError("key-unknown", fmt::format("{} has the unknown key \"{:.60}\"", what, item.key()),
                             fmt::format("Its keys are: {}.", fmt::join(keys, ", ")));
    }
}

/// The tensors, before their layouts are known on all devices.
struct ListedTensors {
    std::vector<Parameter> parameters;
    /// For each parameter, its place in `layouts`.
    std::vector<std::size_t> places;
    std::vector<Layout> layouts;
};

ListedTensors readListedTensors(const Json& list, const Progress& progress)
{
    const std::vector<std::string> texts = jsonStrings(jsonMember(list, "layouts", "a layout list"), "layouts");
    ListedTensors listed;
    // Some notations divide a length by a rule of their own, so one text can give a layout for each shape.
    std::map<std::pair<Index, Shape>, std::size_t> known;
    const Json& entries = jsonList(jsonMember(list, "parameters", "a layout list"), "parameters");
    for (const Json& entry : progress.over("Reading the layouts", entries.get_ref<const Json::array_t&>())) {
        requireKnownKeys(entry, "a parameter", {"name", "shape", "dtype", "layout"});
        Parameter parameter{.name = jsonString(jsonMember(entry, "name", "a parameter"), "name")};
        try {
            const Shape shape = jsonIntegers(jsonMember(entry, "shape", "a parameter"), "shape");
            validateShape(shape);
            const Json* dtype = optionalMember(entry, "dtype");
            parameter.tensor = {dtype ? findDType(jsonString(*dtype, "dtype")) : std::nullopt, shape};
            const Json* layout = optionalMember(entry, "layout");
            const Index number = layout ? jsonInteger(*layout, "layout") : -1;
            if (layout && (number < 0 || number >= std::ssize(texts)))
                throw InputError("layout-invalid",
                                 fmt::format("a parameter has layout {}, but the file lists {}", number,
                                             countText(std::ssize(texts), "layout")),
                                 "Count the layouts from 0.");
            const auto [place, isNew] = known.try_emplace({number, shape}, listed.layouts.size());
            if (isNew) {
                const Sharding fitted(layout ? parseLayout(texts[number], parameter.tensor).layout
                                             : *wholeLayout(std::ssize(shape)),
                                      shape);
                listed.layouts.push_back(fitted.layout());
            }
            listed.places.push_back(place->second);
        } catch (InputError& error) {
            error.finding.parameters = {parameter.name};
            throw;
        }
        parameter.role = roleByPrefix(parameter.name);
        listed.parameters.push_back(std::move(parameter));
    }
    return listed;
}

/// A model's meshes all begin at rank 0, so a mesh that begins later lists its ranks.
Layout withListedRanks(const Layout& layout)
{
    const Mesh& mesh = layout.mesh();
    std::vector<Rank> order(mesh.size());
    for (Position position = 0; position < mesh.size(); ++position)
        order[position] = mesh.rankAt(position);
    return {Mesh(mesh.axes(), order), layout.dims(), layout.partialAxes(), layout.reduction()};
}

/// Puts the layouts on the model's devices, and says what that assumes.
void placeOnDevices(ShardedModel& model, std::vector<Layout>& layouts, const Json* jobMesh)
{
    model.provenance.note = "The tensors state their layouts.";
    if (!jobMesh) {
        for (Layout& layout : layouts) {
            layout = withListedRanks(layout);
            model.stages.devicesEach = std::max(model.stages.devicesEach, layout.mesh().ranks().back() + 1);
        }
        return;
    }
    const Mesh job = parseMesh(jsonString(*jobMesh, "mesh"));
    JobLayouts spread = spreadOver(job, layouts);
    const auto isPart = [&](const Layout& layout) { return layout.mesh().size() < std::ssize(spread.ranks); };
    if (std::ranges::any_of(layouts, isPart))
        model.provenance.note += " The ranks outside a tensor's own mesh are taken to hold copies of it.";
    layouts = std::move(spread.layouts);
    model.stages.devicesEach = std::ssize(spread.ranks);
    if (model.devices() < job.size())
        model.provenance.note +=
            fmt::format(" Only {} of the job's {} are shown, because no tensor's mesh reaches the others.",
                        numberText(model.devices()), countText(job.size(), "rank"));
    if (spread.ranks.back() >= model.devices())
        model.provenance.note += fmt::format(" The job's {} are numbered from 0 here.", namedRanks(spread.ranks));
}

/// The configuration only labels the tensors. A model in memory can be a part of its family, or have more layers
/// wrapped around it, so a configuration that does not fit is no error.
void labelByConfiguration(ShardedModel& model, const Json* settings, const Progress& progress)
{
    if (!settings)
        return describeModel(model, nullptr, false, progress);
    ShardedModel labelled = model;
    try {
        const auto configuration =
            std::make_shared<const Configuration>(configurationOf(model.path, Json(), jsonObject(*settings, "config")));
        describeModel(labelled, configuration, false, progress);
        if (labelled.architecture && labelled.findings.empty()) {
            model = std::move(labelled);
            return;
        }
    } catch (const InputError&) {
        model.provenance.note += " The configuration cannot be read, so it is not used.";
    }
    describeModel(model, nullptr, false, progress);
}

ShardedModel modelOfList(const Json& list, const OpenRequest& request, const Progress& progress)
{
    if (const Index saved = jsonInteger(jsonMember(list, listVersionKey, "a layout list"), listVersionKey);
        saved != listVersion)
        throw InputError(
            "format-unsupported",
            fmt::format("is a layout list of format version {}; this Shardscope reads version {}", saved, listVersion),
            "Open it with a newer Shardscope.");
    requireKnownKeys(list, "a layout list", {listVersionKey, "mesh", "config", "layouts", "parameters"});
    ListedTensors listed = readListedTensors(list, progress);
    if (listed.parameters.empty())
        throw InputError("weights-not-found", "has no tensors");
    ShardedModel model{.path = request.path,
                       .provenance = {.format = "a layout list"},
                       .parameters = std::move(listed.parameters),
                       .tensorSource = "shapes and types from the list"};
    placeOnDevices(model, listed.layouts, optionalMember(list, "mesh"));
    std::vector<std::shared_ptr<const Layout>> shared;
    std::map<std::string, std::shared_ptr<const Layout>> byText;
    shared.reserve(listed.layouts.size());
    for (const Layout& layout : listed.layouts)
        shared.push_back(byText.try_emplace(layoutText(layout), std::make_shared<const Layout>(layout)).first->second);
    for (std::size_t at = 0; at < model.parameters.size(); ++at) {
        Parameter& parameter = model.parameters[at];
        parameter.name = strippedName(parameter.name, request.stripPrefix);
        parameter.stages = {{.layout = shared[listed.places[at]]}};
    }
    sortByName(model.parameters, progress);
    if (const auto twice = std::ranges::adjacent_find(model.parameters, {}, &Parameter::name);
        twice != model.parameters.end())
        throw InputError("name-duplicate", fmt::format("lists two tensors with the name \"{:.200}\"", twice->name),
                         "Give each tensor a name of its own.");

    const Mesh& mesh = std::ranges::max(shared, {}, [](const auto& layout) { return layout->mesh().size(); })->mesh();
    const auto isOnMesh = [&](const auto& layout) { return layout->mesh() == mesh || layout->mesh().size() == 1; };
    if (model.devices() == 1)
        model.provenance = {LayoutSource::Whole};
    else if (mesh.size() == model.devices() && std::ranges::all_of(shared, isOnMesh))
        model.degrees = degreesOn(mesh);
    if (request.config)
        describeModel(model, std::make_shared<const Configuration>(readConfiguration(*request.config)), false,
                      progress);
    else
        labelByConfiguration(model, optionalMember(list, "config"), progress);
    return model;
}

} // namespace

bool isLayoutList(const Path& path)
{
    try {
        return InputFile(path).read(0, kindBytes).find(fmt::format("\"{}\"", listVersionKey)) != std::string::npos;
    } catch (const InputError&) {
        return false;
    }
}

ShardedModel openLayoutList(const OpenRequest& request, const Progress& progress)
{
    ShardedModel model = namingFile(request.path, [&] {
        return modelOfList(parsePythonJson(InputFile(request.path).readAll(largestList)), request, progress);
    });
    model.files = {request.path};
    if (request.weights)
        throw fileError(request.path, "option-unused", "has no values, and --weights cannot add them",
                        "Open the weights themselves.");
    return model;
}

} // namespace shardscope
