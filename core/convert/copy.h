#pragma once

#include "core/base/workers.h"
#include "core/convert/waves.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// For the tensors that have any: how many values the cast made infinite.
using Overflows = std::map<std::string, Index>;

/// Writes the values of these tensors into the output's files, which must exist.
/// Several threads read and write at once, and each holds only a few chunks. Each source byte is read once.
Overflows copyValues(std::span<const TensorBatch> batches, const Output& output, const UnfinishedFiles& files,
                     const SourceValues& source, const TensorMapping& mapping, ByteMeter& meter, Index workers);

} // namespace shardscope
