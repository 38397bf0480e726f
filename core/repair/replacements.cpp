#include "core/repair/replacements.h"

#include "core/layout/digits.h"

#include <algorithm>
#include <bit>

namespace shardscope {
namespace {

constexpr Statements ofMesh = 1;
constexpr Statements ofOptimizer = 2;
constexpr Statements ofManualSplit = 4;
constexpr Statements ofFirstDim = 8;
constexpr Index mostTried = 20'000;

/// The stride and the size of each axis that cuts. An axis that does not exist has the size 0.
std::vector<std::pair<Total, Index>> cutsOf(const MindSporeLayout& written, std::size_t dim)
{
    std::vector<std::pair<Total, Index>> cuts;
    const Shape sizes(written.devMatrix.rbegin(), written.devMatrix.rend());
    for (const Index axis : written.tensorMap[dim]) {
        if (axis < -1 || axis >= std::ssize(sizes)) {
            cuts.emplace_back(0, 0);
        } else if (axis >= 0 && sizes[axis] != 1) {
            Total stride = 1;
            for (const Index size : std::span(sizes).first(axis))
                stride = std::clamp<Total>(stride * size, 0, limits::devices);
            cuts.emplace_back(stride, sizes[axis]);
        }
    }
    return cuts;
}

Statements changedBy(const MindSporeLayout& written, const Layout& layout, const MindSporeLayout* own)
{
    if (!own)
        return ~Statements{0};
    Statements changed = written.devMatrix == own->devMatrix ? 0 : ofMesh;
    const Index replicas = layout.tiles().replicas();
    const bool wasSharded = own->optShardSize != 0 && own->optShardStep != 0;
    const Index shards = own->optShardSize == -1 ? replicas : std::min(own->optShardSize, replicas);
    // The compiler records optimizer sharding only where there are replicas.
    if (wasSharded ? shards == 1 || shards != layout.optimizerShards() : layout.optimizerShards() > 1)
        changed |= ofOptimizer;
    if (written.splitRows != own->splitRows || written.field != own->field)
        changed |= ofManualSplit;
    for (std::size_t dim = 0; dim < written.tensorMap.size(); ++dim) {
        // On another device matrix, an entry is kept if it has the same numbers or the same cuts.
        const bool kept =
            own->tensorMap.size() == written.tensorMap.size()
            && (written.tensorMap[dim] == own->tensorMap[dim] || cutsOf(written, dim) == cutsOf(*own, dim));
        if (!kept)
            changed |= ofFirstDim << dim;
    }
    return changed;
}

class ReplacementSearch {
public:
    explicit ReplacementSearch(const Constraints& constraints)
        : m_constraints(constraints)
        , m_own(constraints.own)
    {
    }

    void tryMesh(const Shape& devMatrix)
    {
        MindSporeLayout written{.devMatrix = devMatrix};
        extend(written, {});
    }

    Replacements finish()
    {
        Replacements distinct{.complete = m_tried <= mostTried};
        for (const Replacement& replacement : m_found)
            distinct.changes.insert(replacement.changed);
        std::ranges::stable_sort(m_found, {}, [](const Replacement& each) { return std::popcount(each.changed); });
        std::ranges::stable_partition(m_found, [&](const Replacement& each) { return !distinct.changesTooMuch(each); });
        for (Replacement& replacement : m_found) {
            constexpr std::size_t mostKept = 200;
            if (distinct.all.size() == mostKept) {
                distinct.complete = distinct.complete && distinct.changesTooMuch(replacement);
                break;
            }
            const auto isAlike = [&](const Replacement& other) { return sameOwners(other.layout, replacement.layout); };
            if (std::ranges::none_of(distinct.all, isAlike))
                distinct.all.push_back(std::move(replacement));
        }
        return distinct;
    }

private:
    /// The entry's own axes come first, so that its spelling is kept.
    std::vector<Shape> choicesFor(const Shape& devMatrix, std::size_t dim) const
    {
        const Index count = std::ssize(devMatrix);
        std::vector<Shape> choices;
        const auto exists = [&](Index axis) { return axis >= -1 && axis < count; };
        if (m_own && dim < m_own->tensorMap.size() && !m_own->tensorMap[dim].empty()
            && std::ranges::all_of(m_own->tensorMap[dim], exists))
            choices.push_back(m_own->tensorMap[dim]);
        Shape axes;
        for (Index axis = 0; axis < count; ++axis) {
            if (devMatrix[count - 1 - axis] > 1)
                axes.push_back(axis);
        }
        for (const Index axis : axes)
            choices.push_back({axis});
        choices.push_back({-1});
        // Files do not show the order of two axes on one dimension. Both orders must be listed, so that none is picked.
        if (!m_constraints.stored.tiles.empty()) {
            for (const Index major : axes) {
                for (const Index minor : axes)
                    choices.push_back({major, minor});
            }
        }
        return choices;
    }

