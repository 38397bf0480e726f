#include "app/console.h"
#include "app/desktop/drawing.h"
#include "app/inputs.h"
#include "app/plan_input.h"
#include "core/base/text.h"
#include "ui/export/csv.h"
#include "ui/export/figure_files.h"

#include <QRegularExpression>

#include <fmt/format.h>

#include "app/product_input.h"
#include "app/runs.h"
#include "app/training_input.h"
#include "core/graph/xla/program_files.h"
#include "core/notation/notation.h"
#include "core/scene/saved_graph.h"
#include "ui/document/bundled.h"
#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

const Option pageOption{"--page", "NAME",
                        "overview, files, layer, training, layout, redistribute, multiply, convert, graph or learn"};
const Option timeOption{"--time", "STEPS", "The moment of the plan: 1.5 is half-way through step 2"};
const Option hopsOption{"--hops", "", "Play the collectives hop by hop around a ring. --time then counts hops"};
const Option timelineOption{"--timeline", "", "On the training page, show the timeline even without a pipeline"};
const Option sizeOption{"--size", "WxH", "The size in pixels. The default is 1600x900, or 1200x675 for a GIF"};
const Option slideOption{"--slide", "N", "The slide of a lesson, from 1"};
const Option allSlidesOption{
    "--all-slides", "", "Write every slide of a lesson: a .pdf with a page for each, or one .html that plays them"};
const Option panelOption{"--panel", "NAME", "Draw only this panel, such as devices. It can be given several times",
                         true};
const Option bareOption{"--bare", "", "Draw the picture alone, without title, caption, legend or frames"};
const Option beforeAfterOption{"--before-after", "", "Draw the start of an animation beside its end, or beside --time"};
const Option captionOption{"--caption", "TEXT", "A caption below the title"};

QSize sizeArgument(const Arguments& arguments, bool animation)
{
    const auto text = arguments.text(sizeOption);
    if (!text)
        return animation ? QSize(1200, 675) : QSize(1600, 900);
    const auto match =
        QRegularExpression(R"(^\s*(\d{1,9})\s*[xX×,]\s*(\d{1,9})\s*$)").match(QString::fromStdString(*text));
    const QSize size(match.captured(1).toInt(), match.captured(2).toInt());
    if (std::min(size.width(), size.height()) < limits::smallestPictureSide
        || std::max(size.width(), size.height()) > limits::pictureSide)
        throw UsageError(fmt::format("--size takes a width and a height from {} to {}, such as 1600x900, not \"{}\"",
                                     limits::smallestPictureSide, limits::pictureSide, *text));
    return size;
}

std::optional<std::string> pageArgument(const Arguments& arguments)
{
    std::vector<std::string> names;
    for (const PageKind& kind : pageKinds() | std::views::filter(&PageKind::hasTab))
        names.push_back(kind.name);
    return arguments.choice(pageOption, names);
}

/// It reads a copy, so that an option which turns out not to apply still gets its warning.
void refuseInvalidValues(const Arguments& given)
{
    const Arguments arguments = Arguments(given);
    sizeArgument(arguments, false);
    themeArgument(arguments);
    pageArgument(arguments);
    formArgument(arguments);
    plannerArgument(arguments);
    dtypeArgument(arguments);
    stepArgument(arguments);
    tensorTypeArgument(arguments, shapeOption);
    tensorTypeArgument(arguments, toShapeOption);
    arguments.real(timeOption);
    arguments.integer(rankOption);
}

/// The layouts come from where `slices` and `plan` take them, so that the three agree, in their errors too.
void showTensor(const Arguments& arguments, Document& document, Viewpoint& viewpoint)
{
    if (arguments.has(fromOption) || arguments.has(toOption) || arguments.has(targetArgument)) {
        const PlanInput input = readPlanInput(arguments);
        reportFindings(input.findings);
        document.show(shownTensorOf(input.request, input.dtype, input.name));
        viewpoint.page = "redistribute";
        viewpoint.planner = input.request.planner;
        viewpoint.form = input.request.form;
        viewpoint.rank = input.rank.value_or(input.request.to.mesh().rankAt(0));
        return;
    }
    const SlicesInput input = readSlicesInput(arguments);
    ShownTensor shownTensor{.name = input.name, .tensor = input.tensor, .source = Side::of(input.layouts.front())};
    shownTensor.notes = input.notes;
    reportFindings(input.findings);
    if (const auto dtype = dtypeArgument(arguments))
        shownTensor.tensor.dtype = dtype;
    if (document.source())
        shownTensor.source = {input.layouts, document.source()->stages.count, document.source()->stages.devicesEach};
    document.show(std::move(shownTensor));
    viewpoint.page = "layout";
    viewpoint.rank = input.rank.value_or(input.layouts.front().mesh().rankAt(0));
}

