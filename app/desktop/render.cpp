#include "app/console.h"
#include "app/desktop/drawing.h"
#include "app/inputs.h"
#include "app/plan_input.h"
#include "core/base/text.h"
#include "ui/export/figure_files.h"

#include <QRegularExpression>

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

QSize sizeArgument(const Arguments& arguments, bool animation)
{
    const auto text = arguments.text("--size");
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

std::string pageNames()
{
    std::vector<std::string> names;
    for (const PageKind& kind : pageKinds())
        names.push_back(kind.name);
    return fmt::format("{}", fmt::join(names, ", "));
}

const Theme& themeArgument(const Arguments& arguments)
{
    const std::string name = lowerCase(arguments.text("--theme").value_or("light"));
    if (name != "light" && name != "dark")
        throw UsageError(fmt::format("--theme takes light or dark, not \"{}\"", name));
    return name == "dark" ? darkTheme() : lightTheme();
}

/// The layouts come from where `slices` and `plan` take them, so that the three agree, in their complaints too.
void showTensor(const Arguments& arguments, Document& document, Viewpoint& viewpoint)
{
    if (arguments.has("--from") || arguments.has("--to") || arguments.has("TARGET")) {
        const PlanInput input = readPlanInput(arguments);
        document.show(subjectOf(input.request, input.dtype, input.name));
        viewpoint.page = "redistribute";
        viewpoint.planner = input.request.planner;
        viewpoint.form = input.request.form;
        viewpoint.rank = input.rank.value_or(input.request.to.mesh().rankAt(0));
        return;
    }
    const SlicesInput input = readSlicesInput(arguments);
    Subject subject{.name = input.name, .tensor = input.tensor, .source = Side::of(input.layouts.front())};
    if (const auto dtype = arguments.text("--dtype"))
        subject.tensor.dtype = parseDType(*dtype);
    if (document.source())
        subject.source = {input.layouts, document.source()->stages, document.source()->devicesPerStage};
    document.show(std::move(subject));
    viewpoint.rank = input.rank.value_or(input.layouts.front().mesh().rankAt(0));
}

void load(const Arguments& arguments, Workspace& workspace, bool animation)
{
    Document& document = workspace.document();
    const bool oneTensor = std::ranges::any_of(std::array{"--param", "--layout", "--from", "--to"},
                                               [&](const char* name) { return arguments.has(name); });
    if (!oneTensor && !arguments.has("PATH"))
        throw UsageError("give a PATH, --layout, or --from and --to");
    if (const auto path = arguments.text("PATH"))
        loadAndWait(workspace, [&] {
            workspace.open({*path, arguments.text("TARGET").value_or(""), arguments.text("--weights").value_or("")});
        });
    if (const auto slide = arguments.integer("--slide")) {
        if (*slide < 1 || *slide > std::ssize(workspace.scene().slides))
            throw UsageError(fmt::format("--slide is {}, but there are {}", *slide,
                                         countText(std::ssize(workspace.scene().slides), "slide")));
        loadAndWait(workspace, [&] { workspace.showSlide(*slide - 1); });
    }
    Viewpoint viewpoint = document.viewpoint();
    viewpoint.rank = arguments.integer("--rank").value_or(viewpoint.rank);
    if (oneTensor)
        showTensor(arguments, document, viewpoint);
    else if (workspace.scene().slides.empty() && document.source())
        viewpoint.page = document.target() ? "convert" : "overview";
    viewpoint.page = lowerCase(arguments.text("--page").value_or(animation ? "redistribute" : viewpoint.page));
    loadAndWait(workspace, [&] { document.setViewpoint(viewpoint); });
    if (const auto caption = arguments.text("--caption"))
        document.setCaption(*caption);
}

ExitStatus runRender(const Arguments& arguments)
{
    const Path output = arguments.required("--output");
    const bool table = lowerCase(output.extension().string()) == ".csv";
    if (pictureFormatOf(output).empty() && !table)
        throw UsageError(fmt::format("the output must end in .png, .svg, .pdf, .gif or .csv, which \"{}\" does not",
                                     output.string()));
    const bool animation = pictureFormatOf(output) == "gif";
    const QSize size = sizeArgument(arguments, animation);
    const Theme& theme = themeArgument(arguments);
    const auto time = arguments.real("--time");
    if (const auto page = arguments.text("--page");
        page && std::ranges::count(pageKinds(), lowerCase(*page), &PageKind::name) == 0)
        throw UsageError(fmt::format("--page takes one of {}, not \"{}\"", pageNames(), *page));

    const auto application = startQt(false);
    applyTheme(theme);
    Workspace workspace;
    load(arguments, workspace, animation);
    Document& document = workspace.document();
    document.inputs().refuseOverwriting(output);
    refuseOverwriting(output, std::array{Path(arguments.text("PATH").value_or(""))});
    const Figure first = workspace.figure(0);
    if (first.failure)
        throw InputError(*first.failure);

    if (!table) {
        // A scene that plays has been running while it loaded; its saved time is the one that repeats.
        const auto& slides = workspace.scene().slides;
        const double shownTime = time.value_or(slides.empty() ? 0 : slides[workspace.slideIndex()].time);
        document.player().seek(shownTime);
        writeFigure(
            output, [&](double at) { return workspace.figure(at); }, shownTime, size, theme, terminalProgress());
    } else if (const auto rows = workspace.currentPage().table()) {
        writeCsv(output, *rows, terminalProgress());
    } else {
        throw UsageError(fmt::format("the {} page has no table here", workspace.currentKind().name));
    }
    const std::vector<Finding> findings = first.fault ? std::vector{*first.fault} : std::vector<Finding>();
    reportFindings(findings);
    if (arguments.has(jsonOption.name))
        printJson(
            {{"file", output.string()}, {"page", workspace.currentKind().name}, {"findings", findingsJson(findings)}});
    return statusOf(findings);
}

std::vector<Option> renderOptions()
{
    std::vector<Option> options = planOptions();
    std::vector<Option> more = slicesOptions();
    more.insert(more.end(),
                {
                    {"--weights", "DIR", "The folder of the source's weights"},
                    {"-o,--output", "FILE",
                     "Where to write: .png, .svg, .pdf, .gif for the whole plan, or .csv for the page's table"},
                    {"--page", "NAME", "overview, layout, redistribute, convert, graph or learn"},
                    {"--time", "STEPS", "The moment of the plan: 1.5 is half-way through step 2"},
                    {"--size", "WxH", "In pixels; by default 1600x900, and 1200x675 for a GIF"},
                    {"--theme", "NAME", "light or dark"},
                    {"--slide", "N", "The slide of a lesson, from 1"},
                    {"--caption", "TEXT", "A caption below the title"},
                    jsonOption,
                });
    for (const Option& option : more) {
        if (std::ranges::count(options, option.name, &Option::name) == 0)
            options.push_back(option);
    }
    return options;
}

const bool registered = registerCommand(
    {"render", "Draw a layout, a plan, a model, a graph or a scene into a file", renderOptions(), runRender});

} // namespace
} // namespace shardscope
