#include "core/layout/partition.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

constexpr Index mostStretches = 4 * limits::devices;

void collect(std::span<const Cut> cuts, const Ranges& held, Index piece, std::vector<Partition::Stretch>& stretches)
{
    if (cuts.empty()) {
        for (const Range& range : held)
            stretches.push_back({range, piece});
        return;
    }
    const Cut& cut = cuts.front();
    if (std::ssize(stretches) + std::min(cut.bands * cut.axis.size, lengthOf(held)) > mostStretches)
        throw InputError("limit-exceeded",
                         fmt::format("a dimension is cut into more separate ranges than the limit of {}",
                                     numberText(mostStretches)));
    for (Index coordinate = 0; coordinate < cut.axis.size; ++coordinate) {
        const Ranges kept = cut.keep(held, coordinate);
        if (kept.empty() && cut.rule != Cut::Rule::Listed)
            break;
        collect(cuts.subspan(1), kept, piece * cut.axis.size + coordinate, stretches);
    }
}

} // namespace

Partition::Partition(const Sharding& sharding)
    : m_stretches(sharding.shape().size())
{
    const Layout& layout = sharding.layout();
    Index stride = layout.sliceCount();
    for (std::size_t dim = 0; dim < m_stretches.size(); ++dim) {
        collect(layout.dims()[dim], {{0, sharding.shape()[dim]}}, 0, m_stretches[dim]);
        if (!std::ranges::is_sorted(m_stretches[dim], {}, &Stretch::range))
            std::ranges::sort(m_stretches[dim], {}, &Stretch::range);
        stride /= layout.parts(dim);
        m_sliceStrides.push_back(stride);
    }
}

std::span<const Partition::Stretch> Partition::stretches(std::size_t dim, Range range) const
{
    const auto& all = m_stretches[dim];
    const auto first =
        std::ranges::partition_point(all, [&](const Stretch& stretch) { return stretch.range.end <= range.begin; });
    return {first, std::partition_point(first, all.end(),
                                        [&](const Stretch& stretch) { return stretch.range.begin < range.end; })};
}

Index Partition::sliceOf(std::span<const Index> element) const
{
    Index slice = 0;
    for (std::size_t dim = 0; dim < element.size(); ++dim)
        slice += stretches(dim, {element[dim], element[dim] + 1}).front().piece * m_sliceStrides[dim];
    return slice;
}

void Partition::forEachOverlap(const Region& region, const std::function<void(Index, const Region&)>& visit) const
{
    std::vector<std::map<Index, Ranges>> overlaps(region.size());
    for (std::size_t dim = 0; dim < region.size(); ++dim) {
        for (const Range& range : region[dim]) {
            for (const auto& [stretch, piece] : stretches(dim, range))
                append(overlaps[dim][piece], {std::max(range.begin, stretch.begin), std::min(range.end, stretch.end)});
        }
    }
    Region overlap(region.size());
    const auto combine = [&](const auto& self, std::size_t dim, Index slice) -> void {
        if (dim == region.size())
            return visit(slice, overlap);
        for (const auto& [piece, ranges] : overlaps[dim]) {
            overlap[dim] = ranges;
            self(self, dim + 1, slice + piece * m_sliceStrides[dim]);
        }
    };
    combine(combine, 0, 0);
}

} // namespace shardscope
