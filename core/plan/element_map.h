#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// A formula for the element that each rank keeps at each place of its array. The element's row-major number is a
/// weighted sum of the digits of the rank and of the place. Joining and splitting only move digits between the two. So
/// steps can be replayed at any size, even on data that is not where the planner thinks it is.
class ElementMap {
public:
    /// There is none for uneven shardings. Ranks here are positions in the mesh.
    static std::optional<ElementMap> of(const Sharding& sharding);

    /// Replays a slice or a collective on arrays of the local shape that `before` has. False if that cannot be done.
    bool apply(const Step& step, const Sharding& before);
    /// The ranks along the axis join their arrays on one dimension. `outer` is the product of the local dimensions
    /// before it.
    bool join(SubAxis axis, Index outer);
    bool split(SubAxis axis, Index outer);

    /// The lowest of the first `ranks` ranks whose array differs in the two.
    std::optional<Rank> firstDifference(const ElementMap& other, Index ranks) const;
    /// The same owners as a sharding whose blocks have this shape. Each rank's elements must be in ascending order.
    Sharding withLocalShape(const Shape& local, const Mesh& mesh) const;

private:
    /// A digit of a rank or of a place, and how much one step in that digit adds to the element's number. For a digit
    /// of a place, `axis.stride` is 0.
    struct Term {
        SubAxis axis;
        Index weight = 0;

        bool operator==(const Term&) const = default;
    };
    using Terms = std::vector<Term>;

    static Terms merged(const Terms& terms);
    static std::optional<Terms> take(Terms& terms, SubAxis axis);
    std::optional<std::size_t> cutPlaces(Index outer);
    bool holdsAddendsAlong(SubAxis axis) const;
    bool reduce(SubAxis axis);

    /// Major first.
    Terms m_places;
    Terms m_ranks;
    /// The axes of partial sums. Their weights are their strides.
    Terms m_addends;
};

} // namespace shardscope
