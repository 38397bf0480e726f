#pragma once

#include "app/command.h"
#include "core/plan/cluster.h"

namespace shardscope {

/// The device, and the figures of its links.
std::vector<Option> linkOptions();
/// Those, and the figures of the device itself.
std::vector<Option> clusterOptions();

/// `jobMemory` is the limit that a job sets itself, in bytes. It counts unless a memory is typed, or the chosen device
/// has less. Throws UsageError.
Cluster clusterArgument(const Arguments& arguments, std::optional<Index> jobMemory = {});

} // namespace shardscope
