#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// What a scene keeps of a configuration: its sizes, its job and the settings that are not followed. It keeps no path.
Json configurationJson(const Configuration& configuration);
/// `architecture` is the model's. Throws InputError.
Configuration configurationFromJson(const Json& json, const std::optional<Architecture>& architecture);

} // namespace shardscope
