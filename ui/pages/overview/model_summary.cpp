#include "ui/pages/overview/model_summary.h"

#include "core/base/text.h"
#include "core/report/model_text.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr std::size_t mostLyingBars = 6;

Unit unitOf(const Measure& measure)
{
    return measure.inBytes() ? Unit::Bytes : Unit::Plain;
}

QList<KeyFigures::Tile> tilesOf(const Strategy& strategy, const Footprint& footprint)
{
    const Measure& measure = footprint.measure;
    const bool listing = strategy.parameters.empty();
    const auto weights = std::ranges::count(strategy.parameters, Role::Weight, &Parameter::role);
    QList<KeyFigures::Tile> tiles{
        {"Devices", (listing ? "≥ " : "") + shown(numberText(strategy.devices())),
         listing ? "the file gives no count" : shown(fmt::format("ranks 0-{}", strategy.devices() - 1))},
        {"Pipeline stages", shown(numberText(strategy.stages)),
         strategy.stages > 1 ? shown(countText(strategy.devicesPerStage, "device") + " each") : "no pipeline"}};
    if (listing)
        return tiles << KeyFigures::Tile{"Operators", shown(numberText(std::ssize(strategy.operators)))}
                     << KeyFigures::Tile{"Groups", shown(numberText(std::ssize(strategy.groups)))};
    const auto fullest = std::ranges::max_element(footprint.perDevice, {}, &RoleAmounts::total);
    const double once = footprint.model.total();
    tiles << KeyFigures::Tile{
        "Weights", measure.inBytes() ? shown(measure.text(footprint.model[Role::Weight])) : shown(numberText(weights)),
        shown(measure.inBytes() ? "in " + countText(weights, "tensor") : "shapes unknown")};
    tiles << KeyFigures::Tile{"State and gradients",
                              measure.inBytes() ? shown(measure.text(once - footprint.model[Role::Weight]))
                                                : shown(numberText(std::ssize(strategy.parameters) - weights)),
                              shown(measure.inBytes()
                                        ? "in " + countText(std::ssize(strategy.parameters) - weights, "tensor")
                                        : "shapes unknown")};
    tiles << KeyFigures::Tile{
        "Fullest device", shown(measure.text(fullest->total())),
        strategy.stages > 1 ? QString("in stage %1").arg(fullest - footprint.perDevice.begin())
                            : QString("%1% of the model").arg(once > 0 ? 100 * fullest->total() / once : 0, 0, 'g', 3)};
    tiles << KeyFigures::Tile{
        "All devices", shown(measure.text(footprint.stored)),
        QString("%1× the model")
            .arg(once > 0 ? footprint.stored / once : 0, 0, 'f', footprint.stored < 100 * once ? 2 : 0)};
    return tiles;
}

BarChart::Data memoryBars(const Strategy& strategy, const Footprint& footprint, Index ranksPerBar)
{
    BarChart::Data data{.series = {{"weights"}, {"optimizer state"}, {"gradients"}}, .unit = unitOf(footprint.measure)};
    for (Rank first = 0; first < strategy.devices(); first += ranksPerBar) {
        const Index stage = first / strategy.devicesPerStage;
        const Index stages = std::clamp<Index>(ranksPerBar / strategy.devicesPerStage, 1, strategy.stages - stage);
        const RoleAmounts amounts =
            ranksPerBar == 1
                ? storedOn(strategy, footprint.measure, first)
                : std::ranges::max(std::span(footprint.perDevice).subspan(stage, stages), {}, &RoleAmounts::total);
        data.categories << (ranksPerBar == 1 ? QString::number(first)
                            : stages == 1    ? QString("stage %1").arg(stage)
                                             : QString("stages %1-%2").arg(stage).arg(stage + stages - 1));
        for (qsizetype role = 0; role < data.series.size(); ++role)
            data.series[role].values << amounts.byRole[role];
    }
    data.series.removeIf([](const BarChart::Series& series) { return std::ranges::max(series.values) == 0; });
    return data;
}

