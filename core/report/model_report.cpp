#include "core/report/model_report.h"

#include "core/base/text.h"
#include "core/report/model_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shardscope {

std::vector<KeyFigure> keyFigures(const ShardedModel& model, const MemoryUse& use)
{
    const Stages& stages = model.stages;
    const bool listing = model.parameters.empty();
    std::vector<KeyFigure> figures{
        model.devicesKnown
            ? KeyFigure{"Devices", numberText(model.devices()), fmt::format("ranks 0-{}", model.devices() - 1)}
            : KeyFigure{"Devices", listing ? "≥ " + numberText(model.devices()) : "unknown", "the file gives no count"},
        {"Pipeline stages", numberText(stages.count),
         stages.count > 1 ? countText(stages.devicesEach, "device") + " each" : "no pipeline"}};
    if (listing) {
        figures.push_back({"Operators", numberText(std::ssize(runOf(model).operators))});
        figures.push_back({"Groups", numberText(std::ssize(runOf(model).groups))});
        return figures;
    }
    const Measure& measure = use.measure;
    const auto addTensors = [&](std::string label, Index count, double amount) {
        figures.push_back({std::move(label), measure.inBytes() ? measure.text(amount) : numberText(count),
                           measure.inBytes() ? "in " + countText(count, "tensor") : "shapes unknown"});
    };
    const double once = use.model.total();
    const auto timesModel = [&](double amount) { return once > 0 ? amount / once : 0; };
    const auto weights = std::ranges::count(model.parameters, Role::Weight, &Parameter::role);
    addTensors("Weights", weights, use.model[Role::Weight]);
    addTensors("State and gradients", std::ssize(model.parameters) - weights, once - use.model[Role::Weight]);
    const auto fullest = std::ranges::max_element(use.perDevice, {}, &RoleAmounts::total);
    figures.push_back({"Fullest device", measure.text(fullest->total()),
                       stages.count > 1 ? fmt::format("in stage {}", fullest - use.perDevice.begin())
                                        : fmt::format("{:.3g}% of the model", 100 * timesModel(fullest->total()))});
    figures.push_back({"All devices", measure.text(use.stored),
                       fmt::format("{:.{}f}× the model", timesModel(use.stored), use.stored < 100 * once ? 2 : 0)});
    return figures;
}

std::vector<MemoryRow> memoryRows(const ShardedModel& model, const MemoryUse& use, Index ranksPerRow)
{
    std::vector<MemoryRow> rows;
    for (Rank first = 0; first < model.devices(); first += ranksPerRow) {
        const Index stage = model.stages.stageOf(first);
        const Index stages = std::min(ranksPerRow / model.stages.devicesEach, model.stages.count - stage);
        if (stages == 0)
            rows.push_back({std::to_string(first), storedOn(model, use.measure, first)});
        else
            rows.push_back(
                {stages == 1 ? fmt::format("stage {}", stage) : fmt::format("stages {}-{}", stage, stage + stages - 1),
                 std::ranges::max(std::span(use.perDevice).subspan(stage, stages), {}, &RoleAmounts::total)});
    }
    return rows;
}

Table memoryTable(const ShardedModel& model, const MemoryUse& use)
{
    const auto text = [&](double amount) { return use.measure.text(amount); };
    std::vector<std::vector<std::string>> rows;
    for (const auto& [label, amounts] : memoryRows(model, use, model.stages.devicesEach))
        rows.push_back({label, text(amounts[Role::Weight]), text(amounts[Role::OptimizerState]),
                        text(amounts[Role::Gradient]), text(amounts.total())});
    return tableOf({"Per device", "Weights", "Optimizer state", "Gradients", "Total"}, std::move(rows));
}

Table parameterTable(const std::shared_ptr<const ShardedModel>& model, const Measure& measure)
{
    const auto at = [model](Index row) -> const Parameter& { return model->parameters[row]; };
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
        .count = std::ssize(model->parameters),
        .columns = {{"Parameter", 30, [=](Index row) { return at(row).name; }},
                    {"Stage", 6, [=](Index row) { return at(row).stagesText(); }},
                    {"Tensor", 13, [=](Index row) { return tensorText(at(row).tensor); }},
                    {"Mesh", 8,
                     [=](Index row) {
                         return written(row, [](const MindSporeLayout& entry) { return listText(entry.devMatrix); });
                     }},
                    {"Map", 7, [=](Index row) { return written(row, std::mem_fn(&MindSporeLayout::tensorMapText)); }},
                    {"Split", 30, [=](Index row) { return splitText(at(row).stages.front()); }, {}, layout},
                    {"Replicas", 8, [=](Index row) { return numberText(replicas(row)); },
                     [=](Index row) { return static_cast<double>(replicas(row)); }},
                    {"Per device", 10,
                     [=](Index row) {
                         return layout(row) == nullptr ? ""
                                : at(row).tensor.shape ? measure.text(perDevice(row))
                                                       : fractionText(1, layout(row)->sliceCount());
                     },
                     perDevice}},
        .error = [=](Index row) { return layout(row) != nullptr ? "" : at(row).stages.front().error->message; }};
}

Table compactParameterTable(const std::shared_ptr<const ShardedModel>& model, const Measure& measure)
{
    const auto listed = std::make_shared<std::vector<Index>>();
    const auto prefixes = std::make_shared<std::map<Index, std::string>>();
    for (const Parameter& parameter : model->parameters) {
        const Parameter* weight = parameter.role == Role::Weight ? nullptr : model->find(parameter.weightName());
        if (weight && weight->role == Role::Weight
            && std::ranges::equal(weight->stages, parameter.stages, {}, &StageLayout::layout, &StageLayout::layout)) {
            std::string& text = (*prefixes)[weight - model->parameters.data()];
            text += (text.empty() ? "" : ", ") + parameter.name.substr(0, parameter.name.find('.'));
        } else {
            listed->push_back(&parameter - model->parameters.data());
        }
    }
    std::vector<Table::Column> columns = parameterTable(model, measure).columns;
    // The Split column gives the replicas too, and the memory table follows.
    columns.resize(columns.size() - 2);
    columns.front().text = [model](Index row) {
        return model->parameters[row].name + (model->parameters[row].allNotes().empty() ? "" : " *");
    };
    if (!prefixes->empty())
        columns.push_back(
            {"Also for", 1, [prefixes](Index row) { return prefixes->contains(row) ? prefixes->at(row) : ""; }});
    Table table{.count = std::ssize(*listed)};
    for (const Table::Column& column : columns)
        table.columns.push_back(
            {column.title, 1, [listed, text = column.text](Index row) { return text((*listed)[row]); }});
    return table;
}

Table operatorTable(const std::shared_ptr<const ShardedModel>& model)
{
    return {.count = std::ssize(runOf(*model).operators),
            .columns = {{"Operator", 10, [=](Index row) { return runOf(*model).operators[row].name; }},
                        {"Stage", 1, [=](Index row) { return std::to_string(runOf(*model).operators[row].stage); }},
                        {"Strategy", 7, [=](Index row) { return strategyText(runOf(*model).operators[row]); }}}};
}

Table groupTable(const std::shared_ptr<const ShardedModel>& model)
{
    return {.count = std::ssize(runOf(*model).groups),
            .columns = {{"Group", 1, [=](Index row) { return groupText(runOf(*model).groups[row]); }},
                        {"Ranks", 2, [=](Index row) { return ranksText(runOf(*model).groups[row].ranks); }}}};
}

} // namespace shardscope
