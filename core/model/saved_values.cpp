#include "core/model/saved_values.h"
#include "core/formats/file_kind.h"

namespace shardscope {

const Checkpoint& requireCheckpoint(const ShardedModel& model)
{
    if (model.checkpointError)
        throw InputError(*model.checkpointError);
    if (!model.checkpoint)
        throw fileError(model.path, "weights-not-found", "has no weights attached",
                        "Pass their folder with --weights.");
    if (model.checkpoint->error)
        throw InputError(*model.checkpoint->error);
    return *model.checkpoint;
}

void requireStored(const Parameter& parameter, const Checkpoint& checkpoint)
{
    for (const StageLayout& entry : parameter.stages)
        requireLayout(parameter, entry);
    if (parameter.storage == Storage::Absent || !checkpoint.holds(parameter.name))
        throw checkpoint.tensorError(parameter.name, "weight-missing", "no file of the tensor's stage holds the tensor",
                                     "Check that the weights and the strategy are from the same job.");
    if (parameter.storage == Storage::Misfit)
        throw checkpoint.tensorError(parameter.name, "slice-shape-wrong",
                                     "the saved slices have shapes or types that do not fit the layout",
                                     "Run \"shardscope check\" with the same weights to see the figures.");
}

StoredTensor locateTensor(const ShardedModel& model, std::string_view name)
{
    const Checkpoint& checkpoint = requireCheckpoint(model);
    if (!checkpoint.holds(name))
        requireStored(requireParameter(model, name), checkpoint);
    return checkpoint.locate(name);
}

void refuseInputAsOutput(const ShardedModel& model, const Path& output)
{
    refuseReplacingModelFile(output);
    refuseOverwriting(output, model.files);
    if (model.configuration)
        refuseOverwriting(output, model.configuration->files);
    if (model.checkpoint) {
        refuseOverwriting(output, model.checkpoint->files);
        refuseOverwriting(output, {&model.checkpoint->index, 1});
    }
}

} // namespace shardscope
