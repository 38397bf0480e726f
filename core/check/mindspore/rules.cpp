#include "core/check/mindspore/rules.h"

namespace shardscope {

void runMindSporeRules(CheckContext& context)
{
    for (const ShardedModel* model : context.sides()) {
        if (model->mindspore)
            checkEntries(context, *model);
    }
    checkRankFiles(context);
    if (context.predicts())
        checkPrediction(context);
}

} // namespace shardscope
