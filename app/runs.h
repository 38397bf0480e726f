#pragma once

#include "app/console.h"
#include "core/check/check.h"

namespace shardscope {

// What the subcommands that read whole runs have in common.

inline const Option pathOption{"PATH", "", "A strategy file, a folder of them, or a run's output folder"};
inline const Option weightsOption{"--weights", "DIR",
                                  "The run's weights: a folder of rank_N folders, or of whole tensors"};
/// Under the name "TARGET" or "--target".
Option targetOption(const std::string& name);

/// PATH, with --weights where that is given.
Strategy openSource(const Arguments& arguments);
Strategy openTargetArgument(const Arguments& arguments, const std::string& name, const Strategy& source);
/// Both sides' findings from reading.
std::vector<Finding> readersFindings(const Strategy& source, const Strategy& target);

/// Prints the findings, what was not checked and a closing line; or with --json the first two, and `extra`'s members.
ExitStatus printReport(const Arguments& arguments, const Report& report, const std::string& verdict,
                       Json extra = Json::object());

} // namespace shardscope
