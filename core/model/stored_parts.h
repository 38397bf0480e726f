#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// What is wrong with a part of a tensor.
enum class PartFlaw : std::uint8_t {
    None,
    Lost, ///< no readable file has it, although one should
    Overlap, ///< another part has some of its elements too
};

/// What one file has of a tensor: a slice, or a run of its flattened elements.
struct StoredPart {
    /// A run needs several, since it can begin and end within a row.
    std::vector<Region> blocks;
    /// The row-major numbers of its elements, if it is a run.
    std::optional<Range> run;
    /// A place in the checkpoint's `files`, or -1 if the part is lost.
    Index file = -1;
    std::optional<Rank> rank;
    /// "rank 3", or the file's name
    std::string holder;
    /// Where it begins in the file.
    Index offset = 0;
    Index bytes = 0;
    PartFlaw flaw = PartFlaw::None;
};

/// Where the files have one tensor. It needs no mesh, and it also describes a tensor that cannot be put together.
struct StoredParts {
    std::string name;
    TensorType tensor;
    /// With replicas.
    std::vector<StoredPart> parts;
    /// The blocks that two different parts hold.
    std::vector<Region> overlaps;
    /// How many elements no part holds, or should hold.
    Index gapElements = 0;
    /// False if nothing says where the parts belong. Each block then gives only a shape.
    bool isPlaced = true;

    bool hasFlaw() const;
};

/// Whether a picture of devices would say little, or mislead: no mesh is known, or files are missing.
bool isBestSeenAsFiles(const ShardedModel& model);

/// The model needs a checkpoint. A tensor that the files lack is one gap.
StoredParts storedPartsOf(const ShardedModel& model, const std::string& name);

} // namespace shardscope
