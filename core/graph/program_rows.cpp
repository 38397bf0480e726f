#include "core/graph/program_rows.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

std::string blockShapesOf(const xla::Collective& collective)
{
    const std::string& result = collective.results[0];
    std::string text = collective.operands[0];
    if (text != result)
        text += " → " + result.substr(std::min(result.find('['), result.size()));
    if (collective.operands.size() > 1)
        text += fmt::format(" and {} more", collective.operands.size() - 1);
    return text;
}

void addRemark(CollectiveRow& row, const xla::Collective& collective)
{
    const xla::WasteRule* rule = collective.feeds.empty() ? nullptr : &xla::gatherThenSlice;
    if (!collective.waste.empty())
        rule = collective.waste[0].rule;
    if (rule != nullptr) {
        row.remark = rule->remark;
        row.waste = rule->severity;
    } else if (!collective.argument.empty()) {
        row.remark = fmt::format("Gathers the argument \"{}\"", collective.argument);
    } else if (!collective.scattered.empty()) {
        row.remark = "Stands for a reduce-scatter";
    } else if (const std::string operation = collective.origin().operation(); !operation.empty()) {
        row.remark = "For " + operation;
    }
}

} // namespace

std::vector<CollectiveRow> programCollectives(const xla::Program& program, Rank rank)
{
    std::vector<CollectiveRow> rows;
    // A program has thousands of collectives, but only a few kinds of groups.
    std::map<const xla::Groups*, CollectiveRow> byGroups;
    for (const xla::Collective& each : program.collectives) {
        const auto [known, isNew] = byGroups.try_emplace(each.groups.get());
        if (isNew) {
            const std::vector<Rank> group = each.groups->groupOf(rank, program.mesh);
            known->second = {
                .group = ranksText(group), .groupSize = std::ssize(group), .axis = program.axisTextOf(each)};
        }
        const xla::OpName origin = each.origin();
        CollectiveRow& row = rows.emplace_back(known->second);
        row.primitive = each.op();
        row.pass = origin.pass;
        row.dtype = each.dtype;
        row.received = each.received();
        row.runs = each.runs;
        row.runsKnown = each.runsKnown;
        row.place = origin.scope.empty() ? origin.operation() : origin.scope;
        row.layer = origin.scope.empty() ? "no scope" : origin.scope;
        row.shapes = blockShapesOf(each);
        row.source = each.source.empty() ? "" : Path(each.source[0]).filename().string();
        addRemark(row, each);
    }
    return rows;
}

} // namespace shardscope
