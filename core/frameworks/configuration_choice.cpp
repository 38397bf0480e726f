#include "core/frameworks/configuration_choice.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/yaml.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// The YAML in a folder, or else its config.json. `given` supplies the YAML's sizes.
std::optional<Configuration> folderConfiguration(const Path& folder, const Configuration* given,
                                                 std::vector<Finding>& findings)
{
    const auto read = [&](const Path& file, SizesFrom sizes) -> std::optional<Configuration> {
        try {
            return readConfiguration(file, sizes);
        } catch (const InputError& error) {
            // A folder may hold the YAMLs of other programs.
            if (error.finding.code != "file-wrong-kind") {
                Finding& finding = findings.emplace_back(error.finding);
                finding.severity = Severity::Warning;
                finding.message += ". This configuration is not used";
            }
            return std::nullopt;
        }
    };
    std::optional<Configuration> json;
    std::vector<Path> candidates;
    for (const Path& file : listFolder(folder).files) {
        if (lowerCase(file.filename().string()) == "config.json" && !given)
            json = read(file, {});
        else if (isYamlName(file) && std::ssize(candidates) < limits::yamlFiles)
            candidates.push_back(file);
    }
    std::vector<Configuration> yamls;
    std::set<Path> bases;
    for (const Path& file : candidates) {
        if (std::optional<Configuration> yaml = read(file, {given  ? given
                                                            : json ? &*json
                                                                   : nullptr,
                                                            given != nullptr})) {
            for (const Path& base : std::span(yaml->files).subspan(1))
                bases.insert(base.lexically_normal());
            yamls.push_back(std::move(*yaml));
        }
    }
    std::erase_if(yamls, [&](const Configuration& yaml) { return bases.contains(yaml.path().lexically_normal()); });
    if (yamls.size() == 1)
        return std::move(yamls.front());
    std::vector<std::string> names(yamls.size());
    std::ranges::transform(yamls, names.begin(),
                           [](const Configuration& yaml) { return yaml.path().filename().string(); });
    if (!names.empty())
        findings.push_back({.code = "config-ambiguous",
                            .severity = Severity::Note,
                            .file = folder.string(),
                            .message = "has several configurations, so none of them is used: " + someOf(names),
                            .remedy = "Choose one with --config."});
    return json;
}

} // namespace

std::shared_ptr<const Configuration> chooseConfiguration(const OpenRequest& request, std::vector<Finding>& findings)
{
    std::error_code ignored;
    const bool inFolder = std::filesystem::is_directory(request.path, ignored);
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
            chosen = folderConfiguration(request.path, given ? &*given : nullptr, findings);
        chosen = chosen ? chosen : given;
    }
    return chosen ? std::make_shared<const Configuration>(std::move(*chosen)) : nullptr;
}

} // namespace shardscope
