#pragma once

#include "core/base/sizes.h"

#include <optional>
#include <string_view>

namespace shardscope {

/// An element type. `name` is the short spelling, such as "bf16".
struct DType {
    std::string_view name;
    int bytes = 0;

    bool operator==(const DType&) const = default;
};

/// Takes the spellings of MindSpore, safetensors, NumPy, JAX and PyTorch, in any letter case.
std::optional<DType> findDType(std::string_view spelling);

/// Throws InputError, listing the known types.
DType parseDType(std::string_view spelling);

} // namespace shardscope
