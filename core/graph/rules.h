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
    /// If the equation has no text, `adjust` builds the whole signature.
    Equation equation;
    /// Adds what depends on the values of attributes, which an equation cannot express.
    void (*adjust)(Signature&, const Call&) = nullptr;
    /// The names of the primitive's positional arguments in a compiler dump. They become attributes. `_` marks a
    /// tensor, or an argument that does not affect sharding.
    std::string_view arguments;
    Kind kind = Kind::Factors;
    std::string_view reduction = "sum";
    Ones ones = Ones::None;
    Mirrors mirrors = Mirrors::All;
    Scoring scoring = Scoring::Unknown;
    /// The number of outputs, unless an attribute gives it. The operator's name stands for output `namedOutput`.
    std::size_t outputs = 1;
    std::size_t namedOutput = 0;

    /// Throws InputError for unusable attributes and for shapes that do not fit.
    Signature bind(const Call& call) const;
    std::vector<std::string_view> argumentNames() const;
    /// Whether the rule reads the attribute, or its value is known to change no shape, type or layout.
    bool knowsAttribute(std::string_view name, const Attribute& value) const;
    /// Never throws: an unusable attribute is for bind() to report.
    std::size_t outputCount(const Attributes& attributes) const;
};

/// Null if there is no rule. A name that ends in Ext, such as AddExt, has the rule of the name without it.
const Rule* findRule(std::string_view type);

/// Sorted.
std::vector<std::string_view> operatorTypes();

} // namespace shardscope
