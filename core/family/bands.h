#pragma once

#include "core/layout/region.h"
#include <string>
#include <vector>

namespace shardscope {

/// What the rows or columns of a weight stand for.
enum class Unit { Plain, Query, Key, Value, Head, Gate, Up, MlpUnit, Token, Expert };

/// "q" or "gate". It is empty where a unit needs no label beside its number.
std::string_view labelOf(Unit unit);
/// "head" or "expert". It is empty for the units of an MLP.
std::string_view nounOf(Unit unit);

/// Units of one kind, such as the 64 query heads of 128 rows each.
struct Band {
    Unit unit = Unit::Plain;
    Index count = 1;
    Index width = 1;
    /// How often each unit is there. Inference repeats KV heads if it has more devices than heads. `count` includes
    /// that.
    Index repeats = 1;

    bool operator==(const Band&) const = default;
};

/// One unit's place along a dimension.
struct Stripe {
    Unit unit = Unit::Plain;
    Index number = 0;
    Range range;
};

/// How one dimension of a weight is made of bands. The dimension consists of equal groups, and each group has its share
/// of every band in turn. With 2 groups, 4 query heads and 2 key heads lie as q0 q1 k0 q2 q3 k1.
struct Bands {
    /// Empty if nothing is known.
    std::vector<Band> bands;
    /// It divides the count of every band.
    Index groups = 1;

    Index length() const;
    /// Whether there is a band that is not plain.
    bool hasUnits() const;
    /// The unit that has this row or column.
    Stripe stripeAt(Index place) const;
    /// Where the band's rows are, in the band's own order.
    Ranges placesOf(std::size_t band) const;
    /// "query heads 40-47 and KV head 5". Empty if no band has units.
    std::string text(Range held) const;

    bool operator==(const Bands&) const = default;
};

} // namespace shardscope
