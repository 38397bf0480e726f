#pragma once

#include "core/graph/signature.h"

namespace shardscope {

/// How MindSpore shards a family of operators: one row of the table in rules.cpp.
struct Rule {
    /// Where the layouts come from.
    enum class Kind {
        Factors,
        Product, ///< as Factors, plus MatMul's special case and its ReduceScatter
        Lookup, ///< as Factors, plus Gather's ways to cut its axis
        Passing, ///< as Factors with a strategy; without one it keeps its input's layout
        Reshape, ///< its neighbours'
    };
    /// Which input dimensions of size 1 map to -1 even though their axis has size 1 too.
    enum class Ones { None, AfterFirstInput, All };
    /// Which inputs have their gradient all-reduced if they are parameters.
    enum class Mirrors { All, FirstInput, None };
    /// The formula of MindSpore's cost model, where it is known.
    enum class Scoring { Unknown, Unary, Binary, Product, PReLU };

    /// Separated by spaces, like `arguments`.
    std::string_view names;
    /// Without a text, `adjust` builds the whole signature.
    Equation equation;
    /// What an equation cannot say, because it depends on the attributes' values.
    void (*adjust)(Signature&, const Call&) = nullptr;
    /// The primitive's positional arguments, as a compiler dump has them. They name the attributes; `_` is a tensor
    /// or has no bearing on sharding.
    std::string_view arguments;
    Kind kind = Kind::Factors;
    std::string_view reduction = "sum";
    Ones ones = Ones::None;
    Mirrors mirrors = Mirrors::All;
    Scoring scoring = Scoring::Unknown;
    /// How many outputs it has, unless an attribute says, and which of them the operator's name stands for.
    std::size_t outputs = 1;
    std::size_t namedOutput = 0;

    /// Throws InputError for unusable attributes and for shapes that do not fit.
    Signature bind(const Call& call) const;
    std::vector<std::string_view> argumentNames() const;
    bool knowsAttribute(std::string_view name) const;
    /// Never throws: an unusable attribute is for bind() to report.
    std::size_t outputCount(const Attributes& attributes) const;
};

/// Null if there is none. A name ending in Ext has its base's rule.
const Rule* findRule(std::string_view type);

/// Sorted.
std::vector<std::string_view> operatorTypes();

} // namespace shardscope
