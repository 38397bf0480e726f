#include "core/report/model_report.h"

#include "core/base/text.h"
#include "core/report/model_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/report/folding.h"
#include <algorithm>
#include <set>

namespace shardscope {
namespace {

bool isLaidOutLikeWeight(const ShardedModel& model, const Parameter& parameter)
{
    const Parameter* weight = parameter.role == Role::Weight ? nullptr : model.weightOf(parameter);
    return weight && weight->role == Role::Weight && parameter.isValid()
           && std::ranges::equal(weight->stages, parameter.stages, {}, &StageLayout::layout, &StageLayout::layout);
}

} // namespace

std::vector<KeyFigure> keyFigures(const ShardedModel& model, const MemoryUse& use)
{
    const Stages& stages = model.stages;
    const bool listing = model.parameters.empty();
    std::vector<KeyFigure> figures{
        model.provenance.knowsDevices()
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
    if (model.provenance.hasOnlySlices())
        return figures;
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
    return tableOf({model.provenance.hasOnlySlices() ? "In all files" : "Per device", "Weights", "Optimizer state",
                    "Gradients", "Total"},
                   std::move(rows));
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
        return layout(row) != nullptr ? measure.of(at(row).tensor) * largestShare(*model, at(row), *layout(row)) : 0;
    };
    const auto replicas = [=](Index row) { return layout(row) != nullptr ? layout(row)->replicas() : 0; };
    return {
        .count = std::ssize(model->parameters),
        .columns = {{"Parameter", 30, [=](Index row) { return at(row).name; }},
                    {"Stage", 6, [=](Index row) { return at(row).stagesText(); }},
                    {"Tensor", 13, [=](Index row) { return tensorText(at(row).tensor); }},
                    {"Mesh", 8,
                     [=](Index row) {
                         return model->provenance.listsSlices() && layout(row)
                                    ? listText(layout(row)->mesh().sizes())
                                    : written(row,
                                              [](const MindSporeLayout& entry) { return listText(entry.devMatrix); });
                     }},
                    {"Map", 7, [=](Index row) { return written(row, std::mem_fn(&MindSporeLayout::tensorMapText)); }},
                    {"Split", 30, [=](Index row) { return splitText(at(row).stages.front()); }, {}, layout},
                    {"Replicas", 8, [=](Index row) { return numberText(replicas(row)); },
                     [=](Index row) { return static_cast<double>(replicas(row)); }},
                    {"Per device", 10,
                     [=](Index row) -> std::string {
                         if (layout(row) == nullptr)
                             return "";
                         if (at(row).tensor.shape)
                             return measure.text(perDevice(row));
                         return fractionText(1, layout(row)->sliceCount());
                     },
                     perDevice}},
        .error = [=](Index row) { return layout(row) != nullptr ? "" : at(row).stages.front().error->message; }};
}

Table foldedParameterTable(const ShardedModel& model)
{
    const std::vector<FoldNode> nodes = foldParameters(model);
    std::vector<std::vector<std::string>> rows;
    const auto add = [&](const auto& self, const FoldNode& node, const std::string& indent) -> void {
        const std::string label =
            indent + node.label + (node.count > 0 && !node.closed ? fmt::format(" ×{}", node.count) : "");
        if (!node.parameter) {
            rows.push_back({label, "", "", ""});
            const std::size_t before = rows.size();
            for (const std::size_t child : node.children)
                self(self, nodes[child], indent + "  ");
            rows.resize(rows.size() == before ? before - 1 : rows.size());
            return;
        }
        std::set<Index> stages;
        bool listed = false;
        bool noted = false;
        // A tensor of the experts has two levels of members: its layers, and their experts.
        for (std::vector<const FoldNode*> open{&node}; !open.empty();) {
            const FoldNode& next = *open.back();
            open.pop_back();
            for (const std::size_t child : next.children)
                open.push_back(&nodes[child]);
            if (!next.children.empty() || !next.parameter)
                continue;
            const Parameter& member = model.parameters[*next.parameter];
            for (const StageLayout& entry : member.stages)
                stages.insert(entry.stage);
            listed = listed || !isLaidOutLikeWeight(model, member);
            noted = noted || !member.allNotes().empty();
        }
        const Parameter& first = model.parameters[*node.parameter];
        const Layout* layout = first.stages.front().layout.get();
        if (listed)
            rows.push_back({label + (noted ? " *" : ""), tensorText(first.tensor),
                            ranksText(std::vector(stages.begin(), stages.end())),
                            layout ? cutsText(*layout) : "invalid"});
    };
    for (const std::size_t child : nodes.front().children)
        add(add, nodes[child], "");
    Table table = tableOf({"Tensor", "Shape", "Stage", "Split"}, std::move(rows));
    if (!model.provenance.knowsDevices())
        table.columns.resize(2);
    else if (model.stages.count == 1)
        table.columns.erase(table.columns.begin() + 2);
    return table;
}

std::string stateText(const ShardedModel& model)
{
    std::set<std::string> prefixes;
    Index count = 0;
    for (const Parameter& parameter : model.parameters) {
        if (isLaidOutLikeWeight(model, parameter)) {
            prefixes.insert(parameter.name.substr(0, parameter.name.find('.')));
            ++count;
        }
    }
    return count == 0 ? ""
                      : fmt::format("Not shown: {} of state with their weights' layouts ({}).",
                                    countText(count, "tensor"), someOf(std::vector(prefixes.begin(), prefixes.end())));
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
