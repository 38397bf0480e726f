#include "core/frameworks/trainer_folders.h"

#include "core/base/text.h"
#include "core/frameworks/numbered_name.h"
#include "core/frameworks/step_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

/// Megatron, the Trainer, accelerate, DeepSpeed, verl, torchtitan and Orbax name their steps so.
constexpr auto stepPatterns = std::to_array<std::string_view>(
    {"iter_#", "checkpoint-#", "checkpoint_#", "global_step#", "global_step_#", "step-#", "step_#", "epoch_#", "#"});

/// Folders that lead to the weights, the likelier first.
constexpr auto innerFolders = std::to_array<std::string_view>({"pytorch_model_fsdp_0", "pytorch_model", "actor",
                                                               "dist_ckpt", "release", "default", "items", "state",
                                                               "params", "checkpoint", "checkpoints", "huggingface"});
constexpr std::size_t mostLevels = 6;

bool hasSafetensors(const Path& folder)
{
    return stampOf(folder / "model.safetensors") != FileStamp()
           || stampOf(folder / "model.safetensors.index.json") != FileStamp();
}

/// DeepSpeed writes the name of its newest folder into a file.
struct Tag {
    Path file;
    std::string name;
};

std::optional<Tag> tagIn(const Path& folder)
{
    std::optional<Tag> found;
    for (const char* name : {"latest", "latest_universal"}) {
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(folder / name, ignored) || (found && isFolder(folder / found->name)))
            continue;
        const std::string text = InputFile(folder / name).read(0, 256);
        const std::string tag(trimmed(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
        if (!tag.empty() && tag.find_first_of(std::string_view("/\0", 2)) == std::string::npos && !tag.starts_with('.'))
            found = {folder / name, tag};
    }
    return found;
}

StepFolders stepsIn(const Listing& listing)
{
    StepFolders found;
    for (const std::string_view pattern : stepPatterns) {
        if (found.folders.empty())
            found = stepFoldersIn(listing, pattern);
    }
    return found;
}

class CheckpointFinder {
public:
    /// With `anyStep`, it takes whatever step has weights.
    CheckpointFinder(TrainingStep asked, bool anyStep)
        : m_asked(std::move(asked))
        , m_anyStep(anyStep)
    {
    }

    std::optional<CheckpointPlace> find(CheckpointPlace place)
    {
        // Links could make a small tree endless.
        constexpr Index mostFolders = 256;
        if (!isFolder(place.folder) || place.above.size() > mostLevels || ++m_visited > mostFolders)
            return std::nullopt;
        const Listing listing = listFolder(place.folder);
        place.entries = listing.files;
        place.entries.insert(place.entries.end(), listing.folders.begin(), listing.folders.end());
        if (std::error_code ignored; std::filesystem::is_regular_file(place.folder / ".metadata", ignored))
            place.entries.push_back(place.folder / ".metadata");
        place.format = formatAmong(place.given.empty() ? std::span(place.entries) : std::span(&place.given, 1));
        if (!place.given.empty() || (place.format && !place.format->holdsWholeTensors))
            return place;

        // The Trainer also saves 16-bit weights beside DeepSpeed's f32 ones.
        const StepFolders steps = stepsIn(listing);
        const std::optional<Tag> tag = tagIn(place.folder);
        const bool hasTag = tag && isFolder(place.folder / tag->name);
        const bool asksStep = !m_asked.empty() && place.step.empty() && !steps.folders.empty();
        if (hasTag && !asksStep) {
            if (auto found = findTagged(place, steps, *tag))
                return found;
        }
        if (!asksStep && (hasSafetensors(place.folder) || place.format)) {
            place.format = hasSafetensors(place.folder) ? nullptr : place.format;
            return place;
        }
        if (tag && !hasTag && !asksStep && !m_anyStep && !steps.folders.empty())
            throw fileError(tag->file, "step-not-found",
                            fmt::format("names the folder {}, which is not there. The run has {}", tag->name,
                                        stepsText(steps.steps())),
                            "Restore the folder, or choose a step with --step.");
        if (auto found = steps.folders.empty() ? std::nullopt : findStepIn(place, steps))
            return found;
        return findInner(place);
    }

private:
    static CheckpointPlace into(CheckpointPlace place, const Path& folder)
    {
        place.above.push_back(std::exchange(place.folder, folder));
        return place;
    }

    /// Only the outermost choice of a step is the user's.
    static void noteStep(CheckpointPlace& place, const StepFolders& steps, const Path& chosen, std::string_view reason)
    {
        place.choices +=
            fmt::format("{}{} is read, {}.", place.choices.empty() ? "" : " ", chosen.filename().string(), reason);
        if (!place.step.empty())
            return;
        for (const auto& [step, folder] : steps.folders) {
            if (folder == chosen)
                place.step = step;
            else
                place.otherSteps.push_back(folder);
        }
        place.steps = place.step.empty() ? std::vector<TrainingStep>() : steps.steps();
    }

    std::optional<CheckpointPlace> findTagged(CheckpointPlace place, const StepFolders& steps, const Tag& tag)
    {
        const Path folder = place.folder / tag.name;
        noteStep(place, steps, folder, fmt::format("because the file {} names it", tag.file.filename().string()));
        if (hasSafetensors(place.folder))
            place.choices += " It has the f32 master weights, so the safetensors beside it are not read.";
        return find(into(std::move(place), folder));
    }

    std::optional<CheckpointPlace> findStepIn(const CheckpointPlace& place, const StepFolders& steps)
    {
        std::optional<CheckpointPlace> found;
        for (const auto& [step, folder] : std::views::reverse(steps.folders)) {
            if (!found)
                found = CheckpointFinder(*this).anyStep().find(into(place, folder));
            if (++m_visited > 64)
                break;
        }
        if (!found || m_anyStep)
            return found;
        const TrainingStep asked = place.step.empty() ? m_asked : TrainingStep();
        const Path& folder = steps.folders.at(steps.choose(place.folder, asked));
        std::string_view reason =
            steps.tracker.empty() ? "as the newest step" : "because the run's tracker file names it";
        CheckpointPlace inner = place;
        noteStep(inner, steps, folder, asked.empty() ? reason : "as you asked");
        found = find(into(std::move(inner), folder));
        if (!found)
            throw fileError(folder, "weights-not-found", "has no checkpoint. Its save may not have finished",
                            "Choose another step with --step.");
        return found;
    }

    std::optional<CheckpointPlace> findInner(const CheckpointPlace& place)
    {
        for (const std::string_view name : innerFolders) {
            CheckpointPlace inner = into(place, place.folder / name);
            if (const Path optimizer = place.folder / "optimizer_0";
                name == innerFolders.front() && stampOf(optimizer / ".metadata") != FileStamp())
                inner.optimizerFolder = optimizer;
            if (std::optional<CheckpointPlace> found = find(std::move(inner))) {
                if (found->folder == place.folder / name)
                    found->choices += fmt::format(
                        "{}The weights are those in {}{}.", found->choices.empty() ? "" : " ", name,
                        found->optimizerFolder.empty() ? "" : ", and the optimizer state is that in optimizer_0");
                return found;
            }
        }
        return std::nullopt;
    }

    CheckpointFinder& anyStep()
    {
        m_anyStep = true;
        return *this;
    }

    TrainingStep m_asked;
    bool m_anyStep;
    Index m_visited = 0;
};

/// An index, a tag or a tracker stands for its folder. Any other file must be one of a checkpoint's own.
CheckpointPlace startOf(const Path& path)
{
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
        return {.folder = path};
    const Path folder = path.has_parent_path() ? path.parent_path() : ".";
    const std::string name = lowerCase(path.filename().string());
    if (formatAmong({&path, 1}))
        return {.folder = folder, .given = path};
    if (name == "model.safetensors.index.json" || name == "latest" || name == "latest_universal" || name == trackerName)
        return {.folder = folder};
    return {};
}

} // namespace

