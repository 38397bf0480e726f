#include "core/model/input_guard.h"

#include "core/frameworks/mindspore/rank_files.h"

namespace shardscope {

void refuseInputAsOutput(const Strategy& strategy, const Path& output)
{
    refuseOverwriting(output, strategy.files);
    for (const WeightFile& file : strategy.weights ? std::span(strategy.weights->files) : std::span<const WeightFile>())
        refuseOverwriting(output, {&file.path, 1});
}

} // namespace shardscope
