#include "core/graph/xla/groups.h"

#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace shardscope::xla {
namespace {

using notation::Scanner;
using RankLists = std::vector<std::vector<Rank>>;

RankLists listedGroups(Scanner& in)
{
    RankLists lists;
    in.itemsUntil("}", [&] {
        std::vector<Rank>& list = lists.emplace_back();
        in.expect("{");
        in.itemsUntil("}", [&] { list.push_back(in.integer()); });
    });
    return lists;
}

RankLists iotaGroups(Scanner& in)
{
    const Shape shape = in.integers();
    in.expect("<=");
    const std::vector<Rank> ids = notation::readIota(in);
    if (shape.size() != 2 || shape[1] < 1 || checkedProduct(shape) != std::ssize(ids))
        in.fail(0, fmt::format("{} is no way to divide {} ranks into groups", listText(shape), ids.size()));
    RankLists lists;
    for (auto first = ids.begin(); first != ids.end(); first += shape[1])
        lists.emplace_back(first, first + shape[1]);
    return lists;
}

/// An axis of the instruction's own mesh, or a factor of one.
SubAxis groupAxis(Scanner& in, const Mesh& mesh)
{
    const std::size_t offset = in.offset();
    const auto found = std::ranges::find(mesh.axes(), in.name("an axis"), &MeshAxis::name);
    if (found == mesh.axes().end())
        in.fail(offset, "the mesh has no such axis");
    const SubAxis whole = mesh.subAxis(found - mesh.axes().begin());
    if (!in.take(":"))
        return whole;
    in.expect("(");
    const Index before = in.integer();
    in.expect(")");
    const Index size = in.integer();
    if (before < 1 || size < 1 || whole.size % checkedProduct(before, size) != 0)
        in.fail(offset, "this is no factor of the axis");
    return {.stride = whole.stride * (whole.size / before / size), .size = size};
}

/// Whether one mesh of this size can have all these axes, which are in the order of the mesh.
bool formMesh(const std::vector<SubAxis>& axes, Index devices)
{
    Index outer = devices;
    for (const SubAxis& axis : axes) {
        if (outer % (axis.stride * axis.size) != 0)
            return false;
        outer = axis.stride;
    }
    return true;
}

std::vector<SubAxis> inMeshOrder(std::vector<SubAxis> axes)
{
    std::erase_if(axes, [](const SubAxis& axis) { return axis.size == 1; });
    std::ranges::sort(axes, std::greater());
    return axes;
}

/// XLA invents this mesh for the instruction. It is not the user's.
RankLists meshGroups(Scanner& in)
{
    std::vector<MeshAxis> sizes;
    in.list([&] {
        std::string name = in.name("an axis");
        in.expect("=");
        sizes.push_back({std::move(name), in.integer()});
    });
    std::vector<Rank> ids;
    if (in.take(",") && in.takeKey("device_ids")) {
        in.expect("(");
        if (in.at("[")) {
            ids = notation::readIota(in);
            in.expect(")");
        } else {
            in.itemsUntil(")", [&] { ids.push_back(in.integer()); });
        }
    }
    const Mesh mesh(sizes, ids);
    std::vector<SubAxis> axes;
    in.expect("{");
    in.itemsUntil("}", [&] { axes.push_back(groupAxis(in, mesh)); });
    if (!formMesh(inMeshOrder(axes), mesh.size()))
        in.fail(0, "the axes of the group overlap");
    RankLists lists;
    for (const Position first : groupAlong(0, otherAxes(inMeshOrder(axes), mesh.size()))) {
        for (Rank& member : lists.emplace_back(groupAlong(first, axes)))
            member = mesh.rankAt(member);
    }
    return lists;
}

RankLists readRankLists(std::string_view text)
{
    Scanner in(text);
    RankLists lists;
    if (in.take("{"))
        lists = listedGroups(in);
    else if (in.takeWord("mesh"))
        lists = meshGroups(in);
    else
        lists = iotaGroups(in);
    in.expectEnd();
    return lists;
}

void checkRankLists(const RankLists& lists, bool arePairs, Index devices)
{
    std::vector<bool> seen(arePairs ? 0 : devices);
    for (const std::vector<Rank>& list : lists) {
        if (list.empty() || (arePairs && list.size() != 2))
            throw InputError("program-invalid", "a group or a pair is incomplete");
        for (const Rank rank : list) {
            if (rank < 0 || rank >= devices)
                throw InputError("program-invalid", fmt::format("a group has rank {}, but the program has {}", rank,
                                                                countText(devices, "device")));
            if (!arePairs && seen[rank])
                throw InputError("program-invalid", fmt::format("the groups list rank {} twice", rank));
            if (!arePairs)
                seen[rank] = true;
        }
    }
}

/// The axes that give each of these groups, member by member.
std::optional<std::vector<SubAxis>> axesOfAll(const RankLists& groups, Index devices)
{
    const auto& first = std::ranges::min(groups);
    std::optional<std::vector<SubAxis>> axes = notation::axesOfGroup(first);
    if (!axes || !formMesh(inMeshOrder(*axes), devices) || std::ssize(groups) * std::ssize(first) != devices)
        return std::nullopt;
    const auto fits = [&](const std::vector<Rank>& group) { return groupAlong(group[0], *axes) == group; };
    return std::ranges::all_of(groups, fits) ? axes : std::nullopt;
}

std::vector<Rank> linkedRanks(const RankLists& pairs, Rank rank)
{
    std::multimap<Rank, Rank> links;
    for (const std::vector<Rank>& pair : pairs)
        links.insert({{pair[0], pair[1]}, {pair[1], pair[0]}});
    std::set<Rank> linked{rank};
    for (std::vector open{rank}; !open.empty();) {
        const auto [begin, end] = links.equal_range(open.back());
        open.pop_back();
        for (auto link = begin; link != end; ++link) {
            if (linked.insert(link->second).second)
                open.push_back(link->second);
        }
    }
    return {linked.begin(), linked.end()};
}

} // namespace

