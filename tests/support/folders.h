#pragma once

#include "core/base/files.h"

#include <map>

namespace shardscope::test {

/// Every file below the folder, hidden ones too, by its relative path.
std::map<std::string, std::string> filesIn(const Path& folder);

/// Every tensor in the weight files below a path, by "rank_3/name" or "/name". Each is its type, shape and bytes.
std::map<std::string, std::string> tensorsIn(const Path& path);

/// Writes a Hugging Face folder with this config.json and these tensors, which are as tensorsIn() gives them.
Path writeModel(const Path& folder, std::string_view config, const std::map<std::string, std::string>& tensors);

/// The first name that only one side has, or that has other contents. Empty if there is none.
std::string firstDifference(const std::map<std::string, std::string>& left,
                            const std::map<std::string, std::string>& right);

} // namespace shardscope::test
