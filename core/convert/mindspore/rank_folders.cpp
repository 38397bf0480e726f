#include "core/convert/mindspore/rank_folders.h"
#include "core/base/json.h"
#include "core/convert/mindspore/strategy_output.h"
#include <fmt/format.h>

namespace shardscope {

void arrangeRankFolders(Output& output, const ShardedModel& target, const TrainingStep& step)
{
    for (Rank rank = 0; rank < target.devices(); ++rank) {
        const Path folder = fmt::format("checkpoint/rank_{}", rank);
        const std::string name =
            fmt::format("model_rank_{}-{}_{}{}", rank, step[0], step[1], suffixOf(output.container));
        output.weightFiles.push_back({folder / name, rank});
        output.smallFiles.push_back(
            {folder / "meta.json",
             jsonText({{"last_epoch", step[0]}, {"last_step", step[1]}, {"last_ckpt_file", name}}) + '\n', rank});
    }
    for (Index stage = 0; stage < target.stages.count; ++stage)
        output.smallFiles.push_back({fmt::format("strategy/ckpt_strategy_rank_{}.ckpt", target.stages.firstRank(stage)),
                                     strategyBytesOf(target, StrategyFormat::Protobuf, stage)});
}

} // namespace shardscope
