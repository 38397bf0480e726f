#pragma once

#include "core/base/json_writer.h"
#include "core/frameworks/mindspore/run.h"

namespace shardscope {

// How a scene keeps a model, so that it opens without the files. It keeps layouts, types and findings, but no values.
// The readers throw InputError.

/// `findings` are saved instead of the model's own.
void writeModel(JsonWriter& json, const ShardedModel& model, const std::vector<Finding>& findings,
                const Progress& progress);

/// A model's lists may be too long to hold as JSON, so their elements are read as they come, in any order of keys.
class ModelReader {
public:
    static bool takes(std::string_view list);
    /// An error waits for finish(), because an error in the scene as a whole should come first.
    void add(std::string_view list, const Json& element);
    /// `json` is the model with those lists left empty.
    ShardedModel finish(const Json& json, const Progress& progress) &&;

private:
    /// Until the end an entry's mesh begins at rank 0, and a parameter's `stage` is an index into the entries.
    std::vector<StageLayout> m_entries;
    ShardedModel m_model;
    MindSporeRun m_run;
    std::optional<Finding> m_error;
};

Json writtenJson(const MindSporeLayout& written);
MindSporeLayout writtenFromJson(const Json& json);

/// Scenes are shared, so the file is named as on screen, without the folders of its author.
Json savedFindingJson(Finding finding);
Finding findingFromJson(const Json& json);
Degrees degreesFromJson(const Json& json);
/// An integer from `least` up to the limit on devices.
Index jsonCount(const Json& value, std::string_view what, Index least);

} // namespace shardscope
