#pragma once

#include "core/base/json.h"
#include "core/model/sharded_model.h"

namespace shardscope {

// How a scene keeps a model, so that it opens without the files: layouts, types and findings, and never weights.
// The readers throw InputError.

/// Takes text piece by piece.
using TextSink = std::function<void(std::string_view)>;

/// As one line of JSON, with `findings` in place of the strategy's own.
void writeModel(const TextSink& sink, const Strategy& strategy, const std::vector<Finding>& findings,
                const Progress& progress);

/// A model's lists may be too long to hold as JSON, so their elements are read as they come, in any order of keys.
class ModelReader {
public:
    static bool takes(std::string_view list);
    /// A complaint waits for finish(), since one about the scene as a whole comes first.
    void add(std::string_view list, const Json& element);
    /// `json` is the model with those lists left empty.
    Strategy finish(const Json& json, const Progress& progress) &&;

private:
    /// Until the end an entry's mesh begins at rank 0, and a parameter's `stage` is an index into the entries.
    std::vector<StageLayout> m_entries;
    Strategy m_strategy;
    std::optional<Finding> m_complaint;
};

Json writtenJson(const MindSporeLayout& written);
MindSporeLayout writtenFromJson(const Json& json);

/// Scenes are shared, so the file is named as on screen, without the folders of its author.
Json savedFindingJson(Finding finding);
Finding findingFromJson(const Json& json);
std::vector<std::string> jsonStrings(const Json& value, std::string_view what);
/// An integer from `least` up to the limit on devices.
Index jsonCount(const Json& value, std::string_view what, Index least);

} // namespace shardscope
