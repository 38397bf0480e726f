#pragma once

#include "core/family/families.h"

namespace shardscope {

/// Reads the content of a family's file. Its blocks and namings are those that are compiled in.
/// Throws InputError, which names the key.
Family familyFromJson(const Json& json);

std::vector<Family> builtInFamilies();

} // namespace shardscope
