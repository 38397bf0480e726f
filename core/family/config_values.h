#pragma once

#include "core/base/dtype.h"
#include "core/base/json.h"
#include "core/base/sizes.h"

#include <optional>

namespace shardscope {

// `keys` is a path such as "parallel.pipeline_config". All of these throw InputError, which names it.

/// Null where a key is absent or has no value.
const Json* valueAt(const Json& root, std::string_view keys);
Index countAt(const Json& root, std::string_view keys, Index usual, Index least = 1);
bool switchAt(const Json& root, std::string_view keys, bool usual);
/// Empty if there is none.
std::string textAt(const Json& root, std::string_view keys);
/// The type that the first of these keys names.
std::optional<DType> typeAt(const Json& model, std::initializer_list<std::string_view> keys);

/// A MindFormers YAML's max_device_memory, in bytes.
std::optional<Index> memoryLimitOf(const Json& yaml);
/// Whether the model's compute_dtype has 32 bits.
bool computesWide(const Json& model);

} // namespace shardscope
