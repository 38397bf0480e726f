#include "core/layout/layout.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

void validateBandSizes(const Cuts& cuts, const Cut& cut, std::size_t dim)
{
    const Total total = std::accumulate(cut.sizes.begin(), cut.sizes.end(), Total{0});
    if (&cut != &cuts.front() || cut.bands < 2 || cut.bands != std::ssize(cut.sizes) || std::ranges::min(cut.sizes) < 1
        || total > std::numeric_limits<Index>::max())
        throw InputError("manual-split-invalid",
                         fmt::format("the bands {} cannot split dimension {}", listText(cut.sizes), dim),
                         "Give two or more positive lengths, in the first cut of the dimension.");
    for (const Index size : cut.sizes) {
        if (size % cut.axis.size != 0)
            throw InputError(
                "size-indivisible",
                fmt::format("a band of length {} does not divide evenly over {} (bands {} of dimension {})", size,
                            countText(cut.axis.size, "device"), listText(cut.sizes), dim),
                "Split the dimension over fewer devices.");
    }
}

void validateListedSizes(const Cuts& cuts, std::size_t dim)
{
    for (const Cut& cut : cuts) {
        if (cut.rule == Cut::Rule::Banded)
            validateBandSizes(cuts, cut, dim);
        if (cut.rule != Cut::Rule::Listed)
            continue;
        const Total total = std::accumulate(cut.sizes.begin(), cut.sizes.end(), Total{0});
        if (&cut != &cuts.front() || cut.bands != 1 || std::ssize(cut.sizes) != cut.axis.size
            || std::ranges::min(cut.sizes) < 0 || total < 1 || total > std::numeric_limits<Index>::max())
            throw InputError("manual-split-invalid",
                             fmt::format("the sizes {} cannot split dimension {}. Give {}, none of them negative, that "
                                         "add up to between 1 and 2^63 - 1",
                                         listText(cut.sizes), dim, countText(cut.axis.size, "size")));
    }
}

} // namespace

Layout::Layout(Mesh mesh, std::vector<Cuts> dims, std::vector<SubAxis> partialAxes, std::string reduction)
    : m_mesh(std::move(mesh))
    , m_dims(std::move(dims))
    , m_partialAxes(std::move(partialAxes))
    , m_reduction(std::move(reduction))
{
    for (Cuts& cuts : m_dims)
        std::erase_if(cuts, [](const Cut& cut) { return cut.axis.size == 1; });
    std::erase_if(m_partialAxes, [](SubAxis axis) { return axis.size == 1; });
    std::ranges::sort(m_partialAxes, std::greater());
    validate();
}

void Layout::validate() const
{
    if (tensorRank() > limits::tensorRank)
        throw InputError("limit-exceeded", fmt::format("the tensor has {} dimensions; the limit is {}", tensorRank(),
                                                       limits::tensorRank));
    std::vector<SubAxis> axes = splitAxes();
    axes.insert(axes.end(), m_partialAxes.begin(), m_partialAxes.end());
    std::ranges::sort(axes);
    SubAxis below;
    for (const SubAxis& axis : axes) {
        if (axis.size < 1 || axis.stride < 1 || m_mesh.size() % checkedProduct(axis.stride, axis.size) != 0)
            throw InputError("map-out-of-range",
                             fmt::format("a mesh of {} has no axis of size {} and stride {}",
                                         countText(m_mesh.size(), "device"), axis.size, axis.stride));
        if (axis.stride % (below.stride * below.size) != 0)
            throw InputError("map-axis-repeated",
                             axis == below
                                 ? fmt::format("axis {} is used twice", m_mesh.nameOf(axis))
                                 : fmt::format("axes {} and {} overlap", m_mesh.nameOf(below), m_mesh.nameOf(axis)),
                             "Give each mesh axis to one dimension at most.");
        below = axis;
    }
    for (std::size_t dim = 0; dim < m_dims.size(); ++dim) {
        validateListedSizes(m_dims[dim], dim);
        for (const Cut& cut : m_dims[dim]) {
            if (cut.bands < 1 || cut.bands > limits::rangesPerRank)
                throw InputError("limit-exceeded", fmt::format("dimension {} has {} bands, but must have 1 to {}", dim,
                                                               cut.bands, numberText(limits::rangesPerRank)));
        }
    }
}

Layout Layout::startingAt(Rank first) const
{
    Layout shifted = *this;
    shifted.m_mesh = m_mesh.startingAt(first);
    return shifted;
}

Layout Layout::writtenAs(MindSporeLayout written) const
{
    Layout spelled = *this;
    spelled.m_written = std::make_shared<const MindSporeLayout>(std::move(written));
    return spelled;
}

std::vector<SubAxis> Layout::splitAxes() const
{
    std::vector<SubAxis> axes;
    for (const Cuts& cuts : m_dims) {
        for (const Cut& cut : cuts)
            axes.push_back(cut.axis);
    }
    return axes;
}

std::vector<SubAxis> Layout::replicaAxes() const
{
    std::vector<SubAxis> used = splitAxes();
    used.insert(used.end(), m_partialAxes.begin(), m_partialAxes.end());
    return otherAxes(std::move(used), m_mesh.size());
}

