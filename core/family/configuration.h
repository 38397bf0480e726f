#pragma once

#include "core/base/files.h"
#include "core/family/architecture.h"
#include "core/family/degrees.h"
#include "core/family/job_keys.h"

namespace shardscope {

/// What a MindFormers YAML or a Hugging Face config.json says of a model and its job.
struct Configuration {
    /// The file that was asked for comes first. Then come its bases and its config.json.
    std::vector<Path> files;
    /// The members of config.json, under those of the YAML's model_config.
    Json model = Json::object();
    /// The YAML's model_config alone. Null without a YAML.
    Json ownSettings;
    /// The config.json alone, its path and its text. They are empty without one.
    Json pretrained;
    Path pretrainedPath;
    std::string pretrainedText;
    /// Empty if no file names it.
    std::string modelType;
    /// None if the family is unknown. Its form is the one that the file describes.
    std::optional<Architecture> architecture;
    /// Only a YAML has one.
    std::optional<Job> job;
    /// The type of Hugging Face's tensors.
    std::optional<DType> dtype;
    /// The pretrained_model_dir that a YAML names, if it has no config.json.
    std::string missingFolder;
    /// What a model that is made from this configuration assumes or leaves out.
    std::vector<Finding> doubts;
    std::vector<UnusedSetting> unused;

    const Path& path() const { return files.front(); }
    bool trains() const { return !job || job->trains; }
    bool isQuantized() const { return optionalMember(model, "quantization_config") != nullptr; }
    /// The model that the file's own framework builds from it. transformers builds no prediction layers.
    Architecture builtArchitecture() const;
    /// Whether all tensors and their shapes are known.
    bool isComplete() const { return architecture && architecture->lacking().empty(); }
};

bool isYamlName(const Path& path);
/// Whether the path is named like a YAML, or is JSON with a model_type. It never throws.
bool isConfigurationFile(const Path& path);

/// Another configuration that supplies the sizes which a YAML takes from a config.json.
struct SizesFrom {
    const Configuration* other = nullptr;
    /// If false, a config.json that the YAML itself names wins.
    bool preferred = false;
};

/// Throws InputError. A configuration without all sizes is no error.
Configuration readConfiguration(const Path& path, SizesFrom sizes = {});
/// A YAML's or a config.json's content. It reads no file.
Configuration configurationOf(const Path& path, const Json& yaml, const Json& sizes);

/// Throws InputError, which says what is missing, unless the configuration is complete.
void requireComplete(const Configuration& configuration);
/// Says that the configuration's model_type is not among the families.
Finding unknownFamily(const Configuration& configuration, Severity severity);

} // namespace shardscope
