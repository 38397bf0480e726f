#pragma once

#include "tests/support/support.h"

namespace shardscope::test {

/// Runs a bash script with no display, and with the built program on the path as `shardscope`.
Run runShell(const std::string& script, const Path& workingFolder);

} // namespace shardscope::test