Index Layout::replicas() const
{
    return m_mesh.size() / sliceCount() / groupSize(m_partialAxes);
}

std::vector<Rank> Layout::replicaGroup(Position position) const
{
    return m_mesh.ranksAt(groupAlong(position, replicaAxes()));
}

Index Layout::parts(std::size_t dim) const
{
    Index parts = 1;
    for (const Cut& cut : m_dims[dim])
        parts *= cut.axis.size;
    return parts;
}

Shape Layout::sliceGrid() const
{
    Shape strategy(m_dims.size());
    for (std::size_t dim = 0; dim < m_dims.size(); ++dim)
        strategy[dim] = parts(dim);
    return strategy;
}

Index Layout::optimizerShards() const
{
    Index shards = 1;
    for (const Cuts& cuts : m_dims) {
        for (const Cut& cut : cuts)
            shards *= cut.byOptimizer ? cut.axis.size : 1;
    }
    return shards;
}

Layout Layout::tiles() const
{
    std::vector<Cuts> dims = m_dims;
    for (Cuts& cuts : dims)
        std::erase_if(cuts, [](const Cut& cut) { return cut.byOptimizer; });
    return {m_mesh, std::move(dims), m_partialAxes, m_reduction};
}

Index Layout::sliceCount() const
{
    Index slices = 1;
    for (std::size_t dim = 0; dim < m_dims.size(); ++dim)
        slices *= parts(dim);
    return slices;
}

Layout Layout::toggled(SubAxis axis, std::size_t dim) const
{
    const auto overlaps = [&](SubAxis other) { return other.overlaps(axis); };
    std::vector<Cuts> dims = m_dims;
    for (Cuts& cuts : dims)
        std::erase_if(cuts, [&](const Cut& cut) { return overlaps(cut.axis); });
    if (dims.at(dim).size() == m_dims[dim].size())
        dims[dim].push_back({.axis = axis});
    std::vector<SubAxis> partial = m_partialAxes;
    std::erase_if(partial, overlaps);
    return {m_mesh, std::move(dims), std::move(partial), m_reduction};
}

Index Layout::pieceAt(std::size_t dim, Position position) const
{
    Index piece = 0;
    for (const Cut& cut : m_dims[dim])
        piece = piece * cut.axis.size + cut.axis.coordinateAt(position);
    return piece;
}

Index Layout::sliceAt(Position position) const
{
    Index slice = 0;
    for (const Cuts& cuts : m_dims) {
        for (const Cut& cut : cuts)
            slice = slice * cut.axis.size + cut.axis.coordinateAt(position);
    }
    return slice;
}

Position Layout::firstHolder(Index slice) const
{
    Position position = 0;
    for (auto cuts = m_dims.rbegin(); cuts != m_dims.rend(); ++cuts) {
        for (auto cut = cuts->rbegin(); cut != cuts->rend(); ++cut) {
            position += slice % cut->axis.size * cut->axis.stride;
            slice /= cut->axis.size;
        }
    }
    return position;
}

std::optional<Index> Layout::listedLength(std::size_t dim) const
{
    const Cuts& cuts = m_dims[dim];
    if (cuts.empty() || cuts[0].sizes.empty())
        return std::nullopt;
    return std::accumulate(cuts[0].sizes.begin(), cuts[0].sizes.end(), Index{0});
}

Index Layout::grain(std::size_t dim) const
{
    if (const auto length = listedLength(dim))
        return *length;
    Index grain = 1;
    Index parts = 1;
    for (const Cut& cut : m_dims[dim]) {
        parts *= cut.axis.size;
        grain = checkedProduct(grain / std::gcd(grain, parts * cut.bands), parts * cut.bands);
    }
    return grain;
}

Shape Layout::smallestShape() const
{
    Shape shape(m_dims.size());
    for (std::size_t dim = 0; dim < m_dims.size(); ++dim)
        shape[dim] = grain(dim);
    return shape;
}

Ranges Layout::rangesAt(std::size_t dim, Index length, Position position) const
{
    Ranges ranges{{0, length}};
    for (const Cut& cut : m_dims[dim])
        ranges = cut.keep(ranges, cut.axis.coordinateAt(position));
    return ranges;
}

std::optional<Block> Layout::blockAt(std::size_t dim, std::optional<Index> length, Position position) const
{
    const Cuts& cuts = m_dims[dim];
    if (listedLength(dim) && std::ranges::count(cuts[0].sizes, cuts[0].sizes[0]) != cuts[0].axis.size)
        return std::nullopt;
    const Index whole = length.value_or(grain(dim));
    if (whole % grain(dim) != 0)
        return std::nullopt;
    const Ranges ranges = rangesAt(dim, whole, position);
    if (ranges.size() != 1 || ranges[0].begin % ranges[0].length() != 0)
        return std::nullopt;
    return Block{.index = ranges[0].begin / ranges[0].length(), .count = parts(dim)};
}

bool Layout::operator==(const Layout& other) const
{
    const bool sameSpelling =
        m_written && other.m_written ? *m_written == *other.m_written : m_written == other.m_written;
    return m_mesh == other.m_mesh && m_dims == other.m_dims && m_partialAxes == other.m_partialAxes
           && m_reduction == other.m_reduction && sameSpelling;
}

} // namespace shardscope
