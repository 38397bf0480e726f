#pragma once

#include "core/base/json.h"

namespace shardscope {

struct ConfigComparison {
    /// "rope_theta is 10000 instead of 500"
    std::vector<std::string> differences;
    /// Keys that only the actual file has, and whose defaults are unknown.
    std::vector<std::string> unjudged;
};

/// Compares two config.json files by what their models compute, and not by their spelling. With `onlySizes`, it
/// compares just what decides the shapes of a known family. Throws InputError for a wrong size.
ConfigComparison compareConfigs(const Json& expected, const Json& actual, bool onlySizes = false);

} // namespace shardscope
