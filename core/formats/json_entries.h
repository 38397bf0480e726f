#pragma once

#include "core/base/json.h"

#include <functional>

namespace shardscope {

/// Visits the values that lie `depth` objects deep, one at a time, with the keys that lead to each. The whole document
/// is never built, and repeated keys are all seen. A value nearer the top that is no object is visited as well.
/// Members whose keys `skip` accepts are passed over unbuilt. Throws InputError.
void forEachJsonEntry(std::string_view text, std::size_t depth,
                      const std::function<void(std::span<const std::string> keys, const Json& value)>& visit,
                      const std::function<bool(std::span<const std::string> keys)>& skip = {});

} // namespace shardscope
