#pragma once

#include "core/base/folders.h"
#include "core/checkpoint/checkpoint.h"

#include <map>

namespace shardscope {

/// Megatron and MindFormers write the newest complete step into this file.
inline constexpr std::string_view trackerName = "latest_checkpointed_iteration.txt";

/// The folders in which a run keeps its steps.
struct StepFolders {
    std::map<TrainingStep, Path> folders;
    /// Empty if the run has no tracker file.
    Path tracker;

    std::vector<TrainingStep> steps() const;
    /// The step that is asked for, or the tracker's, or else the newest. There must be a folder. Throws InputError.
    TrainingStep choose(const Path& run, const TrainingStep& asked) const;
};

// A pattern is in lower case, and has a # for the step: "iter_#".

std::optional<Index> stepOfFolder(const Path& folder, std::string_view pattern);
StepFolders stepFoldersIn(const Listing& listing, std::string_view pattern);

/// The one step of a folder whose last numbers are `asked`. Throws InputError, which lists the candidates.
TrainingStep findStep(const Path& folder, const std::vector<TrainingStep>& steps, const TrainingStep& asked);
/// "only step 9" or "steps 1_9, 1_10", with the newest last
std::string stepsText(const std::vector<TrainingStep>& steps);

} // namespace shardscope
