#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// What replaces a tensor's entry, in all its stages.
struct EntryEdit {
    MindSporeLayout written;
    /// None keeps the shape that the strategy records.
    std::optional<Shape> shape;

    bool operator==(const EntryEdit&) const = default;
};

/// By the tensor's name.
using Edits = std::map<std::string, EntryEdit>;

/// Whether the model's layouts are those of a MindSpore job on devices.
bool canBeEdited(const ShardedModel& model);

/// Replaces entries, and notes the old ones in the model's changes. It also replaces what was found about them. The
/// model must have no checkpoint yet, since that is placed by the layouts.
void applyEdits(ShardedModel& model, const Edits& edits);

/// The same for a model that is open already. The copy has no checkpoint.
ShardedModel editedCopy(const ShardedModel& model, const Edits& edits);

/// A mesh with these sizes that begins at rank 0. Its axes have the names that the model's tensors use.
/// Throws InputError for invalid sizes.
Mesh meshIn(const ShardedModel& model, const Shape& devMatrix);

} // namespace shardscope
