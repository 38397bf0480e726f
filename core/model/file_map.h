#pragma once

#include "core/model/stored_parts.h"

namespace shardscope {

/// What each file of a checkpoint holds, and what is missing.
struct FileMap {
    /// One part of a tensor in one file.
    struct Box {
        /// A place in `tensors`.
        Index tensor = 0;
        Index bytes = 0;
        PartFlaw flaw = PartFlaw::None;

        auto operator<=>(const Box&) const = default;
    };

    struct Tensor {
        std::string name;
        /// A place in `kinds`.
        Index kind = 0;
    };

    struct File {
        /// Within the checkpoint's folder. It is empty for parts that belong to no known file.
        std::string name;
        std::optional<Rank> rank;
        /// Its size, or -1 if it is missing or cannot be read.
        Index bytes = -1;
        /// A place in `contents`.
        Index contents = 0;
    };

    /// "Weights" comes first, and then each kind of state, such as "exp_avg".
    std::vector<std::string> kinds;
    std::vector<Tensor> tensors;
    /// By rank, and then by name.
    std::vector<File> files;
    /// The boxes of a file, in the file's order. Files with equal boxes share one list.
    std::vector<std::vector<Box>> contents;
    bool hasFlatRuns = false;

    std::optional<Index> find(std::string_view name) const;
    bool hasFlaw() const;
};

/// The model needs a checkpoint. No values are read.
FileMap fileMapOf(const ShardedModel& model, const Progress& progress = {});

} // namespace shardscope