Path CheckpointPlace::configFolder() const
{
    std::vector<Path> folders{folder / "huggingface", folder};
    for (const Path& outer : std::views::reverse(above))
        folders.insert(folders.end(), {outer, outer / "huggingface"});
    // These folders are parts of a step, which has the configuration.
    const Path absolute = std::filesystem::absolute(folder / "").lexically_normal().parent_path();
    if (above.empty() && (absolute.filename() == innerFolders.front() || stepOfFolder(absolute, "global_step#")))
        folders.push_back((folder / "..").lexically_normal());
    const auto found =
        std::ranges::find_if(folders, [](const Path& each) { return stampOf(each / "config.json") != FileStamp(); });
    return found == folders.end() ? folder : *found;
}

std::optional<CheckpointPlace> findCheckpoint(const Path& path, const TrainingStep& step)
{
    return CheckpointFinder(step, false).find(startOf(path));
}

std::optional<CheckpointPlace> findAnyCheckpoint(const Path& path, const TrainingStep& step)
{
    try {
        return CheckpointFinder(step, step.empty()).find(startOf(path));
    } catch (const InputError&) {
        return step.empty() ? std::nullopt : findAnyCheckpoint(path);
    }
}

std::vector<Path> checkpointsBelow(const Path& folder)
{
    constexpr std::size_t mostTried = 200;
    std::vector<std::pair<Path, int>> open{{folder, 0}};
    std::vector<Path> found;
    for (std::size_t at = 0; at < std::min(open.size(), mostTried); ++at) {
        const auto [path, level] = open[at];
        try {
            if (level > 0 && findAnyCheckpoint(path))
                found.push_back(path);
            else if (level < 2)
                std::ranges::transform(listFolder(path).folders, std::back_inserter(open),
                                       [next = level + 1](const Path& inner) { return std::pair(inner, next); });
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): a folder that cannot be listed offers nothing
        }
    }
    return found;
}

} // namespace shardscope
