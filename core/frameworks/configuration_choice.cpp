#include "core/frameworks/configuration_choice.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/yaml.h"
#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>

namespace shardscope {
namespace {

std::optional<Configuration> tryReading(const Path& file, SizesFrom sizes, SetAside& setAside)
{
    try {
        return readConfiguration(file, sizes);
    } catch (const InputError& error) {
        // A folder may hold the YAMLs of other programs.
        if (error.finding.code != "file-wrong-kind")
            setAside.failures.push_back(error.finding);
        return std::nullopt;
    }
}

/// The jobs in a folder. A YAML that is only the base of another is none.
SetAside jobsIn(const Path& folder, SizesFrom sizes)
{
    SetAside found;
    std::set<Path> bases;
    Index tried = 0;
    for (const Path& file : listFolder(folder).files) {
        if (!isYamlName(file) || ++tried > limits::yamlFiles)
            continue;
        if (std::optional<Configuration> yaml = tryReading(file, sizes, found)) {
            for (const Path& base : std::span(yaml->files).subspan(1))
                bases.insert(base.lexically_normal());
            found.jobs.push_back(std::move(*yaml));
        }
    }
    std::erase_if(found.jobs,
                  [&](const Configuration& yaml) { return bases.contains(yaml.path().lexically_normal()); });
    return found;
}

/// The YAML in a folder, or else its config.json. `given` supplies the YAML's sizes.
std::optional<Configuration> folderConfiguration(const Path& folder, const Configuration* given, ShardedModel& model)
{
    SetAside& setAside = model.setAside;
    std::optional<Configuration> json;
    for (const Path& file : listFolder(folder).files) {
        if (lowerCase(file.filename().string()) == "config.json" && !given)
            json = tryReading(file, {}, setAside);
    }
    SetAside yamls = jobsIn(folder, {json ? &*json : given, given != nullptr});
    std::ranges::move(yamls.failures, std::back_inserter(setAside.failures));
    for (const Finding& failure : setAside.failures) {
        Finding& finding = model.findings.emplace_back(failure);
        finding.severity = Severity::Warning;
        finding.message += ". This configuration is not used";
    }
    if (yamls.jobs.size() == 1)
        return std::move(yamls.jobs.front());
    setAside.jobs = std::move(yamls.jobs);
    std::vector<std::string> names(setAside.jobs.size());
    std::ranges::transform(setAside.jobs, names.begin(),
                           [](const Configuration& yaml) { return yaml.path().filename().string(); });
    if (!names.empty())
        model.findings.push_back({.code = "config-ambiguous",
                                  .severity = Severity::Note,
                                  .file = folder.string(),
                                  .message = "has several configurations, so none of them is used: " + someOf(names),
                                  .remedy = "Choose one with --config."});
    return json;
}

/// For a path within a run's strategy or checkpoint folder, the run. Otherwise it is empty.
Path runAround(const Path& path)
{
    std::error_code ignored;
    Path inner = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    for (int level = 0; level < 3; ++level, inner = inner.parent_path()) {
        const std::string name = lowerCase(inner.filename().string());
        if (name == "strategy" || name == "checkpoint" || name == "checkpoint_network")
            return inner.parent_path();
    }
    return {};
}

/// The YAML of a run may describe the files within it, although the user has not opened it.
void setAsideOuterJobs(const OpenRequest& request, const Configuration* sizes, SetAside& setAside)
{
    for (const Path& run : std::set{runAround(request.path), runAround(request.weights.value_or(request.path))}) {
        if (run.empty() || ::access(run.c_str(), R_OK) != 0)
            continue;
        SetAside found = jobsIn(run, {sizes, true});
        std::ranges::move(found.jobs, std::back_inserter(setAside.jobs));
        std::ranges::move(found.failures, std::back_inserter(setAside.failures));
    }
}

} // namespace

std::shared_ptr<const Configuration> chooseConfiguration(const OpenRequest& request, ShardedModel& model)
{
    std::error_code ignored;
    const bool inFolder = isFolder(request.path);
    const bool isOwn = isConfigurationFile(request.path);
    std::optional<Configuration> chosen;
    if (request.config && isYamlName(*request.config) && !(isOwn && isYamlName(request.path))) {
        // The YAML that is asked for gives the job. The path may still have the sizes.
        const Path json = isOwn ? request.path : request.path / "config.json";
        const std::optional<Configuration> sizes = isOwn || (inFolder && std::filesystem::exists(json, ignored))
                                                       ? std::optional(readConfiguration(json))
                                                       : std::nullopt;
        chosen = readConfiguration(*request.config, {sizes ? &*sizes : nullptr, true});
    } else {
        const std::optional<Configuration> given =
            request.config ? std::optional(readConfiguration(*request.config)) : std::nullopt;
        if (isOwn && (isYamlName(request.path) || !given))
            chosen = readConfiguration(request.path, {given ? &*given : nullptr, true});
        else if (inFolder)
            chosen = folderConfiguration(request.path, given ? &*given : nullptr, model);
        chosen = chosen ? chosen : given;
        if (!chosen || !chosen->ownSettings.is_object())
            setAsideOuterJobs(request, chosen ? &*chosen : nullptr, model.setAside);
    }
    return chosen ? std::make_shared<const Configuration>(std::move(*chosen)) : nullptr;
}

} // namespace shardscope