/// PATH is then the product.
void loadProduct(const Arguments& arguments, Workspace& workspace)
{
    Viewpoint viewpoint{.page = pageArgument(arguments).value_or("multiply"),
                        .rank = arguments.integer(rankOption).value_or(0),
                        .product = {arguments.required(pathOption), arguments.required(meshOption),
                                    arguments.text(sizesOption).value_or("")},
                        .backward = arguments.has(backwardOption),
                        .cheapest = arguments.has(cheapestOption)};
    if (viewpoint.page != "multiply")
        throw UsageError("--mesh belongs to a product, which only the multiply page shows");
    checkRank(viewpoint.rank, parseTypedProduct(viewpoint.product).products.front().mesh().ranks().back() + 1,
              "the mesh");
    loadAndWait(workspace, [&] { workspace.document().setViewpoint(viewpoint); });
}

/// PATH is then a compiled XLA program, and --mesh names its axes.
void loadProgram(const Arguments& arguments, Workspace& workspace)
{
    const GraphOptions options{.rank = arguments.integer(rankOption),
                               .mesh = parseMesh(arguments.required(meshOption))};
    if (pageArgument(arguments).value_or("graph") != "graph")
        throw UsageError("only the graph page shows a compiled program");
    const GraphSource source = openGraph(arguments.required(pathOption), options, terminalProgress());
    checkRank(options.rank, source.graph.devices(), "the program");
    refuseOverwriting(arguments.required(outputOption), source.files);
    loadAndWait(workspace, [&] {
        workspace.document().setViewpoint({.page = "graph", .rank = source.rank});
        workspace.currentPage().restoreState(savedGraphText(source, source.graph, {}, {}));
    });
}

/// PATH is then a MODEL.
void loadTraining(const Arguments& arguments, Workspace& workspace)
{
    Viewpoint viewpoint{.page = *pageArgument(arguments), .training = trainingArguments(arguments)};
    if (viewpoint.page == "layer") {
        viewpoint.backward = arguments.has(backwardOption);
        viewpoint.layer = arguments.integer(layerOption);
    } else {
        viewpoint.showsTimeline = arguments.has(timelineOption);
    }
    if (std::error_code ignored; std::filesystem::exists(arguments.required(pathOption), ignored))
        loadAndWait(workspace, [&] { workspace.open(sourcesArgument(arguments)); });
    else
        viewpoint.training.model = arguments.required(pathOption);
    const std::shared_ptr<const ShardedModel> source = workspace.document().source();
    viewpoint.cluster = clusterArgument(arguments, source && source->job ? source->job->memoryLimit : std::nullopt);
    loadAndWait(workspace, [&] { workspace.document().setViewpoint(viewpoint); });
    if (const std::optional<Index> ranks = workspace.currentPage().rankCount(); ranks && arguments.has(rankOption)) {
        checkRank(arguments.integer(rankOption), *ranks, "the job");
        workspace.document().selectRank(*arguments.integer(rankOption));
    }
}

void load(const Arguments& arguments, Workspace& workspace, bool animation)
{
    const auto isAboutStep = [](const std::string& page) { return page == "training" || page == "layer"; };
    if (isAboutStep(pageArgument(arguments).value_or("")) && !isSceneFile(arguments.required(pathOption)))
        return loadTraining(arguments, workspace);
    if (arguments.has(meshOption) && xla::isProgramPath(arguments.text(pathOption).value_or("")))
        return loadProgram(arguments, workspace);
    if (arguments.has(meshOption))
        return loadProduct(arguments, workspace);
    Document& document = workspace.document();
    const bool oneTensor = std::ranges::any_of(std::array{&paramOption, &layoutOption, &fromOption, &toOption},
                                               [&](const Option* option) { return arguments.has(*option); });
    if (!oneTensor && !arguments.has(pathOption))
        throw UsageError("give a PATH, --layout, --from and --to, or a product with --mesh");
    if (arguments.text(pathOption))
        loadAndWait(workspace, [&] { workspace.open(sourcesArgument(Arguments(arguments))); });
    // A scene or a graph has no use for a target, weights, a step or a type.
    if (!document.sources().source.empty() && workspace.scene().slides.empty())
        sourcesArgument(arguments);
    if (const auto slide = arguments.integer(slideOption)) {
        if (*slide < 1 || *slide > std::ssize(workspace.scene().slides))
            throw UsageError(fmt::format("--slide is {}, but there are {}", *slide,
                                         countText(std::ssize(workspace.scene().slides), "slide")));
        loadAndWait(workspace, [&] { workspace.showSlide(*slide - 1); });
    }
    Viewpoint viewpoint = document.viewpoint();
    if (oneTensor)
        showTensor(arguments, document, viewpoint);
    else if (workspace.scene().slides.empty() && document.source())
        viewpoint.page = document.target() ? "convert" : "overview";
    viewpoint.page = pageArgument(arguments).value_or(
        animation && viewpoint.page != "multiply" && !isAboutStep(viewpoint.page) ? "redistribute" : viewpoint.page);
    viewpoint.hopByHop = (viewpoint.page == "redistribute" && arguments.has(hopsOption)) || viewpoint.hopByHop;
    if (viewpoint.page == "redistribute"
        && (arguments.has(plannerOption) || formArgument(arguments) != MindSporeForm())) {
        viewpoint.planner = arguments.has(plannerOption) ? plannerArgument(arguments) : viewpoint.planner;
        viewpoint.form = formArgument(arguments);
    }
    loadAndWait(workspace, [&] { document.setViewpoint(viewpoint); });
    if (const std::optional<Index> ranks = oneTensor ? std::nullopt : workspace.currentPage().rankCount();
        ranks && arguments.has(rankOption)) {
        checkRank(arguments.integer(rankOption), *ranks, "the picture");
        loadAndWait(workspace, [&] { document.selectRank(*arguments.integer(rankOption)); });
    }
}