Groups::Groups(std::string text, bool arePairs, Index devices)
    : m_text(std::move(text))
    , m_arePairs(arePairs)
    , m_listed(readRankLists(m_text))
{
    checkRankLists(m_listed, arePairs, devices);
    if (arePairs)
        m_size = std::ranges::any_of(m_listed, [](const auto& pair) { return pair[0] != pair[1]; }) ? 2 : 1;
    else
        findAxes(devices);
}

void Groups::findAxes(Index devices)
{
    if (m_listed.empty())
        m_listed = {groupAlong(0, std::array{SubAxis{1, devices}})};
    RankLists sorted = m_listed;
    for (std::vector<Rank>& group : sorted) {
        std::ranges::sort(group);
        m_size = std::max<Index>(m_size, std::ssize(group));
    }
    m_spanned = axesOfAll(sorted, devices);
    m_order = axesOfAll(m_listed, devices);
    if (m_order)
        m_listed = RankLists();
}

const RankLists& Groups::pairs() const
{
    static const RankLists none;
    return m_arePairs ? m_listed : none;
}

std::optional<std::vector<SubAxis>> Groups::axes(const std::optional<Mesh>& mesh) const
{
    if (!m_arePairs || !mesh)
        return m_spanned;
    std::vector<SubAxis> moving;
    for (std::size_t place = 0; place < mesh->axes().size(); ++place) {
        const SubAxis axis = mesh->subAxis(place);
        if (std::ranges::any_of(m_listed, [&](const std::vector<Rank>& pair) {
                return axis.coordinateAt(pair[0]) != axis.coordinateAt(pair[1]);
            }))
            moving.push_back(axis);
    }
    return moving;
}

std::vector<Rank> Groups::groupOf(Rank rank, const std::optional<Mesh>& mesh) const
{
    if (m_arePairs)
        return mesh ? groupAlong(rank, *axes(mesh)) : linkedRanks(m_listed, rank);
    if (m_order)
        return groupAlong(rank, *m_order);
    const auto own =
        std::ranges::find_if(m_listed, [&](const auto& group) { return std::ranges::count(group, rank) > 0; });
    return own == m_listed.end() ? std::vector{rank} : *own;
}

std::optional<std::vector<SubAxis>> cutToMesh(const std::vector<SubAxis>& axes, const Mesh& mesh)
{
    std::vector<SubAxis> pieces;
    for (const SubAxis& axis : axes) {
        for (std::size_t place = 0; place < mesh.axes().size(); ++place) {
            const SubAxis whole = mesh.subAxis(place);
            const Index stride = std::max(axis.stride, whole.stride);
            const Index top = std::min(axis.stride * axis.size, whole.stride * whole.size);
            if (top <= stride)
                continue;
            if (top % stride != 0 || stride % whole.stride != 0 || whole.stride * whole.size % top != 0)
                return std::nullopt;
            pieces.push_back({stride, top / stride});
        }
    }
    return pieces;
}

} // namespace shardscope::xla
