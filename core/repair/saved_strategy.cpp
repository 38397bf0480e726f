#include "core/repair/saved_strategy.h"

#include "core/base/text.h"
#include "core/convert/mindspore/strategy_output.h"
#include "core/formats/strategy_writer.h"
#include "core/frameworks/mindspore/run.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::shared_ptr<const LayoutEntry> savedEntry(const Parameter& parameter, const StageLayout& entry,
                                              StrategyFormat format)
{
    if (!entry.written)
        throw InputError(Finding{.code = "strategy-unwritable",
                                 .parameters = {parameter.name},
                                 .message = "an entry cannot be read, so it cannot be saved",
                                 .remedy = "Give this tensor a layout first."});
    LayoutEntry saved = entry.listed ? *entry.listed : LayoutEntry{.written = entry.written};
    // Protobuf has no shapes, and only the shape shows that a map is flattened.
    if (entry.regrouped() && (format != StrategyFormat::Json || !saved.shape))
        saved = {.written = std::make_shared<const MindSporeLayout>(*entry.spelling())};
    const std::optional<Shape>& shape = parameter.tensor.shape;
    if (!saved.shape && shape && shape->size() == saved.written->tensorMap.size()
        && parameter.storage != Storage::Misfit)
        saved.shape = shape;
    return std::make_shared<const LayoutEntry>(std::move(saved));
}

std::string savedBytes(const ShardedModel& model, StrategyFormat format)
{
    const MindSporeRun* run = model.mindspore.get();
    if (!run || run->serves || run->operators.empty() || run->format == StrategyFormat::Metadata)
        return strategyBytesOf(model, format);
    StrategyFile file{.format = format, .saveCounter = run->saveCounter, .operators = run->operators};
    const bool merged = run->merged || model.stages.count > 1;
    for (const Parameter& parameter : model.parameters) {
        for (const StageLayout& entry : parameter.stages)
            file.layouts.push_back({merged ? fmt::format("{}-{}", entry.stage, parameter.name) : parameter.name,
                                    savedEntry(parameter, entry, format)});
    }
    return strategyFileBytes(file);
}

/// A second strategy beside the files of an opened folder would contradict them.
void refuseJoiningRun(const ShardedModel& model, const Path& path)
{
    std::error_code ignored;
    if (model.files.empty() || !isFolder(model.path))
        return;
    const Path folder = std::filesystem::absolute(path, ignored).parent_path();
    const auto isThere = [&](const Path& other) { return std::filesystem::equivalent(folder, other, ignored); };
    if (isThere(model.path) || std::ranges::any_of(model.files, isThere, &Path::parent_path))
        throw fileError(path, "output-is-input", "would lie among the run's own strategy files, and contradict them",
                        "Save it in another folder.");
}

} // namespace

std::optional<StrategyFormat> strategyFormatOf(const Path& path)
{
    if (path.extension() == ".json")
        return StrategyFormat::Json;
    return path.extension() == ".ckpt" ? std::optional(StrategyFormat::Protobuf) : std::nullopt;
}

void saveStrategy(const ShardedModel& model, const Path& path)
{
    const std::optional<StrategyFormat> format = strategyFormatOf(path);
    if (!format)
        throw fileError(path, "strategy-unwritable",
                        "has a suffix from which MindSpore cannot tell a strategy's format",
                        "Use a name that ends in .json or .ckpt.");
    refuseOverwriting(path, model.files);
    refuseJoiningRun(model, path);
    writeFile(path, savedBytes(model, *format));
}

} // namespace shardscope
