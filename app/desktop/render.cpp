#include "app/console.h"
#include "app/desktop/drawing.h"
#include "app/inputs.h"
#include "app/plan_input.h"
#include "core/base/text.h"
#include "ui/export/csv.h"
#include "ui/export/figure_files.h"

#include <QRegularExpression>

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

const Option pageOption{"--page", "NAME", "overview, layout, redistribute, convert, graph or learn"};
const Option timeOption{"--time", "STEPS", "The moment of the plan: 1.5 is half-way through step 2"};
const Option sizeOption{"--size", "WxH", "The size in pixels. The default is 1600x900, or 1200x675 for a GIF"};
const Option themeOption{"--theme", "NAME", "light or dark"};
const Option slideOption{"--slide", "N", "The slide of a lesson, from 1"};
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

std::string pageNames()
{
    std::vector<std::string> names;
    for (const PageKind& kind : pageKinds())
        names.push_back(kind.name);
    return fmt::format("{}", fmt::join(names, ", "));
}

const Theme& themeArgument(const Arguments& arguments)
{
    const std::string name = lowerCase(arguments.text(themeOption).value_or("light"));
    if (name != "light" && name != "dark")
        throw UsageError(fmt::format("--theme takes light or dark, not \"{}\"", name));
    return name == "dark" ? darkTheme() : lightTheme();
}

/// The layouts come from where `slices` and `plan` take them, so that the three agree, in their errors too.
void showTensor(const Arguments& arguments, Document& document, Viewpoint& viewpoint)
{
    if (arguments.has(fromOption) || arguments.has(toOption) || arguments.has(targetArgument)) {
        const PlanInput input = readPlanInput(arguments);
        document.show(shownTensorOf(input.request, input.dtype, input.name));
        viewpoint.page = "redistribute";
        viewpoint.planner = input.request.planner;
        viewpoint.form = input.request.form;
        viewpoint.rank = input.rank.value_or(input.request.to.mesh().rankAt(0));
        return;
    }
    const SlicesInput input = readSlicesInput(arguments);
    ShownTensor shownTensor{.name = input.name, .tensor = input.tensor, .source = Side::of(input.layouts.front())};
    if (const auto dtype = arguments.text(dtypeOption))
        shownTensor.tensor.dtype = parseDType(*dtype);
    if (document.source())
        shownTensor.source = {input.layouts, document.source()->stages.count, document.source()->stages.devicesEach};
    document.show(std::move(shownTensor));
    viewpoint.rank = input.rank.value_or(input.layouts.front().mesh().rankAt(0));
}

void load(const Arguments& arguments, Workspace& workspace, bool animation)
{
    Document& document = workspace.document();
    const bool oneTensor = std::ranges::any_of(std::array{&paramOption, &layoutOption, &fromOption, &toOption},
                                               [&](const Option* option) { return arguments.has(*option); });
    if (!oneTensor && !arguments.has(pathOption))
        throw UsageError("give a PATH, --layout, or --from and --to");
    if (const auto path = arguments.text(pathOption))
        loadAndWait(workspace, [&] {
            workspace.open(
                {*path, arguments.text(targetArgument).value_or(""), arguments.text(weightsOption).value_or("")});
        });
    if (const auto slide = arguments.integer(slideOption)) {
        if (*slide < 1 || *slide > std::ssize(workspace.scene().slides))
            throw UsageError(fmt::format("--slide is {}, but there are {}", *slide,
                                         countText(std::ssize(workspace.scene().slides), "slide")));
        loadAndWait(workspace, [&] { workspace.showSlide(*slide - 1); });
    }
    Viewpoint viewpoint = document.viewpoint();
    viewpoint.rank = arguments.integer(rankOption).value_or(viewpoint.rank);
    if (oneTensor)
        showTensor(arguments, document, viewpoint);
    else if (workspace.scene().slides.empty() && document.source())
        viewpoint.page = document.target() ? "convert" : "overview";
    viewpoint.page = lowerCase(arguments.text(pageOption).value_or(animation ? "redistribute" : viewpoint.page));
    loadAndWait(workspace, [&] { document.setViewpoint(viewpoint); });
    if (const auto caption = arguments.text(captionOption))
        document.setCaption(*caption);
}

ExitStatus runRender(const Arguments& arguments)
{
    const Path output = arguments.required(outputOption);
    const bool table = lowerCase(output.extension().string()) == ".csv";
    if (pictureFormatOf(output).empty() && !table)
        throw UsageError(
            fmt::format("the output must end in .png, .svg, .pdf, .gif or .csv, but it is \"{}\"", output.string()));
    const bool animation = pictureFormatOf(output) == "gif";
    const QSize size = sizeArgument(arguments, animation);
    const Theme& theme = themeArgument(arguments);
    const auto time = arguments.real(timeOption);
    if (const auto page = arguments.text(pageOption);
        page && std::ranges::count(pageKinds(), lowerCase(*page), &PageKind::name) == 0)
        throw UsageError(fmt::format("--page takes one of {}, not \"{}\"", pageNames(), *page));

    const auto application = startQt(false);
    applyTheme(theme);
    Workspace workspace;
    load(arguments, workspace, animation);
    Document& document = workspace.document();
    document.inputs().refuseOverwriting(output);
    refuseOverwriting(output, std::array{Path(arguments.text(pathOption).value_or(""))});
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
        throw UsageError(fmt::format("the {} page has no table to export", workspace.currentKind().name));
    }
    const std::vector<Finding> findings = first.error ? std::vector{*first.error} : std::vector<Finding>();
    reportFindings(findings);
    if (arguments.has(jsonOption)) {
        beginAnswer().members({{"file", output.string()}, {"page", workspace.currentKind().name}});
        endAnswer(findings);
    }
    return statusOf(findings);
}

std::vector<Option> renderOptions()
{
    std::vector<Option> options = planOptions();
    std::vector<Option> more = slicesOptions();
    more.insert(more.end(), {
                                described(outputOption, "The file to write: .png, .svg or .pdf for a picture, .gif for "
                                                        "the whole plan, or .csv for the page's table"),
                                pageOption,
                                timeOption,
                                sizeOption,
                                themeOption,
                                slideOption,
                                captionOption,
                                jsonOption,
                            });
    for (const Option& option : more) {
        if (std::ranges::count(options, option.name, &Option::name) == 0)
            options.push_back(option);
    }
    return options;
}

const bool renderRegistered = registerCommand(
    {"render", "Draw a layout, a plan, a model, a graph or a scene into a file", renderOptions(), runRender});

} // namespace
} // namespace shardscope
