#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/checkpoint/checkpoint.h"
#include "core/layout/layout.h"
#include "core/layout/tensor_type.h"

#include "core/family/configuration.h"
#include "core/model/provenance.h"
#include "core/model/stage_list.h"
#include <memory>

namespace shardscope {

struct MindSporeRun;

/// What a tensor is to the training job. Optimizer state and gradients together are a weight's "state".
enum class Role : std::uint8_t { Weight, OptimizerState, Gradient };

/// What the checkpoint holds of a parameter.
enum class Storage : std::uint8_t {
    Unknown, ///< there is no checkpoint, or the entry is invalid
    Absent,
    Slices, ///< slices that fit the layout
    Whole, ///< the whole tensor, although the layout splits it
    Unsharded, ///< slices without the optimizer sharding that the entry claims; the layout has been corrected
    Misfit, ///< slices whose shapes or types contradict the layout
};

/// One named tensor of a model: a weight, or a weight's state.
struct Parameter {
    std::string name;
    TensorType tensor;
    /// By ascending stage. There is at least one.
    StageList stages;
    /// Sentences on how the entry was read. Show allNotes() instead.
    std::vector<std::string> notes;
    Role role = Role::Weight;
    Storage storage = Storage::Unknown;
    /// The shape and the map look flattened, but only the true shape can tell. See flattened_maps.h.
    bool mayBeFlattened = false;
    /// The element type is the configuration's. No strategy or weight file gives it.
    bool typeConfigured = false;

    /// Null if the parameter is not in that stage.
    const StageLayout* inStage(Index stage) const;
    /// Whether every stage has a layout.
    bool isValid() const;
    /// "0" or "0, 3"
    std::string stagesText() const;
    std::vector<std::string> allNotes() const;

    bool operator==(const Parameter&) const = default;
};

/// Pipeline stages: equal runs of consecutive ranks.
struct Stages {
    Index count = 1;
    Index devicesEach = 1;

    Index devices() const { return count * devicesEach; }
    Index stageOf(Rank rank) const { return rank / devicesEach; }
    Rank firstRank(Index stage) const { return stage * devicesEach; }
    Range ranksOf(Index stage) const { return {firstRank(stage), firstRank(stage + 1)}; }
};

/// Where a model comes from.
enum class Origin {
    Files,
    Scene,
    Made, ///< by Shardscope, from a configuration or from another model
};

/// The targets in which one device holds every tensor whole.
enum class WholeKind { Merged, Unified, HuggingFace };

/// The configurations that lie with a model's files, but are not used.
struct SetAside {
    /// It is not certain which of them belongs to the files.
    std::vector<Configuration> jobs;
    /// Why the others cannot be read.
    std::vector<Finding> failures;
};

/// An entry that the user has edited, as it was before.
struct EntryChange {
    /// Null if the entry could not be read.
    std::shared_ptr<const MindSporeLayout> written;
    std::optional<Shape> shape;
    /// Why the entry was invalid. Empty if it was valid.
    std::string fault;
};

/// Which device holds what: all parameters with their layouts. A model never changes once it is open.
struct ShardedModel {
    Origin origin = Origin::Files;
    std::optional<WholeKind> wholeKind;
    /// What the user opened. For a merged or guessed model it is the user's text, such as "dp=2,tp=4,pp=1".
    Path path;
    /// What opens the model on the command line: the path and its options. Empty unless the model was opened so.
    std::vector<std::string> arguments;
    /// The files that gave the layouts.
    std::vector<Path> files;
    Stages stages;
    Provenance provenance;
    /// False if the files write optimizer sharding as ordinary cuts of dimension 0, as MindFormers' metadata does.
    bool marksOptimizerCuts = true;
    /// Names are unique and in natural order: "layers.2" comes before "layers.10".
    std::vector<Parameter> parameters;
    /// By the parameter's name.
    std::map<std::string, EntryChange, std::less<>> changes;
    /// Null without saved values.
    std::shared_ptr<const Checkpoint> checkpoint;
    /// Why the saved values in the model's folder could not be opened. It is also among the findings.
    std::optional<Finding> checkpointError;
    /// What only MindSpore's files have, such as operators and groups. Null for other frameworks.
    std::shared_ptr<const MindSporeRun> mindspore;
    /// Null without a YAML or a config.json.
    std::shared_ptr<const Configuration> configuration;
    SetAside setAside;
    /// What a scene has kept of the configuration. It is enough to estimate a step, but not to convert.
    std::shared_ptr<const Configuration> savedConfiguration;
    /// What the tensors are. None for an unknown family.
    std::optional<Architecture> architecture;
    /// The same weights with Hugging Face's names and shapes. Null unless they have those of Megatron or torchtitan.
    std::shared_ptr<const ShardedModel> translated;
    /// None if the layouts fit no degrees.
    std::optional<Degrees> degrees;
    /// The settings that gave the degrees. None if the degrees are inferred from the layouts.
    std::optional<Job> job;
    /// Strategies list accu_grads with their weights' optimizer sharding. Ranks hold them so only if this is set.
    bool shardsGradients = false;
    /// What was wrong while reading. The rest of the model is still usable.
    std::vector<Finding> findings;
    /// Where shapes and types come from, such as "shapes from the strategy". Empty if there are none.
    std::string tensorSource;

    Index devices() const { return stages.devices(); }
    /// Null if no parameter has that name.
    const Parameter* find(std::string_view name) const;
    /// For state, its weight. For a weight, itself. Null if the model has no such weight.
    const Parameter* weightOf(const Parameter& parameter) const;
};

/// The form of the source from which the target is made: a family's target needs the family's names.
std::shared_ptr<const ShardedModel> sourceFor(const std::shared_ptr<const ShardedModel>& source,
                                              const ShardedModel& target);

/// Throws InputError if the model lists no tensors, as a file of operators does.
void requireTensors(const ShardedModel& model);

/// Throws InputError, with similar names, if no parameter has that name.
const Parameter& requireParameter(const ShardedModel& model, std::string_view name);

/// Throws the entry's error, with the parameter's name, if the entry is invalid.
const Layout& requireLayout(const Parameter& parameter, const StageLayout& entry);

/// What to show beside one tensor: its own notes, how another framework's layouts are known, and the stored slices if
/// the mesh is unknown.
std::vector<std::string> notesOn(const ShardedModel& model, const Parameter& parameter);

/// The one entry of a tensor that one device holds whole, and its layout.
const StageList& wholeStages(Index tensorRank);
const std::shared_ptr<const Layout>& wholeLayout(Index tensorRank);
/// The parameter as one device holds all of it.
Parameter wholeTensor(const Parameter& source);

} // namespace shardscope
