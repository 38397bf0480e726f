#include "core/graph/graph_model.h"

namespace shardscope {

GraphModel::GraphModel(std::shared_ptr<const GraphSource> from, std::shared_ptr<const Graph> edited,
                       const Progress& progress)
    : source(std::move(from))
    , graph(std::move(edited))
    , analysis(analyse(*source, *graph, progress))
{
    if (source->compiled)
        compiled = compiledCollectives(*source, analysis);
}

} // namespace shardscope
