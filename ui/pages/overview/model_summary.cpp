#include "ui/pages/overview/model_summary.h"

#include "core/base/text.h"
#include "ui/text.h"

#include "ui/document/jobs.h"
#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr std::size_t mostLyingBars = 6;

ChartUnit unitOf(const Measure& measure)
{
    return measure.inBytes() ? ChartUnit::Bytes : ChartUnit::Plain;
}

BarChart::Data memoryBars(const ShardedModel& model, const MemoryUse& use, Index ranksPerBar)
{
    BarChart::Data data{.series = {{"weights"}, {"optimizer state"}, {"gradients"}}, .unit = unitOf(use.measure)};
    for (const auto& [label, amounts] : memoryRows(model, use, ranksPerBar)) {
        data.categories << shown(label);
        for (qsizetype role = 0; role < data.series.size(); ++role)
            data.series[role].values << amounts.byRole[role];
    }
    data.series.removeIf([](const BarChart::Series& series) { return std::ranges::max(series.values) == 0; });
    return data;
}

BarChart::Data meshBars(const MemoryUse& use)
{
    BarChart::Data data{.series = {{"entries"}}, .lying = true};
    for (const auto& [sizes, parameters] : use.meshes) {
        if (std::cmp_less(data.categories.size(), mostLyingBars)) {
            data.categories << shown(listText(sizes));
            data.series[0].values << 0;
        } else {
            data.categories.back() = "others";
        }
        data.series[0].values.back() += static_cast<double>(parameters);
    }
    return data;
}

} // namespace

ModelSummary::ModelSummary(std::shared_ptr<const ShardedModel> opened, std::optional<DType> assumed)
    : model(std::move(opened))
    , use(memoryUseOf(*model, assumed))
    , figures(std::make_shared<KeyFigures>(keyFigures(*model, use)))
    , ranksPerBar(model->devices() <= 32 ? 1 : model->stages.devicesEach * ceilDiv(model->stages.count, 128))
    , memory(memoryBars(*model, use, ranksPerBar))
    , meshes(meshBars(use))
    , replicated{.series = {{"in extra replicas"}}, .unit = unitOf(use.measure), .lying = true}
    , outline(makeLarge<ModelOutline>(model))
    , axes(jobAxesOf(*model))
    , parameters(parameterTable(model, use.measure))
    , operators(operatorTable(model))
    , groups(groupTable(model))
{
    for (const Redundancy& kind : redundancyOf(*model, use.measure, mostLyingBars)) {
        // What tells long names apart is their end.
        constexpr std::size_t longest = 24;
        const std::size_t dot =
            kind.pattern.size() > longest ? kind.pattern.rfind('.', kind.pattern.rfind('.') - 1) : std::string::npos;
        replicated.categories << shown(dot == std::string::npos ? kind.pattern : "…" + kind.pattern.substr(dot + 1));
        replicated.series[0].values << kind.amount;
        replicated.totals << amountText(kind.amount, replicated.unit)
                                 + shown(fmt::format("  ×{}", numberText(kind.replicas)));
        replicatedExamples.push_back(kind.example);
    }
}

} // namespace shardscope
