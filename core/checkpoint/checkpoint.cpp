#include "core/checkpoint/checkpoint.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>

namespace shardscope {

std::string trainingStepText(const TrainingStep& step)
{
    if (step.size() == 2)
        return fmt::format("epoch {}, step {}", step[0], step[1]);
    return step.empty() ? "a file with no step in its name" : fmt::format("step {}", fmt::join(step, "_"));
}

TrainingStep parseTrainingStep(std::string_view text)
{
    TrainingStep step;
    for (const auto part : std::views::split(text, '_')) {
        const auto [end, error] = std::from_chars(part.begin(), part.end(), step.emplace_back());
        if (error != std::errc() || end != part.end() || step.back() < 0)
            return {};
    }
    return step;
}

bool Checkpoint::holds(std::string_view name) const
{
    return std::binary_search(names.begin(), names.end(), name);
}

StoredSlice Checkpoint::firstSlice(std::string_view name) const
{
    return std::ranges::min(locate(name).slices, {}, &StoredSlice::rank);
}

Survey Checkpoint::survey(std::string_view name) const
{
    Survey found{locate(name)};
    std::ranges::move(std::exchange(found.listed.replicas, {}), std::back_inserter(found.listed.slices));
    return found;
}

LostSlices Checkpoint::lostSlices(std::string_view name) const
{
    LostSlices lost;
    for (const StoredSlice& slice : locate(name).slices) {
        if (slice.file == nullptr && lost.count++ == 0)
            lost.first = slice;
    }
    return lost;
}

std::optional<Checksum> Checkpoint::checksumOf(std::size_t, const std::function<void(double)>&) const
{
    return std::nullopt;
}

void Checkpoint::requireUnchanged(const Path& file, const FileStamp& now) const
{
    if (const auto stamp = stamps.find(file); stamp != stamps.end() && stamp->second != now)
        throw fileError(file, "file-changed", "has changed since it was opened",
                        "Wait until the job has finished writing, and try again.");
}

InputError Checkpoint::sameNameError(std::string_view name) const
{
    return tensorError(name, "tensor-duplicate", "has two tensors that would have one name without the prefix",
                       "Convert to merged first, and leave one of them out with --exclude.");
}

InputError Checkpoint::tensorError(std::string_view name, std::string code, std::string message,
                                   std::string remedy) const
{
    InputError failure = fileError(path, std::move(code), std::move(message), std::move(remedy));
    failure.finding.parameters.emplace_back(name);
    return failure;
}

} // namespace shardscope
