#include "core/graph/graph_model.h"
#include "core/graph/program_rows.h"
#include "core/notation/notation.h"

namespace shardscope {

GraphModel::GraphModel(std::shared_ptr<const GraphSource> from, std::shared_ptr<const Graph> edited,
                       const Progress& progress)
    : source(std::move(from))
    , graph(std::move(edited))
    , analysis(analyse(*source, *graph, progress))
{
    if (source->fromDumps || source->compiled)
        degrees = degreesOf(*graph, analysis);
    if (source->compiled)
        compiled = compiledCollectives(*source, analysis, degrees);
    if (source->program)
        compiled = programCollectives(*source->program, source->rank);
}

std::string GraphModel::meshText(const Mesh& mesh) const
{
    return degrees ? degrees->meshText(mesh) : fieldsOf(Layout(mesh, {})).mesh;
}

} // namespace shardscope
