#pragma once

#include "core/base/json.h"
#include "core/scene/scene.h"

namespace shardscope {

InputError invalidScene(std::string message);
std::string textOr(const Json& object, const char* key, const std::string& otherwise = {});

/// The file that a scene in `folder` means by this name, and the name by which it knows a file.
Path pathFrom(const Path& folder, const std::string& name);
std::string nameFrom(const Path& folder, const Path& path);

// One slide with all that it inherits, but without its models.

/// Throws InputError, naming the key.
Slide slideFromJson(const Json& json, const Path& folder);
Json slideJson(const Slide& slide, const Path& folder);

} // namespace shardscope
