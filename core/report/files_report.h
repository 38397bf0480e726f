#pragma once

#include "core/model/file_map.h"
#include "core/report/table.h"

namespace shardscope {

/// "rank 3", or the file's name without its suffix
std::string fileLabel(const FileMap::File& file);
/// "7 of 8 files"
std::string fileCountText(const FileMap& map);
/// "elements 0 to 31", which includes the last, or "[0:4, 0:8]"
std::string partText(const StoredPart& part);
/// "2 runs, 1 lost", or "whole in 1 file"
std::string partsSummary(const StoredParts& stored);

/// A row for each part of one tensor, and for its gap.
Table partsTable(const std::shared_ptr<const StoredParts>& stored);
/// A row for each part of a tensor in each file.
Table fileMapTable(const std::shared_ptr<const FileMap>& map);

} // namespace shardscope
