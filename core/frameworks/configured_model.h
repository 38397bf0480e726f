#pragma once

#include "core/frameworks/frameworks.h"

namespace shardscope {

/// A model whose tensors come from a configuration. A YAML's strategy is predicted.
ShardedModel openConfigured(const OpenRequest& request, const std::shared_ptr<const Configuration>& configuration,
                            const Progress& progress);

/// The same where the request's path is that configuration.
ShardedModel openConfigurationFile(const OpenRequest& request, const Progress& progress);

} // namespace shardscope
