#include "core/report/collective_list.h"

#include "core/base/text.h"
#include "core/report/graph_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace shardscope {
namespace {

std::string scopeDetail(const CollectiveRow& row)
{
    if (!row.runsKnown)
        return fmt::format("{} · a loop of unknown length", row.pass);
    return row.runs == 1 ? std::string(row.pass) : fmt::format("{} · {}", row.pass, countText(row.runs, "run"));
}

/// MindSpore's compiler gathers the weights in any order, so the graph gives the order of its scopes.
std::pair<int, Index> placeInStep(const CollectiveRow& row)
{
    if (!row.at)
        return {2, 0};
    const auto at = static_cast<Index>(*row.at);
    return row.pass == "forward" ? std::pair(0, at) : std::pair(1, -at);
}

std::string devicesText(const GraphModel& model)
{
    std::string text = countText(model.graph->devices(), "device");
    if (model.degrees)
        return text + " = " + model.degrees->degrees.text();
    if (!model.source->program || !model.source->program->mesh)
        return text;
    const char* joint = " =";
    for (const MeshAxis& axis : model.source->program->mesh->axes()) {
        if (axis.size > 1)
            text += fmt::format("{} {} {}", std::exchange(joint, " ×"), axis.name, axis.size);
    }
    return text;
}

} // namespace

std::vector<CollectiveScope> scopesOf(const std::vector<CollectiveRow>& rows, CollectiveOrder order,
                                      std::string_view sought)
{
    std::vector<CollectiveScope> scopes;
    std::map<std::pair<std::string_view, std::string>, std::size_t> places;
    const std::string wanted = lowerCase(sought);
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const CollectiveRow& row = rows[index];
        if (!wanted.empty()
            && lowerCase(fmt::format("{} {} {} {} {} {} {}", collectiveTitle(row), row.primitive, row.pass, row.layer,
                                     row.place, row.source, row.remark))
                       .find(wanted)
                   == std::string::npos)
            continue;
        const auto [place, isNew] = places.try_emplace({row.layer, scopeDetail(row)}, scopes.size());
        if (isNew)
            scopes.push_back({row.layer, place->first.second});
        scopes[place->second].received += row.receivedInAllRuns();
        scopes[place->second].rows.push_back(index);
    }
    if (order == CollectiveOrder::Program) {
        std::ranges::stable_sort(scopes, {}, [&](const auto& scope) { return placeInStep(rows[scope.rows[0]]); });
        return scopes;
    }
    std::ranges::stable_sort(scopes, std::greater(), &CollectiveScope::received);
    for (CollectiveScope& scope : scopes)
        std::ranges::stable_sort(scope.rows, std::greater(), [&](auto row) { return rows[row].receivedInAllRuns(); });
    return scopes;
}

std::string plainKindOf(const CollectiveRow& row)
{
    static const std::map<std::string_view, StepKind> kinds{
        {"AllGather", StepKind::AllGather}, {"AllReduce", StepKind::AllReduce},
        {"AllToAll", StepKind::AllToAll},   {"ReduceScatter", StepKind::ReduceScatter},
        {"AlltoAll", StepKind::AllToAll},   {"CollectivePermute", StepKind::Permute}};
    return kinds.contains(row.primitive) ? std::string(plainNameOf(kinds.at(row.primitive))) : row.primitive;
}

std::string collectiveTitle(const CollectiveRow& row)
{
    if (!row.axis.empty())
        return plainKindOf(row) + " over " + row.axis;
    const bool listsRanks = row.group.find("rank") == std::string::npos;
    return row.group.empty() ? plainKindOf(row)
                             : fmt::format("{} over {}{}", plainKindOf(row), listsRanks ? "ranks " : "", row.group);
}

std::string receivedText(const CollectiveRow& row)
{
    return (row.runs != 1 ? fmt::format("{} × ", numberText(row.runs)) : "") + bytesOrUnknown(row.received)
           + (row.runsKnown ? "" : " per iteration");
}

std::vector<std::pair<std::string, Total>> receivedByAxis(const std::vector<CollectiveRow>& rows)
{
    std::map<std::string, Total> sums;
    for (const CollectiveRow& row : rows) {
        if (row.receivedInAllRuns() > 0)
            sums[row.axis.empty() ? "groups of " + numberText(row.groupSize) : row.axis] += row.receivedInAllRuns();
    }
    std::vector<std::pair<std::string, Total>> sorted(sums.begin(), sums.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, Total>::second);
    return sorted;
}

std::string totalText(const GraphModel& model)
{
    Total all = 0;
    bool exact = !model.source->program || std::ranges::all_of(model.source->program->unread, &xla::Unread::isKernel);
    for (const CollectiveRow& row : model.compiled) {
        all += row.receivedInAllRuns();
        exact = exact && row.received;
    }
    std::vector<std::string_view> assumed;
    if (!std::ranges::all_of(model.compiled, &CollectiveRow::runsKnown))
        assumed.emplace_back("a loop of unknown length runs once");
    if (model.source->program && std::ranges::any_of(model.source->program->collectives, &xla::Collective::inBranch))
        assumed.emplace_back("all branches run");
    return (exact ? "" : "at least ") + bytesText(all)
           + (assumed.empty() ? "" : fmt::format(" (if {})", fmt::join(assumed, " and ")));
}

std::string collectivesHeadline(const GraphModel& model)
{
    if (!model.source->program)
        return fmt::format("{} · rank {} receives {}", devicesText(model), model.source->rank, totalText(model));
    const std::string& name = model.source->program->name;
    return fmt::format("{} · {} · a device receives {}", name.starts_with("jit_") ? name.substr(4) : name,
                       devicesText(model), totalText(model));
}

std::string collectivesVerdict(const GraphModel& model)
{
    const std::vector<CollectiveRow>& rows = model.compiled;
    if (rows.empty())
        return "Shardscope found no collective in the program.";
    const auto wasteful = std::ranges::count_if(rows, [](const CollectiveRow& row) { return row.waste.has_value(); });
    if (wasteful > 0)
        return fmt::format("{} of the {} {} more than is needed.", wasteful, countText(rows.size(), "collective"),
                           wasteful == 1 ? "sends" : "send");
    const std::vector<CollectiveScope> scopes = scopesOf(rows, CollectiveOrder::Largest);
    return fmt::format("The program has {}. The largest scope is {} ({}), with {}.",
                       countText(rows.size(), "collective"), scopes[0].title, scopes[0].detail,
                       bytesText(scopes[0].received));
}

} // namespace shardscope
