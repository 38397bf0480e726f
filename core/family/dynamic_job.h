#pragma once

#include "core/family/degrees.h"

namespace shardscope {

// A YAML for MindFormers' dynamic graph has the section parallelism. These throw InputError.

/// The file has no number of devices, so the job gets the fewest that it can run on. `layers` is 0 if it is unknown.
Job dynamicJobOf(const Json& yaml, const Json& model, Index layers);

/// The same job on this many devices.
Job onDevices(Job job, Index devices);

} // namespace shardscope
