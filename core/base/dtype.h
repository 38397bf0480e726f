#pragma once

#include "core/base/sizes.h"

#include <optional>
#include <string_view>

namespace shardscope {

/// An element type. `name` is the short spelling, such as "bf16".
struct DType {
    std::string_view name;
    int bytes = 0;
    /// True for a type that Shardscope does not know. Its elements can be copied and compared, but not decoded.
    bool opaque = false;

    auto operator<=>(const DType&) const = default;
};

/// The bits of one value, where a file may pack several values into a byte. Otherwise it is 8 for each byte.
int bitsOf(DType dtype);

bool isFloating(DType dtype);

/// NumPy's letter for the kind of type: b, i, u, f or c. It is 0 if NumPy lacks the type.
char numpyKind(DType dtype);

/// Understands the names that MindSpore, safetensors, NumPy, JAX and PyTorch use, in any letter case.
std::optional<DType> findDType(std::string_view spelling);

/// For an unknown name it throws InputError, which lists the known types.
DType parseDType(std::string_view spelling);

/// The element at `bytes` as a number. A complex element gives its real part, and an opaque one its first bytes.
double elementValue(DType dtype, const char* bytes);

} // namespace shardscope
