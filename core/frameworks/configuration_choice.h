#pragma once

#include "core/frameworks/frameworks.h"

namespace shardscope {

/// The configuration of what is opened: the path itself, the one that is asked for, or a folder's own. A YAML may take
/// its sizes from another of these. Null if there is none. Throws InputError for a file that the user named. A folder's
/// own that cannot be used is added to the model's findings, and is set aside there.
std::shared_ptr<const Configuration> chooseConfiguration(const OpenRequest& request, ShardedModel& model);

} // namespace shardscope
