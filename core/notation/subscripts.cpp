// A[I_x, J_{y,z}], as in "How to Scale Your Model". It names the dimensions, and their subscripts split them.

#include "core/base/text.h"
#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::notation {
namespace {

/// The axis of this name, or else the only one whose name differs just in letter case.
std::optional<SubAxis> axisCalled(const Mesh& mesh, std::string_view name)
{
    std::vector<SubAxis> alike;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
        if (mesh.axes()[axis].name == name)
            return mesh.subAxis(axis);
        if (lowerCase(mesh.axes()[axis].name) == lowerCase(name))
            alike.push_back(mesh.subAxis(axis));
    }
    return alike.size() == 1 ? std::optional(alike.front()) : std::nullopt;
}

/// One axis, or several that have one letter each. Empty if the subscript is neither.
std::vector<SubAxis> axesCalled(const Mesh& mesh, std::string_view subscript)
{
    if (const auto axis = axisCalled(mesh, subscript))
        return {*axis};
    std::vector<SubAxis> axes;
    for (const char& letter : subscript) {
        const auto axis = axisCalled(mesh, {&letter, 1});
        if (!axis)
            return {};
        axes.push_back(*axis);
    }
    return axes;
}

/// Reads `I`, `I_x`, `I_xy` or `I_{x,y}`.
std::pair<std::string, std::vector<SubAxis>> readIndex(Reading& reading)
{
    Scanner& in = reading.in;
    const Mesh& mesh = reading.requireMesh();
    const std::size_t offset = in.offset();
    const bool quoted = in.atQuote();
    std::string name = in.name("an index such as I or I_x");
    std::vector<SubAxis> axes;
    if ((quoted ? in.take("_") : name.size() > 1 && name.ends_with('_')) && in.take("{")) {
        in.itemsUntil("}", [&] { axes.push_back(readNamedAxis(reading)); });
        return {quoted ? name : name.substr(0, name.size() - 1), axes};
    }
    if (quoted || name.find('_', 1) == std::string::npos || std::ranges::count(reading.knownNames, name) > 0)
        return {name, {}};
    for (std::size_t bar = name.find('_', 1); bar != std::string::npos; bar = name.find('_', bar + 1)) {
        axes = axesCalled(mesh, std::string_view(name).substr(bar + 1));
        for (const SubAxis& axis : axes)
            reading.claim(offset, axis);
        if (!axes.empty())
            return {name.substr(0, bar), axes};
    }
    std::vector<std::string> known(mesh.axes().size());
    std::ranges::transform(mesh.axes(), known.begin(), &MeshAxis::name);
    in.fail(
        offset, fmt::format("the mesh has no axis {:.80}", inQuotes(name.substr(name.rfind('_') + 1))),
        fmt::format("Its axes are {}. If {:.80} is one name, give its size or put it in quotes.", someOf(known), name));
}

/// `[tp, None]` is a list of axes instead, and `f32[8, 8]` a tensor type.
bool atSubscripts(const Reading& reading)
{
    Scanner in = reading.in;
    const bool named = !in.word().empty() && in.takeWord(in.word());
    if (!in.take("["))
        return false;
    if (named)
        return in.atName() && !in.name("an index").empty() && !in.at("(") && !in.at("=");
    for (; !in.word().empty(); in.take(",")) {
        const std::string word = in.name("an index");
        if (!in.at("(") && !reading.hasAxis(word) && word.find('_', 1) != std::string::npos)
            return true;
    }
    return false;
}

std::optional<Layout> readSubscriptedTensor(Reading& reading)
{
    Scanner& in = reading.in;
    if (!atSubscripts(reading))
        return std::nullopt;
    if (const std::string_view name = in.takePath(); !name.empty())
        reading.tensor.dtype = findDType(name);
    return readSubscripts(reading);
}

std::string printSubscripts(const Layout& layout, const TensorType& tensor)
{
    for (const Cuts& cuts : layout.dims()) {
        if (std::ranges::any_of(cuts, [](const Cut& cut) { return cut.bands != 1 || cut.rule != Cut::Rule::Even; }))
            throw Inexpressible("subscripts split only into equal, contiguous pieces");
    }
    const std::string split = fieldsOf(Layout(layout.mesh(), {}, layout.partialAxes(), layout.reduction())).split;
    return fmt::format("{} A{}{}", fieldsOf(Layout(layout.mesh(), {})).mesh,
                       subscriptsText({layout.mesh(), layout.dims()}, tensor.names), split.substr(split.find(')') + 1));
}

} // namespace

Layout readSubscripts(Reading& reading)
{
    Scanner& in = reading.in;
    DimNames& names = reading.tensor.names;
    names.clear();
    std::vector<Cuts> dims;
    in.expect("[");
    in.itemsUntil("]", [&] {
        const std::size_t offset = in.offset();
        const auto [name, axes] = readIndex(reading);
        if (name.empty() || std::ranges::count(names, name) > 0)
            in.fail(offset, "each index of a tensor needs a name of its own");
        if (std::ssize(names) >= limits::tensorRank)
            in.fail(offset, fmt::format("a tensor can have at most {} dimensions", limits::tensorRank));
        names.push_back(name);
        Cuts& cuts = dims.emplace_back();
        for (const SubAxis& axis : axes)
            cuts.push_back({.axis = axis});
    });
    if (!in.take("{"))
        return {reading.requireMesh(), std::move(dims)};
    // The book writes a sum that is not yet reduced as {U_x}.
    const std::size_t offset = in.offset();
    const auto [mark, axes] = readIndex(reading);
    if (lowerCase(mark) != "u" || axes.empty())
        in.fail(offset, "only a partial sum can follow the indices", "Write it as {U_x}.");
    in.expect("}");
    return {reading.requireMesh(), std::move(dims), axes};
}

std::string subscriptsText(const Layout& layout, const DimNames& names)
{
    std::vector<MeshAxis> typed = layout.mesh().axes();
    for (MeshAxis& axis : typed)
        axis.name = asTyped(axis.name);
    const Mesh mesh(typed);
    std::vector<std::string> indices;
    for (const Cuts& cuts : layout.dims()) {
        const std::string own = ownNameOf(names, indices.size());
        const std::string name = own.empty() ? fmt::format("d{}", indices.size()) : asTyped(own);
        std::vector<std::string> axes;
        for (const Cut& cut : cuts)
            axes.push_back(mesh.nameOf(cut.axis));
        const bool brief = axes.size() == 1 && Scanner(name).word() == name && name.find('_') == std::string::npos
                           && Scanner(axes[0]).word() == axes[0];
        if (axes.empty())
            indices.push_back(name.find('_') == std::string::npos ? name : inQuotes(own));
        else
            indices.push_back(brief ? fmt::format("{}_{}", name, axes[0])
                                    : fmt::format("{}_{{{}}}", name, fmt::join(axes, ",")));
    }
    std::vector<std::string> pending;
    for (const SubAxis& axis : layout.partialAxes())
        pending.push_back(mesh.nameOf(axis));
    std::string text = fmt::format("[{}]", fmt::join(indices, ", "));
    if (pending.size() == 1 && Scanner(pending[0]).word() == pending[0])
        text += fmt::format("{{U_{}}}", pending[0]);
    else if (!pending.empty())
        text += fmt::format("{{U_{{{}}}}}", fmt::join(pending, ","));
    return text;
}

const Notation subscripts{"Subscripts", nullptr, readSubscriptedTensor, printSubscripts};

} // namespace shardscope::notation
