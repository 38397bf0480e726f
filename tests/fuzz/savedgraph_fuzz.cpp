#include "core/graph/collective_rows.h"
#include "core/graph/program_rows.h"
#include "core/scene/saved_graph.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// What a scene keeps of the Graph page. Whatever opens must be drawn, and save as text that opens again.
void readInput(std::string_view bytes)
{
    const SavedGraph saved = parseSavedGraph(bytes, fileWith("", "example.json").parent_path());
    const GraphSource& source = saved.source;
    const Analysis analysis = analyse(source, source.graph);
    outlineOf(source.graph, analysis, saved.view);
    if (source.compiled)
        compiledCollectives(source, analysis);
    if (source.program)
        programCollectives(*source.program, source.rank);
    const std::string text = savedGraphText(source, source.graph, saved.view, {});
    try {
        require(parseSavedGraph(text, {}).view == saved.view, "another view: " + text);
    } catch (const InputError& error) {
        require(false, text + " does not open: " + error.what());
    }
}

} // namespace shardscope::fuzz
