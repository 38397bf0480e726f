#pragma once

#include "core/graph/xla/program.h"
#include "core/graph/xla/value_flow.h"

namespace shardscope::xla {

// No collective states a layout. These find the layouts before and after one, and give none unless they are certain.

/// The tensor that an instruction's own sharding describes. `isBlock` says that its type is one device's block. None
/// for a tuple, an empty array, or a value inside shard_map. Throws InputError.
std::optional<Tensor> tensorOf(const Instruction& instruction, Index devices, bool isBlock);

/// What a gather along these axes makes of the tensor.
std::optional<Change> changeOfGather(const Tensor& before, const Groups& groups);

/// One gather of a row of them.
struct GatherLink {
    const Groups* groups = nullptr;
    Index dimension = 0;
    /// How its result's dimensions reach the next gather, or the slice after the last one.
    DimOrigins dims;
};

/// Gathers that make a whole tensor on every device, and the slice that each device then takes. The last gather is
/// first in the list, and gives `whole`.
std::optional<Change> changeThroughWhole(const std::vector<GatherLink>& gathers, const ArrayType& whole,
                                         const Instruction& slice, Index devices);

/// The module just before partitioning, in which every array has its whole shape and its layout.
class Propagated {
public:
    Propagated(std::string text, const Progress& progress);

    Index devices() const { return m_module.devices(); }
    /// The operands and then the result of the operation that the collective serves. Empty if several operations fit
    /// and their layouts differ.
    std::vector<Tensor> tensorsOf(const Collective& collective) const;
    /// The change if that operation only takes one tensor in another layout. All its collectives then belong to it.
    std::optional<Change> reshardingOf(const Collective& collective, const std::vector<Tensor>& tensors) const;

private:
    std::vector<const Instruction*> operationsOf(const Collective& collective) const;

    Module m_module;
    std::map<std::string, std::vector<const Instruction*>, std::less<>> m_byName;
};

/// The change of a gather or an all-reduce, if exactly one of its operation's tensors has its block.
std::optional<Change> changeAmong(const std::vector<Tensor>& tensors, const Collective& collective, const Shape& block);

/// The least that a device must receive for the change, on average. Unknown for a sum.
std::optional<Index> leastFor(const Change& change, const Progress& progress);

} // namespace shardscope::xla