QStringList panelsArgument(const Arguments& arguments)
{
    QStringList names;
    for (const std::string& name : arguments.all(panelOption))
        names << QString::fromStdString(lowerCase(name)).trimmed();
    return names;
}

ExitStatus answer(const Arguments& arguments, const Json& members, const std::vector<Finding>& findings)
{
    reportFindings(findings);
    if (arguments.has(jsonOption)) {
        beginAnswer().members(members);
        endAnswer(findings);
    }
    return statusOf(findings);
}

ExitStatus renderAllSlides(const Arguments& arguments, const Path& output)
{
    const std::string format = handoutFormatOf(output);
    if (format.empty())
        throw UsageError(
            fmt::format("--all-slides writes a .pdf or an .html file, but the output is \"{}\"", output.string()));
    if (arguments.has(slideOption))
        throw UsageError("give either --slide or --all-slides");
    const Theme& theme = themeArgument(arguments);
    const auto application = startQt(false);
    applyThemeToFigures(theme);
    const Path path = resolved(Path(arguments.required(pathOption)));
    refuseOverwriting(output, std::array{path});
    if (std::error_code ignored; std::filesystem::exists(path, ignored) && !isSceneFile(path))
        throw UsageError(
            fmt::format("--all-slides needs a lesson, but \"{}\" is not a lesson or a scene", path.string()));
    const Scene scene = readScene(path, terminalProgress());
    Workspace workspace{std::string(textPage)};
    workspace.lesson().reset(scene);
    const bool bare = arguments.has(bareOption);
    const QStringList panels = panelsArgument(arguments);
    const std::vector<Finding> findings = writeHandout(
        output, scene, slidesOf(workspace, panels, {}), {.mainOnly = bare && panels.isEmpty(), .bare = bare},
        format == "pdf" ? sizeArgument(arguments, false) : QSize(), theme, terminalProgress());
    return answer(arguments, {{"file", output.string()}, {"slides", scene.slides.size()}}, findings);
}

/// The page alone, as a lesson of one slide that plays.
void writeWebPage(const Arguments& arguments, Workspace& workspace, const QStringList& panels, const Path& output)
{
    const FigureAt figureAt = figuresOf(workspace, panels);
    const Scene scene{.title = figureAt(0).title.toStdString(), .slides = {{.plays = true}}};
    const bool bare = arguments.has(bareOption);
    writeHandout(
        output, scene, [&](Index) { return FigureAt(figureAt); }, {.mainOnly = bare && panels.isEmpty(), .bare = bare},
        {}, themeArgument(arguments), terminalProgress());
}

