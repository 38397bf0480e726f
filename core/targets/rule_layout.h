#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

// Weights of a known family are laid out by the family's table. Others are guessed from their layouts in the source. If
// that is not possible, they get invalid entries and a warning. Impossible degrees throw InputError.

/// The job from which typed degrees start.
Job jobOfSource(const ShardedModel& source);
/// That job with the typed degrees.
Job askedJob(const ShardedModel& source, Job job, const AskedDegrees& asked);

/// The source's model with other degrees. Hugging Face's tensors become those of training.
ShardedModel guessTarget(const ShardedModel& source, const AskedDegrees& asked, const Progress& progress = {});

/// The model that a YAML's job compiles to. Without all sizes, the tensors are those of `source`, which may be null.
/// Throws InputError.
ShardedModel predictedModel(const std::shared_ptr<const Configuration>& configuration,
                            const ShardedModel* source = nullptr, const Progress& progress = {});

} // namespace shardscope
