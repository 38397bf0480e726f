#include "core/check/check.h"
#include "core/frameworks/frameworks.h"
#include "core/model/held_units.h"
#include "core/report/model_outline.h"
#include "core/report/model_text.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A config.json if it begins with a brace, and otherwise a YAML. What opens must be described and checked, and each
/// weight's bands must fill its shape.
void readInput(std::string_view bytes)
{
    const Path file = fileWith(bytes, bytes.starts_with('{') ? "config.json" : "run.yaml");
    // Valid models of a million tensors would only slow the fuzzer down.
    if (const auto known = readConfiguration(file).architecture;
        known && ((*known)[Setting::Layers] > 64 || (*known)[Setting::Experts] > 16))
        return;
    const auto model = std::make_shared<const ShardedModel>(openModel({file}));
    headlineText(*model, memoryUseOf(*model));
    checkModel(*model);
    for (const Parameter& parameter : model->parameters) {
        const std::vector<Bands> bands = bandsOf(*model, parameter.name, parameter.tensor.shape);
        for (std::size_t dim = 0; dim < bands.size(); ++dim)
            require(bands[dim].bands.empty() || bands[dim].length() == (*parameter.tensor.shape)[dim],
                    "bands do not fill " + parameter.name);
    }
    const ModelOutline outline(model);
    for (const ModelOutline::Block& block : outline.blocks)
        openBlock(outline, block, model->stages.firstRank(block.stage));
}

} // namespace shardscope::fuzz
