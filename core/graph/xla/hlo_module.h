#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"
#include "core/base/sizes.h"

#include <deque>
#include <map>
#include <optional>

namespace shardscope::xla {

/// The type of one array, such as bf16[8,1024]{1,0}.
struct ArrayType {
    std::string_view dtype;
    Shape shape;
    /// The dimensions in the order of memory, the fastest first.
    std::vector<Index> minorToMajor;
    Index bytes = 0;

    /// "bf16[8, 1024]"
    std::string text() const;
};

/// The arrays of a type. A tuple's are listed in order. Throws InputError.
std::vector<ArrayType> arraysOf(std::string_view type);
/// The only array of a type that is no tuple.
std::optional<ArrayType> arrayOf(std::string_view type);

/// Splits at each `separator` that is outside all brackets and quotes. The parts are trimmed.
std::vector<std::string_view> splitOutsideBrackets(std::string_view text, char separator);
/// The text without its first and last character, which are brackets.
std::string_view insideBrackets(std::string_view text);

struct Computation;

struct Instruction {
    std::string_view name;
    std::string_view type;
    std::string_view opcode;
    /// What stands in the round brackets after the opcode, and what follows them.
    std::string_view arguments;
    std::string_view attributes;
    Index line = 0;
    const Computation* computation = nullptr;
    std::vector<const Instruction*> operands;
    std::vector<const Instruction*> users;
    /// A loop has its body first, and a condition its branches in order.
    std::vector<const Computation*> callees;

    /// Empty if it is absent.
    std::string_view attribute(std::string_view key) const;
    /// A field of the attribute "metadata", without quotes. Empty if it is absent.
    std::string metadata(std::string_view key) const;
    /// An attribute such as dimensions={1,0}.
    std::vector<Index> integers(std::string_view key) const;
    bool isStart() const { return opcode.ends_with("-start"); }
    /// "all-gather" for "all-gather-start" too.
    std::string_view operation() const { return isStart() ? opcode.substr(0, opcode.rfind('-')) : opcode; }
    /// Whether it runs one computation once, on its operands.
    bool isCall() const { return operation() == "fusion" || operation() == "call" || operation() == "async"; }
};

struct Computation {
    /// An operand comes before its users.
    std::vector<const Instruction*> instructions;
    std::map<Index, const Instruction*> parameters;
    const Instruction* root = nullptr;
    std::vector<const Instruction*> callers;
    /// How many levels of computations it calls.
    int depth = 0;

    const Instruction* onlyCaller() const { return callers.size() == 1 ? callers[0] : nullptr; }
};

/// The text of an HLO module, split into instructions. Their attributes are read only on request.
class Module {
public:
    /// Throws InputError.
    Module(std::string text, const Progress& progress);
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;

    std::string_view text() const { return m_text; }
    /// The first line. Its name is the module's, and its attributes include num_partitions.
    const Instruction& header() const { return m_header; }
    Index devices() const { return m_devices; }
    /// A callee comes before its callers.
    const std::deque<Computation>& computations() const { return m_computations; }
    const Computation& entry() const { return *m_entry; }
    /// Whether XLA has made one device's program of it.
    bool isCompiled() const { return m_compiled; }
    /// "model.py:131" for the line that made the instruction, and then for its callers.
    std::vector<std::string> sourceOf(const Instruction& instruction) const;

private:
    class Reader;

    std::string m_text;
    Instruction m_header;
    Index m_devices = 1;
    bool m_compiled = false;
    std::deque<Instruction> m_instructions;
    std::deque<Computation> m_computations;
    const Computation* m_entry = nullptr;
    /// The rows of FileNames, StackFrames and the like, by their numbers.
    std::map<std::string_view, std::map<Index, std::string_view>> m_tables;
};

/// The name in the first line of a module, such as "jit_step". Empty if the text is no HLO.
std::string_view moduleNameIn(std::string_view head);

} // namespace shardscope::xla
