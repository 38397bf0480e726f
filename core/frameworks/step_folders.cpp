#include "core/frameworks/step_folders.h"

#include "core/base/text.h"
#include "core/formats/weight_index.h"
#include "core/frameworks/numbered_name.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace shardscope {

TrainingStep findStep(const Path& folder, const std::vector<TrainingStep>& steps, const TrainingStep& asked)
{
    std::vector<TrainingStep> matching;
    std::ranges::copy_if(steps, std::back_inserter(matching), [&](const TrainingStep& step) {
        return step.size() >= asked.size() && std::equal(asked.rbegin(), asked.rend(), step.rbegin());
    });
    if (matching.empty())
        throw fileError(folder, "step-not-found",
                        fmt::format("has no step {}. It has {}", fmt::join(asked, "_"), stepsText(steps)),
                        "Pass one of its steps to --step.");
    if (matching.size() > 1)
        throw fileError(folder, "weights-ambiguous",
                        fmt::format("has step {} in several epochs: {}", fmt::join(asked, "_"), stepsText(matching)),
                        fmt::format("Name the epoch too, as in --step {}.", fmt::join(matching.back(), "_")));
    return matching.front();
}

std::string stepsText(const std::vector<TrainingStep>& steps)
{
    constexpr std::size_t most = 12;
    std::vector<std::string> texts;
    for (const TrainingStep& step : std::span(steps).last(std::min(most, steps.size())))
        texts.push_back(fmt::format("{}", fmt::join(step, "_")));
    return fmt::format("{} {}{}", steps.size() == 1 ? "only step" : "steps", steps.size() > most ? "…, " : "",
                       fmt::join(texts, ", "));
}

std::vector<TrainingStep> StepFolders::steps() const
{
    const auto keys = std::views::keys(folders);
    return {keys.begin(), keys.end()};
}

TrainingStep StepFolders::choose(const Path& run, const TrainingStep& asked) const
{
    if (!asked.empty())
        return findStep(run, steps(), asked);
    if (tracker.empty())
        return folders.rbegin()->first;
    TrainingStep latest{readLatestIteration(tracker)};
    if (!folders.contains(latest))
        throw fileError(tracker, "step-not-found",
                        fmt::format("names iteration {}, but no folder has its weights. The folder has {}", latest[0],
                                    stepsText(steps())),
                        "Restore the folder, or choose an iteration with --step.");
    return latest;
}

std::optional<Index> stepOfFolder(const Path& folder, std::string_view pattern)
{
    const NumberedName name(folder.has_filename() ? folder : folder.parent_path());
    if (name.pattern != pattern || folder.has_extension())
        return std::nullopt;
    return name.numbers.back();
}

StepFolders stepFoldersIn(const Listing& listing, std::string_view pattern)
{
    StepFolders found;
    for (const Path& folder : listing.folders) {
        if (const std::optional<Index> step = stepOfFolder(folder, pattern))
            found.folders.emplace(TrainingStep{*step}, folder);
    }
    for (const Path& file : listing.files) {
        if (lowerCase(file.filename().string()) == trackerName)
            found.tracker = file;
    }
    return found;
}

} // namespace shardscope
