#pragma once

#include "core/frameworks/mindspore/file_choice.h"
#include <string>
#include <vector>

namespace shardscope {

/// Keeps only the files of one step: the step that is asked for, or the one that meta.json names, or the newest that
/// all ranks have. Throws InputError if that step is missing or ambiguous.
void keepOneStep(FileChoice& choice, const TrainingStep& asked);

/// The one step of a folder whose last numbers are `asked`. Throws InputError, which lists the candidates.
TrainingStep findStep(const Path& folder, const std::vector<TrainingStep>& steps, const TrainingStep& asked);

/// "only step 9" or "steps 1_9, 1_10", with the newest last
std::string stepsText(const std::vector<TrainingStep>& steps);

} // namespace shardscope
