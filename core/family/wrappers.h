#pragma once

#include "core/base/json.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardscope {

/// PEFT puts this in front of every name.
inline constexpr std::string_view peftModel = "base_model.model.";

/// torch.compile, FSDP and activation checkpointing can wrap any layer. This removes their parts of a name.
std::string withoutInnerWrappers(std::string_view name);

/// The name of a known family's weight, without what any wrapper adds. For example, "model.model.norm.weight" and
/// "module.model.norm.weight" both give "model.norm.weight".
std::string unwrappedName(std::string_view name);

// `fromScript` says that a training script chose the names, and not save_pretrained.

/// For any family: the known wrappers that all these names begin with, such as "state.model.".
std::string commonWrapperOf(std::vector<std::string> names, bool fromScript);

/// An error, without its file, about the names that cannot be those of transformers.
std::optional<Finding> foreignNamesError(std::span<const std::string> names, const Json& config, bool fromScript);

/// Whether the name is that of a table which older releases of transformers saved, and which the model computes itself.
bool isComputedBuffer(std::string_view name);

/// Whether the tensor belongs to a PEFT adapter, and not to the model that it adapts.
bool isAdapterTensor(std::string_view name);
/// The name under which PEFT saves such a tensor. It lacks the adapter's own name, such as "default".
std::string savedAdapterName(std::string_view name);

} // namespace shardscope
