#pragma once

#include "core/pairing/mapping.h"

namespace shardscope {

/// Pairs the tensors of two forms of one model through its family's table. It renames, joins, splits and transposes.
/// Tensors that the table does not know go by name. So do tensors that both sides have, unless `reorders` is set and
/// their rows have different orders. The source must outlive the mapping.
TensorMapping mappingBetween(const ShardedModel& source, const ShardedModel& target, bool reorders);

/// Tells for a tensor's name whether the two models order that tensor's rows differently.
std::function<bool(std::string_view)> orderTest(const ShardedModel& source, const ShardedModel& target);
/// The error about such tensors, without their names.
Finding rowOrderError(const ShardedModel& source, const ShardedModel& target);
/// What the files cannot show about the order of rows, as a sentence for "Not checked". None if there is no such doubt.
std::optional<std::string> rowOrderDoubt(const ShardedModel& source, const ShardedModel& target);

} // namespace shardscope
