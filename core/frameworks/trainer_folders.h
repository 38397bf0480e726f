#pragma once

#include "core/frameworks/checkpoint_formats.h"

namespace shardscope {

/// Where the weights are within a folder that a trainer wrote.
struct CheckpointPlace {
    Path folder;
    /// Its files and folders.
    std::vector<Path> entries;
    /// Null for a Hugging Face folder of safetensors.
    const CheckpointFormat* format = nullptr;
    /// The file that the user has opened. It is empty for a folder.
    Path given;
    /// The folders on the way to `folder`, the outermost first.
    std::vector<Path> above;
    /// It is empty unless the optimizer has a folder of its own.
    Path optimizerFolder;

    /// These are empty unless a step was chosen.
    TrainingStep step;
    std::vector<TrainingStep> steps;
    std::vector<Path> otherSteps;
    /// Sentences that say what was chosen, and why.
    std::string choices;

    /// The nearest folder with a config.json, by the trainers' rules. Without one, it is `folder`.
    Path configFolder() const;
};

/// Follows a trainer's folders down to the weights. None if they lead to no checkpoint of a trainer. Throws InputError
/// if the step that is asked for, or that a trainer's file names, is not there.
std::optional<CheckpointPlace> findCheckpoint(const Path& path, const TrainingStep& step = {});
/// The same, but it takes any step that has weights if that step has none. It never throws.
std::optional<CheckpointPlace> findAnyCheckpoint(const Path& path, const TrainingStep& step = {});

/// Some folders within this one, at most two levels down, that findCheckpoint() would open.
std::vector<Path> checkpointsBelow(const Path& folder);

} // namespace shardscope
