#pragma once

#include "core/frameworks/mindspore/file_choice.h"
#include "core/frameworks/step_folders.h"
#include <string>
#include <vector>

namespace shardscope {

/// Keeps only the files of one step: the step that is asked for, or the one that meta.json names, or the newest that
/// all ranks have. Throws InputError if that step is missing or ambiguous.
void keepOneStep(FileChoice& choice, const TrainingStep& asked);

} // namespace shardscope
