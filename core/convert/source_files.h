#pragma once

#include "core/convert/output.h"
#include "core/pairing/mapping.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// The epoch and the step of the source's values: from the names of its files, or else from its counters, or else 0.
TrainingStep epochAndStepOf(const ShardedModel& source);

/// Gives each weight file of this part its counters, and returns the source files that were read for them. Ranks may
/// differ in counters such as the loss. So an output file takes them from a source file that it needs anyway, and that
/// is the same file whichever part writes it.
FileSet takeCounters(Output& output, const ShardedModel& source, const TensorMapping& mapping);

/// Whether the shapes of all tensors are known without the source's weight files. A part can then do with some files.
bool hasStatedShapes(const ShardedModel& source);

/// Adds the source files that this part needs, preferring replicas in the files that it has already.
/// Throws InputError if no file has a slice that it needs.
void addNeededFiles(FileSet& files, const Output& output, const ShardedModel& source, const TensorMapping& mapping,
                    const Progress& progress);

} // namespace shardscope
