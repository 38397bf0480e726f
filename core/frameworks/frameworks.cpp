#include "core/frameworks/frameworks.h"

#include "core/base/text.h"
#include "core/convert/guess.h"
#include "core/convert/targets.h"
#include "core/frameworks/mindspore/run.h"

#include "core/model/description.h"
#include <algorithm>
#include <array>

namespace shardscope {
namespace {

/// The first that claims a path opens it. MindSpore comes last and claims everything, so it explains what is wrong with
/// a path that nobody can read.
constexpr std::array frameworks{
    Framework{"MindSpore", [](const Path&) { return true; }, openMindSporeRun,
              [](ShardedModel& model, const Path& path, const Progress& progress) {
                  attachRankFiles(model, path, {}, progress);
              }},
};

const Framework& frameworkOf(const Path& path)
{
    return *std::ranges::find_if(frameworks, [&](const Framework& framework) { return framework.claims(path); });
}

} // namespace

ShardedModel openModel(const OpenRequest& request, const Progress& progress)
{
    return frameworkOf(request.path).open(request, progress);
}

ShardedModel openTarget(const std::string& target, const ShardedModel& source, const Progress& progress)
{
    // A file or folder of that name is reached as ./merged.
    std::error_code ignored;
    if (target == "merged" || (lowerCase(target) == "merged" && !std::filesystem::exists(target, ignored)))
        return mergedTarget(source);
    if (target.find('=') != std::string::npos && target.find('/') == std::string::npos
        && !std::filesystem::exists(target, ignored))
        return guessTarget(source, parseDegrees(target), progress);
    if (isConfigurationFile(target)) {
        const auto configuration =
            std::make_shared<const Configuration>(readConfiguration(target, {source.configuration.get()}));
        if (configuration->job)
            return predictedModel(configuration, &source, progress);
    }
    ShardedModel opened = openModel({target}, progress);
    takeSourceSizes(source, opened);
    return opened;
}

void attachCheckpoint(ShardedModel& model, const Path& path, const Progress& progress)
{
    frameworkOf(path).attach(model, path, progress);
}

} // namespace shardscope
