#pragma once

#include "core/frameworks/block_checkpoint.h"
#include "core/frameworks/frameworks.h"

namespace shardscope {

/// One way of saving a model. To add one, write its reader and add a row to the table in checkpoint_formats.cpp.
struct CheckpointFormat {
    std::string_view title;

    // Most formats list their tensors as blocks. They fill in these members.

    /// A folder has the format if the name of an entry has one of these patterns. See numbersInName().
    std::vector<std::string_view> patterns;
    /// The files state their mesh, so the reader does not infer it.
    bool statesMesh = false;
    /// The files state whole shapes. Without those, the files of the last ranks can be lost unseen.
    bool statesShapes = true;
    /// Its tensors are whole, and belong to no ranks.
    bool holdsWholeTensors = false;
    void (*read)(BlockCheckpoint&, const ReadContext&) = nullptr;

    // The other formats fill in these.

    /// It may throw InputError, which means no.
    bool (*claims)(const OpenRequest&) = nullptr;
    ShardedModel (*open)(const OpenRequest&, const Progress&) = nullptr;

    bool listsBlocks() const { return !patterns.empty(); }
};

/// The format that opens the request's path. It never throws.
const CheckpointFormat& formatOf(const OpenRequest& request);

/// The format of blocks that the names of these files and folders show. Null if there is none.
const CheckpointFormat* formatAmong(std::span<const Path> entries);

} // namespace shardscope
