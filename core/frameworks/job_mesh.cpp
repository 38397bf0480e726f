#include "core/frameworks/job_mesh.h"

#include "core/model/parallelism.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace shardscope {
namespace {

/// An axis among the positions of the job's mesh.
struct PlacedAxis {
    std::string name;
    SubAxis axis;
};

/// Where `axis` of the part lies in the job's mesh. None unless all its steps are equal there.
std::optional<SubAxis> axisInJob(const Mesh& job, const Mesh& part, SubAxis axis)
{
    const auto placeOf = [&](Position position) { return job.positionOf(part.rankAt(position)).value_or(-1); };
    const SubAxis placed{placeOf(axis.stride) - placeOf(0), axis.size};
    if (placed.stride < 1 || job.size() % (placed.stride * placed.size) != 0)
        return std::nullopt;
    for (Position position = 0; position < part.size(); ++position) {
        const Index coordinate = axis.coordinateAt(position);
        const Position first = placeOf(position - coordinate * axis.stride);
        if (first < 0 || placed.coordinateAt(first) != 0 || placeOf(position) != first + coordinate * placed.stride)
            return std::nullopt;
    }
    return placed;
}

/// Whether one mesh can have both axes.
bool fitTogether(SubAxis one, SubAxis other)
{
    return one.stride % (other.stride * other.size) == 0 || other.stride % (one.stride * one.size) == 0;
}

class Spreading {
public:
    Spreading(const Mesh& job, std::span<const Layout> seen)
        : m_job(job)
    {
        // The mesh with the most devices has the best names.
        std::vector<const Mesh*> meshes;
        std::ranges::transform(seen, std::back_inserter(meshes), [](const Layout& layout) { return &layout.mesh(); });
        std::ranges::stable_sort(meshes, std::greater(), &Mesh::size);
        for (const Mesh* mesh : meshes)
            std::ranges::copy(axesOf(*mesh), std::back_inserter(m_used));
        m_member = meshes.empty() ? 0 : job.positionOf(meshes.front()->rankAt(0)).value_or(0);
        for (const PlacedAxis& own : axesOf(job)) {
            if (isDataAxis(own.name))
                m_used.push_back(own);
        }
        leaveOutUnusedAxes();
    }

    Layout spread(const Layout& seen) const
    {
        if (isReordered(seen.mesh()))
            return {Mesh(seen.mesh().axes(), numbered(seen.mesh())), seen.dims(), seen.partialAxes(), seen.reduction()};
        std::vector<Cuts> dims = seen.dims();
        for (Cuts& cuts : dims) {
            for (Cut& cut : cuts)
                cut.axis = kept(require(seen.mesh(), cut.axis));
        }
        std::vector<SubAxis> partial = seen.partialAxes();
        for (SubAxis& axis : partial)
            axis = kept(require(seen.mesh(), axis));
        return {completed(axesOf(seen.mesh())), dims, partial, seen.reduction()};
    }

    const std::vector<Rank>& ranks() const { return m_ranks; }

private:
    /// A mesh of all ranks, which lists them in another order than the job's.
    bool isReordered(const Mesh& mesh) const
    {
        return mesh.size() == m_job.size() && mesh.ranks() == m_job.ranks()
               && std::ranges::any_of(std::views::iota(Position{0}, mesh.size()), [&](Position position) {
                      return mesh.rankAt(position) != m_job.rankAt(position);
                  });
    }

    SubAxis require(const Mesh& part, SubAxis axis) const
    {
        if (const std::optional<SubAxis> placed = axisInJob(m_job, part, axis))
            return *placed;
        throw InputError("mesh-invalid",
                         fmt::format("the ranks along the axis {:.60} of a tensor form no axis of the job's mesh",
                                     part.nameOf(axis)),
                         "Show the tensors of that mesh one by one.");
    }

