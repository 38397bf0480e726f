#pragma once

#include "core/family/degrees.h"

namespace shardscope {

/// The job of a YAML for MindFormers' static graph. `model` has the model's keys. Throws InputError.
Job staticJobOf(const Json& yaml, const Json& model, bool legacy);

/// A legacy job's moe_config, with the keys of a model. It is empty if the job has no experts. Throws InputError.
Json legacyExpertsOf(const Json& yaml);

} // namespace shardscope
