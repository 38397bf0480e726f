#pragma once

#include "app/command.h"
#include "core/model/sharded_model.h"
#include "core/notation/notation.h"

namespace shardscope {

/// The tensor type in an option such as --shape; an empty one if it was not given. Throws UsageError for bad text.
TensorType tensorTypeArgument(const Arguments& arguments, const Option& option);

/// Throws UsageError for an unknown type.
std::optional<DType> dtypeArgument(const Arguments& arguments);
/// The layout in an option such as --layout, with what the text and `given` say of the tensor. `mesh` stands in if the
/// text names none. Throws InputError for bad text, and where the two disagree on the shape or it does not fit.
ParsedLayout layoutArgument(const Arguments& arguments, const Option& option, const TensorType& given,
                            const Mesh* mesh = nullptr);

/// What a report on one tensor says of the rest of a model that was read from files. `side` is such as "source".
/// The tensor's own findings are added to `findings`.
void addModelRemarks(const ShardedModel& model, std::string_view side, const std::string& name,
                     std::vector<std::string>& notes, std::vector<Finding>& findings);

/// One tensor, from a strategy file or from text.
struct SlicesInput {
    /// One per stage. A known shape fits them all.
    std::vector<Layout> layouts;
    TensorType tensor;
    /// Empty for a layout from text.
    std::string name;
    /// One of the devices, though perhaps none of the tensor's.
    std::optional<Rank> rank;
    /// Sentences on what the file leaves open about the parameter.
    std::vector<std::string> notes;
    std::vector<Finding> findings;
    /// What the rows and columns stand for, if that is known.
    std::vector<Bands> bands;
    /// Null for a layout from text.
    std::shared_ptr<const ShardedModel> model;
};

/// PATH with its options, --param, --layout, --shape and --rank.
std::vector<Option> slicesOptions();
SlicesInput readSlicesInput(const Arguments& arguments);

} // namespace shardscope