BarChart::Data meshBars(const Footprint& footprint)
{
    BarChart::Data data{.series = {{"entries"}}, .lying = true};
    for (const auto& [sizes, parameters] : footprint.meshes) {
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

Rows parameterRows(const std::shared_ptr<const Strategy>& strategy, const Measure& measure)
{
    const auto at = [strategy](Index row) -> const Parameter& { return strategy->parameters[row]; };
    const auto layout = [at](Index row) { return at(row).stages.front().layout.get(); };
    const auto written = [at](Index row, const auto& text) {
        const MindSporeLayout* spelling = at(row).stages.front().spelling();
        return spelling != nullptr ? text(*spelling) : "";
    };
    const auto perDevice = [=](Index row) {
        return layout(row) != nullptr ? measure.of(at(row).tensor) * largestShare(*layout(row)) : 0;
    };
    const auto replicas = [=](Index row) { return layout(row) != nullptr ? layout(row)->replicas() : 0; };
    return {
        .count = std::ssize(strategy->parameters),
        .columns = {{"Parameter", 30, [=](Index row) { return at(row).name; }},
                    {"Stage", 6, [=](Index row) { return stagesText(at(row)); }},
                    {"Tensor", 13, [=](Index row) { return tensorText(at(row).tensor); }},
                    {"Mesh", 8,
                     [=](Index row) {
                         return written(row, [](const MindSporeLayout& entry) { return listText(entry.devMatrix); });
                     }},
                    {"Map", 7, [=](Index row) { return written(row, std::mem_fn(&MindSporeLayout::tensorMapText)); }},
                    {"Split", 31, [=](Index row) { return splitText(at(row).stages.front()); }, {}, layout},
                    {"Copies", 7, [=](Index row) { return numberText(replicas(row)); },
                     [=](Index row) { return static_cast<double>(replicas(row)); }},
                    {"Per device", 10,
                     [=](Index row) {
                         return layout(row) == nullptr ? ""
                                : at(row).tensor.shape ? measure.text(perDevice(row))
                                                       : fractionText(1, layout(row)->sliceCount());
                     },
                     perDevice}},
        .fault = [=](Index row) { return layout(row) != nullptr ? "" : at(row).stages.front().fault->message; }};
}

Rows operatorRows(const std::shared_ptr<const Strategy>& strategy)
{
    return {.count = std::ssize(strategy->operators),
            .columns = {{"Operator", 10, [=](Index row) { return strategy->operators[row].name; }},
                        {"Stage", 1, [=](Index row) { return std::to_string(strategy->operators[row].stage); }},
                        {"Strategy", 7, [=](Index row) { return strategyText(strategy->operators[row]); }}}};
}

Rows groupRows(const std::shared_ptr<const Strategy>& strategy)
{
    return {.count = std::ssize(strategy->groups),
            .columns = {{"Group", 1, [=](Index row) { return groupText(strategy->groups[row]); }},
                        {"Ranks", 2, [=](Index row) { return ranksText(strategy->groups[row].ranks); }}}};
}

} // namespace

KeyFigures::KeyFigures(QList<Tile> tiles)
    : m_tiles(std::move(tiles))
{
}

void KeyFigures::paint(QPainter& painter, const View& view) const
{
    const double width = view.frame.width() / static_cast<double>(m_tiles.size());
    const double top = view.frame.center().y() - 31;
    double left = view.frame.left();
    for (const auto& [label, value, detail] : m_tiles) {
        const double indent = left > view.frame.left() ? 14 : 2;
        if (left > view.frame.left())
            drawLine(painter, {left, top + 4, left, top + 58}, view.theme->border);
        const auto line = [&](double offset, double height) {
            return QRectF(left + indent, top + offset, width - indent - 4, height);
        };
        drawLabel(painter, line(0, 16), Qt::AlignLeft, label, Font::Label, view.theme->muted);
        drawLabel(painter, line(16, 30), Qt::AlignLeft, value,
                  textWidth(value, Font::Headline) <= line(0, 0).width() ? Font::Headline : Font::Title,
                  view.theme->text);
        drawLabel(painter, line(46, 16), Qt::AlignLeft, detail, Font::Small, view.theme->muted);
        left += width;
    }
}

Hit KeyFigures::hitTest(const QPointF& point, const View& view) const
{
    const double place = (point.x() - view.frame.left()) / view.frame.width() * static_cast<double>(m_tiles.size());
    const Tile& tile = m_tiles[std::clamp<qsizetype>(static_cast<qsizetype>(place), 0, m_tiles.size() - 1)];
    return {.lines = {tile.label + ": " + tile.value, tile.detail}};
}

ModelDigest::ModelDigest(std::shared_ptr<const Strategy> model, std::optional<DType> assumed)
    : strategy(std::move(model))
    , footprint(footprintOf(*strategy, assumed))
    , figures(std::make_shared<KeyFigures>(tilesOf(*strategy, footprint)))
    , ranksPerBar(strategy->devices() <= 32 ? 1 : strategy->devicesPerStage * ceilDiv(strategy->stages, 128))
    , memory(memoryBars(*strategy, footprint, ranksPerBar))
    , meshes(meshBars(footprint))
    , replicated{.series = {{"in further copies"}}, .unit = unitOf(footprint.measure), .lying = true}
    , parameters(parameterRows(strategy, footprint.measure))
    , operators(operatorRows(strategy))
    , groups(groupRows(strategy))
{
    for (const Redundancy& kind : redundancyOf(*strategy, footprint.measure, mostLyingBars)) {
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
