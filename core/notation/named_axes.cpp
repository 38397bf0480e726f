// dp=2, tp=4 ((tp, dp), None). The project's own notation, and the only one that can express every layout.

#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/options.h"
#include "core/notation/python.h"
#include "core/notation/tiles.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace notation {
namespace {

/// In a log, a word with a colon is a label.
bool atAxisSize(Scanner in, bool pasted)
{
    if (!in.atName() || atAssignment(in))
        return false;
    in.name("an axis");
    return in.at("=") || (in.at(":") && !pasted);
}

bool readNamedMesh(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    std::vector<std::string> names;
    Shape sizes;
    for (; atAxisSize(in, reading.pasted); in.take(",")) {
        if (isOptionKey(in.word()))
            in.fail(in.offset(), fmt::format("{} belongs after the split", in.word()),
                    "For an axis of that name, put it in quotes.");
        names.push_back(in.name("an axis"));
        if (!in.take(":"))
            in.expect("=");
        sizes.push_back(in.integer());
    }
    if (names.empty())
        return false;
    reading.setMesh(offset, sizes, names, in.takeKey("device_ids") ? in.integers() : std::vector<Rank>());
    return true;
}

bool takeUnsplit(Reading& reading)
{
    Scanner ahead = reading.in;
    if (ahead.atName()) {
        const bool bare = !ahead.atQuote();
        const std::string name = ahead.name("an axis");
        if (lowerCase(name) != "none" || (!bare && reading.hasAxis(name)))
            return false;
    } else if (ahead.atInteger() || !ahead.take("-")) {
        return false;
    }
    reading.in = ahead;
    return true;
}

/// Whether the next cut is just the name of an axis.
bool atPlainAxis(Scanner in)
{
    if (!in.atName())
        return false;
    in.name("an axis");
    return !in.at("(") && !in.at(":") && !in.at("*") && !in.at("/");
}

Cut readCut(Reading& reading)
{
    Scanner& in = reading.in;
    Cut cut;
    if (in.takeCall("ceil"))
        cut.rule = Cut::Rule::Ceiling;
    else if (in.takeCall("sizes"))
        cut.rule = Cut::Rule::Listed;
    else if (!in.takeCall("even"))
        return {.axis = readNamedAxis(reading)};
    cut.axis = readNamedAxis(reading);
    if (cut.rule == Cut::Rule::Listed) {
        in.expect(",");
        cut.sizes = in.integers();
    } else if (in.take(",")) {
        if (!in.takeKey("bands"))
            in.expected(R"("bands=")");
        if (in.atList() && cut.rule == Cut::Rule::Even) {
            cut.rule = Cut::Rule::Banded;
            cut.sizes = in.integers();
        }
        cut.bands = cut.rule == Cut::Rule::Banded ? std::ssize(cut.sizes) : in.integer();
    }
    in.expect(")");
    return cut;
}

std::optional<Layout> readNamedText(Reading& reading)
{
    Scanner& in = reading.in;
    if (!in.atList())
        return std::nullopt;
    const Mesh& mesh = reading.requireMesh();
    MindSporeLayout written{.devMatrix = mesh.sizes()};
    std::vector<Cuts> dims;
    bool plain = true;
    in.list([&] {
        Cuts& cuts = dims.emplace_back();
        std::vector<Index>& entries = written.tensorMap.emplace_back();
        written.nested = written.nested || in.atList();
        in.oneOrList([&] {
            if (takeUnsplit(reading)) {
                entries.push_back(-1);
            } else if (atPlainAxis(in)) {
                const std::size_t place = reading.claimedPlace();
                cuts.push_back({.axis = mesh.subAxis(place)});
                entries.push_back(std::ssize(mesh.axes()) - 1 - static_cast<Index>(place));
            } else {
                cuts.push_back(readCut(reading));
                plain = false;
            }
        });
    });
    return plain ? resolveOn(written, mesh) : Layout(mesh, std::move(dims));
}

/// The mesh with each name as it must be typed.
Mesh typedMesh(const Mesh& mesh)
{
    std::vector<MeshAxis> axes = mesh.axes();
    for (MeshAxis& axis : axes) {
        const std::string lower = lowerCase(axis.name);
        if (Scanner(axis.name).word() != axis.name || lower == "none" || lower == "all" || isOptionKey(lower))
            axis.name = inQuotes(axis.name);
    }
    return Mesh(std::move(axes));
}

std::string meshText(const Mesh& typed, const std::vector<Rank>& order)
{
    if (typed.axes().empty())
        return order.empty() ? "dev_matrix=[]" : meshText(Mesh::unnamed(Shape{1}), order);
    std::vector<std::string> parts;
    for (const MeshAxis& axis : typed.axes())
        parts.push_back(fmt::format("{}={}", axis.name, axis.size));
    if (!order.empty())
        parts.push_back(fmt::format("device_ids=[{}]", fmt::join(order, ", ")));
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string cutText(const Mesh& typed, const Cut& cut)
{
    std::string axis = typed.nameOf(cut.axis);
    if (cut.rule == Cut::Rule::Listed)
        return fmt::format("sizes({}, [{}])", axis, fmt::join(cut.sizes, ", "));
    if (cut.rule == Cut::Rule::Banded)
        return fmt::format("even({}, bands=[{}])", axis, fmt::join(cut.sizes, ", "));
    const std::string_view rule = cut.rule == Cut::Rule::Even ? "even" : "ceil";
    if (cut.bands != 1)
        return fmt::format("{}({}, bands={})", rule, axis, cut.bands);
    return cut.rule == Cut::Rule::Even ? axis : fmt::format("{}({})", rule, axis);
}

std::string axesText(const Mesh& typed, const std::vector<SubAxis>& axes)
{
    std::vector<std::string> names(axes.size());
    std::ranges::transform(axes, names.begin(), [&](SubAxis axis) { return typed.nameOf(axis); });
    return entryText(names, "");
}

LayoutFields writtenFields(const MindSporeLayout& written, const Mesh& resolved)
{
    // Optimizer sharding can resolve to a mesh of its own.
    const bool own = resolved.inRankOrder() && resolved.sizes() == written.devMatrix;
    const Mesh typed = own ? typedMesh(resolved) : Mesh::unnamed(written.devMatrix);
    const bool nestingShows = std::ranges::any_of(written.tensorMap, [](const auto& axes) { return axes.size() != 1; });
    std::vector<std::string> entries;
    for (const std::vector<Index>& axes : written.tensorMap) {
        std::vector<std::string> names;
        names.reserve(axes.size());
        for (const Index axis : axes)
            names.push_back(axis == -1 ? "None" : typed.axes().rbegin()[axis].name);
        entries.push_back(written.nested && !nestingShows ? tupleText(names) : entryText(names, "()"));
    }
    const Index shards = shardSizeOf(written);
    LayoutFields fields{.mesh = meshText(typed, {}),
                        .split = fmt::format("({}){}", fmt::join(entries, ", "), optionsText(written))};
    if (shards != 0)
        fields.optimizer = shards == -1 ? "all" : std::to_string(shards);
    return fields;
}

LayoutFields resolvedFields(const Layout& layout)
{
    const Mesh typed = typedMesh(layout.mesh());
    std::vector<SubAxis> optimizerAxes;
    std::vector<std::string> entries;
    for (Cuts cuts : layout.dims()) {
        while (entries.empty() && !cuts.empty() && cuts.back() == Cut{.axis = cuts.back().axis, .byOptimizer = true}) {
            optimizerAxes.insert(optimizerAxes.begin(), cuts.back().axis);
            cuts.pop_back();
        }
        std::vector<std::string> texts(cuts.size());
        std::ranges::transform(cuts, texts.begin(), [&](const Cut& cut) { return cutText(typed, cut); });
        entries.push_back(entryText(texts, "None"));
    }
    std::string split = fmt::format("({})", fmt::join(entries, ", "));
    if (!layout.partialAxes().empty()) {
        split += " partial=" + axesText(typed, layout.partialAxes());
        if (layout.reduction() != "sum")
            split += " reduction=" + layout.reduction();
    }
    return {meshText(typed, deviceOrder(layout.mesh())), split, axesText(typed, optimizerAxes)};
}

} // namespace

bool atAssignment(Scanner in)
{
    if (in.takePath().empty() || !in.take("="))
        return false;
    if (!in.word().empty()) {
        const std::string_view callee = in.takePath();
        return in.atList() && in.follows(callee);
    }
    if (!in.atList())
        return in.at("\"{") || in.at("{") || in.at("#");
    // `tp= (dp, None)` is an axis whose size was forgotten.
    while (in.atList())
        in.expect(in.at("(") ? "(" : "[");
    return !in.atQuote() && (in.takePath().empty() || in.at("("));
}

SubAxis readNamedAxis(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (Scanner ahead = in; ahead.takeWord("rank") && ahead.take("/")) {
        in = ahead;
        const Index stride = in.integer();
        if (!in.takeWord("mod") && !in.take("%"))
            in.expected(R"("mod")");
        const SubAxis digit{.stride = stride, .size = in.integer()};
        reading.claim(offset, digit);
        return digit.size == 1 ? SubAxis() : digit;
    }
    std::vector<SubAxis> parts;
    do {
        parts.push_back(reading.claimedAxis());
    } while (in.take("*"));
    const std::vector<SubAxis> runs = mergedRuns(parts);
    if (runs.size() > 1)
        in.fail(offset, "axes can be joined with × only if they follow each other in the mesh",
                "List them in brackets instead, as in (tp, dp).");
    return runs.empty() ? SubAxis() : runs[0];
}

const Notation namedAxes{"Named axes", readNamedMesh, readNamedText,
                         [](const Layout& layout, const TensorType&) { return layoutText(layout); }};

} // namespace notation

LayoutFields fieldsOf(const Layout& layout)
{
    return layout.written() ? notation::writtenFields(*layout.written(), layout.mesh())
                            : notation::resolvedFields(layout);
}

std::string layoutText(const Layout& layout)
{
    const auto [mesh, split, optimizer] = fieldsOf(layout);
    if (optimizer.empty())
        return fmt::format("{} {}", mesh, split);
    if (layout.written())
        return fmt::format("{} {} opt_shard_size={}", mesh, split, layout.written()->optShardSize);
    return fmt::format("{} {} opt_shard_axes={}", mesh, split, optimizer);
}

} // namespace shardscope
