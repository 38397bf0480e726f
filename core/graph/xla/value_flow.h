#pragma once

#include "core/graph/xla/hlo_module.h"

namespace shardscope::xla {

// These follow values through a module. Each search is bounded, and gives the cautious answer when it gives up.

/// An instruction's result, or an element of it if it is a tuple.
struct Value {
    const Instruction* at = nullptr;
    /// The innermost index comes first.
    std::vector<Index> path;

    auto operator<=>(const Value&) const = default;
};

/// The same value where it was made: before all copies, tuples and calls, and before loops that leave it unchanged.
Value originOf(Value value);

/// How often a loop's body runs. None if that depends on the data.
std::optional<Index> tripCountOf(const Instruction& loop);

/// The innermost loop whose body runs the instruction. Null if there is none.
const Instruction* loopAround(const Instruction& instruction);
/// Whether the value is the same in each iteration of the loop around it.
bool isSameInEveryIteration(const Instruction& instruction);

/// For each dimension of a value, the dimension of an earlier value that it is. A dimension of length 1 may have -1.
using DimOrigins = std::optional<std::vector<Index>>;

/// What becomes of a value. Copies, converts, reshapes and transposes are no uses.
struct Uses {
    struct Use {
        const Instruction* by = nullptr;
        std::size_t operand = 0;
        DimOrigins dims;
    };

    /// Dynamic slices whose start is computed from the device's number.
    std::vector<Use> slices;
    std::vector<Use> gathers;
    bool hasOthers = false;

    /// The share that a device keeps, if every use is such a slice and they keep less than all.
    std::optional<double> kept() const;
};

/// The uses of one array among a collective's results.
Uses usesOf(const Instruction& collective, std::size_t part);

/// The arrays that a collective gives. The type of a start also has its operands.
std::vector<ArrayType> resultsOf(const Instruction& collective);

/// An argument of the program that reaches a collective with its values unchanged.
struct ArgumentUse {
    const Instruction* parameter = nullptr;
    /// One index of its first dimension is taken, as a loop over layers does.
    bool oneLayer = false;
};

std::optional<ArgumentUse> argumentBehind(const Instruction& operand);

} // namespace shardscope::xla
