#pragma once

#include "core/family/families.h"

namespace shardscope {

/// Each entry of the list is the name of a block, a row, or a group of weights. Throws InputError.
std::vector<WeightRow> rowsFromJson(const Json& entries, std::string_view what);

} // namespace shardscope
