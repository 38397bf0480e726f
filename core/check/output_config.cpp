#include "core/check/output_config.h"

#include "core/base/text.h"
#include "core/family/config_comparison.h"
#include "core/targets/targets.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

bool hasYaml(const ShardedModel& model)
{
    return model.configuration && model.configuration->ownSettings.is_object();
}

/// Whether a MindFormers job saved the weights, so that its YAML decides what they compute.
bool isFromJob(const ShardedModel& source)
{
    return !source.provenance.listsSlices() && (!source.architecture || source.architecture->form != Form::HuggingFace);
}

bool followsYaml(const ShardedModel& source)
{
    return hasYaml(source) && (isFromJob(source) || !source.configuration->pretrained.is_object());
}

std::vector<std::string> differencesOf(const std::string& expected, const std::string& actual)
{
    return compareConfigs(parsePythonJson(expected), parsePythonJson(actual)).differences;
}

/// The first YAML of the run that was not used, and that cannot be read or of which `matters` is true.
std::optional<Finding> setAsideYaml(const ShardedModel& source,
                                    const std::function<bool(const Configuration&)>& matters)
{
    if (!source.architecture || !isFromJob(source))
        return std::nullopt;
    for (const Finding& failure : source.setAside.failures) {
        if (isYamlName(failure.file))
            return Finding{.file = failure.file,
                           .message = failure.message + ". So this YAML was not used",
                           .remedy = "Correct the file, or pass the job's YAML with --config."};
    }
    const auto job = std::ranges::find_if(source.setAside.jobs, matters);
    if (job == source.setAside.jobs.end())
        return std::nullopt;
    return Finding{.file = job->path().string(),
                   .message = "was not used, because it may belong to another job",
                   .remedy = "Pass the YAML of the job that saved the weights with --config."};
}

ConfigJson sourceConfig(const ShardedModel& source, const ShardedModel& target)
{
    const Configuration* own = source.configuration.get();
    if (!own || (!own->pretrained.is_object() && !own->isComplete()))
        own = target.configuration.get();
    ConfigJson config;
    if (own && own == source.configuration.get() && followsYaml(source)) {
        if (target.architecture && own->architecture)
            config = jobConfigJson(*own, *target.architecture);
    } else if (own && own->pretrained.is_object()) {
        config.text = hasYaml(target) && target.architecture ? pretrainedConfigJson(*own, *target.architecture)
                                                             : own->pretrainedText;
    }
    if (config.text.empty())
        return config;
    std::optional<Finding> doubt = setAsideYaml(source, [&](const Configuration& job) {
        const ConfigJson built = job.architecture ? jobConfigJson(job, *source.architecture) : config;
        return hasErrors(built.findings) || !differencesOf(config.text, built.text).empty();
    });
    if (doubt) {
        doubt->code = "config-untranslatable";
        doubt->message += ". It may change what the model computes";
        config.findings.push_back(std::move(*doubt));
    }
    return config;
}

/// The user has asked for this target, so the conversion is right. But the user may not know the difference.
void noteOtherComputation(ConfigJson& config, const std::string& ofSource, const std::string& ofTarget,
                          const Path& file)
{
    const std::vector<std::string> differences =
        ofSource.empty() ? std::vector<std::string>() : differencesOf(ofSource, ofTarget);
    if (!differences.empty())
        config.findings.push_back(
            {.code = "config-made",
             .severity = Severity::Note,
             .file = file.string(),
             .message = "builds a model with other settings than the source has: " + someOf(differences),
             .remedy = "If that is not meant, correct the target's settings."});
}

} // namespace

