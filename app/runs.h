#pragma once

#include "app/console.h"
#include "core/check/check.h"
#include "core/check/exclusions.h"
#include "core/checkpoint/checkpoint.h"
#include "core/frameworks/frameworks.h"

namespace shardscope {

// What the subcommands that read whole runs have in common.

/// Empty without --step.
TrainingStep stepArgument(const Arguments& arguments);

/// --devices, within the limit.
std::optional<Index> deviceCountArgument(const Arguments& arguments);
/// The codes of findings in an option such as --allow. Throws UsageError for any other word.
CodeSet codesArgument(const Arguments& arguments, const Option& option);
/// The path with the options of withSourceOptions().
OpenRequest openRequest(const Arguments& arguments, const Path& path);
/// Opens PATH so.
std::shared_ptr<const ShardedModel> openSource(const Arguments& arguments);

/// The same for a command that reads values. Throws unless there are weights.
std::shared_ptr<const ShardedModel> openSourceWithWeights(const Arguments& arguments);

/// Opens TARGET or --target. If the target is a guess, it says so on standard error.
ShardedModel openTargetArgument(const Arguments& arguments, const Option& option, const ShardedModel& source);

/// Opens both sides, and compares them.
std::shared_ptr<const ModelPair> openPair(const Arguments& arguments, const Option& target);

/// --exclude and --weights-only.
TensorFilter filterArgument(const Arguments& arguments);

/// --dtype, as a type to cast to.
std::optional<DType> castArgument(const Arguments& arguments);

/// The value of --output. A file's suffix must not promise another format than the one that is written.
Path outputArgument(const Arguments& arguments, std::string_view suffix);

/// --output as a strategy file, if it is given. Throws UsageError for a suffix that MindSpore does not know.
std::optional<Path> strategyOutputArgument(const Arguments& arguments);

/// The members "degrees" and "degrees_from".
Json degreesMembers(const ShardedModel& model);

// Every report says which files it read. `target` may be null.
void printInputs(const ShardedModel& source, const ShardedModel* target);
Json inputsJson(const ShardedModel& source, const ShardedModel* target);

/// Prints the findings, what was read, what was not checked, and a closing line that ends with `verdict`.
/// With --json it prints the members of `extra` instead of that line.
void printResult(const Arguments& arguments, const CheckResult& result, const ShardedModel& source,
                 const ShardedModel* target, const std::string& verdict, const Json& extra);

} // namespace shardscope
