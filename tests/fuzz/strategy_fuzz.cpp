#include "core/check/check.h"
#include "core/frameworks/frameworks.h"
#include "core/notation/notation.h"
#include "core/report/model_text.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// Any file that opens as a strategy. What opens must survive a check, and its layouts must print as text that parses.
void readInput(std::string_view bytes)
{
    const ShardedModel model = openModel({fileWith(bytes, "strategy")});
    require(!summaryText(model).empty() && !sourcesText(model).empty(), "no summary");
    for (const OperatorStrategy& each : runOf(model).operators)
        strategyText(each);
    for (const Parameter& parameter : model.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            require(!splitText(entry).empty() && !entry.layout != !entry.error, "neither a layout nor an error");
            if (!entry.layout)
                continue;
            const std::string text = layoutText(*entry.layout);
            try {
                require(parseLayout(text).layout.dims() == entry.layout->dims(), "other cuts: " + text);
                if (parameter.tensor.shape)
                    static_cast<void>(Sharding(*entry.layout, *parameter.tensor.shape));
            } catch (const InputError& error) {
                require(false, text + ": " + error.what());
            }
        }
    }
    checkConversion(
        {std::make_shared<ShardedModel>(model), std::make_shared<ShardedModel>(openTarget("merged", model))});
}

} // namespace shardscope::fuzz
