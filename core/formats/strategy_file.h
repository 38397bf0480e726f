#pragma once

// A MindSpore strategy is protobuf, with no header and no trailer. The numbers are those of the fields.
//
//   1  a save counter
//   2  each operator:   1 its name
//                       2 { 1 its stage, 2 the pieces of each input }
//   3  each parameter:  1 its name
//                       2 { 1 dev_matrix, 2 tensor_map, 3 param_split_shape, 4 indices_offset, 5 field,
//                           6 opt_weight_shard_step, 7 opt_weight_shard_size }
//
// Each list of numbers is a message of its own, which repeats field 1. The JSON form has the same facts under the keys
// "current_stage", "parallel_strategy_item" and "parallel_layout_item".

#include "core/base/dtype.h"
#include "core/base/finding.h"
#include "core/base/progress.h"
#include "core/base/shared_values.h"
#include "core/layout/mesh.h"
#include "core/layout/mindspore_layout.h"

#include <map>
#include <memory>

namespace shardscope {

namespace limits {
inline constexpr Index strategyBytes = Index{512} << 20;
} // namespace limits

enum class StrategyFormat {
    Protobuf,
    Json,
    Metadata, ///< MindFormers' metadata.json
    Operators, ///< operator-strategy JSON, which has no parameters
    Groups, ///< group info, which has none either
};

/// What a file says of a parameter.
struct LayoutEntry {
    /// Equal spellings in one file share one object. Null if the entry cannot be read.
    std::shared_ptr<const MindSporeLayout> written;
    /// Why the entry cannot be read.
    std::shared_ptr<const Finding> error;
    std::optional<Shape> shape;
    std::optional<DType> dtype;
    /// Set only if the file names axes and ranks. Equal meshes share one object.
    std::shared_ptr<const Mesh> mesh;
    /// indices_offset of a manual split. It changes no layout, and is only written again.
    std::vector<Index> splitOffsets;
};

struct LayoutRecord {
    /// As in the file. In a merged file it has the stage in front: "1-w".
    std::string name;
    /// Parameters with equal entries share one object.
    std::shared_ptr<const LayoutEntry> entry;
    /// Set if `entry` was completed from other entries: what the file itself says.
    std::shared_ptr<const LayoutEntry> listed;
};

/// An operator's input or output that was configured by Layout.
struct OperatorLayout {
    bool output = false;
    Index position = 0;
    MindSporeLayout written;
    std::vector<std::string> axisNames;
    /// If true, the last axis is no device axis: it counts slices within one device.
    bool interleaved = false;
};

struct OperatorStrategy {
    std::string name;
    Index stage = 0;
    std::vector<Shape> strategy;
    /// Only operator-strategy files have these.
    std::vector<Shape> outStrategy;
    std::vector<OperatorLayout> layouts;
};

/// A communication group, or the ranks whose weight files can stand in for each other.
struct RankGroup {
    std::string name;
    std::vector<Rank> ranks;
    bool standIns = false;

    auto operator<=>(const RankGroup&) const = default;
};

/// What one file says, in its own order, with nothing checked but its syntax.
struct StrategyFile {
    StrategyFormat format = StrategyFormat::Protobuf;
    /// `current_stage`, which counts compiles and is no pipeline stage.
    Index saveCounter = 0;
    /// Written by MindSpore 1.2.0 or earlier.
    bool lacksOptimizerFields = false;
    /// Written by MindFormers' inference model, not by the compiler.
    bool ofInference = false;
    std::vector<LayoutRecord> layouts;
    std::vector<OperatorStrategy> operators;
    std::vector<RankGroup> groups;
    /// About entries that belong to no parameter, such as operators.
    std::vector<Finding> findings;
};

/// Tells the format by content. Throws InputError unless the file as a whole can be read.
StrategyFile parseStrategyFile(std::string_view bytes, const Progress& progress = {});

// parseStrategyFile() calls one of these.
StrategyFile parseStrategyProto(std::string_view bytes, const Progress& progress);
StrategyFile parseStrategyJson(std::string_view bytes, const Progress& progress);
StrategyFile parseGroupInfo(std::string_view bytes);

/// Throws InputError once a file has more entries of one kind than the limit.
void checkEntryCount(std::size_t count);

/// The entry of a parameter that cannot be read.
std::shared_ptr<const LayoutEntry> unreadableEntry(Finding error);

using Spellings = SharedValues<MindSporeLayout>;

} // namespace shardscope
