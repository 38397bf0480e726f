#pragma once

#include "core/base/json.h"
#include "core/model/strategy.h"

namespace shardscope {

// How a scene keeps a model, so that it opens without the files: layouts, types and findings, and never weights.
// The readers throw InputError.

Json modelJson(const Strategy& strategy);
Strategy modelFromJson(const Json& json);

Json writtenJson(const MindSporeLayout& written);
MindSporeLayout writtenFromJson(const Json& json);

Finding findingFromJson(const Json& json);
std::vector<std::string> jsonStrings(const Json& value, std::string_view what);
/// An integer from `least` up to the limit on devices.
Index jsonCount(const Json& value, std::string_view what, Index least);

} // namespace shardscope
