#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Which element every rank keeps at every place of its array, as a formula: the element's row-major number is a
/// weighted sum of digits of the rank and digits of the place. Joining and splitting only move digits between the two,
/// so steps can be replayed at any size, and also on data that is not where the planner believed it to be.
class DigitHolding {
public:
    /// There is none for uneven shardings. Ranks here are positions in the mesh.
    static std::optional<DigitHolding> of(const Sharding& sharding);

    /// Replays a slice or a collective on arrays of the local shape that `before` has. False if that cannot be done.
    bool apply(const Step& step, const Sharding& before);
    /// The ranks along the axis join their arrays. `outer` is the product of the local dimensions before the joint.
    bool join(SubAxis axis, Index outer);
    bool split(SubAxis axis, Index outer);

    /// The lowest of the first `ranks` ranks whose array differs in the two.
    std::optional<Rank> firstDifference(const DigitHolding& other, Index ranks) const;
    /// The owners, on a view of the tensor whose blocks have this shape. Every array must be in ascending order.
    Sharding withLocalShape(const Shape& local, const Mesh& mesh) const;

private:
    /// A digit of a rank, or of a place in the array (there `axis.stride` is 0), and what one step in it adds.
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
    /// The axes with pending sums, weighted by their strides.
    Terms m_addends;
};

} // namespace shardscope
