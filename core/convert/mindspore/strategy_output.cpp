#include "core/convert/mindspore/strategy_output.h"
#include "core/formats/strategy_writer.h"
#include <fmt/format.h>

namespace shardscope {

namespace {

LayoutEntry entryToWrite(const Parameter& parameter, const StageLayout& entry)
{
    const Layout& layout = requireLayout(parameter, entry);
    const std::optional<MindSporeLayout> written =
        entry.written && !entry.regrouped() ? *entry.written : spellForMindSpore(layout);
    if (!written || (!layout.mesh().inRankOrder() && layout.optimizerShards() == 1))
        throw InputError(Finding{.code = "strategy-unwritable",
                                 .parameters = {parameter.name},
                                 .message = "a strategy file cannot express this tensor's layout"});
    return {.written = std::make_shared<const MindSporeLayout>(*written), .shape = parameter.tensor.shape};
}

} // namespace

std::string strategyBytesOf(const ShardedModel& model, StrategyFormat format, std::optional<Index> only)
{
    requireTensors(model);
    if (model.architecture && model.architecture->form == Form::Inference)
        throw fileError(model.path, "strategy-unwritable", "describes inference, which has no use for a strategy file",
                        "MindFormers' inference loads whole Hugging Face or unified tensors, and cuts them itself.");
    if (!model.provenance.plan.empty())
        throw fileError(model.path, "strategy-unwritable",
                        fmt::format("is laid out by {}, which has no use for a strategy file", model.provenance.plan),
                        "Leave -o out.");
    if (!model.provenance.knowsDevices())
        throw fileError(model.path, "strategy-unwritable", "has whole tensors, and no strategy",
                        "Add degrees such as dp=2,tp=8,pp=1, or a YAML.");

    StrategyFile file{.format = format, .saveCounter = 1};
    // Merging takes a file's stage from its first operator, and converting refuses a source without operators.
    for (Index stage = only.value_or(0); stage <= only.value_or(model.stages.count - 1); ++stage)
        file.operators.push_back({.name = fmt::format("Stage{}", stage), .stage = stage});
    std::map<std::pair<StageLayout, std::optional<Shape>>, std::shared_ptr<const LayoutEntry>> alike;
    for (const Parameter& parameter : model.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            if (only && entry.stage != *only)
                continue;
            std::shared_ptr<const LayoutEntry>& listed = alike[{entry, parameter.tensor.shape}];
            if (!listed)
                listed = std::make_shared<const LayoutEntry>(entryToWrite(parameter, entry));
            file.layouts.push_back(
                {only || model.stages.count == 1 ? parameter.name : fmt::format("{}-{}", entry.stage, parameter.name),
                 listed});
        }
    }
    return strategyFileBytes(file);
}

} // namespace shardscope
