#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include <map>
#include <optional>
#include <string>

namespace shardscope {

// The small files that say which weight files make up a checkpoint. Each reader throws InputError.
//
//   param_name_map.json            {tensor: file}, perhaps within "weight_map"
//   model.safetensors.index.json   {"weight_map": {tensor: file}}
//   metadata.json                  "storage_data" gives the files and ranks that hold each slice

struct WeightIndex {
    Path path;
    /// The names of the weight files, each with the rank that saved it. Files of whole tensors all have rank 0.
    std::map<std::string, Rank> files;
    /// For whole tensors, the name of each tensor's file.
    std::map<std::string, std::string, std::less<>> tensors;
    /// Whether some ranks left out a slice because another rank saved it.
    bool deduplicated = false;
};

/// MindSpore's param_name_map.json, or a Hugging Face index.
WeightIndex readNameMap(const Path& path);

/// The storage_data in MindFormers' metadata.json. There are no files if the key is absent.
WeightIndex readStorageData(const Path& path, const Progress& progress = {});

/// The newest weight file that MindFormers' meta.json names, if it names one.
std::optional<std::string> readNewestFile(const Path& path);

/// The number in latest_checkpointed_iteration.txt.
Index readLatestIteration(const Path& path);

} // namespace shardscope
