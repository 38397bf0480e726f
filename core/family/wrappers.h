#pragma once

#include <string>

namespace shardscope {

/// A weight's name without what PyTorch's wrappers add. For example, "model.model.norm.weight" and
/// "module.model.norm.weight" both give "model.norm.weight".
std::string unwrappedName(std::string_view name);

} // namespace shardscope