void writePicture(const Arguments& arguments, Workspace& workspace, const QStringList& panels, const Path& output)
{
    const bool animation = pictureFormatOf(output) == "gif";
    Player& player = workspace.document().player();
    // A scene that plays may have been running while it loaded; its saved time is the one that repeats.
    const Slide* slide = workspace.lesson().slide();
    const double start = slide != nullptr ? slide->time : player.time();
    const auto time = workspace.currentKind().plays && !animation ? arguments.real(timeOption) : std::nullopt;
    PictureStyle style{.bare = arguments.has(bareOption)};
    double shownTime = time.value_or(start);
    if (!animation && arguments.has(beforeAfterOption)) {
        const Figure figure = workspace.figure(0);
        if (figure.steps == 0)
            throw UsageError(fmt::format("--before-after needs an animation, but nothing moves on this {} page",
                                         workspace.currentKind().name));
        const bool plays = slide != nullptr && slide->plays;
        style.before = plays ? start : 0;
        shownTime = time.value_or(plays ? endOf(*slide, figure) : figure.steps);
    }
    style.mainOnly = panels.isEmpty() && (style.bare || style.before);
    player.seek(shownTime);
    writeFigure(output, styled(figuresOf(workspace, panels), style), shownTime, sizeArgument(arguments, animation),
                themeArgument(arguments), terminalProgress());
}

ExitStatus runRender(const Arguments& arguments)
{
    const Path output = arguments.required(outputOption);
    refuseInvalidValues(arguments);
    if (arguments.has(allSlidesOption))
        return renderAllSlides(arguments, output);
    const bool table = lowerCase(output.extension().string()) == ".csv";
    const bool scene = lowerCase(output.extension().string()) == ".json";
    const bool webPage = handoutFormatOf(output) == "html";
    if (pictureFormatOf(output).empty() && !table && !scene && !webPage)
        throw UsageError(fmt::format(
            "the output must end in .png, .svg, .pdf, .gif, .html, .csv or .json, but it is \"{}\"", output.string()));
    const auto application = startQt(false);
    applyThemeToFigures(table ? lightTheme() : themeArgument(arguments));
    Workspace workspace;
    load(arguments, workspace, pictureFormatOf(output) == "gif");
    Document& document = workspace.document();
    document.inputs().refuseOverwriting(output);
    refuseOverwriting(output, std::array{Path(arguments.text(pathOption).value_or(""))});
    if (const auto caption = table ? std::nullopt : arguments.text(captionOption))
        document.setCaption(*caption);
    const QStringList panels = table || scene ? QStringList() : panelsArgument(arguments);
    const Figure first = figuresOf(workspace, panels)(0);
    const Slide* slide = workspace.slideOnScreen();
    const std::optional<Finding> trouble = slide != nullptr ? surpriseIn(*slide, first) : first.trouble();
    if (trouble && trouble->code == "panel-unknown" && !panels.isEmpty())
        throw UsageError(trouble->message + ". " + trouble->remedy);
    if (trouble && first.failure)
        throw InputError(*trouble);

    if (scene)
        saveScene(output, workspace.capture()(), terminalProgress());
    else if (webPage)
        writeWebPage(arguments, workspace, panels, output);
    else if (!table)
        writePicture(arguments, workspace, panels, output);
    else if (const auto rows = workspace.currentPage().table())
        writeCsv(output, *rows, terminalProgress());
    else
        throw UsageError(fmt::format("the {} page has no table to export", workspace.currentKind().name));
    // A picture of broken files is a fine answer, so their findings leave the exit status alone.
    Json problems = Json::array();
    if (workspace.scene().slides.empty())
        std::ranges::transform(document.findings(), std::back_inserter(problems), findingJson);
    return answer(arguments,
                  {{"file", output.string()}, {"page", workspace.currentKind().name}, {"problems", problems}},
                  trouble ? std::vector{*trouble} : std::vector<Finding>());
}

std::vector<Option> renderOptions()
{
    std::vector<Option> options = planOptions();
    std::vector<Option> more = slicesOptions();
    more.insert(more.end(),
                {
                    described(outputOption, "The file to write: .png, .svg or .pdf for a picture, .gif or .html for "
                                            "the whole plan, .csv for the page's table, or .json for a scene"),
                    pageOption,
                    timeOption,
                    hopsOption,
                    described(meshOption, "The mesh of a product, or the axes of a compiled XLA program"),
                    sizesOption,
                    backwardOption,
                    cheapestOption,
                    sizeOption,
                    themeOption,
                    slideOption,
                    allSlidesOption,
                    panelOption,
                    bareOption,
                    beforeAfterOption,
                    captionOption,
                    jsonOption,
                });
    std::ranges::copy(trainingOptions(), std::back_inserter(more));
    more.insert(more.end(), {timelineOption, layerOption});
    for (const Option& option : more) {
        if (std::ranges::count(options, option.name, &Option::name) == 0)
            options.push_back(option);
    }
    return options;
}

const bool renderRegistered = registerCommand(
    {"render", "Draw a layout, a plan, a product, a training step, a layer, a model, a graph or a scene into a file",
     renderOptions(), runRender});

} // namespace
} // namespace shardscope
