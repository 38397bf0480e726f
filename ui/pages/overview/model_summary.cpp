#include "ui/pages/overview/model_summary.h"

#include "core/scene/shown_tensor.h"
#include "ui/document/jobs.h"

namespace shardscope {

ModelSummary::ModelSummary(std::shared_ptr<const ShardedModel> opened, std::optional<DType> assumed)
    : model(std::move(opened))
    , use(memoryUseOf(*model, assumed))
    , figures(std::make_shared<KeyFigures>(keyFigures(*model, use)))
    , outline(makeLarge<ModelOutline>(model))
    , axes(jobAxesOf(*model))
    , telling(openingParameter(*model))
    , parameters(parameterTable(model, use.measure))
    , operators(operatorTable(model))
    , groups(groupTable(model))
{
}

} // namespace shardscope
