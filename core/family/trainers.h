#pragma once

#include "core/family/architecture.h"
#include "core/family/degrees.h"

namespace shardscope {

/// Throws InputError if the job needs too many devices, or if its trainer refuses its ep and etp.
void validateDegrees(const Job& job);

/// Whether the trainer accepts this ep and etp. `shardedOver` is Job::dpShard.
bool acceptsExperts(Trainer trainer, const Degrees& degrees, Index shardedOver = 0);

/// Whether etp follows tp when the job's degrees `own` change.
bool cutsExpertsWithTp(const Architecture& architecture, const Degrees& own);

/// A sentence that names the trainers that refuse this ep and etp. It is empty if none does.
std::string refusingTrainersText(const Degrees& degrees);

} // namespace shardscope
