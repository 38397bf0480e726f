#pragma once

#include "core/graph/xla/hlo_module.h"

namespace shardscope::xla {

/// The value of an integer on each device, if it is computed only from the device's number and from constants. That is
/// how XLA finds the start of a device's own slice.
std::optional<std::vector<Index>> valuesByDevice(const Instruction& index, Index devices);

} // namespace shardscope::xla
