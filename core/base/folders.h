#pragma once

#include "core/base/files.h"

namespace shardscope {

/// What a folder holds, without hidden entries, in the natural order of names.
struct Listing {
    std::vector<Path> files;
    std::vector<Path> folders;
};

/// Throws InputError if the folder cannot be read.
Listing listFolder(const Path& folder);

} // namespace shardscope