    void extend(MindSporeLayout& written, const std::set<Index>& used)
    {
        if (std::ssize(written.tensorMap) == m_constraints.tensorRank)
            return tryMap(written);
        for (const Shape& axes : choicesFor(written.devMatrix, written.tensorMap.size())) {
            std::set<Index> taken = used;
            const auto isFree = [&](Index axis) { return axis == -1 || taken.insert(axis).second; };
            if (m_tried > mostTried || !std::ranges::all_of(axes, isFree))
                continue;
            written.tensorMap.push_back(axes);
            extend(written, taken);
            written.tensorMap.pop_back();
        }
    }

    void tryMap(MindSporeLayout written)
    {
        written.nested = (m_own && m_own->nested)
                         || std::ranges::any_of(written.tensorMap, [](const Shape& axes) { return axes.size() > 1; });
        Shape sizes{m_own && m_own->optShardStep != 0 ? m_own->optShardSize : 0, 0, -1};
        const Index replicas = resolve(written).replicas();
        for (Index size = 2; size < replicas; ++size) {
            if (replicas % size == 0)
                sizes.push_back(size);
        }
        for (const Index size : sizes) {
            MindSporeLayout sharded = written.withOptimizerShards(size);
            tryEntry(sharded);
            if (m_own && (m_own->field != 0 || !m_own->splitRows.empty())) {
                sharded.field = m_own->field;
                sharded.splitRows = m_own->splitRows;
                tryEntry(sharded);
            }
        }
    }

    void tryEntry(const MindSporeLayout& written)
    {
        ++m_tried;
        if (std::optional<Replacement> replacement = m_constraints.admit(written))
            m_found.push_back(std::move(*replacement));
    }

    const Constraints& m_constraints;
    const MindSporeLayout* m_own;
    std::vector<Replacement> m_found;
    Index m_tried = 0;
};

} // namespace

std::optional<Replacement> Constraints::admit(const MindSporeLayout& written) const
{
    try {
        Layout layout = resolve(written);
        if (layout.mesh().size() != devices || layout.tensorRank() != tensorRank)
            return std::nullopt;
        const std::optional<Shape> whole = shape || stored.tiles.empty() ? shape : stored.shapeUnder(layout);
        if (whole) {
            const Sharding fits(layout, *whole);
            if (!stored.fit(layout, *whole))
                return std::nullopt;
        }
        const Statements changed = changedBy(written, layout, own);
        return Replacement{written, std::move(layout), changed};
    } catch (const InputError&) {
        return std::nullopt;
    }
}

Replacements findReplacements(const Constraints& constraints, const std::vector<Shape>& meshes)
{
    ReplacementSearch search(constraints);
    if (constraints.tensorRank <= limits::tensorRank) {
        for (const Shape& devMatrix : meshes)
            search.tryMesh(devMatrix);
    }
    return search.finish();
}

bool Replacements::changesTooMuch(const Replacement& replacement) const
{
    return std::ranges::any_of(
        changes, [&](Statements other) { return other != replacement.changed && (other & ~replacement.changed) == 0; });
}

} // namespace shardscope
