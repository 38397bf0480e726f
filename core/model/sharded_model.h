#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/formats/strategy_file.h"
#include "core/notation/notation.h"
#include "core/plan/plan.h"

#include <memory>

namespace shardscope {

struct Weights;

/// A parameter's layout in one pipeline stage.
struct StageLayout {
    Index stage = 0;
    /// Its mesh begins at the stage's first rank. Entries that are equal share one object. Null if the entry is
    /// invalid.
    std::shared_ptr<const Layout> layout;
    /// Why it is invalid.
    std::shared_ptr<const Finding> fault;
    /// As the file has it, valid or not. Null where the source has no such spelling.
    std::shared_ptr<const MindSporeLayout> written;

    /// The spelling of the layout, or where there is none that of the file. May be null.
    const MindSporeLayout* spelling() const { return layout ? layout->written() : written.get(); }
    /// Whether the file's map turned out to be flattened, and `layout` has its axes grouped by true dimension.
    bool regrouped() const { return layout && written && layout->tensorRank() != std::ssize(written->tensorMap); }
};

/// What a tensor is to the training job.
enum class Role { Weight, OptimizerState, Gradient };

/// What the attached weight files hold of a parameter.
enum class Storage {
    Unknown, ///< none are attached, or the entry is invalid
    Absent,
    Slices, ///< as the layout says
    Whole, ///< all of it, although the layout splits it
    Unsharded, ///< slices without the optimizer sharding that the entry claims; the layout has been corrected
    Misfit,
};

struct Parameter {
    std::string name;
    TensorType tensor;
    /// By ascending stage; at least one.
    std::vector<StageLayout> stages;
    /// Sentences on what the file leaves open about this entry, or on how it was read.
    std::vector<std::string> notes;
    Role role = Role::Weight;
    Storage storage = Storage::Unknown;

    /// The name of the weight that this is a copy of; its own for a weight.
    std::string_view weightName() const;
    /// Null if the parameter is not in that stage.
    const StageLayout* inStage(Index stage) const;
};

/// The layouts of a whole model.
struct Strategy {
    /// What the user opened, and the files that were read for it.
    Path path;
    std::vector<Path> files;
    Index devicesPerStage = 1;
    Index stages = 1;
    /// By name, with numbers in names in numeric order.
    std::vector<Parameter> parameters;
    std::vector<OperatorStrategy> operators;
    /// What was wrong while reading. The rest is still usable.
    std::vector<Finding> findings;
    /// A phrase on where shapes and types come from, such as "shapes from strategy.json"; empty if there are none.
    std::string tensorSource;

    StrategyFormat format = StrategyFormat::Protobuf;
    /// From group-info files.
    std::vector<RankGroup> groups;
    /// Findings of the reader that matter only to MindSpore's own tools. `check` reports them.
    std::vector<Finding> remarks;
    /// The headers of the weight files, if any are attached.
    std::shared_ptr<const Weights> weights;
    /// For a target that was guessed from degrees, a phrase that says so. Views must show it.
    std::string guess;

    Index devices() const { return devicesPerStage * stages; }
    /// Null if there is none of that name.
    const Parameter* find(std::string_view name) const;
};

/// Reads a strategy file of any supported kind, a folder of them, or a run's output folder with the weights that are
/// found in it. Throws InputError if nothing can be shown.
Strategy openStrategy(const Path& path, const Progress& progress = {});

/// The same, but where `weights` is given those are attached and no others are looked for.
Strategy openRun(const Path& path, const std::optional<Path>& weights, const Progress& progress = {});

/// The strategy with the shapes and types of the weights in `folder`, in place of any attached before.
/// Throws InputError if there are none that can be read.
Strategy withWeights(const Strategy& strategy, const Path& folder, const Progress& progress = {});

/// Reads what the command line calls TARGET: a path, "merged", or degrees such as "dp=2,tp=8,pp=1" to guess from.
Strategy openTarget(const std::string& target, const Strategy& source, const Progress& progress = {});

/// Throws InputError, with near matches, if there is none of that name.
const Parameter& requireParameter(const Strategy& strategy, std::string_view name);

/// The parameter on a shape that the user supplies; a flattened map is regrouped to fit.
/// Throws InputError where the entry is invalid or the shape does not fit it.
Parameter withShape(const Parameter& parameter, const Shape& shape);

/// The conversion of one parameter, with what either side knows of its type.
struct Conversion {
    PlanRequest request;
    std::optional<DType> dtype;
    /// Why MindSpore's converter refuses these entries although the layouts are sound, as it does a flattened map.
    /// The request then names the direct planner.
    std::optional<Finding> refusal;
};

/// From the lowest source stage to the stage of `targetRank`, by default the first that holds the parameter.
/// Throws InputError for an invalid entry, or where a side lacks it, saying what MindSpore would do then.
Conversion conversionOf(const Strategy& source, const Strategy& target, std::string_view name,
                        std::optional<Rank> targetRank = {}, const std::optional<Shape>& shape = {});

/// The same for two entries, to the given stage of the target. `shape` is one that the user supplies.
Conversion conversionOf(const Parameter& source, const Parameter& target, Index targetStage,
                        const std::optional<Shape>& shape = {});

} // namespace shardscope
