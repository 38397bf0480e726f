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

/// The values of the terms of a small tensor that is a partial sum.
struct TermValues {
    /// For each term, its elements in row-major order. If it is empty, values from 1 to 9 are made up.
    std::vector<std::vector<Index>> listed;

    bool fit(const Layout& layout, Index elements) const;
    /// The sum of these terms of one element.
    Index sum(Index element, const Terms& terms) const;
    /// No sum has more digits than this number.
    Index largestSum(const Terms& terms) const;
    bool operator==(const TermValues&) const = default;
};

} // namespace shardscope
