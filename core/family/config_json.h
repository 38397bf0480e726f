#pragma once

#include "core/family/configuration.h"

namespace shardscope {

/// The config.json for a model's weights, which have this type. It keeps all that the configuration's own config.json
/// says, unless the YAML or the architecture says otherwise. `doubts` gets what the user should check.
Json configJsonOf(const Configuration& configuration, const std::optional<Architecture>& architecture,
                  std::optional<DType> dtype, std::vector<Finding>& doubts);

} // namespace shardscope
