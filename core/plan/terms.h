#pragma once

#include "core/layout/layout.h"

#include <bitset>

namespace shardscope {

/// Which terms of a sum a value holds. A term's number is its first holder's coordinate along the partial axes.
struct Terms {
    /// A sum of more terms is only counted.
    static constexpr Index mostListed = 16;

    Index count = 1;
    /// How many terms the whole sum has. A value that never was partial has one.
    Index of = 1;
    /// The lowest number.
    Index first = 0;
    std::bitset<mostListed> listed = 1;

    bool isPartial() const { return count < of; }
    bool areListed() const { return of <= mostListed; }
    Terms& operator+=(const Terms& other);
    bool operator==(const Terms&) const = default;
};

/// The terms that a position holds in `state`, which a plan has reached from `source`.
Terms termsAt(const Layout& source, const Layout& state, Position position);

/// "2 of 4 terms" or "all 4 terms". Empty for a value that never was partial.
std::string termsText(const Terms& terms);

/// The sum of the listed terms of a made-up tensor, whose terms are from 1 to 9. `element` counts row-major.
Index exampleSum(Index element, const Terms& terms);

} // namespace shardscope
