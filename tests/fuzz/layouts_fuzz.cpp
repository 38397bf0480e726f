#include "core/check/check.h"
#include "core/frameworks/layout_list.h"
#include "core/report/model_outline.h"
#include "core/report/model_text.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A layout list that opens must be described and checked, and no tensor may lie beyond its devices.
void readInput(std::string_view bytes)
{
    const auto model = std::make_shared<const ShardedModel>(openLayoutList({fileWith(bytes, "list.json")}, {}));
    headlineText(*model, memoryUseOf(*model));
    checkModel(*model);
    for (const Parameter& parameter : model->parameters)
        require(parameter.stages.front().layout->mesh().ranks().back() < model->devices(), "a rank is no device");
    const ModelOutline outline(model);
    for (const ModelOutline::Block& block : outline.blocks)
        openBlock(outline, block, 0);
}

} // namespace shardscope::fuzz
