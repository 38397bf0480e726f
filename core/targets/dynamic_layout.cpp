#include "core/targets/dynamic_layout.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/family/adapter_targets.h"
#include "core/formats/strategy_file.h"
#include "core/model/description.h"
#include "core/targets/stage_layouts.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

class DynamicLayout {
public:
    DynamicLayout(ShardedModel& model, const Job& job)
        : m_model(model)
        , m_architecture(*model.architecture)
        , m_job(job)
        , m_degrees(job.degrees)
        , m_layouts(m_architecture, job)
        , m_targets(job)
    {
    }

    void run(const Progress& progress)
    {
        for (const std::vector<Weight> weights = m_architecture.weights();
             const Weight& weight : progress.over("Laying out tensors", weights)) {
            const WeightRow& row = *weight.row;
            const std::string name = m_architecture.nameOf(weight);
            const Shape shape = *m_architecture.shapeOf(weight);
            validateShape(shape);
            std::optional<std::size_t> cut;
            if (row.split == Split::Rows || row.split == Split::Columns)
                cut = m_architecture.bandedDim(weight);
            const bool isWide = shape.size() == 1 || row.site == Site::Embedding;
            add(weight, {name, {isWide ? parseDType("f32") : m_job.dtype, shape}}, cut,
                row.trained && m_job.adapter.rank == 0);
            if (const std::string module = name.substr(0, name.rfind('.')); m_targets.adapts(row, name)) {
                const Index rank = m_job.adapter.rank;
                add(weight, {module + ".lora_a", {m_job.dtype, Shape{rank, shape[1]}}}, cut == 1U ? cut : std::nullopt,
                    true);
                add(weight, {module + ".lora_b", {m_job.dtype, Shape{shape[0], rank}}}, cut == 0U ? cut : std::nullopt,
                    true);
                m_adapts = true;
            }
        }
        if (m_job.adapter.rank > 0 && !m_adapts)
            throw m_targets.noMatch();
        sortByName(m_model.parameters, progress);
    }

private:
    /// `cut` is the dimension that tp cuts.
    std::vector<Cuts> cutsOf(const Weight& weight, const Parameter& parameter, std::optional<std::size_t> cut) const
    {
        const Shape& shape = *parameter.tensor.shape;
        std::vector<Cuts> dims(shape.size());
        const bool ofExperts = weight.row->split == Split::Experts;
        const SubAxis first{1, ofExperts ? m_degrees.ep : m_degrees.tp};
        const SubAxis shards =
            ofExperts ? SubAxis{m_degrees.ep, m_job.expertShards()} : SubAxis{m_degrees.tp, m_job.denseShards()};
        cut = ofExperts ? 0 : cut;
        if (cut && shape[*cut] % first.size != 0)
            throw InputError("degrees-invalid",
                             fmt::format("{}={} does not divide the length {} of {}", ofExperts ? "ep" : "tp",
                                         first.size, shape[*cut], parameter.name),
                             "Choose a degree that divides it.");
        if (cut)
            dims[*cut].push_back({first});
        const Index rows = shape[0] / (cut == 0U ? first.size : 1);
        if (ofExperts && rows % shards.size != 0)
            throw InputError("degrees-invalid",
                             fmt::format("ep={} leaves each device {}, which FSDP cannot divide over {}", m_degrees.ep,
                                         countText(rows, "expert"), countText(shards.size, "device")),
                             "Choose a smaller data_parallel_shard, cp or tp.");
        if (weight.row->trained && rows % shards.size == 0)
            dims[0].push_back({.axis = shards, .byOptimizer = true});
        return dims;
    }

    void add(const Weight& weight, Parameter parameter, std::optional<std::size_t> cut, bool isTrained)
    {
        parameter.stages = m_layouts.of(weight, cutsOf(weight, parameter, cut), weight.row->split == Split::Experts);
        parameter.typeConfigured = true;
        for (const std::string_view prefix : {"adam_m.", "adam_v.", "main_param."}) {
            if (!isTrained || (prefix == "main_param." && parameter.tensor.dtype->bytes == 4))
                continue;
            Parameter& state = m_model.parameters.emplace_back(parameter);
            state.name.insert(0, prefix);
            state.tensor.dtype = parseDType("f32");
            state.role = Role::OptimizerState;
        }
        m_model.parameters.push_back(std::move(parameter));
        checkEntryCount(m_model.parameters.size());
    }

    ShardedModel& m_model;
    const Architecture& m_architecture;
    const Job& m_job;
    const Degrees& m_degrees;
    StageLayouts m_layouts;
    AdapterTargets m_targets;
    bool m_adapts = false;
};

} // namespace

ShardedModel dynamicModel(const std::shared_ptr<const Configuration>& configuration, const Job& job,
                          const Progress& progress)
{
    requireComplete(*configuration);
    Degrees degrees = job.degrees;
    degrees.op = job.denseShards();
    ShardedModel model{
        .origin = Origin::Made,
        .stages = {degrees.pp, degrees.stageDevices()},
        .provenance = {.layouts = LayoutSource::Predicted,
                       .note = fmt::format("A prediction for {}. It follows the rules of MindFormers' dynamic graph.",
                                           degrees.text()),
                       .plan = "MindFormers' dynamic graph"},
        .configuration = configuration,
        .architecture = configuration->architecture,
        .job = job,
        .shardsGradients = true,
        .tensorSource = "shapes from the configuration"};
    DynamicLayout(model, job).run(progress);
    setDegrees(model, degrees);
    return model;
}

} // namespace shardscope
