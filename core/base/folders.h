#pragma once

#include "core/base/files.h"

namespace shardscope {

/// The entries of a folder in natural order, without hidden ones.
struct Listing {
    std::vector<Path> files;
    std::vector<Path> folders;
};

/// Throws InputError if the folder cannot be read.
Listing listFolder(const Path& folder);

} // namespace shardscope
