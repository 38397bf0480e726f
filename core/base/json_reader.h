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
    /// A program wrote it, so an unfinished document is no typing mistake but has been cut short.
    bool generated = false;
};

/// Returns what is kept. Throws InputError. A quick first pass refuses text that nests too deeply, and lists and
/// objects with more than the limit of entries, unless they are under a skipped key of the top object.
Json readJson(std::string_view text, const JsonRoutes& routes, const Progress& progress = {});

} // namespace shardscope
