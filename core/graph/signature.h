#pragma once

#include "core/base/finding.h"
#include "core/graph/graph.h"

namespace shardscope {

/// One use of an operator, as a rule sees it. The getters throw InputError for a value of the wrong kind.
struct Call {
    const Attributes& attributes;
    std::vector<Shape> shapes;
    /// The device counts of the operator's stage, and of all stages.
    Index devices = 1;
    Index allDevices = 1;

    bool flag(std::string_view name) const;
    /// Without a fallback the attribute is required.
    Index integer(std::string_view name, std::optional<Index> fallback = {}) const;
    /// A single integer counts as a list of one.
    std::vector<Index> integers(std::string_view name, std::optional<std::vector<Index>> fallback = {}) const;
    std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
};

/// Counts a negative axis from the end. Throws InputError if there is no such dimension.
std::size_t dimensionAt(Index axis, std::size_t tensorRank);

InputError attributeError(std::string message);
InputError shapeError(std::string message);

/// Dimensions of an operator's tensors that must be cut alike, by one axis of the device matrix. In a MatMul, the
/// columns of the first input and the rows of the second are one factor.
struct Factor {
    enum class Role {
        Kept,
        Reduced, ///< cutting it leaves partial results
        Averaged, ///< the output keeps it, but a statistic over it is needed on the way
        Pinned, ///< cannot be cut
    };

    /// Also the name of its mesh axis.
    std::string name;
    Role role = Role::Kept;
    /// A pinned factor still has an axis, of size 1, unless this is off.
    bool hasAxis = true;
    /// Whether MindSpore's strategy search cuts it.
    bool searched = true;
};

struct Dim {
    Index size = 1;
    /// Indexes Signature::factors. Without one the dimension is whole.
    std::optional<std::size_t> factor;
    /// The dimension has size 1 and is broadcast, so it stays whole however the factor is cut.
    bool broadcast = false;
};

using Term = std::vector<Dim>;

Shape shapeOf(const Term& term);

/// A rule applied to the shapes and attributes of one call.
struct Signature {
    /// In the order of the device matrix.
    std::vector<Factor> factors;
    std::vector<Term> inputs;
    std::vector<Term> outputs;
    /// The strategy's first tuple gives the cuts of the output rather than of the first input.
    bool strategyOnOutput = false;
    /// What the default strategy cuts.
    std::optional<std::size_t> batchFactor;
    /// The type of the outputs, if it is not the type of input `typedLike`.
    std::optional<DType> dtype;
    std::size_t typedLike = 0;
    std::vector<std::string> warnings;

    /// The tensors that a strategy's tuples describe.
    std::vector<Term> described() const;
    std::size_t addFactor(std::string name, Factor::Role role = Factor::Role::Kept);
};

/// Says which dimensions share a factor, in the manner of einsum: "+mk, +kn -> *mn".
///
/// A letter is one dimension; a capital cannot be cut; a letter that no output has is reduced. `*` is a run of any
/// number of dimensions, `+` a trailing part of that run, and `~` the run with its marked dimensions collapsed.
/// A digit is a dimension of that size with no factor. Factors are ordered as they first appear.
struct Equation {
    std::string_view text;
    /// Letters, or `*`, whose dimensions may have size 1 against a larger one.
    std::string_view broadcast;
    /// Letters whose sizes may differ between tensors; `~` stands for the marked dimensions.
    std::string_view uneven;
    /// The last input's term serves any number of inputs.
    bool variadic = false;
    /// The dimensions of the run that an attribute singles out, given the run's length, and their role.
    std::vector<std::size_t> (*marked)(const Call&, std::size_t) = nullptr;
    Factor::Role markedRole = Factor::Role::Pinned;
};

/// Throws InputError where the shapes do not fit.
Signature bindEquation(const Equation& equation, const Call& call);

/// Throws InputError unless the call has from `least` to `most` inputs.
void requireInputs(const Call& call, std::size_t least, std::size_t most);

} // namespace shardscope