    std::vector<PlacedAxis> axesOf(const Mesh& mesh) const
    {
        if (isReordered(mesh))
            return {{"all", {1, m_job.size()}}};
        std::vector<PlacedAxis> axes;
        for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
            if (mesh.axes()[axis].size > 1)
                axes.push_back({mesh.axes()[axis].name, require(mesh, mesh.subAxis(axis))});
        }
        return axes;
    }

    void leaveOutUnusedAxes()
    {
        // Two meshes can divide the same ranks differently, as those of the experts and of the other layers do.
        std::vector<PlacedAxis> used = m_used;
        std::ranges::sort(used, {}, &PlacedAxis::axis);
        std::vector<SubAxis> spans;
        for (const auto& [name, axis] : used) {
            if (spans.empty() || fitTogether(spans.back(), axis)) {
                spans.push_back(axis);
                continue;
            }
            const Index top = std::lcm(spans.back().stride * spans.back().size, axis.stride * axis.size);
            const Index stride = std::gcd(spans.back().stride, axis.stride);
            spans.back() = {stride, top / stride};
        }
        m_leftOut = otherAxes(spans, m_job.size());
        std::ranges::reverse(spans);
        for (const Position position : groupAlong(m_member, spans))
            m_order.push_back(m_job.rankAt(position));
        m_ranks = m_order;
        std::ranges::sort(m_ranks);
        for (Rank& rank : m_order)
            rank = numberOf(rank);
    }

    Rank numberOf(Rank rank) const { return std::ranges::lower_bound(m_ranks, rank) - m_ranks.begin(); }

    std::vector<Rank> numbered(const Mesh& mesh) const
    {
        std::vector<Rank> order(mesh.size());
        for (Position position = 0; position < mesh.size(); ++position)
            order[position] = numberOf(mesh.rankAt(position));
        return order;
    }

    /// The same axis among the ranks that are not left out.
    SubAxis kept(SubAxis axis) const
    {
        SubAxis result = axis;
        for (const SubAxis& gone : m_leftOut)
            result.stride /= gone.stride < axis.stride ? gone.size : 1;
        return result;
    }

    /// The mesh of all kept ranks that has these axes. The other axes take the names that other tensors have for them.
    Mesh completed(std::vector<PlacedAxis> axes) const
    {
        const auto hasName = [&](const std::string& name) {
            return std::ranges::count(axes, name, &PlacedAxis::name) > 0;
        };
        for (const PlacedAxis& other : m_used) {
            const auto fits = [&](const PlacedAxis& own) { return fitTogether(own.axis, other.axis); };
            if (!hasName(other.name) && std::ranges::all_of(axes, fits))
                axes.push_back(other);
        }
        std::vector<SubAxis> named;
        named.reserve(axes.size());
        for (PlacedAxis& each : axes)
            named.push_back(each.axis = kept(each.axis));
        for (const SubAxis& rest : otherAxes(named, std::ssize(m_order))) {
            std::string name = "replica";
            while (hasName(name))
                name += '_';
            axes.push_back({name, rest});
        }
        std::ranges::sort(axes, std::greater(), &PlacedAxis::axis);
        std::vector<MeshAxis> sizes;
        sizes.reserve(axes.size());
        for (const auto& [name, axis] : axes)
            sizes.push_back({name, axis.size});
        return Mesh(sizes, m_order);
    }

    const Mesh& m_job;
    /// The position of a rank that is kept.
    Position m_member = 0;
    std::vector<PlacedAxis> m_used;
    std::vector<SubAxis> m_leftOut;
    std::vector<Rank> m_ranks;
    /// The new number of the rank at each kept position.
    std::vector<Rank> m_order;
};

} // namespace

JobLayouts spreadOver(const Mesh& job, std::span<const Layout> seen)
{
    const Spreading spreading(job, seen);
    JobLayouts result{.ranks = spreading.ranks()};
    for (const Layout& layout : seen)
        result.layouts.push_back(spreading.spread(layout));
    return result;
}

} // namespace shardscope
