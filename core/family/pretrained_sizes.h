#pragma once

#include "core/family/architecture.h"

namespace shardscope {

/// Reads the keys that give the family's settings. They replace the architecture's values. Throws InputError.
void readSizes(Architecture& architecture, const Json& object);

/// The model that transformers builds from this config.json, apart from the sizes that follow from its heads.
/// `assumed` gets the main sizes that the file leaves to their defaults. Throws InputError.
Architecture pretrainedArchitecture(const Family& family, const Json& config, std::vector<Setting>& assumed);

/// Gives the family's own settings the values that the object has for them, or else their defaults. Throws InputError.
void readOwnSettings(Architecture& architecture, const Json& object);

/// Gives each unknown setting that the family has a length for its value.
void deriveFromLengths(Architecture& architecture, const std::map<Setting, Formula>& lengths);

} // namespace shardscope
