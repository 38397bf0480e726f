#pragma once

#include "core/base/dtype.h"
#include "core/graph/xla/groups.h"
#include "core/graph/xla/op_name.h"
#include "core/layout/sharding.h"
#include "core/plan/plan.h"

namespace shardscope::xla {

/// A count past this is treated as unknown, so that no total overflows.
inline constexpr Index mostRuns = Index{1} << 26;

/// A tensor of the whole program, and not one device's block. Its mesh has no names; see Program::named().
struct Tensor {
    std::string name;
    std::optional<DType> dtype;
    Sharding sharding;
};

/// A layout whose dimensions divide evenly over these axes, as those of all tensors here do.
Layout evenLayout(const Mesh& mesh, const std::vector<std::vector<SubAxis>>& tiles,
                  const std::vector<SubAxis>& partialAxes = {});
/// The axes that cut each dimension, with neighbours merged.
std::vector<std::vector<SubAxis>> tilesOf(const Layout& layout);

/// A change of layout that one or more collectives carry out.
struct Change {
    Tensor before;
    Layout after;
    /// XLA gathers the whole tensor on the way.
    bool throughWhole = false;
    /// What a device receives for all of the change in one run.
    Index received = 0;
    /// The least that a device must receive, on average over the devices.
    std::optional<Index> least;
};

/// A rule that finds needless traffic.
struct WasteRule {
    std::string_view code;
    Severity severity = Severity::Warning;
    /// A few words for a list.
    std::string_view remark;
    std::string_view remedy;
};

inline constexpr WasteRule gatherThenSlice{
    "gather-then-slice", Severity::Warning, "Gathered, then sliced again",
    "Change the sharding constraint near that line, or move one axis at a time. In shard_map, use all_to_all."};
inline constexpr WasteRule sumThenSlice{"sum-then-slice", Severity::Warning, "Summed, then sliced",
                                        "Use psum_scatter, which halves the traffic."};
inline constexpr WasteRule sameEveryIteration{
    "same-every-iteration", Severity::Note, "The same in every iteration",
    "Move it out of the loop, if the devices have the memory for its result."};
inline constexpr std::array wasteRules{&gatherThenSlice, &sumThenSlice, &sameEveryIteration};

struct Waste {
    const WasteRule* rule = nullptr;
    /// Which of the collective's operands it is about.
    Index operand = 0;
    /// The share of the result that a device keeps.
    std::optional<double> kept;
};

/// One instruction that communicates. An asynchronous pair is one, under the name of its start.
struct Collective {
    std::string name;
    Index line = 0;
    StepKind kind = StepKind::AllGather;
    std::shared_ptr<const Groups> groups;
    /// One device's arrays, as text: "bf16[4, 1024]".
    std::vector<std::string> operands;
    std::vector<std::string> results;
    std::optional<DType> dtype;
    /// What a device passes in and has afterwards, in one run.
    Index bytes = 0;
    Index resultBytes = 0;
    /// A loop whose count is unknown counts once, and a branch counts as taken.
    Index runs = 1;
    bool runsKnown = true;
    bool inBranch = false;

    std::string opName;
    /// "model.py:131", and then the lines that called it.
    std::vector<std::string> source;
    /// The compiler made it without a name, so `opName` and `source` are those of its operand.
    bool borrowsName = false;

    /// The argument of the program that it gathers, if any.
    std::string argument;
    /// Operands of an all-reduce that are only sliced afterwards. That is how the CPU does a reduce-scatter.
    std::vector<Index> scattered;
    std::vector<Waste> waste;
    /// The wasteful gather that takes this one's result, if any.
    std::string feeds;
    std::optional<Change> change;
    /// The operands and the result of the operation that it serves, if a dump has them.
    std::vector<Tensor> operationTensors;

    /// What a device receives in one run.
    Total received() const;
    /// "AllGather"
    std::string_view op() const;
    OpName origin() const { return parseOpName(opName).front(); }
};

/// The kind of collective with this opcode, or with this name in JSON.
std::optional<StepKind> collectiveKind(std::string_view word);

/// An instruction that may communicate, and is in no total.
struct Unread {
    /// An opcode, or the target of a custom call.
    std::string what;
    Index count = 1;
    bool isKernel = false;
};

/// What a compiled XLA program sends between its devices.
struct Program {
    /// "jit_train_step"
    std::string name;
    /// "CPU", "GPU" or "TPU"
    std::string backend;
    Index devices = 1;
    /// The user's axes, and the file or the option that gave them.
    std::optional<Mesh> mesh;
    std::string meshOrigin;
    /// The device at each position of the mesh. Empty unless a dump shows that they are not in order.
    std::vector<Index> deviceOrder;
    std::vector<Tensor> arguments;
    /// In the order in which they run.
    std::vector<Collective> collectives;
    std::vector<Unread> unread;

    /// Throws InputError unless the mesh has the program's number of devices.
    void setMesh(const Mesh& named, std::string origin);
    /// The same layout on the user's mesh, or else on a mesh that has just the axes that it needs.
    Layout named(const Layout& layout) const;
    /// The names of the axes that the groups span. None unless they are whole axes of the mesh.
    std::optional<std::vector<std::string>> wholeAxesOf(const Collective& collective) const;
    /// "dp, tp", or "tp:(2)2" for a part of an axis. Empty if the groups follow no axes.
    std::string axisTextOf(const Collective& collective) const;
    /// The waste, and the communication that was not analysed.
    std::vector<Finding> findings() const;
    /// Sentences that say how far the figures can be trusted.
    std::vector<std::string> notes() const;
};

/// What is wrong, without the collective's name or place.
std::string wasteText(const Collective& collective, const Waste& waste);

} // namespace shardscope::xla
