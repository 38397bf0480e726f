#pragma once

#include "core/model/edits.h"

namespace shardscope {

/// The edit that gives the parameter this entry.
EntryEdit editOf(const Parameter& parameter, const MindSporeLayout& written);

/// The same for any layout. Throws InputError if a strategy of this model cannot have it.
EntryEdit editOf(const ShardedModel& model, const Parameter& parameter, const Layout& layout);

/// Reads a layout in any notation. Text without a mesh can use the names of the model's axes. Throws InputError.
EntryEdit parseEdit(const ShardedModel& model, const Parameter& parameter, std::string_view text);

/// Which other tensors get the same edit.
struct EditScope {
    /// The weight's optimizer state and gradients.
    bool state = true;
    /// The tensors whose names differ only in their numbers, if they have the same shape and entry.
    bool likeLayers = false;
};

/// The parameter itself comes first.
std::vector<const Parameter*> tensorsInScope(const ShardedModel& model, const Parameter& parameter, EditScope scope);

/// "tensor_map [-1, 2] → [-1, 0]". The parameter must be among the model's changes.
std::string changeText(const ShardedModel& model, const Parameter& parameter);

} // namespace shardscope
