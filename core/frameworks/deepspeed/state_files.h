#pragma once

#include "core/frameworks/torch_file.h"

#include <set>

// What Shardscope takes from DeepSpeed's two kinds of file. The readers throw InputError.

namespace shardscope::deepspeed {

using NamedShapes = std::vector<std::pair<std::string, Shape>>;

/// An expert's number follows this part of its name.
inline constexpr std::string_view expertMark = "deepspeed_experts.";

struct ModelFile {
    /// Its place among the checkpoint's files.
    std::int32_t place = -1;
    /// The trained parameters of each group, in the order of the flat data. There are none without ZeRO.
    std::vector<NamedShapes> groups;
    /// In the type of training. With ZeRO 3, its parameters are empty.
    pytorch::NamedTensors module;
    std::set<std::string, std::less<>> buffers;
    NamedShapes frozen;
    pytorch::NamedTensors frozenParts;
    /// Each tied name, with the name that is stored.
    std::vector<std::pair<std::string, std::string>> tied;
    Index dataRanks = 1;
    Index tensorRanks = 1;
    /// Whether AutoTP says how it has cut the tensors: these are whole, those are cut by columns, and others by rows.
    bool statesCuts = false;
    std::set<std::string, std::less<>> uncut;
    std::set<std::string, std::less<>> cutByColumns;
};

ModelFile readModelFile(const Path& path, BlockCheckpoint& checkpoint);

struct OptimizerFile {
    Path path;
    std::int32_t place = -1;
    Index stage = 1;
    /// Into how many parts each group is cut. ZeRO 3 has one number for all.
    Shape partitions;
    /// The master weights are under the empty name. Each kind of Adam's state has its own. Each has one flat tensor
    /// for each group, or with ZeRO 3 for each sub-group.
    std::map<std::string, std::vector<ArchivedTensor>> flat;
    /// For each group, the unused elements after each of its tensors. It may be empty.
    std::vector<Shape> paddings;
    /// How many updates the optimizer has made.
    std::optional<double> step;
    /// The name under which the file was saved, without its suffix.
    std::string savedAs;
};

OptimizerFile readOptimizerFile(const Path& path, BlockCheckpoint& checkpoint);

} // namespace shardscope::deepspeed
