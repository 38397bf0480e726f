#pragma once

#include "app/console.h"
#include "core/check/check.h"

namespace shardscope {

// What the subcommands that read whole runs have in common.

/// Opens PATH, with --weights if that is given.
std::shared_ptr<const ShardedModel> openSource(const Arguments& arguments);
/// Opens TARGET or --target. If the target is a guess, it says so on standard error.
ShardedModel openTargetArgument(const Arguments& arguments, const Option& option, const ShardedModel& source);
/// Opens both sides, and compares them.
std::shared_ptr<const ModelPair> openPair(const Arguments& arguments, const Option& target);

/// What was wrong while reading either side.
std::vector<Finding> readersFindings(const ModelPair& pair);

/// Prints the findings, what was not checked, and a closing line that ends with `verdict`.
/// With --json it prints the findings, what was not checked, and the members of `extra`.
ExitStatus printResult(const Arguments& arguments, const CheckResult& result, const std::string& verdict,
                       const Json& extra);

} // namespace shardscope
