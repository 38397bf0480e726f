#pragma once

#include "core/base/finding.h"
#include "core/checkpoint/checkpoint.h"
#include "core/formats/weight_index.h"
#include <map>
#include <optional>
#include <vector>

namespace shardscope {

using FilesByRank = std::map<Rank, std::vector<Path>>;

/// What is known about weight files that are not in a folder for each rank.
enum class Wholeness {
    Whole, ///< an index or the files' names say that they hold whole tensors
    Unknown, ///< they may hold whole tensors, or one rank's slices
    OneRank, ///< the file is one rank's
};

/// The weight files to read, and how they were chosen.
struct FileChoice {
    /// The folder, or the only file.
    Path path;
    /// For each rank, the files of one save. Files that do not belong to ranks count as rank 0's.
    FilesByRank files;
    bool perRank = true;
    Wholeness wholeness = Wholeness::Whole;
    std::optional<WeightIndex> index;
    /// Whether only the numbers in the files' names tell which files there must be.
    bool numbered = false;

    TrainingStep step;
    std::vector<TrainingStep> steps;
    /// The files and folders that are not read.
    std::vector<Path> unread;
    /// The weight files among them that are not just other steps. They get a warning.
    std::vector<Path> aside;

    /// The file that Shardscope reads, and the one that transform_checkpoints would take.
    struct AmongSteps {
        Path read;
        Path converted;
    };
    /// Set if there are several steps.
    std::optional<AmongSteps> amongSteps;
    /// Whether there are both .ckpt and .safetensors files.
    bool mixesContainers = false;

    std::vector<Finding> findings;
    /// Why no values may be read. It is also among the findings.
    std::optional<Finding> error;
};

/// The folder of weights at or below a run's output folder, if there is one. Throws InputError if it is ambiguous.
std::optional<Path> findWeights(const Path& run);

/// For MindFormers' folder of iterations, the one to read. Any other folder stays as it is. Throws InputError.
Path iterationIn(const Path& folder, const TrainingStep& asked);

/// Throws InputError if there are no weight files, or if it is ambiguous which to read.
FileChoice chooseFiles(const Path& path, const TrainingStep& asked, const Progress& progress);

} // namespace shardscope
