#pragma once

#include "core/convert/output.h"
#include "core/pairing/mapping.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// Reads the files that were just written with the ordinary reader, and compares every value with the source. It also
/// compares the source's replicas with each other, and tests the checksums that `sourceFiles` record.
std::vector<Finding> readBack(const Output& output, const UnfinishedFiles& files, const SourceValues& source,
                              const FileSet& sourceFiles, const TensorMapping& mapping, const Progress& progress);

} // namespace shardscope
