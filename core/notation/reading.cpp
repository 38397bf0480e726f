#include "core/notation/reading.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope::notation {

constexpr std::array reductions{"sum", "avg", "min", "max", "product", "band", "bor", "bxor", "norm"};

Reading::Reading(Scanner text, std::optional<Index> knownRank, const TensorType& known, const Mesh* standIn)
    : in(text)
    , tensorRank(knownRank)
    , shape(known.shape)
    , knownNames(known.names)
    , otherMesh(standIn)
{
}

void Reading::setMesh(std::size_t offset, const Shape& sizes, const std::vector<std::string>& names,
                      std::vector<Rank> order)
{
    if (!names.empty() && names.size() != sizes.size())
        in.fail(offset, fmt::format("the mesh has {} but {}", countText(std::ssize(sizes), "size"),
                                    countText(std::ssize(names), "name")));
    if (std::ranges::find(names, "") != names.end())
        in.fail(offset, "the mesh has an axis with an empty name");
    in.blame(offset, [&] {
        std::vector<MeshAxis> axes = Mesh::unnamed(sizes).axes();
        for (std::size_t axis = 0; axis < names.size(); ++axis)
            axes[axis].name = names[axis];
        mesh = Mesh(std::move(axes), std::move(order));
    });
}

const Mesh& Reading::requireMesh()
{
    if (!mesh && otherMesh)
        mesh = otherMesh->startingAt(0);
    if (!mesh)
        in.fail(in.offset(), "this layout names no mesh", "Put one first, as in: x=2, y=4 P('x', None)");
    return *mesh;
}

void Reading::setShape(std::size_t offset, Shape named)
{
    in.blame(offset, [&] { validateShape(named); });
    tensorRank = std::ssize(named);
    shape = tensor.shape = std::move(named);
}

bool Reading::hasAxis(std::string_view name) const
{
    return mesh && std::ranges::count(mesh->axes(), name, &MeshAxis::name) > 0;
}

std::size_t Reading::axisPlace()
{
    const std::vector<MeshAxis>& axes = requireMesh().axes();
    const std::size_t offset = in.offset();
    if (in.atInteger())
        in.expected("the name of a mesh axis", "Numbers of pieces do not say which device holds which piece. Name the "
                                               "axes, or number them as in tensor_map=[0, -1].");
    const std::string name = in.name("the name of a mesh axis");
    const auto found = std::ranges::find(axes, name, &MeshAxis::name);
    if (found != axes.end())
        return found - axes.begin();
    // An axis that has a name still answers to the number that a tensor map gives it.
    const Mesh numbered = Mesh::unnamed(mesh->sizes());
    if (const auto same = std::ranges::find(numbered.axes(), name, &MeshAxis::name); same != numbered.axes().end())
        return same - numbered.axes().begin();
    std::vector<std::string> names(axes.size());
    std::ranges::transform(axes, names.begin(), &MeshAxis::name);
    in.fail(offset, fmt::format("the mesh has no axis {:.80}", inQuotes(name)),
            names.empty() ? "" : fmt::format("Its axes are {}.", fmt::join(names, ", ")));
}

void Reading::claimPlace(std::size_t offset, std::size_t place)
{
    claim(offset, mesh->subAxis(place));
    if (!m_claimedPlaces.insert(place).second) // an axis of size 1 overlaps nothing
        in.fail(offset, fmt::format("axis {} is used twice", mesh->axes()[place].name));
}

std::size_t Reading::claimedPlace()
{
    const std::size_t offset = in.offset();
    const std::size_t place = axisPlace();
    claimPlace(offset, place);
    return place;
}

SubAxis Reading::claimedAxis()
{
    const std::size_t offset = in.offset();
    const std::size_t place = axisPlace();
    const SubAxis whole = mesh->subAxis(place);
    if (!in.take(":")) {
        claimPlace(offset, place);
        return whole;
    }
    in.expect("(");
    const Index before = in.integer();
    in.expect(")");
    const Index size = in.integer();
    if (before < 1 || size < 1 || whole.size % before != 0 || whole.size / before % size != 0)
        in.fail(offset, fmt::format("{} × {} does not divide the size {} of axis {}", before, size, whole.size,
                                    mesh->axes()[place].name));
    const SubAxis factor{.stride = whole.stride * (whole.size / before / size), .size = size};
    claim(offset, factor);
    return factor;
}

void Reading::releaseAxes()
{
    m_claimed.clear();
    m_claimedPlaces.clear();
}

void Reading::claim(std::size_t offset, SubAxis axis)
{
    if (axis.size == 1)
        return;
    m_claimed.push_back(axis);
    in.blame(offset, [&] { static_cast<void>(Layout(requireMesh(), {}, m_claimed)); });
}

std::vector<SubAxis> Reading::claimedSet()
{
    std::vector<SubAxis> axes;
    in.expect("{");
    in.itemsUntil("}", [&] { axes.push_back(claimedAxis()); });
    return axes;
}

bool Reading::isReduction(std::string_view name)
{
    return std::ranges::find(reductions, name) != reductions.end();
}

std::string Reading::reduction()
{
    const std::size_t offset = in.offset();
    // It may be a member of an enumeration, as in RedOpType.SUM.
    std::string name = lowerCase(in.atQuote() ? in.name("a reduction") : std::string(in.takePath()));
    if (!isReduction(name))
        in.fail(offset, "this is not a known reduction", fmt::format("Use one of {}.", fmt::join(reductions, ", ")));
    return name;
}

std::vector<Cuts> Reading::filled(std::vector<Cuts> dims) const
{
    dims.resize(std::max(std::ssize(dims), tensorRank.value_or(0)));
    return dims;
}

Layout resolveOn(const MindSporeLayout& written, const Mesh& mesh)
{
    const Layout layout = resolve(written, mesh);
    return mesh.inRankOrder() ? layout : Layout(mesh, layout.dims());
}

} // namespace shardscope::notation
