#include "core/repair/gaps.h"

#include "core/checkpoint/checkpoint.h"
#include "core/frameworks/mindspore/rank_files.h"

#include <algorithm>

namespace shardscope {
namespace {

std::vector<StageFiles> stageFilesOf(const ShardedModel& model)
{
    const std::vector<Rank> none;
    const std::vector<Rank>& saved = model.checkpoint ? model.checkpoint->ranks : none;
    const Index each = model.stages.devicesEach;
    std::map<Index, StageFiles> stages;
    const auto stageAt = [&](Index stage) -> StageFiles& {
        return stages.try_emplace(stage, StageFiles{stage, {stage * each, (stage + 1) * each}}).first->second;
    };
    for (Index stage = 0; stage < model.stages.count; ++stage)
        stageAt(stage);
    for (const Parameter& parameter : model.parameters) {
        for (const StageLayout& entry : parameter.stages)
            ++stageAt(entry.stage).entries;
    }
    for (const Rank rank : saved)
        ++stageAt(rank / each).savedRanks;
    std::vector<StageFiles> listed;
    listed.reserve(stages.size());
    for (const auto& [stage, files] : stages)
        listed.push_back(files);
    return listed;
}

} // namespace

bool isGap(const Finding& finding)
{
    return finding.code == "stage-missing" || finding.code == "stage-alone" || finding.code == "ranks-beyond-devices"
           || finding.code == "weight-unlisted";
}

Diagnosis diagnoseGap(const ShardedModel& model, const Finding& finding, const std::string& name)
{
    Diagnosis diagnosis{.parameter = {.name = name, .stages = {{}}},
                        .fault = finding,
                        .advice = "No edit of this strategy can mend that. " + finding.remedy};
    if (finding.code != "weight-unlisted") {
        diagnosis.stages = stageFilesOf(model);
        return diagnosis;
    }
    const auto* files = dynamic_cast<const RankFiles*>(model.checkpoint.get());
    if (files && files->holds(name))
        diagnosis.parameter.stages.edit().front().stage =
            std::min(model.stages.stageOf(files->firstSlice(name).rank.value_or(0)), model.stages.count - 1);
    diagnosis.stored = storedTilesOf(model, diagnosis.parameter);
    return diagnosis;
}

} // namespace shardscope
