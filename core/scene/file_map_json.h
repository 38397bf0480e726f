#pragma once

#include "core/model/file_map.h"

namespace shardscope {

/// What a scene keeps of the Files page.
struct SavedFiles {
    FileMap map;
    /// The name of the tensor that is shown.
    std::string shown;
    /// By the tensor's name. Of a large checkpoint, only some tensors are kept.
    std::map<std::string, StoredParts, std::less<>> tensors;
};

/// It keeps the shown tensor, and as many others as a small file has room for. The model needs a checkpoint.
SavedFiles savedFilesOf(const ShardedModel& model, const FileMap& map, const std::string& shown);

std::string savedFilesText(const SavedFiles& saved);
/// Throws InputError.
SavedFiles parseSavedFiles(std::string_view text);

} // namespace shardscope
