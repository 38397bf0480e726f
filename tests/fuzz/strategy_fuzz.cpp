#include "core/check/check.h"
#include "core/report/model_text.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// Any file that opens as a strategy. What opens must survive a check, and its layouts must print as text that parses.
void readInput(std::string_view bytes)
{
    const Strategy strategy = openStrategy(fileWith(bytes, "strategy"));
    require(!summaryText(strategy).empty() && !sourcesText(strategy).empty(), "no summary");
    for (const OperatorStrategy& each : strategy.operators)
        strategyText(each);
    for (const Parameter& parameter : strategy.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            require(!splitText(entry).empty() && !entry.layout != !entry.fault, "neither a layout nor a fault");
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
    const Strategy merged = openTarget("merged", strategy);
    checkStrategy(strategy, &merged);
}

} // namespace shardscope::fuzz
