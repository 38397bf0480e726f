#include "core/report/graph_facts.h"
#include "core/report/program_report.h"
#include "core/scene/saved_graph.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A compiled XLA program. Whatever opens must be explained, and save as a scene that opens again.
void readInput(std::string_view bytes)
{
    const auto source = std::make_shared<const GraphSource>(openGraph(fileWith(bytes, "program.hlo.txt")));
    if (!source->program)
        return;
    const GraphModel model(source, {source, &source->graph}, {});
    graphSummary(model, 0);
    for (std::size_t index = 0; index < model.compiled.size(); ++index) {
        programCollectiveFacts(model, index, 0);
        changeOfCompiled(model, index);
    }
    try {
        parseSavedGraph(savedGraphText(*source, source->graph, {}, {}), {});
    } catch (const InputError& error) {
        require(false, std::string("the scene does not open: ") + error.what());
    }
}

} // namespace shardscope::fuzz
