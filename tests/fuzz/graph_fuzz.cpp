#include "core/graph/graph_source.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A graph file or a compiler dump, read and then analysed.
void readInput(std::string_view bytes)
{
    const GraphSource source = openGraph(fileWith(bytes, bytes.starts_with('{') ? "graph.json" : "dump.ir"));
    analyse(source, source.graph);
}

} // namespace shardscope::fuzz
