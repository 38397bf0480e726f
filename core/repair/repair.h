#pragma once

#include "core/check/check.h"
#include "core/frameworks/frameworks.h"
#include "core/repair/diagnosis.h"

namespace shardscope {

/// A strategy with edits, checked again.
struct Repair {
    std::shared_ptr<const ShardedModel> model;
    CheckResult result;
    /// The faults that are left.
    std::vector<Diagnosis> open;
};

/// The edits for texts such as "layers.*.w=(None, tp)". A later text wins. Throws InputError.
Edits parseEdits(const ShardedModel& model, const std::vector<std::string>& texts);

/// Applies the request's edits, and every fix that the files determine. Throws InputError.
Repair repairStrategy(OpenRequest request, const Progress& progress = {});

/// Throws InputError unless the model's layouts can be edited and saved.
void requireEditable(const ShardedModel& model);

} // namespace shardscope
