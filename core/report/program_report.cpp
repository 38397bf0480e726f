#include "core/report/program_report.h"

#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/report/collective_list.h"
#include "core/report/finding_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

constexpr std::size_t mostParts = 8;

std::string programTypeText(const xla::Tensor& tensor)
{
    return std::string(tensor.dtype.value_or(DType()).name) + listText(tensor.sharding.shape());
}

void addWaste(Facts& facts, const xla::Program& program, const xla::Collective& collective)
{
    const auto fed = std::ranges::find(program.collectives, collective.feeds, &xla::Collective::name);
    const bool feeds = !collective.feeds.empty() && fed != program.collectives.end();
    const xla::Collective& faulty = feeds ? *fed : collective;
    for (const xla::Waste& waste : faulty.waste) {
        const std::string subject = feeds ? "This gather feeds a second one, which " : "This collective ";
        facts.heading("What is wasted").paragraph(asSentence(subject + xla::wasteText(faulty, waste)));
        facts.heading("What to do").paragraph(std::string(waste.rule->remedy));
    }
}

void addReason(Facts& facts, const xla::Collective& collective)
{
    const std::string operation = collective.origin().operation();
    const std::string user = operation.empty() ? "next operation" : "operation " + operation;
    facts.heading("Why");
    if (!collective.argument.empty())
        facts.paragraph(fmt::format("The argument \"{}\" is split over this group, but the {} needs all its parts.",
                                    collective.argument, user));
    else if (collective.kind == StepKind::AllReduce || collective.kind == StepKind::ReduceScatter)
        facts.paragraph(fmt::format("Each device has only one term of the result of the {}.", user));
    else
        facts.paragraph(fmt::format("The {} needs data that other devices of the group hold.", user));
    if (!collective.scattered.empty())
        facts.paragraph("Each device keeps only its own slice of the sum. So this all-reduce stands for a "
                        "reduce-scatter, which would receive half as much.");
    if (collective.borrowsName)
        facts.paragraph("The compiler made this collective without a name. Its place is that of its operand.");
}

void addBlocks(Facts& facts, const xla::Collective& collective)
{
    const std::vector<xla::OpName> names = xla::parseOpName(collective.opName);
    const std::size_t parts = std::min(collective.operands.size(), collective.results.size());
    for (std::size_t part = 0; part < std::min(parts, mostParts); ++part) {
        const std::string label =
            names.size() > 1 && part < names.size()
                ? fmt::format("{}, {}: {}", names[part].pass, names[part].scope, names[part].operation())
                : "One device's block";
        facts.value(label, collective.operands[part] + " → " + collective.results[part]);
    }
    if (parts > mostParts)
        facts.paragraph(fmt::format("… and {} more.", parts - mostParts));
}

} // namespace

Facts programCollectiveFacts(const GraphModel& model, std::size_t index, Rank rank)
{
    const xla::Program& program = *model.source->program;
    const xla::Collective& collective = program.collectives[index];
    const CollectiveRow& row = model.compiled[index];
    Facts facts{collectiveTitle(row), std::string(row.pass)};
    if (!collective.source.empty())
        facts.value("Source", collective.source[0]);
    if (row.waste)
        addWaste(facts, program, collective);
    else
        addReason(facts, collective);
    if (collective.inBranch)
        facts.paragraph("This collective is in a branch of a condition. The totals count the branch as taken.");
    if (collective.origin().pass == "backward")
        facts.paragraph("A collective of the backward pass has the source line of its forward operation.");

    facts.heading("Details").value("A device receives", receivedText(row));
    rank %= program.devices;
    facts.value(fmt::format("Group of rank {}", rank), ranksText(collective.groups->groupOf(rank, program.mesh)));
    addBlocks(facts, collective);
    for (const xla::Tensor& tensor : collective.operationTensors)
        facts.value("The operation's " + tensor.name,
                    programTypeText(tensor) + ' ' + fieldsOf(program.named(tensor.sharding.layout())).split);
    if (collective.source.size() > 1)
        facts.value("Called from", collective.source[1]);
    for (std::size_t caller = 2; caller < collective.source.size(); ++caller)
        facts.code(collective.source[caller]);
    facts.value(fmt::format("Line {} of the program", collective.line), collective.name);
    if (!collective.change)
        facts.paragraph("The files do not determine the layouts before and after this collective.");
    return facts;
}

