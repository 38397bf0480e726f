#pragma once

#include "core/base/json.h"
#include "core/base/progress.h"

#include <span>

namespace shardscope {

namespace limits {
inline constexpr int jsonDepth = 64;
} // namespace limits

/// The keys that lead to a value. An element of a list has its index for a key.
using JsonPath = std::span<const std::string>;

enum class JsonUse {
    Keep, ///< in the document that is returned; its own members are asked about in turn
    Visit, ///< built alone, handed over and dropped, so that repeated keys are all seen
    Skip,
};

/// How to read a document that is too large to build whole.
struct JsonRoutes {
    /// By default everything is kept.
    std::function<JsonUse(JsonPath path, bool isObject)> useOf;
    std::function<void(JsonPath path, const Json& value)> visit;
    /// True if a program wrote the document. An unfinished document is then reported as cut short, not as a typing
    /// error.
    bool generated = false;
};

/// Returns the values that are kept. Throws InputError. A quick first pass refuses text that is nested too deeply, and
/// lists or objects with too many entries. That limit does not apply under a skipped key of the top object.
Json readJson(std::string_view text, const JsonRoutes& routes, const Progress& progress = {});

} // namespace shardscope
