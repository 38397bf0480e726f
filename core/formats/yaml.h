#pragma once

#include "core/base/files.h"
#include "core/base/json.h"
#include <string_view>
#include <vector>

namespace shardscope {

namespace limits {
inline constexpr Index configurationBytes = 4 << 20;
/// Values in one YAML file, counted again for each alias that repeats them.
inline constexpr Index yamlValues = 200'000;
/// A YAML file and all its bases.
inline constexpr Index yamlFiles = 64;
} // namespace limits

/// One YAML 1.1 document, with its aliases and merge keys resolved. Throws InputError with the line.
Json parseYaml(std::string_view text);

/// A MindFormers YAML, merged over the files that its `base_config` names. The files that were read are added to
/// `files`. Throws InputError, which names the file at fault.
Json readYamlWithBases(const Path& path, std::vector<Path>& files);

} // namespace shardscope