Table programTable(const GraphModel& model)
{
    std::vector<CollectiveRow> sorted = model.compiled;
    std::ranges::stable_sort(sorted, std::greater(), &CollectiveRow::receivedInAllRuns);
    std::vector<std::vector<std::string>> rows;
    rows.reserve(sorted.size());
    for (const CollectiveRow& row : sorted)
        rows.push_back({row.primitive, std::string(row.pass), row.groupText(), row.shapes, receivedText(row), row.layer,
                        row.source, row.remark});
    return tableOf({"Collective", "Pass", "Group", "One device's block", "Receives", "Scope", "Source", "Remark"},
                   std::move(rows));
}

Table argumentTable(const GraphModel& model)
{
    const std::shared_ptr<const GraphSource> source = model.source;
    const auto at = [source](Index row) -> const xla::Tensor& { return source->program->arguments[row]; };
    const auto held = [at](Index row) {
        return Total{checkedProduct(at(row).sharding.largestLocalShape())} * at(row).dtype.value_or(DType()).bytes;
    };
    const auto split = [source, at](Index row) {
        const Layout layout = source->program->named(at(row).sharding.layout());
        return layout.mesh() == source->program->mesh ? fieldsOf(layout).split : layoutText(layout);
    };
    return {.count = std::ssize(source->program->arguments),
            .columns = {{"Argument", 35, [=](Index row) { return at(row).name; }},
                        {"Type", 25, [=](Index row) { return programTypeText(at(row)); }},
                        {"Layout", 25, split, {}, [=](Index row) { return &at(row).sharding.layout(); }},
                        {"One device holds", 15, [=](Index row) { return at(row).dtype ? bytesText(held(row)) : ""; },
                         [=](Index row) { return static_cast<double>(held(row)); }}}};
}

std::string programStatus(const xla::Program& program)
{
    return fmt::format("XLA, compiled for {} · {}",
                       program.backend == "CPU" ? "CPU, which overstates the traffic" : program.backend,
                       program.mesh ? "axis names from " + program.meshOrigin : "the axes have no names");
}

std::optional<ShownChange> changeOfCompiled(const GraphModel& model, std::size_t index)
{
    const CollectiveRow& row = model.compiled[index];
    if (const std::optional<xla::Program>& program = model.source->program) {
        const std::optional<xla::Change>& change = program->collectives[index].change;
        if (!change)
            return std::nullopt;
        const xla::Tensor& before = change->before;
        return ShownChange{.name = before.name.empty() ? "The tensor in " + row.place : before.name,
                           .dtype = before.dtype,
                           .request = {.from = program->named(before.sharding.layout()),
                                       .to = program->named(change->after),
                                       .shape = before.sharding.shape()},
                           .throughWhole = change->throughWhole,
                           .received = change->least ? std::optional<Total>(change->received) : std::nullopt,
                           .least = change->least};
    }
    // A backward collective does the opposite of the derived one that explains it.
    const Collective* derived = row.derived ? &model.analysis.collectives[*row.derived] : nullptr;
    if (derived == nullptr || !derived->change || primitiveName(derived->kind) != row.primitive)
        return std::nullopt;
    ShownChange change{model.graph->tensors[derived->tensor].name, derived->dtype, *derived->change};
    if (model.degrees) {
        change.request.from = model.degrees->named(change.request.from);
        change.request.to = model.degrees->named(change.request.to);
    }
    return change;
}

} // namespace shardscope
