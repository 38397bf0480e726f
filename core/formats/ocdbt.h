#pragma once

// OCDBT is TensorStore's B-tree of keys and values. Numbers are LEB128, and lists are stored by column.
//
//   manifest.ocdbt   the versions of the tree, each with the place of its root
//   a node           a height, the files that it refers to, its keys, and then its children or its values
//
// A manifest or a node is a magic number, its length, a version, a compression, its body, and a CRC-32C. A small value
// lies in its node. A larger one lies in another file, without a checksum.

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/layout/region.h"

#include <map>
#include <optional>

namespace shardscope {

struct StoredValue {
    Path file;
    Range bytes;
    /// The value itself, if it lies within the node that `file` has.
    std::optional<std::string> inlined;
};

using ValuesByKey = std::map<std::string, StoredValue, std::less<>>;

/// The newest version of the folder's tree. Throws InputError.
ValuesByKey readOcdbt(const Path& folder, const Progress& progress = {});

std::uint32_t crc32c(std::string_view bytes);

} // namespace shardscope
