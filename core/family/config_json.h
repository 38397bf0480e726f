#pragma once

#include "core/family/configuration.h"

namespace shardscope {

struct ConfigJson {
    /// Empty if there is none.
    std::string text;
    /// An error says that the text describes another model than the job built.
    std::vector<Finding> findings;
};

/// The configuration's own config.json, which it must have. Only sizes that the architecture contradicts are changed.
std::string pretrainedConfigJson(const Configuration& configuration, const Architecture& architecture);

/// Describes the model that a YAML's job builds. It keeps all of the job's own config.json that the job follows.
ConfigJson jobConfigJson(const Configuration& job, const Architecture& architecture);

/// Changes only the words that name the element type. With `adds`, a text that names no type gets one.
std::string withElementType(std::string text, DType dtype, bool adds);

} // namespace shardscope
