#pragma once

#include "core/base/progress.h"
#include "core/convert/output.h"
#include "core/pairing/mapping.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// Writes the values of the output's tensors into its files, which must exist. Counters and headers are left out.
/// Several threads read and write at once, and each holds only a few chunks. Each source byte is read once.
/// Returns, for the tensors that have any, how many values the cast made infinite.
std::map<std::string, Index> copyValues(const Output& output, const UnfinishedFiles& files, const SourceValues& source,
                                        const TensorMapping& mapping, const Progress& progress);

} // namespace shardscope
