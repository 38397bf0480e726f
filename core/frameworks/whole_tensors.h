#pragma once

#include "core/frameworks/frameworks.h"

namespace shardscope {

/// Whole tensors without a strategy: a Hugging Face folder, a unified folder or one file.
ShardedModel openWholeTensors(const OpenRequest& request, const Path& weights, const Progress& progress);

/// Whether the request is for a folder that save_pretrained wrote, with no strategy beside the weights.
bool isHuggingFaceFolder(const OpenRequest& request);
ShardedModel openHuggingFaceFolder(const OpenRequest& request, const Progress& progress);

} // namespace shardscope
