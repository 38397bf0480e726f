#include "core/targets/plan_layout.h"

#include "core/model/description.h"
#include "core/targets/stage_layouts.h"
#include "core/targets/targets.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

Cut cutOf(SubAxis axis, Index length)
{
    return {.axis = axis, .rule = length % axis.size == 0 ? Cut::Rule::Even : Cut::Rule::Ceiling};
}

void cutExperts(const Architecture& architecture, const Weight& weight, const Shape& shape, const Degrees& degrees,
                std::vector<Cuts>& dims)
{
    const WeightRow& row = *weight.row;
    dims[0].push_back(cutOf({degrees.etp, degrees.ep}, shape[0]));
    // Each device gets its part of gate and of up, and the matching inputs of down.
    const std::size_t outputs = architecture.bandedDim(weight);
    if (row.pieces.size() > 1) {
        const Index bands = row.groups.valueFor(architecture.settings) == 1 ? std::ssize(row.pieces) : 1;
        if (shape[outputs] / bands % degrees.etp != 0)
            throw degreesError(fmt::format("etp={} does not divide an expert's width of {}", degrees.etp,
                                           shape[outputs] / std::ssize(row.pieces)));
        dims[outputs].push_back({.axis = {1, degrees.etp}, .bands = degrees.etp > 1 ? bands : 1});
    } else if (row.across) {
        dims[3 - outputs].push_back(cutOf({1, degrees.etp}, shape[3 - outputs]));
    }
}

} // namespace

ShardedModel plannedModel(const ShardedModel& source, const Job& job, const Progress& progress)
{
    ShardedModel sizes{.path = source.path,
                       .configuration = source.configuration,
                       .setAside = source.setAside,
                       .architecture = source.architecture};
    sizes.architecture->settings[Setting::PackedExperts] = 1;
    sizes.architecture->settings[Setting::PredictionLayers] = 0;
    ShardedModel model = listedTensors(sizes, Form::HuggingFace);
    const Architecture& architecture = *model.architecture;
    const Family& family = *architecture.family;
    Degrees degrees = job.degrees;
    degrees.op = job.optimizerSize < 0 ? degrees.dp * degrees.cp : std::max<Index>(1, job.optimizerSize);
    if ((degrees.ep > 1 || degrees.etp > 1) && !architecture.hasExperts())
        throw degreesError("ep and etp need experts, but the model has none");

    StageLayouts layouts(architecture, job);
    for (Parameter& parameter : progress.over("Laying out tensors", model.parameters)) {
        const Weight weight = *architecture.find(parameter.name);
        const WeightRow& row = *weight.row;
        const Shape& shape = *parameter.tensor.shape;
        const bool ofExperts = row.split == Split::Experts && weight.joined;
        const std::size_t dim = row.split == Split::Columns ? 1 : 0;
        std::vector<Cuts> dims(shape.size());
        if (ofExperts)
            cutExperts(architecture, weight, shape, degrees, dims);
        else if (family.hasPlan && family.isCutByTp(row) && (isInLayer(row.site) || shape[dim] % degrees.tp == 0))
            dims[dim].push_back(cutOf({1, degrees.tp}, shape[dim]));
        if (degrees.op > 1 && row.trained) {
            const SubAxis replicas = ofExperts ? SubAxis{degrees.ep * degrees.etp, degrees.expertReplicas()}
                                               : SubAxis{degrees.tp, degrees.op};
            dims[0].push_back(cutOf(replicas, ceilDiv(shape[0], dims[0].empty() ? 1 : dims[0].front().axis.size)));
            dims[0].back().byOptimizer = true;
        }
        parameter.stages = layouts.of(weight, dims, ofExperts);
    }
    model.stages = {degrees.pp, degrees.stageDevices()};
    model.job = job;
    model.provenance = {
        .layouts = LayoutSource::Predicted,
        .note = fmt::format(
            fmt::runtime(
                family.hasPlan
                    ? "A prediction for {}. It follows the tensor-parallel plan that transformers has for {}."
                    : "A prediction for {}. transformers has no tensor-parallel plan for {}, so tp cuts nothing."),
            degrees.text(), family.title),
        .plan = "transformers"};
    setDegrees(model, degrees);
    return model;
}

} // namespace shardscope
