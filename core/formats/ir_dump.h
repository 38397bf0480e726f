#pragma once

#include "core/base/dtype.h"
#include "core/base/files.h"
#include "core/base/progress.h"

#include <memory>
#include <optional>

namespace shardscope {

namespace limits {
inline constexpr Index irDumpBytes = Index{2} << 30;
} // namespace limits

// The text that MindSpore's compiler dumps after a pass. All string views point into IrDump::text. Attributes and types
// are parsed only on request, because most are never needed.

/// The entries of "(a, (b, c))", "[a, b]" or "{a: 1, b: 2}". Anything else has none.
std::vector<std::string_view> irItems(std::string_view list);
/// The value of `key` in "{key: value, …}", without quotes; empty if it has none.
std::string_view irMember(std::string_view dictionary, std::string_view key);
/// "3" or "I64(3)"
std::optional<Index> irInteger(std::string_view value);
/// "(2, 4)" or "(I64(2))"
std::optional<std::vector<Index>> irIntegers(std::string_view list);

struct IrType {
    bool isTensor = false;
    bool isTuple = false;
    std::optional<DType> dtype;
    /// Nothing where it is dynamic or empty.
    std::optional<Shape> shape;
    std::vector<IrType> items;
};

/// "<Tensor[Float32], (32, 64)>"
IrType parseIrType(std::string_view text);

struct IrNode {
    Index line = 0;
    /// "%3"; empty for the Return.
    std::string_view number;
    std::string_view label;
    /// "MatMul" without its prefix, "call @NAME", or "%5" with what is known of that function.
    std::string_view callee;
    std::vector<std::string_view> arguments;
    std::string_view instance;
    /// The attribute dictionaries of the primitive, of the node, and of the partitioner.
    std::vector<std::string_view> dictionaries;
    /// "(<…>, <…>)" and "<…>"
    std::string_view argumentTypes;
    std::string_view resultType;
    /// "Default/network-WithLoss/up-Linear"
    std::string_view scope;
    /// The innermost frame outside MindSpore's own package, if there is one, as it follows "# In file".
    std::string_view frame;
    /// Set if the node cannot be read. Its arguments are then a guess.
    std::string problem;

    /// The value from the first dictionary that has the key. Empty if none has it.
    std::string_view attribute(std::string_view key) const;
    std::vector<IrType> parseArgumentTypes() const;
    /// "models.py:40: return self.matmul(x, w)"
    std::string sourceText() const;
};

struct IrSubgraph {
    std::string_view name;
    /// "%para17_x"
    std::vector<std::string_view> arguments;
    /// The last is the Return.
    std::vector<IrNode> nodes;
};

struct IrParameter {
    /// "%para3_up.weight"
    std::string_view id;
    std::string_view type;
    /// A weight or the optimizer's state, rather than data.
    bool hasDefault = false;
};

/// "up.weight" for "%para3_up.weight"
std::string_view irParameterName(std::string_view id);

struct IrDump {
    Path path;
    std::shared_ptr<const std::string> text;
    std::string_view entry;
    std::vector<IrParameter> parameters;
    std::vector<IrSubgraph> subgraphs;
    /// Scopes end in the node's own name, as in the last dumps of a compile.
    bool hasFullNames = false;

    /// Null if there is none. `name` may begin with @.
    const IrSubgraph* find(std::string_view name) const;
    /// An InputError about a line of this file.
    InputError error(Index line, std::string_view message) const;
};

/// Throws InputError, with the line, for a file that is cut short or is no dump.
IrDump readIrDump(const Path& path, const Progress& progress = {});

} // namespace shardscope
