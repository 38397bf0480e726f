#pragma once

#include "core/formats/weight_file.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// One file's piece of a tensor.
struct Copy {
    const WeightFile* file = nullptr;
    const StoredTensor* tensor = nullptr;
};

/// Files that hold equally shaped pieces of a tensor at the same place, by ascending rank.
struct Holding {
    const StoredTensor* tensor = nullptr;
    std::span<const WeightFile> files;

    /// Those of ranks from `first` to before `end`.
    std::span<const WeightFile> within(Rank first, Rank end) const;
};

/// The headers of one checkpoint. It points into itself, so it is shared and never copied.
struct Weights {
    Path path;
    /// Otherwise the files hold whole tensors between them, and all count as rank 0's.
    bool perRank = true;
    /// Those of the newest step that all ranks have.
    std::vector<WeightFile> files;
    /// The ranks whose files can be read, and those that have a file that cannot. Both ascending.
    std::vector<Rank> ranks;
    std::vector<Rank> unreadableRanks;
    /// By name. Text and empty tensors are left out.
    std::map<std::string_view, std::vector<Holding>> holdings;

    /// Where a rank's folder has several steps, the file that is read and the one that transform_checkpoints takes.
    struct StepChoice {
        Path read;
        Path converted;
    };
    std::optional<StepChoice> steps;
    /// No step has a file on every rank, so the files that were read do not belong together.
    bool mixesSteps = false;
    bool mixesContainers = false;
    /// What was wrong while reading.
    std::vector<Finding> findings;

    std::span<const Holding> holdingsOf(std::string_view name) const;
    /// Those of ranks from `first` to before `end`, by ascending rank.
    std::vector<Copy> copiesOf(std::string_view name, Rank first = 0,
                               Rank end = std::numeric_limits<Rank>::max()) const;
    bool markedDeduplicated() const;
    /// Of all values in all files.
    Total bytes() const;
};

/// The folder of weights at or below a run's output folder, if there is one.
std::optional<Path> findWeights(const Path& folder);

/// Reads a folder of rank_N folders, of MindFormers' or unified safetensors, or one file of whole tensors.
/// Throws InputError if no file can be read.
std::shared_ptr<const Weights> readWeights(const Path& path, const Progress& progress = {});

/// Throws InputError unless weights are attached whose files belong together.
const Weights& requireWeights(const Strategy& strategy);

/// Gives parameters their shapes, types and storage, and adds what contradicts the layouts to the findings.
void attachWeights(Strategy& strategy, std::shared_ptr<const Weights> weights, const Progress& progress = {});

/// What a few kilobytes from the start, the middle and the end of some copies show.
enum class Likeness { Different, Same, Constant };
Likeness compareSamples(std::span<const Copy> copies);

} // namespace shardscope
