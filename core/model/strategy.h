#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/notation/notation.h"
#include "core/plan/plan.h"

#include <memory>

namespace shardscope {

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
};

struct Parameter {
    std::string name;
    TensorType tensor;
    /// By ascending stage; at least one.
    std::vector<StageLayout> stages;
    /// Sentences on what the file leaves open about this entry, or on how it was read.
    std::vector<std::string> notes;
};

struct OperatorStrategy {
    std::string name;
    Index stage = 0;
    std::vector<Shape> strategy;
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

    Index devices() const { return devicesPerStage * stages; }
    /// Null if there is none of that name.
    const Parameter* find(std::string_view name) const;
};

/// Reads a strategy file of any supported kind, or a folder of them. Throws InputError if nothing can be shown.
Strategy openStrategy(const Path& path, const Progress& progress = {});

/// Reads what the command line calls TARGET: a path, or a description such as "merged" that derives from the source.
Strategy openTarget(const std::string& target, const Strategy& source, const Progress& progress = {});

/// Throws InputError, with near matches, if there is none of that name.
const Parameter& requireParameter(const Strategy& strategy, std::string_view name);

/// The conversion of one parameter, with what either side knows of its type.
struct Conversion {
    PlanRequest request;
    std::optional<DType> dtype;
};

/// From the lowest source stage to the stage of `targetRank`, by default the first that holds the parameter.
/// Throws InputError for an invalid entry, or where a side lacks it, saying what MindSpore would do then.
Conversion conversionOf(const Strategy& source, const Strategy& target, std::string_view name,
                        std::optional<Rank> targetRank = {});

} // namespace shardscope
