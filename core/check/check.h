#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

struct Report {
    /// Errors first. Like findings are one, with all their parameters.
    std::vector<Finding> findings;
    /// What the inputs cannot show, a sentence each.
    std::vector<std::string> notChecked;
};

/// Everything that is wrong with a strategy and its attached weights, the readers' findings included. With a target,
/// what makes MindSpore refuse the conversion or silently get it wrong is an error. Of the weights' values it reads
/// only samples.
Report checkStrategy(const Strategy& source, const Strategy* target = nullptr, const Progress& progress = {});

/// Reads the attached weight files whole, and reports those whose contents do not give their recorded checksum.
Report checkChecksums(const Strategy& strategy, const Progress& progress = {});

} // namespace shardscope