ConfigJson outputConfigOf(const ShardedModel& source, const ShardedModel& target)
{
    // Tensors that keep a trainer's names are not those that the configuration describes.
    if (source.translated && !target.architecture && outputFormOf(target) != OutputForm::HuggingFace)
        return {};
    ConfigJson described = sourceConfig(source, target);
    const bool ofHuggingFace = outputFormOf(target) == OutputForm::HuggingFace;
    if (ofHuggingFace && (target.wholeKind || !target.configuration))
        return described;
    ConfigJson config;
    const Configuration* own = target.configuration.get();
    if (ofHuggingFace) {
        config.text =
            own->pretrained.is_object() ? own->pretrainedText : jobConfigJson(*own, *target.architecture).text;
        noteOtherComputation(config, described.text, config.text, own->path());
        return config;
    }
    if (hasYaml(target) && own != source.configuration.get() && own->isComplete() && target.architecture)
        noteOtherComputation(config, described.text, jobConfigJson(*own, *target.architecture).text, own->path());
    const bool pretrained = std::ranges::any_of(std::array{&source, &target}, [](const ShardedModel* side) {
        return side->configuration && side->configuration->pretrained.is_object();
    });
    if (described.text.empty() || !pretrained || hasErrors(described.findings))
        return config;
    // Tensors with legacy names are not recognised as those of another family.
    const Family* family = findFamily(parsePythonJson(described.text).value("model_type", ""));
    if (!target.architecture || family == target.architecture->family)
        config.text = std::move(described.text);
    return config;
}

std::optional<Finding> unknownRowOrder(const ShardedModel& source)
{
    const auto isFused = [&](const WeightRow& row) { return row.tiledIf && source.architecture->applies(row); };
    if (!source.architecture || source.architecture->form != Form::Training
        || (source.checkpoint && source.checkpoint->recordedOrder())
        || std::ranges::none_of(source.architecture->rows(), isFused))
        return std::nullopt;
    if (auto error = source.configuration ? unusedSettingsError(*source.configuration, OnRowOrder) : std::nullopt)
        return error;
    std::optional<Finding> doubt = setAsideYaml(source, [](const Configuration& job) {
        Settings own;
        readSettings(job.ownSettings, own);
        own.emplace(Setting::InterleavedMlp, 1);
        return own[Setting::ContiguousQkv] != 0 || own[Setting::InterleavedMlp] == 0
               || job.ownSettings.value("use_contiguous_weight_layout", Json()) == true;
    });
    if (doubt) {
        doubt->code = "row-order-unknown";
        doubt->message += ". It may state another order of the rows in fused weights";
    }
    return doubt;
}

void verifyConfig(const ShardedModel& source, const ShardedModel& target, const Path& folder, CheckResult& result)
{
    const Path file = folder / "config.json";
    const bool needed = outputFormOf(target) == OutputForm::HuggingFace;
    std::error_code ignored;
    // A folder that is its own target would only be compared with itself.
    const bool isOwnTarget =
        needed && target.configuration && std::filesystem::equivalent(target.configuration->path(), file, ignored);
    const ConfigJson expected = isOwnTarget ? sourceConfig(source, target) : outputConfigOf(source, target);
    std::ranges::copy_if(expected.findings, std::back_inserter(result.findings),
                         [](const Finding& finding) { return finding.severity == Severity::Error; });
    const bool found = std::filesystem::exists(file, ignored);
    if (expected.text.empty() || !isFolder(folder)) {
        if (found || needed)
            result.notChecked.emplace_back("The output's config.json.");
        return;
    }
    Finding finding{.code = "config-differs",
                    .file = file.string(),
                    .message = "is missing, so transformers cannot load the folder",
                    .remedy = "Convert again with \"shardscope convert\", which writes the right file."};
    if (!found) {
        if (needed)
            result.findings.push_back(std::move(finding));
        return;
    }
    // Beside MindFormers' weights, a config.json gives only what the job's YAML leaves out.
    const ConfigComparison comparison =
        compareConfigs(parsePythonJson(expected.text), readConfiguration(file).pretrained,
                       !needed && (followsYaml(source) || hasYaml(target)));
    finding.message = "describes another model than the source: " + someOf(comparison.differences);
    if (!comparison.differences.empty())
        result.findings.push_back(std::move(finding));
    if (!comparison.unjudged.empty())
        result.notChecked.push_back(
            fmt::format("Keys that only the output's config.json has: {}.", someOf(comparison.unjudged)));
}

} // namespace shardscope
